"""Tells whether a session's work is verified: which tests ran on it, and whether they were weakened to pass."""
