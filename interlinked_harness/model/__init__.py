"""Plain typed values that every other package shares."""
