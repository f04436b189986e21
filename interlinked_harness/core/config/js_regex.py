"""Compile users' regexes, which are written in JavaScript's dialect."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from interlinked_harness.core.lazy_regex import lazy_regex

if TYPE_CHECKING:
    import regex

MAX_LENGTH = 10_000
MAX_REPEATS = 10_000

_CLASS = r"\[(?:\\.|[^\]\\])*+\]"
_ESCAPE = r"\\(?:k<\w+>|u\{[0-9a-fA-F]+\}|c[A-Za-z]|[pP]\{[\w=]+\}|.)"
_TOKEN = lazy_regex(rf"{_CLASS}|{_ESCAPE}|\{{(\d+)(?:,\d*)?\}}|.", re.S)
_IN_CLASS = lazy_regex(rf"{_ESCAPE}|\[", re.S)
_SPELLED_OTHERWISE = {"[^]": r"[\s\S]", "[]": "(?!)", "{": r"\{"}
_SHARED_ESCAPES = "bBdDfnrsStuvwWx"
_REFERENCE = lazy_regex(r"\$(?:(\$)|(&)|(\d\d?)|<(\w+)>)")


@lru_cache(maxsize=4096)
def compiled(source: str, flags: str = "") -> "regex.Pattern[str]":
    """Compile a JavaScript regex.

    Unlike a pattern from `re`, the result can search with a timeout. Raises ValueError if the regex or its flags are
    not valid.
    """
    import regex  # most projects have no custom rule, and a hook without a daemon imports all of this

    if len(source) > MAX_LENGTH:
        raise ValueError(f"a regex may have at most {MAX_LENGTH} characters")
    if unknown_flags := set(flags) - set("dgimsuvy"):
        raise ValueError(f"{min(unknown_flags)!r} is not a regex flag")
    options = sum(value for letter, value in (("i", regex.I), ("m", regex.M), ("s", regex.S)) if letter in flags)
    try:
        return regex.compile(_translated(source), options)
    except (regex.error, OverflowError) as error:
        raise ValueError(f"the regex is not valid: {error}") from error


def replacement(template: str, match: "regex.Match[str]") -> str:
    """Expand `$1`, `$<name>`, `$&` and `$$` in a JavaScript replacement template."""

    def fill(reference: re.Match[str]) -> str:
        dollar, whole, number, name = reference.groups()
        if dollar or whole:
            return dollar or match[0]
        if name:
            return match.groupdict().get(name) or ""
        return (match[int(number)] or "") if 0 < int(number) <= match.re.groups else reference[0]

    return _REFERENCE.sub(fill, template)


def _translated(source: str) -> str:
    """Translate a JavaScript regex into the dialect of the `regex` package.

    Raises ValueError if it repeats too much: compiling writes out each counted repeat, so nested ones could use up all
    the memory.
    """
    pieces: list[str] = []
    sizes, last = [0], 0  # of each open group, and of what a repeat would apply to
    for token in _TOKEN.finditer(source):
        text = token[0]
        if text == "(":
            sizes.append(0)
        else:
            is_close = text == ")" and len(sizes) > 1
            if token[1]:  # a counted repeat
                last *= int(token[1][:9])
            else:
                last = sizes.pop() if is_close else 1
            sizes[-1] += last
        if sizes[-1] > MAX_LENGTH + MAX_REPEATS:
            raise ValueError(f"the regex repeats something more than {MAX_REPEATS} times")
        if text in _SPELLED_OTHERWISE:
            text = _SPELLED_OTHERWISE[text]
        elif text.startswith("["):
            text = "[" + _IN_CLASS.sub(lambda inner: _escape(inner[0]), text[1:])
        elif text.startswith("\\"):
            text = _escape(text)
        pieces.append(text)
    return "".join(pieces)


def _escape(text: str) -> str:
    if text == "[":
        return r"\["
    if len(text) > 2:
        spellings = {"k": f"(?P={text[3:-1]})", "u": f"\\U{text[3:-1]:0>8}", "c": chr(ord(text[2]) % 32)}
        return spellings.get(text[1], text)
    return text[1] if text[1:].isalpha() and text[1] not in _SHARED_ESCAPES else text
