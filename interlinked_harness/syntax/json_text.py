"""Adds to and removes from a JSON file's text, leaving every other character as the person wrote it.

Removing what was appended gives back the original text exactly.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

KeyPath = Sequence[str | int]

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[\ufeff \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n]*[:,]?[ \t\r\n]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, text: str) -> None:
        """Raises ValueError for text that is not JSON."""
        self.text = text
        self.value: Any = json.loads(text.removeprefix("\ufeff"))
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"\n([ \t]+)\S", text)
        self._indent = indented[1] if indented else "  "

    def append(self, path: KeyPath, value: object, key: str | None = None) -> None:
        """To the list at `path`, or under `key` to the object there."""
        members, closing = self._members(self._start_of(path))
        depth = len(path) + 1
        entry = self._line(depth) + ("" if key is None else f"{json.dumps(key)}: ") + self._rendered(value, depth)
        if members:
            self._splice(members[-1].end, members[-1].end, f",{entry}")
        else:
            self._splice(closing, closing, entry + self._line(depth - 1))

    def replace(self, path: KeyPath, value: object) -> None:
        start = self._start_of(path)
        self._splice(start, _DECODER.raw_decode(self.text, start)[1], self._rendered(value, len(path)))

    def remove(self, path: KeyPath) -> None:
        opening = self._start_of(path[:-1])
        members, closing = self._members(opening)
        at = _position(members, path[-1])
        if at > 0:
            self._splice(members[at - 1].end, members[at].end, "")
        elif len(members) > 1:
            self._splice(members[0].start, members[1].start, "")
        else:
            self._splice(max(opening + 1, self.text.rfind(self._newline, opening, members[0].start)), closing, "")

    def _line(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _rendered(self, value: object, depth: int) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", self._line(depth))

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        self.value = json.loads(self.text.removeprefix("\ufeff"))

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self.text, position)
        return match.end() if match else position

    def _start_of(self, path: KeyPath) -> int:
        position = self._skip(_SPACE, 0)
        for key in path:
            members, _ = self._members(position)
            position = members[_position(members, key)].value_start
        return position

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """Those of the object or list that opens here, and where it closes."""
        members: list[_Member] = []
        position = self._skip(_SPACE, opening + 1)
        while self.text[position] not in "]}":
            key: str | int = len(members)
            value_start = position
            if self.text[opening] == "{":
                key, after_key = _DECODER.raw_decode(self.text, position)
                value_start = self._skip(_PUNCTUATION, after_key)
            end = _DECODER.raw_decode(self.text, value_start)[1]
            members.append(_Member(key, position, value_start, end))
            position = self._skip(_PUNCTUATION, end)
        return members, position


def _position(members: list[_Member], key: str | int) -> int:
    """Of a key that stands twice, the last is the one that counts."""
    return max(at for at, member in enumerate(members) if member.key == key)
