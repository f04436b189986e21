"""The structural checks, which use the project's import graph."""
