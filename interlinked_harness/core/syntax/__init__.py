"""Parsers for source and settings files."""
