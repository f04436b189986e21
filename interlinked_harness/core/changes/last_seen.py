"""Each working tree as it was last seen: a commit, and the files that differed from it."""

import os
import sqlite3
from collections.abc import Collection, Mapping

import msgspec

from interlinked_harness.core.changes.values import FileState, Head
from interlinked_harness.core.project.files import Allowance
from interlinked_harness.core.secrets.files import is_env_file

LARGEST_KEPT = 1 << 20

_MOST_KEPT_BYTES = 12 << 20  # of one tree
_SMALL_FILE = 64 << 10  # once that limit is reached, files this small may still fill it a second time


def head_of(db: sqlite3.Connection, tree: str) -> Head | None:
    """Where HEAD stood at the last look, or None if the tree has never been seen."""
    row = db.execute("SELECT base, at FROM trees WHERE tree = ?", (os.fsencode(tree),)).fetchone()
    if row is None:
        return None
    head = msgspec.msgpack.decode(row[0], type=Head)
    return head if head.seen_at else msgspec.structs.replace(head, seen_at=row[1])  # the first release stored none


def set_head(db: sqlite3.Connection, tree: str, head: Head, now: float) -> None:
    db.execute("INSERT OR REPLACE INTO trees VALUES (?, ?, ?)", (os.fsencode(tree), now, msgspec.msgpack.encode(head)))


def files(db: sqlite3.Connection, tree: str, paths: Collection[str] | None) -> dict[str, FileState]:
    """The stored state of these files, or of all of the tree's."""
    query, key = "SELECT path, state FROM last_seen WHERE tree = ?", os.fsencode(tree)
    if paths is None:
        rows = db.execute(query, (key,)).fetchall()
    else:
        rows = [row for path in paths for row in db.execute(f"{query} AND path = ?", (key, os.fsencode(path)))]
    return {os.fsdecode(path): msgspec.msgpack.decode(state, type=FileState) for path, state in rows}


def room(db: sqlite3.Connection, tree: str) -> Allowance:
    """How much more content may be kept for the tree. A file that does not fit is remembered by its stamp alone."""
    used = int(
        db.execute("SELECT total(length(state)) FROM last_seen WHERE tree = ?", (os.fsencode(tree),)).fetchone()[0]
    )
    if used + LARGEST_KEPT <= _MOST_KEPT_BYTES:
        return Allowance(LARGEST_KEPT, _MOST_KEPT_BYTES - used)
    return Allowance(_SMALL_FILE, 2 * _MOST_KEPT_BYTES - used)


def keep(db: sqlite3.Connection, tree: str, states: Mapping[str, FileState]) -> None:
    rows = ((os.fsencode(tree), os.fsencode(path), _encoded(path, each)) for path, each in states.items())
    query = "INSERT INTO last_seen VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state"
    db.executemany(f"{query} WHERE state != excluded.state", rows)


def _encoded(path: str, state: FileState) -> bytes:
    if state.content and is_env_file(path):  # only the timeline may keep a copy of an env file
        state = msgspec.structs.replace(state, content=None, known=False)
    return msgspec.msgpack.encode(state)


def forget(db: sqlite3.Connection, tree: str, paths: Collection[str]) -> None:
    rows = ((os.fsencode(tree), os.fsencode(path)) for path in paths)
    db.executemany("DELETE FROM last_seen WHERE tree = ? AND path = ?", rows)


def prune(db: sqlite3.Connection) -> None:
    """Forget the files of the trees whose own rows have expired."""
    db.execute("DELETE FROM last_seen WHERE tree NOT IN (SELECT tree FROM trees)")
