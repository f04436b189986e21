"""Regexes that are compiled when they are first used.

A hook with no daemon imports hundreds of patterns and uses a few, and compiling them all would take longer than the
verdict. The daemon calls `compile_all` as it starts, so that no verdict of its own waits for one.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, AnyStr, cast


class _LazyRegex:
    def __init__(self, pattern: str | bytes | Callable[[], str | bytes], flags: int) -> None:
        self._source, self._flags = pattern, flags

    @cached_property
    def compiled(self) -> re.Pattern[Any]:
        return re.compile(self._source() if callable(self._source) else self._source, self._flags)

    def __getattr__(self, name: str) -> object:
        value = getattr(self.compiled, name)
        setattr(self, name, value)  # so that the next use goes straight to the compiled pattern's method
        return value


_declared: list[_LazyRegex] = []


def lazy_regex(pattern: AnyStr | Callable[[], AnyStr], flags: int = 0) -> re.Pattern[AnyStr]:
    """Declare a regex at the top of a module, in place of `re.compile`.

    A pattern that takes work to build can be given as a function. Use the result through its own methods, since
    it only stands in for the compiled pattern: `re.sub` does not accept it, and `match.re` is another object.
    """
    regex = _LazyRegex(pattern, flags)
    _declared.append(regex)
    return cast("re.Pattern[AnyStr]", regex)


def compile_all() -> list[re.Pattern[Any]]:
    """Compile the regexes of every module that has been imported. Raises `re.error` if one is not valid."""
    return [regex.compiled for regex in _declared]
