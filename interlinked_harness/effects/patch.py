"""Codex's V4A patches, read at least as leniently as Codex applies them."""

import re
from collections.abc import Callable

from msgspec import Struct, field

from interlinked_harness.core.events import Unreadable
from interlinked_harness.core.lazy_regex import lazy_regex

_HEADER = lazy_regex(r"\*\*\* *(add file|delete file|update file|move to) *:(.*)", re.I)
_MARKER = lazy_regex(r"\*\*\* *(begin patch|end patch|environment id *:.*)", re.I)
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " ")
)
# Codex tries these in turn when it looks for a chunk's old lines.
_LOOSENINGS: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: line.strip().translate(_TYPOGRAPHY),
)


class Chunk(Struct):
    anchor: str = ""
    lines: list[str] = []  # each starts with a space, `-` or `+`
    at_end: bool = False


class Section(Struct):
    action: str  # "add", "update" or "delete"
    path: str
    move_to: str | None = None
    chunks: list[Chunk] = field(default_factory=lambda: [Chunk()])

    @property
    def new_text(self) -> str:
        return "".join(f"{line[1:]}\n" for chunk in self.chunks for line in chunk.lines if line[0] == "+")


def parse_patch(text: str) -> list[Section]:
    """Split a patch into its sections. Raises Unreadable unless every path that it touches is known."""
    sections: list[Section] = []
    current: Section | None = None
    for line in re.split(r"\r?\n", text.removeprefix("\ufeff").rstrip()):
        stripped = line.strip()
        header = _HEADER.fullmatch(stripped)
        if current is not None and current.action == "update" and line.startswith(" "):
            _add_line(current, line)
            # Codex takes an indented header here for context. It counts too: a path too many is the safer mistake.
            if header and header[2].strip() and header[1].lower() != "move to":
                sections.append(_section(header))
        elif header and header[1].lower() == "move to":
            if current is None or current.action != "update":
                raise Unreadable("a `Move to` header of the patch follows no `Update File`")
            current.move_to = _section(header).path
        elif header:
            sections.append(current := _section(header))
        elif not stripped.startswith("***"):
            if current is not None:
                _add_line(current, line)
        elif stripped.lower() == "*** end of file" and current is not None:
            current.chunks[-1].at_end = True
        elif _MARKER.fullmatch(stripped):
            current = None
        else:
            raise Unreadable("the patch has a `***` line that is not an Add, Update, Delete or Move header")
    if not sections:
        raise Unreadable("the patch names no file")
    return sections


def _section(header: re.Match[str]) -> Section:
    path = header[2].strip()
    if not path or "\0" in path:
        raise Unreadable(f"a `{header[1]}` header of the patch has no usable path")
    return Section(header[1].lower().removesuffix(" file"), path)


def _add_line(section: Section, line: str) -> None:
    if line.startswith("@@"):
        section.chunks.append(Chunk(anchor=line[2:].removeprefix(" ")))
    elif section.action == "update" or line.startswith("+"):
        section.chunks[-1].lines.append(line or " ")


def apply_chunks(original: str, chunks: list[Chunk]) -> str | None:
    """Return the patched text, or None if the old lines are not there, in which case Codex writes nothing."""
    lines = original.removesuffix("\n").split("\n") if original else []
    result: list[str] = []
    appended: list[str] = []
    copied = cursor = 0
    for chunk in chunks:
        if chunk.anchor:
            anchor_at = _seek(lines, [chunk.anchor], cursor)
            if anchor_at is None:
                return None
            cursor = anchor_at + 1
        steps = chunk.lines
        old = [step[1:] for step in steps if step[0] != "+"]
        if not old:
            appended += (step[1:] for step in steps)
            continue
        start = _seek(lines, old, max(cursor, len(lines) - len(old)) if chunk.at_end else cursor)
        if start is None and steps[-1] == " ":  # a blank line that only separates sections
            steps = steps[:-1]
            start = _seek(lines, old[:-1], cursor)
        if start is None:
            return None
        result += lines[copied:start]
        cursor = start
        for step in steps:
            if step[0] != "-":
                result.append(step[1:] if step[0] == "+" else lines[cursor])  # context keeps the file's own spacing
            cursor += step[0] != "+"
        copied = cursor
    return "".join(f"{line}\n" for line in (*result, *lines[copied:], *appended))


def _seek(lines: list[str], wanted: list[str], start: int) -> int | None:
    """Return the index at which the `wanted` lines next occur, or None.

    It looks in ever longer stretches, so that many chunks do not each cost the whole file.
    """
    for loosen in _LOOSENINGS:
        pattern = "".join(f"\n{loosen(line)}" for line in wanted) + "\n"
        length = 0
        while start + length < len(lines):
            length = 2 * length + len(wanted) + 8
            stretch = "".join(f"\n{loosen(line)}" for line in lines[start : start + length]) + "\n"
            if (found := stretch.find(pattern)) >= 0:
                return start + stretch.count("\n", 0, found)
    return None
