"""The step to format 8: one table of calls in flight, and each baseline's content stored once.

It works on plain decoded values and not on today's types, so that it stays the same when those change.
"""

import hashlib
import sqlite3
import time
from typing import Any

import msgspec

_TABLES = """
    ALTER TABLE debts RENAME TO pending_checks;
    ALTER TABLE snapshots RENAME TO call_baselines;
    ALTER TABLE sightings RENAME TO last_seen;
    ALTER TABLE held RENAME TO queued_messages;
    ALTER TABLE steps RENAME TO earlier_calls;
    CREATE TABLE baselines (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE baseline_holders (
        holder TEXT NOT NULL, digest TEXT NOT NULL, until REAL NOT NULL, PRIMARY KEY (holder, digest)
    ) WITHOUT ROWID;
    CREATE INDEX baseline_holders_digest ON baseline_holders (digest);
    CREATE TABLE change_log (
        tree BLOB NOT NULL, path BLOB NOT NULL, noticed_ns INTEGER NOT NULL, mark BLOB NOT NULL,
        PRIMARY KEY (tree, path)
    ) WITHOUT ROWID;
    CREATE TABLE logged_trees (tree BLOB PRIMARY KEY, began_ns INTEGER NOT NULL, at REAL NOT NULL);
    CREATE TABLE calls (
        agent TEXT NOT NULL, call_id TEXT NOT NULL, at REAL NOT NULL,
        is_expired INTEGER NOT NULL, may_write INTEGER NOT NULL, call BLOB NOT NULL, PRIMARY KEY (agent, call_id)
    );
    INSERT INTO calls SELECT agent, call_id, at, is_expired, 1, call FROM open_calls;
    DROP TABLE open_calls;
    ALTER TABLE reservations RENAME TO reservations_7;
    CREATE TABLE reservations (
        name TEXT NOT NULL, tree TEXT NOT NULL, agent TEXT NOT NULL, call_id TEXT NOT NULL,
        at REAL NOT NULL, until REAL NOT NULL, fingerprint TEXT NOT NULL, is_local INTEGER NOT NULL,
        PRIMARY KEY (name, tree, agent)
    ) WITHOUT ROWID;
    INSERT INTO reservations SELECT name, tree, agent, call_id, at, until, '', is_local FROM reservations_7
"""
_LAST = """
    DROP TABLE reservations_7;
    CREATE INDEX reservations_agent ON reservations (agent, call_id);
    CREATE INDEX reservations_until ON reservations (until)
"""
_WEEK_S = 7 * 86_400


def migrate(db: sqlite3.Connection) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
    db.execute("ALTER TABLE pending_checks RENAME COLUMN debt TO pending")
    db.execute("ALTER TABLE last_seen RENAME COLUMN sighting TO state")
    _gather_calls(db)
    _share_baselines(db)
    for statement in _LAST.split(";"):
        db.execute(statement)


def _gather_calls(db: sqlite3.Connection) -> None:
    """Copy in the calls that only a reservation or a member of the cohort knew of."""
    reserving = db.execute("SELECT agent, call_id, max(at) FROM reservations_7 WHERE is_open GROUP BY agent, call_id")
    for agent, call_id, at in reserving.fetchall():
        _add_call(db, agent, call_id, at, may_write=True)
    for agent, at, member in db.execute("SELECT agent, at, member FROM members").fetchall():
        for call_id in msgspec.msgpack.decode(member).get("calls", ()):
            _add_call(db, agent, call_id, at, may_write=False)


def _add_call(db: sqlite3.Connection, agent: str, call_id: str, at: float, *, may_write: bool) -> None:
    provider, _, rest = agent.partition("/")
    session, _, agent_id = rest.rpartition("/")
    who = {"provider": provider, "session": session, "agent_id": agent_id}
    call = msgspec.msgpack.encode({"agent": who, "call_id": call_id, "trees": [], "writes": "nothing", "at": at})
    db.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, 0, ?, ?)", (agent, call_id, at, may_write, call))


def _share_baselines(db: sqlite3.Connection) -> None:
    for row, key in db.execute("SELECT rowid, key FROM pending_checks").fetchall():
        (stored,) = db.execute("SELECT pending FROM pending_checks WHERE rowid = ?", (row,)).fetchone()
        pending = msgspec.msgpack.decode(stored)
        for baseline in filter(None, pending["files"].values()):
            _move_content(db, baseline, f"check {key}")
        db.execute("UPDATE pending_checks SET pending = ? WHERE rowid = ?", (msgspec.msgpack.encode(pending), row))
    for row, agent, call_id in db.execute("SELECT rowid, agent, call_id FROM call_baselines").fetchall():
        (stored,) = db.execute("SELECT baseline FROM call_baselines WHERE rowid = ?", (row,)).fetchone()
        baseline = msgspec.msgpack.decode(stored)
        _move_content(db, baseline, f"call {agent} {call_id}")
        db.execute("UPDATE call_baselines SET baseline = ? WHERE rowid = ?", (msgspec.msgpack.encode(baseline), row))


def _move_content(db: sqlite3.Connection, baseline: dict[str, Any], holder: str) -> None:
    content = baseline.pop("content")
    if content is not None:
        digest = baseline["digest"] = hashlib.sha256(content).hexdigest()
        db.execute("INSERT OR IGNORE INTO baselines VALUES (?, ?)", (digest, content))
        db.execute("INSERT OR IGNORE INTO baseline_holders VALUES (?, ?, ?)", (holder, digest, time.time() + _WEEK_S))
