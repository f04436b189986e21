"""Make sure that a failed read of git, the store or a file is never mistaken for an answer such as "no".

A failed read raises `CannotRead`. A caller that can go on without the answer uses `assuming` to name a default. That
default must be the cautious one, which loses nothing if it is wrong.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class CannotRead(Exception):
    """A read has failed. The message gives the cause, worded so that it fits in a NOT CHECKED line."""


class CannotReadFile(CannotRead, OSError):
    """A file may be there, but it cannot be read. Code that handles OSError handles this too."""

    @classmethod
    def of(cls, path: object, error: OSError) -> "CannotReadFile":
        return cls(f"{path} cannot be read ({error.strerror or error})")


def assuming(assumed: _T, read: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Return what `read` gives, or `assumed` if it raises `CannotRead`."""
    try:
        return read(*args, **kwargs)
    except CannotRead:
        return assumed
