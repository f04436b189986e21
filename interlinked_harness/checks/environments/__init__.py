"""Finds where a project's tools and packages are installed, which may be outside the project."""
