"""Imports, and the files that they resolve to."""
