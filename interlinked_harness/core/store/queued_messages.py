"""Text for a model that could not be given it at the time."""

import sqlite3
from collections.abc import Iterable

from interlinked_harness.core.events import Agent


def add(db: sqlite3.Connection, agent: Agent, texts: Iterable[str], now: float) -> None:
    db.executemany("INSERT INTO queued_messages VALUES (NULL, ?, ?, ?)", ((agent.key, now, text) for text in texts))


def of(db: sqlite3.Connection, agent: Agent) -> tuple[str, ...]:
    rows = db.execute("SELECT text FROM queued_messages WHERE agent = ? ORDER BY id", (agent.key,))
    return tuple(dict.fromkeys(text for (text,) in rows))


def take(db: sqlite3.Connection, agent: Agent) -> tuple[str, ...]:
    texts = of(db, agent)
    db.execute("DELETE FROM queued_messages WHERE agent = ?", (agent.key,))
    return texts
