"""The checks that ask the import graph."""
