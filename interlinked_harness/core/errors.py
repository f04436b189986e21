"""A command's own way of saying no."""


class Refused(Exception):
    """Nothing has been changed, and the message says why."""
