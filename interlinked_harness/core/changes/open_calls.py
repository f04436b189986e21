"""Calls that may write, from their before-event to their after-event. One that is denied or interrupted gets none."""

import sqlite3

import msgspec
from msgspec import structs

from interlinked_harness.core.changes.values import OpenCall
from interlinked_harness.core.events import Agent

LONGEST_CALL_S = 600


def add(db: sqlite3.Connection, call: OpenCall) -> None:
    row = (call.agent.key, call.call_id, call.at, call.is_expired, msgspec.msgpack.encode(call))
    db.execute("INSERT OR REPLACE INTO open_calls VALUES (?, ?, ?, ?, ?)", row)


def get(db: sqlite3.Connection, agent: Agent, call_id: str) -> OpenCall | None:
    return next(iter(_select(db, "agent = ? AND call_id = ?", agent.key, call_id)), None)


def ids_starting_with(db: sqlite3.Connection, agent: Agent, start: str) -> list[str]:
    """Oldest first."""
    query = "SELECT call_id FROM open_calls WHERE agent = ? AND call_id >= ? AND call_id < ? ORDER BY at"
    return [call_id for (call_id,) in db.execute(query, (agent.key, start, f"{start}\U0010ffff"))]


def in_flight(db: sqlite3.Connection, now: float) -> list[OpenCall]:
    return _select(db, "NOT is_expired AND at > ?", now - LONGEST_CALL_S)


def of_all_agents(db: sqlite3.Connection) -> list[OpenCall]:
    """Those that nobody has accounted for yet, however old."""
    return _select(db, "NOT is_expired")


def unexpired(db: sqlite3.Connection, agent: Agent, before: float) -> list[OpenCall]:
    return _select(db, "agent = ? AND NOT is_expired AND at < ?", agent.key, before)


def expire(db: sqlite3.Connection, call: OpenCall) -> None:
    """It is kept, in case its after-event comes after all."""
    add(db, structs.replace(call, is_expired=True))


def close(db: sqlite3.Connection, agent: Agent, call_id: str) -> None:
    db.execute("DELETE FROM open_calls WHERE agent = ? AND call_id = ?", (agent.key, call_id))


def _select(db: sqlite3.Connection, condition: str, *values: str | float) -> list[OpenCall]:
    rows = db.execute(f"SELECT call FROM open_calls WHERE {condition}", values)
    return [msgspec.msgpack.decode(call, type=OpenCall) for (call,) in rows]
