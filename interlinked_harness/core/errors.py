"""The error with which a CLI command declines to act."""


class Refused(Exception):
    """Nothing has been changed, and the message says why."""
