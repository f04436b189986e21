"""What is remembered about an agent: facts, such as a file that it has seen or a warning given, and counts."""

import sqlite3
from collections.abc import Iterable

from interlinked_harness.core.events import Agent


def remember(db: sqlite3.Connection, agent: Agent, facts: Iterable[str], now: float) -> None:
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", ((agent.key, fact, now) for fact in facts))


def is_known(db: sqlite3.Connection, agent: Agent, fact: str) -> bool:
    return db.execute("SELECT 1 FROM facts WHERE agent = ? AND fact = ?", (agent.key, fact)).fetchone() is not None


def noted_at(db: sqlite3.Connection, agent: Agent, fact: str) -> float | None:
    row = db.execute("SELECT at FROM facts WHERE agent = ? AND fact = ?", (agent.key, fact)).fetchone()
    return float(row[0]) if row else None


def is_known_in_session(db: sqlite3.Connection, agent: Agent, fact: str) -> bool:
    """Whether the fact holds for this agent, its lead or any of their subagents."""
    query = "SELECT 1 FROM facts WHERE agent >= ? AND agent < ? AND fact = ?"
    return db.execute(query, (agent.parent.key, f"{agent.parent.key}\U0010ffff", fact)).fetchone() is not None


def starting_with(db: sqlite3.Connection, agent: Agent, start: str) -> dict[str, float]:
    """The facts that begin with `start`: the rest of each, and when it was noted."""
    query = "SELECT fact, at FROM facts WHERE agent = ? AND fact >= ? AND fact < ?"
    return {fact[len(start) :]: at for fact, at in db.execute(query, (agent.key, start, f"{start}\U0010ffff"))}


def forget_starting_with(db: sqlite3.Connection, agent: Agent, start: str) -> None:
    db.execute("DELETE FROM facts WHERE agent = ? AND fact >= ? AND fact < ?", (agent.key, start, f"{start}\U0010ffff"))


def count_up(db: sqlite3.Connection, agent: Agent, tallies: Iterable[str], now: float) -> None:
    db.executemany(
        "INSERT INTO tallies VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE SET count = count + 1, at = excluded.at",
        ((agent.key, name, now) for name in tallies),
    )


def tally(db: sqlite3.Connection, agent: Agent, name: str) -> int:
    row = db.execute("SELECT count FROM tallies WHERE agent = ? AND name = ?", (agent.key, name)).fetchone()
    return int(row[0]) if row else 0
