"""This package adds our hooks to agents' settings, and takes them out again."""
