"""Store the guard events that the team's server has not accepted yet, and the status of the link to it."""

import os
import sqlite3
from typing import Any

import msgspec

from interlinked_harness.team.values import GuardEvent

MOST_EVENTS = 10_000


def add(db: sqlite3.Connection, event: GuardEvent) -> None:
    newest = db.execute("INSERT INTO outbox VALUES (NULL, ?)", (msgspec.json.encode(event),)).lastrowid or 0
    if dropped := db.execute("DELETE FROM outbox WHERE id <= ?", (newest - MOST_EVENTS,)).rowcount:
        note(db, dropped=link(db).get("dropped", 0) + dropped)


def oldest(db: sqlite3.Connection, most: int) -> dict[int, GuardEvent]:
    """Return the oldest queued events, keyed by their sequence numbers, which only ever increase."""
    rows = db.execute("SELECT id, event FROM outbox ORDER BY id LIMIT ?", (most,))
    return {number: msgspec.json.decode(event, type=GuardEvent) for number, event in rows}


def discard_through(db: sqlite3.Connection, number: int) -> None:
    db.execute("DELETE FROM outbox WHERE id <= ?", (number,))


def size(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM outbox").fetchone()[0])


def series(db: sqlite3.Connection) -> str:
    """Return the random id of this store's sequence of event numbers.

    It tells them apart from those of any other store, including one that later replaces this one.
    """
    db.execute("INSERT OR IGNORE INTO link VALUES ('series', ?)", (os.urandom(8).hex(),))
    return str(link(db)["series"])


def link(db: sqlite3.Connection) -> dict[str, Any]:
    return dict(db.execute("SELECT key, value FROM link"))


def note(db: sqlite3.Connection, /, **facts: str | float) -> None:
    db.executemany("INSERT OR REPLACE INTO link VALUES (?, ?)", facts.items())
