"""One module per check that needs no other program."""
