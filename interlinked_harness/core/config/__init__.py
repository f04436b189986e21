"""Validate, merge and reload the team and personal config files."""
