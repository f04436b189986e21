"""Separates the resolution of a file's merge conflicts from other edits that were made in the same step."""

import difflib


def has_conflicts(content: bytes) -> bool:
    return b"\n<<<<<<< " in b"\n" + content


def only_resolved(conflicted: bytes, edited: bytes) -> bytes:
    """Return `conflicted` with only those of the edits that touch a conflict."""
    old, new = conflicted.splitlines(keepends=True), edited.splitlines(keepends=True)
    in_conflict, lines = _lines_in_conflict(old), list[bytes]()
    for _, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        touched = range(start, end) or (start - 1, start)  # an insertion touches the lines on either side
        lines += old[start:end] if in_conflict.isdisjoint(touched) else new[new_start:new_end]
    return b"".join(lines)


def _lines_in_conflict(lines: list[bytes]) -> set[int]:
    numbers, is_inside = set(), False
    for number, line in enumerate(lines):
        is_inside = is_inside or line.startswith(b"<<<<<<< ")
        if is_inside:
            numbers.add(number)
        is_inside = is_inside and not line.startswith(b">>>>>>> ")
    return numbers
