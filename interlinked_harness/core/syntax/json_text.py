"""Adds to and removes from a JSON file's text, leaving every other character as the person wrote it.

Removing what was appended gives back the original text exactly.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.jsonc import as_plain_json, loads_plain, without_comments

KeyPath = Sequence[str | int]

_DECODER = json.JSONDecoder()
_SPACE = lazy_regex(r"[\ufeff \t\r\n]*")
_PUNCTUATION = lazy_regex(r"[ \t\r\n]*[:,]?[ \t\r\n]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, text: str, *, allows_comments: bool = False, allows_trailing_commas: bool = False) -> None:
        """Parse `text` for editing. Raises ValueError if it is not JSON."""
        self._allows_comments = allows_comments
        self._allows_trailing_commas = allows_trailing_commas
        self._take(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"\n([ \t]+)\"", text)
        self._indent = indented[1] if indented else "  "

    def append(self, path: KeyPath, value: object, key: str | None = None) -> None:
        """Append `value` to the list at `path`, or add it under `key` to the object there."""
        members, closing = self._members(self._start_of(path))
        depth = len(path) + 1
        entry = self._line(depth) + ("" if key is None else f"{json.dumps(key)}: ") + self._rendered(value, depth)
        if members:
            self._splice(members[-1].end, members[-1].end, f",{entry}")
        else:
            self._splice(closing, closing, entry + self._line(depth - 1))

    def replace(self, path: KeyPath, value: object) -> None:
        start = self._start_of(path)
        self._splice(start, _DECODER.raw_decode(self._plain, start)[1], self._rendered(value, len(path)))

    def remove(self, path: KeyPath) -> None:
        opening = self._start_of(path[:-1])
        members, closing = self._members(opening)
        at = _position(members, path[-1])
        if at > 0:
            self._cut(members[at - 1].end, members[at].end, members[at])
        elif len(members) > 1:
            self._cut(members[0].start, members[1].start, members[0])
        else:
            self._cut(max(opening + 1, self.text.rfind(self._newline, opening, members[0].start)), closing, members[0])

    def _line(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _rendered(self, value: object, depth: int) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", self._line(depth))

    def _splice(self, start: int, end: int, text: str) -> None:
        self._take(self.text[:start] + text + self.text[end:])

    def _take(self, text: str) -> None:
        self.text = text
        self._bare = without_comments(text) if self._allows_comments else text
        self._plain = as_plain_json(self._bare) if self._allows_trailing_commas else self._bare
        self.value: Any = loads_plain(self._plain.removeprefix("\ufeff"))

    def _cut(self, start: int, end: int, member: _Member) -> None:
        """Delete a member and its separators, from `start` to `end`, keeping any comments beside it."""
        gaps = (slice(start, member.start), slice(member.end, end))
        self._splice(start, end, "".join(self._comments_in(gap) for gap in gaps))

    def _comments_in(self, gap: slice) -> str:
        text, plain = self.text[gap], self._bare[gap]
        return "" if text == plain else "".join(char for char, bare in zip(text, plain, strict=True) if bare != ",")

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self._plain, position)
        return match.end() if match else position

    def _start_of(self, path: KeyPath) -> int:
        position = self._skip(_SPACE, 0)
        for key in path:
            members, _ = self._members(position)
            position = members[_position(members, key)].value_start
        return position

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """Return the members of the object or list that opens at this offset, and the offset at which it closes."""
        members: list[_Member] = []
        position = self._skip(_SPACE, opening + 1)
        while self._plain[position] not in "]}":
            key: str | int = len(members)
            value_start = position
            if self._plain[opening] == "{":
                key, after_key = _DECODER.raw_decode(self._plain, position)
                value_start = self._skip(_PUNCTUATION, after_key)
            end = _DECODER.raw_decode(self._plain, value_start)[1]
            members.append(_Member(key, position, value_start, end))
            position = self._skip(_PUNCTUATION, end)
        return members, position


def _position(members: list[_Member], key: str | int) -> int:
    """Find the index of the member with this key. If the key appears twice, the last one counts."""
    return max(at for at, member in enumerate(members) if member.key == key)
