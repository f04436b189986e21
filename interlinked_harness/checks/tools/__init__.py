"""One module per check. Each knows only its command line and its output."""
