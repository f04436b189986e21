"""Store the guard events that the team's server has not accepted yet, and the status of the link to it.

Accepted events are kept for a while too, since a server that fails over may lose what it has just accepted.
"""

import os
import sqlite3
from collections.abc import Collection
from typing import Any

import msgspec

from interlinked_harness.team.values import GuardEvent

MOST_EVENTS = 10_000
MOST_SENT_KEPT = 1_000
SENT_KEPT_DAYS = 7


def add(db: sqlite3.Connection, event: GuardEvent) -> None:
    newest = db.execute("INSERT INTO outbox VALUES (NULL, ?)", (msgspec.json.encode(event),)).lastrowid or 0
    if dropped := db.execute("DELETE FROM outbox WHERE id <= ?", (newest - MOST_EVENTS,)).rowcount:
        note(db, dropped=link(db).get("dropped", 0) + dropped)


def oldest(db: sqlite3.Connection, most: int) -> dict[int, GuardEvent]:
    """Return the oldest queued events, keyed by their sequence numbers, which only ever increase."""
    rows = db.execute("SELECT id, event FROM outbox ORDER BY id LIMIT ?", (most,))
    return {number: msgspec.json.decode(event, type=GuardEvent) for number, event in rows}


def mark_sent(db: sqlite3.Connection, numbers: Collection[int], now: float) -> None:
    """Move events that the server has accepted out of the queue."""
    span = (min(numbers), max(numbers))
    db.execute("INSERT INTO sent_events SELECT id, ?, event FROM outbox WHERE id BETWEEN ? AND ?", (now, *span))
    db.execute("DELETE FROM outbox WHERE id BETWEEN ? AND ?", span)
    db.execute("DELETE FROM sent_events WHERE id <= ?", (max(numbers) - MOST_SENT_KEPT,))


def last_sent(db: sqlite3.Connection) -> int:
    """Return the number of the newest accepted event that is still kept, or 0."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM sent_events").fetchone()[0])


def queue_again(db: sqlite3.Connection, stored_through: int, now: float) -> None:
    """Put back in the queue the accepted events that come after the last one which the server still has."""
    # The server forgets a silent sender's number in the end, and what it stored long ago must not be sent twice.
    query = "INSERT INTO outbox SELECT id, event FROM sent_events WHERE id > ? AND at > ?"
    db.execute(query, (stored_through, now - SENT_KEPT_DAYS * 86_400))
    db.execute("DELETE FROM sent_events WHERE id > ?", (stored_through,))


def forget_sent(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM sent_events")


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
