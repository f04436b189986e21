"""The one record of calls in flight, from their before-event to their after-event.

A call that is denied or interrupted gets no after-event, and expires instead. A call that may write is stored before it
may run. Any other matters only as a sign that its agent is alive, so it is stored later, with its activity row.
"""

import sqlite3

import msgspec

from interlinked_harness.core.changes.values import OpenCall
from interlinked_harness.core.events import Agent

LONGEST_WRITE_S = 600  # after this, a change is no longer put down to a call that has not ended

# Calls that start within this many seconds of each other count as parallel. An older call that is still open was
# denied, or runs in the background.
PARALLEL_S = 2.0


def add_writer(db: sqlite3.Connection, call: OpenCall) -> None:
    row = (call.agent.key, call.call_id, call.at, msgspec.msgpack.encode(call))
    db.execute("INSERT OR REPLACE INTO calls VALUES (?, ?, ?, 0, 1, ?)", row)


def add_reader(db: sqlite3.Connection, call: OpenCall) -> None:
    """Store a call that writes nothing. It comes late, so it must not replace a newer call that has the same id."""
    row = (call.agent.key, call.call_id, call.at, msgspec.msgpack.encode(call))
    db.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, 0, 0, ?)", row)


def close_writer(db: sqlite3.Connection, agent: Agent, call_id: str) -> None:
    db.execute("DELETE FROM calls WHERE agent = ? AND call_id = ?", (agent.key, call_id))


def close_reader(db: sqlite3.Connection, agent: Agent, call_id: str) -> None:
    db.execute("DELETE FROM calls WHERE agent = ? AND call_id = ? AND NOT may_write", (agent.key, call_id))


def close_all_readers(db: sqlite3.Connection, agent: Agent) -> None:
    db.execute("DELETE FROM calls WHERE agent = ? AND NOT may_write", (agent.key,))


def expire(db: sqlite3.Connection, call: OpenCall) -> None:
    """Stop counting a call as in flight. It is kept, in case its after-event comes after all."""
    db.execute("UPDATE calls SET is_expired = 1 WHERE agent = ? AND call_id = ?", (call.agent.key, call.call_id))


def count_in_flight(db: sqlite3.Connection, agent: Agent) -> int:
    return int(db.execute("SELECT count(*) FROM calls WHERE agent = ? AND NOT is_expired", (agent.key,)).fetchone()[0])


def writer(db: sqlite3.Connection, agent: Agent, call_id: str) -> OpenCall | None:
    """The call with this id, if it may write, and even if it has expired."""
    return next(iter(_writers(db, "agent = ? AND call_id = ?", agent.key, call_id)), None)


def writer_ids_starting_with(db: sqlite3.Connection, agent: Agent, start: str) -> list[str]:
    """The ids of the agent's writing calls that begin with `start`, oldest first."""
    query = "SELECT call_id FROM calls WHERE may_write AND agent = ? AND call_id >= ? AND call_id < ? ORDER BY at"
    return [call_id for (call_id,) in db.execute(query, (agent.key, start, f"{start}\U0010ffff"))]


def writers_in_flight(db: sqlite3.Connection, now: float) -> list[OpenCall]:
    """The calls of all agents that may be writing right now."""
    return _writers(db, "NOT is_expired AND at > ?", now - LONGEST_WRITE_S)


def unexpired_writers(db: sqlite3.Connection) -> list[OpenCall]:
    """The writing calls of all agents that have neither ended nor expired, however old they are."""
    return _writers(db, "NOT is_expired")


def writers_begun_before(db: sqlite3.Connection, agent: Agent, moment: float) -> list[OpenCall]:
    return _writers(db, "agent = ? AND NOT is_expired AND at < ?", agent.key, moment)


def _writers(db: sqlite3.Connection, condition: str, *values: str | float) -> list[OpenCall]:
    rows = db.execute(f"SELECT call FROM calls WHERE may_write AND {condition}", values)
    return [msgspec.msgpack.decode(call, type=OpenCall) for (call,) in rows]
