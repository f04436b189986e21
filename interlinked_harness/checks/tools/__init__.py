"""One module per tool. Each knows only its command line and its output."""
