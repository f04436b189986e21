"""Each working tree as it was last seen."""

import os
import sqlite3
import time
from collections.abc import Collection, Mapping

import msgspec

from interlinked_harness.core.changes.values import Base, FileState


def base_of(db: sqlite3.Connection, tree: str) -> Base | None:
    row = db.execute("SELECT base FROM trees WHERE tree = ?", (os.fsencode(tree),)).fetchone()
    return msgspec.msgpack.decode(row[0], type=Base) if row else None


def set_base(db: sqlite3.Connection, tree: str, base: Base) -> None:
    row = (os.fsencode(tree), time.time(), msgspec.msgpack.encode(base))
    db.execute("INSERT OR REPLACE INTO trees VALUES (?, ?, ?)", row)


def of(db: sqlite3.Connection, tree: str, paths: Collection[str] | None) -> dict[str, FileState]:
    query, key = "SELECT path, sighting FROM sightings WHERE tree = ?", os.fsencode(tree)
    if paths is None:
        rows = db.execute(query, (key,)).fetchall()
    else:
        rows = [row for path in paths for row in db.execute(f"{query} AND path = ?", (key, os.fsencode(path)))]
    return {os.fsdecode(path): msgspec.msgpack.decode(sighting, type=FileState) for path, sighting in rows}


def keep(db: sqlite3.Connection, tree: str, sightings: Mapping[str, FileState]) -> None:
    rows = ((os.fsencode(tree), os.fsencode(path), msgspec.msgpack.encode(each)) for path, each in sightings.items())
    query = "INSERT INTO sightings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET sighting = excluded.sighting"
    db.executemany(f"{query} WHERE sighting != excluded.sighting", rows)


def forget(db: sqlite3.Connection, tree: str, paths: Collection[str]) -> None:
    rows = ((os.fsencode(tree), os.fsencode(path)) for path in paths)
    db.executemany("DELETE FROM sightings WHERE tree = ? AND path = ?", rows)
