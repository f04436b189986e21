"""Keeps a failed read of git or the store from being taken for an answer.

Such a read raises `CannotRead`. A caller that can go on without the answer says what it assumes instead, and that must
be the answer on which nothing is lost if it is wrong.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class CannotRead(Exception):
    """There is no answer. The message gives the cause, in words for a NOT CHECKED line."""


def assuming(assumed: _T, read: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Return what `read` gives, or `assumed` if it raises `CannotRead`."""
    try:
        return read(*args, **kwargs)
    except CannotRead:
        return assumed
