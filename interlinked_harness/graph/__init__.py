"""A project's files, their imports and exports, and who uses which."""
