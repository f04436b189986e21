"""Recognising credentials, to refuse them in writes and keep them out of our records."""
