"""Codex's V4A patches, read at least as leniently as Codex applies them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from interlinked_harness.model.events import Unreadable

_HEADER = re.compile(r"\*\*\* *(add file|delete file|update file|move to) *:(.*)", re.I)
_MARKER = re.compile(r"\*\*\* *(begin patch|end patch|end of file|environment id *:.*)", re.I)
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


@dataclass(slots=True)
class Chunk:
    anchor: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False


@dataclass(slots=True)
class Section:
    action: str  # "add", "update" or "delete"
    path: str
    move_to: str | None = None
    chunks: list[Chunk] = field(default_factory=lambda: [Chunk()])

    @property
    def new_text(self) -> str:
        return "".join(f"{line}\n" for chunk in self.chunks for line in chunk.new)


def parse_patch(text: str) -> list[Section]:
    """Raises Unreadable unless every path that the patch touches is known."""
    sections: list[Section] = []
    ended = False
    for line in re.split(r"\r?\n", text.removeprefix("\ufeff").rstrip()):
        current = None if ended or not sections else sections[-1]
        stripped = line.strip()
        # In an update a leading space marks context. Such a line still counts if it reads as a header:
        # a path too many is safer than one too few.
        may_be_context = line.startswith(" ") and current is not None and current.action == "update"
        if header := _HEADER.fullmatch(stripped):
            _start(header[1].lower(), header[2].strip(), sections)
            ended = False
        elif marker := _MARKER.fullmatch(stripped):
            ended = ended or (marker[1].lower() == "end patch" and not may_be_context)
            if current is not None and marker[1].lower() == "end of file":
                current.chunks[-1].at_end = True
        elif stripped.startswith("***") and not may_be_context:
            raise Unreadable("the patch has a `***` line that is not an Add, Update, Delete or Move header")
        elif current is not None:
            _add_line(current, line)
    if not sections:
        raise Unreadable("the patch names no file")
    return sections


def _start(kind: str, path: str, sections: list[Section]) -> None:
    if not path or "\0" in path:
        raise Unreadable(f"a `{kind}` header of the patch has no usable path")
    if kind != "move to":
        sections.append(Section(kind.removesuffix(" file"), path))
    elif sections and sections[-1].action == "update":
        sections[-1].move_to = path
    else:
        raise Unreadable("a `Move to` header of the patch follows no `Update File`")


def _add_line(section: Section, line: str) -> None:
    chunk = section.chunks[-1]
    if section.action == "add":
        chunk.new += [line[1:]] if line.startswith("+") else []
    elif line.startswith("@@"):
        section.chunks.append(Chunk(anchor=line[2:].strip()))
    else:
        if not line.startswith("+"):
            chunk.old.append(line[1:])
        if not line.startswith("-"):
            chunk.new.append(line[1:])


def apply_chunks(original: str, chunks: list[Chunk]) -> str | None:
    """None if the old lines are not there, in which case Codex writes nothing."""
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
        old, new = chunk.old, chunk.new
        if not old:
            appended += new
            continue
        start = _seek(lines, old, max(cursor, len(lines) - len(old)) if chunk.at_end else cursor)
        if start is None and old[-1] == "":
            old, new = old[:-1], new[:-1] if new[-1:] == [""] else new
            start = _seek(lines, old, cursor)
        if start is None:
            return None
        result += (*lines[copied:start], *new)
        copied = cursor = start + len(old)
    return "".join(f"{line}\n" for line in (*result, *lines[copied:], *appended))


def _seek(lines: list[str], wanted: list[str], start: int) -> int | None:
    for loosen in _LOOSENINGS:
        pattern = [loosen(line) for line in wanted]
        for at in range(start, len(lines) - len(wanted) + 1):
            if all(loosen(lines[at + offset]) == line for offset, line in enumerate(pattern)):
                return at
    return None
