"""Messages that wait for the next event which reaches an agent's model. Each is kept until a hook has received it."""

import sqlite3
from collections.abc import Iterable, Mapping

from interlinked_harness.core.events import Agent

# How a message about what the person did begins. At Stop the other messages go to the person, and these wait.
ABOUT_THE_PERSON = "[interlinked] The person has"


def add(db: sqlite3.Connection, agent: Agent, texts: Iterable[str], now: float) -> None:
    db.executemany("INSERT INTO queued_messages VALUES (NULL, ?, ?, ?)", ((agent.key, now, text) for text in texts))


def of(db: sqlite3.Connection, agent: Agent) -> dict[str, float]:
    """The agent's texts, oldest first, each with the last time that it was queued."""
    query = "SELECT text, max(at) FROM queued_messages WHERE agent = ? GROUP BY text ORDER BY min(id)"
    return dict(db.execute(query, (agent.key,)).fetchall())


def mark_told(db: sqlite3.Connection, agent: Agent, told: Mapping[str, float]) -> None:
    """Delete texts that `of` gave. One that has been queued again since then stays."""
    rows = ((agent.key, text, at) for text, at in told.items())
    db.executemany("DELETE FROM queued_messages WHERE agent = ? AND text = ? AND at <= ?", rows)
