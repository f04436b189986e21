"""Checks on a file's syntax tree."""
