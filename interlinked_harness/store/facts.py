"""What the guard remembers about an agent: files it has seen, warnings given, first attempts refused."""

import sqlite3
from collections.abc import Iterable

from interlinked_harness.model.events import Agent


def remember(db: sqlite3.Connection, agent: Agent, facts: Iterable[str], now: float) -> None:
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", ((agent.key, fact, now) for fact in facts))


def recalls(db: sqlite3.Connection, agent: Agent, fact: str) -> bool:
    return db.execute("SELECT 1 FROM facts WHERE agent = ? AND fact = ?", (agent.key, fact)).fetchone() is not None
