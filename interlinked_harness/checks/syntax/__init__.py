"""Reads source and config files for syntax errors, with parsers that come with the harness."""
