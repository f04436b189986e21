"""Record when each file in a given list last changed.

This is for features that need no baselines and that also follow files which git ignores. It is independent of the
change tracker's scans, so the listeners still hear of every change.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Struct

from interlinked_harness.core.changes.baselines import digest_of
from interlinked_harness.core.changes.finder import state_of
from interlinked_harness.core.changes.last_seen import LARGEST_KEPT
from interlinked_harness.core.project.files import Allowance, certain_stamp


class Mark(Struct, frozen=True):
    """A fingerprint that shows whether a file has been written since it was last seen."""

    stamp: tuple[int, ...]
    digest: str = ""  # only while the stamp is so young that a second write could leave it as it is


def new_marks(paths: Iterable[str], earlier: Mapping[str, Mark]) -> tuple[dict[str, Mark], dict[str, int]]:
    """Return the marks that differ from the earlier ones, and the written files with their own times of change."""
    marks, written = {}, {}
    for path in paths:
        stamp, before = certain_stamp(path), earlier.get(path, Mark(()))
        if stamp is None:
            continue
        is_young = not stamp.is_older_than(time.time_ns())
        digest = ""
        if is_young or before.digest:
            digest = digest_of(state_of(path, Allowance(LARGEST_KEPT, LARGEST_KEPT)).content or b"")
        if tuple(stamp) != before.stamp or before.digest not in ("", digest):
            written[path] = stamp.changed_ns
        if (mark := Mark(tuple(stamp), digest if is_young else "")) != before:
            marks[path] = mark
    return marks, written


def marks_of(db: sqlite3.Connection, tree: str) -> dict[str, Mark]:
    rows = db.execute("SELECT path, mark FROM change_log WHERE tree = ?", (os.fsencode(tree),))
    return {os.fsdecode(path): msgspec.msgpack.decode(mark, type=Mark) for path, mark in rows}


def add(
    db: sqlite3.Connection, tree: str, marks: Mapping[str, Mark], written: Mapping[str, int], began: float, now: float
) -> None:
    """Store the result of a scan.

    A write from before the scan `began` is logged at that time, however long the scan took. Any other is logged at
    `now`.
    """
    key, began_ns, now_ns = os.fsencode(tree), int(began * 1e9), int(now * 1e9)
    db.execute("INSERT INTO logged_trees VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET at = ?", (key, began_ns, now, now))
    rows = ((key, os.fsencode(path), msgspec.msgpack.encode(mark)) for path, mark in marks.items())
    db.executemany("INSERT INTO change_log VALUES (?, ?, 0, ?) ON CONFLICT DO UPDATE SET mark = excluded.mark", rows)
    noticed = ((began_ns if at < began_ns else now_ns, key, os.fsencode(path)) for path, at in written.items())
    db.executemany("UPDATE change_log SET noticed_ns = ? WHERE tree = ? AND path = ?", noticed)


def since(db: sqlite3.Connection, tree: str, moment_ns: int) -> dict[str, int] | None:
    """The files whose change was noticed after that moment, each with when. None if the log began later."""
    asked = (os.fsencode(tree), moment_ns)
    if not db.execute("SELECT 1 FROM logged_trees WHERE tree = ? AND began_ns <= ?", asked).fetchone():
        return None
    rows = db.execute("SELECT path, noticed_ns FROM change_log WHERE tree = ? AND noticed_ns > ?", asked)
    return {os.fsdecode(path): when for path, when in rows}


def prune(db: sqlite3.Connection) -> None:
    """Forget the files of the trees whose own rows have expired."""
    db.execute("DELETE FROM change_log WHERE tree NOT IN (SELECT tree FROM logged_trees)")
