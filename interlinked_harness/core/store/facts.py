"""What the guard remembers about an agent: files it has seen, warnings given, counts, and its earlier calls."""

import sqlite3
from collections.abc import Iterator

import msgspec

from interlinked_harness.checks.advice import visits
from interlinked_harness.core.answers import Lessons, Step
from interlinked_harness.core.events import Agent
from interlinked_harness.guard import taints


def remember(db: sqlite3.Connection, agent: Agent, lessons: Lessons, now: float) -> None:
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", ((agent.key, fact, now) for fact in lessons.facts))
    db.executemany(
        "INSERT INTO tallies VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE SET count = count + 1, at = excluded.at",
        ((agent.key, name, now) for name in lessons.tallies),
    )
    if lessons.step:
        db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", (agent.key, now, msgspec.json.encode(lessons.step)))
    if lessons.visits:
        visits.add(db, agent, lessons.visits, now)
    for taint in lessons.taints:
        taints.add(db, agent, taint, now)


def is_known(db: sqlite3.Connection, agent: Agent, fact: str) -> bool:
    return db.execute("SELECT 1 FROM facts WHERE agent = ? AND fact = ?", (agent.key, fact)).fetchone() is not None


def is_known_in_session(db: sqlite3.Connection, agent: Agent, fact: str) -> bool:
    query = "SELECT 1 FROM facts WHERE agent >= ? AND agent < ? AND fact = ?"
    return db.execute(query, (agent.parent.key, f"{agent.parent.key}\U0010ffff", fact)).fetchone() is not None


def starting_with(db: sqlite3.Connection, agent: Agent, start: str) -> dict[str, float]:
    """The rest of each such fact, and when it was noted."""
    query = "SELECT fact, at FROM facts WHERE agent = ? AND fact >= ? AND fact < ?"
    return {fact[len(start) :]: at for fact, at in db.execute(query, (agent.key, start, f"{start}\U0010ffff"))}


def tally(db: sqlite3.Connection, agent: Agent, name: str) -> int:
    row = db.execute("SELECT count FROM tallies WHERE agent = ? AND name = ?", (agent.key, name)).fetchone()
    return int(row[0]) if row else 0


def latest_steps(db: sqlite3.Connection, agent: Agent, limit: int | None) -> Iterator[Step]:
    """Newest first."""
    rows = db.execute("SELECT step FROM steps WHERE agent = ? ORDER BY id DESC LIMIT ?", (agent.key, limit or -1))
    return (msgspec.json.decode(step, type=Step) for (step,) in rows.fetchall())
