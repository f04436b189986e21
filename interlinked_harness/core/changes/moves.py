"""Recognise a file that has been moved, so that it is compared with its content under the old name."""

import os
from collections import Counter

from msgspec import structs

from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.project.files import decoded, read_text, regular_size

_MOST_COMPARED = 100
_LARGEST_COMPARED = 4 << 20


def with_origins(changed: dict[str, Baseline]) -> dict[str, Baseline]:
    """Give each new file the baseline of the deleted file that it was probably moved from.

    That is the one with the same lines, or else with the same name, or else with at least half of its lines in common.
    """
    gone = {path: each for path, each in changed.items() if each.content and not os.path.lexists(path)}
    lines = {path: _lines(decoded(each.content)) for path, each in gone.items()}
    by_lines = {held: path for path, held in lines.items()}
    names = Counter(map(os.path.basename, gone))
    by_name = {name: path for path in gone if names[name := os.path.basename(path)] == 1}
    moved = {}
    for path in (path for path, each in changed.items() if gone and each.known and each.content is None):
        if (regular_size(path) or 0) > _LARGEST_COMPARED:
            continue
        held = _lines(read_text(path))
        if origin := by_lines.get(held) or by_name.get(os.path.basename(path)) or _most_like(held, lines):
            moved[path] = structs.replace(gone[origin], origin=origin)
    return changed | moved


def _lines(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.splitlines())))


def _most_like(held: frozenset[str], others: dict[str, frozenset[str]]) -> str | None:
    if len(others) > _MOST_COMPARED:
        return None
    closest = max(others, key=lambda path: len(held & others[path]))
    return closest if 2 * len(held & others[closest]) >= max(len(held), len(others[closest]), 1) else None
