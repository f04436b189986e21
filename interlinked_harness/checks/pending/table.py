"""The stored pending checks."""

import sqlite3
import time

import msgspec

from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.core.changes import baselines
from interlinked_harness.core.events import Agent
from interlinked_harness.core.store.retention import DAY_S, DAYS_UNTOLD

DAYS_KEPT = DAYS_UNTOLD


def save(db: sqlite3.Connection, pending: PendingCheck) -> None:
    """Store a check and hold its baselines. One with nothing left in it is deleted."""
    if pending.is_over:
        delete(db, pending)
        return
    pending.saved_at = time.time_ns()
    at = pending.saved_at / 1e9
    row = (pending.key, pending.agent.key, pending.due, pending.has_news, at, msgspec.msgpack.encode(pending))
    db.execute("INSERT OR REPLACE INTO pending_checks VALUES (?, ?, ?, ?, ?, ?)", row)
    baselines.hold(db, f"check {pending.key}", pending.baselines, at + DAYS_KEPT * DAY_S)


def delete(db: sqlite3.Connection, pending: PendingCheck) -> None:
    db.execute("DELETE FROM pending_checks WHERE key = ?", (pending.key,))
    baselines.release(db, f"check {pending.key}")


def get(db: sqlite3.Connection, key: str) -> PendingCheck | None:
    return next(iter(_select(db, "key = ?", key)), None)


def of_agent(db: sqlite3.Connection, agent: Agent) -> list[PendingCheck]:
    return _select(db, "agent = ?", agent.key)


def of_session(db: sqlite3.Connection, agent: Agent) -> list[PendingCheck]:
    """Return the pending checks of a whole session: those of the main agent and of all its subagents."""
    return _select(db, "agent >= ? AND agent < ?", agent.parent.key, f"{agent.parent.key}\U0010ffff")


def of_check(db: sqlite3.Connection, agent: Agent, check: str) -> list[PendingCheck]:
    return _select(db, "key > ? AND key < ?", f"{agent.key}/{check}/", f"{agent.key}/{check}/\U0010ffff")


def has_news(db: sqlite3.Connection, agent: Agent) -> bool:
    query = "SELECT 1 FROM pending_checks WHERE agent = ? AND has_news"
    return db.execute(query, (agent.key,)).fetchone() is not None


def more_due_than(db: sqlite3.Connection, number: int) -> bool:
    return bool(db.execute("SELECT count(*) > ? FROM pending_checks WHERE due", (number,)).fetchone()[0])


def all_due(db: sqlite3.Connection) -> list[PendingCheck]:
    return _select(db, "due")


def _select(db: sqlite3.Connection, condition: str, *values: str) -> list[PendingCheck]:
    rows = db.execute(f"SELECT pending FROM pending_checks WHERE {condition} ORDER BY rowid", values)
    return [msgspec.msgpack.decode(pending, type=PendingCheck) for (pending,) in rows]
