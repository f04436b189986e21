"""Remembers the files that this clone's agents have lately read or written, and so may write next.

When many clones are active in a repository, each subscribes only to the reservations on these files.
"""

import sqlite3
from collections.abc import Iterable

from interlinked_harness.team import leases

MOST_FOLLOWED = 200
FOLLOWED_S = 3_600


def note(db: sqlite3.Connection, names: Iterable[str], now: float) -> None:
    db.executemany("INSERT OR REPLACE INTO followed_files VALUES (?, ?)", ((name, now) for name in names))
    query = (
        "DELETE FROM followed_files WHERE name IN (SELECT name FROM followed_files ORDER BY at DESC LIMIT -1 OFFSET ?)"
    )
    db.execute(query, (MOST_FOLLOWED,))


def names(db: sqlite3.Connection, now: float) -> set[str]:
    """Return the files to follow. They include our own reservations, so that a listing shows if one was lost."""
    recent = db.execute("SELECT name FROM followed_files WHERE at > ?", (now - FOLLOWED_S,))
    return {name for (name,) in recent} | leases.own(db).keys()
