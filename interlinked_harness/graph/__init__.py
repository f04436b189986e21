"""The import graph: a project's files, their imports and exports, and which file uses which."""
