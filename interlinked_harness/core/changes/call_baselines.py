"""Files as they were just before a tool call, kept until its after-event has been answered."""

import sqlite3

import msgspec

from interlinked_harness.checks.findings import Baseline
from interlinked_harness.core.events import Agent


def keep(db: sqlite3.Connection, agent: Agent, call_id: str, path: str, baseline: Baseline) -> None:
    row = (agent.key, call_id, path, baseline.taken_at, msgspec.msgpack.encode(baseline))
    db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?)", row)


def paths(db: sqlite3.Connection, agent: Agent, call_id: str) -> list[str]:
    query = "SELECT path FROM snapshots WHERE agent = ? AND call_id = ?"
    return [path for (path,) in db.execute(query, (agent.key, call_id))]


def of_call(db: sqlite3.Connection, agent: Agent, call_id: str) -> dict[str, Baseline]:
    rows = db.execute("SELECT path, baseline FROM snapshots WHERE agent = ? AND call_id = ?", (agent.key, call_id))
    return {path: msgspec.msgpack.decode(baseline, type=Baseline) for path, baseline in rows}


def discard(db: sqlite3.Connection, agent: Agent, call_id: str) -> None:
    db.execute("DELETE FROM snapshots WHERE agent = ? AND call_id = ?", (agent.key, call_id))
