"""Unwrap the programs whose way of naming a command is too irregular for a row in the table of wrappers."""
