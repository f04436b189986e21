"""Guard events that the team's server has not taken yet, and how the link to it stands."""

import secrets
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
    """By their numbers, which only ever rise."""
    rows = db.execute("SELECT id, event FROM outbox ORDER BY id LIMIT ?", (most,))
    return {number: msgspec.json.decode(event, type=GuardEvent) for number, event in rows}


def discard_through(db: sqlite3.Connection, number: int) -> None:
    db.execute("DELETE FROM outbox WHERE id <= ?", (number,))


def size(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM outbox").fetchone()[0])


def series(db: sqlite3.Connection) -> str:
    """Tells this store's numbers from those of any other, its own successor included."""
    db.execute("INSERT OR IGNORE INTO link VALUES ('series', ?)", (secrets.token_hex(8),))
    return str(link(db)["series"])


def link(db: sqlite3.Connection) -> dict[str, Any]:
    return dict(db.execute("SELECT key, value FROM link"))


def note(db: sqlite3.Connection, /, **facts: str | float) -> None:
    db.executemany("INSERT OR REPLACE INTO link VALUES (?, ?)", facts.items())
