"""Finds where tests and checks have been weakened, by comparing the start of a session with its end."""
