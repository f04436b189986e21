"""A project's binding rules: which files they cover, and whether those pass."""
