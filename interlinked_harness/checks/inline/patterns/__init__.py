"""One module per language and theme."""
