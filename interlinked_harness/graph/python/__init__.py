"""Python support for the import graph."""
