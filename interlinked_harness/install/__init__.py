"""Adding our hooks to agents' settings, and taking them out again."""
