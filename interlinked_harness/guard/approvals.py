"""Stores refused calls, and the approvals that a person gives them with `interlinked allow`."""

import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from interlinked_harness.core.events import Agent
from interlinked_harness.core.store.retention import DAY_S

Scope = Literal["once", "session", "always"]

DAYS_KEPT = 7

_COLUMNS = "code, digest, rule_id, subject"
_ONLY_ASKED = 2  # in the column is_shown


class Refusal(Struct, frozen=True):
    """A refused call, which a person can let through by its code."""

    code: str
    digest: str  # identifies this exact call
    rule_id: str
    subject: str
    is_only_asked: bool = False  # the person was asked, so the call has a code but is not listed as refused


class Approval(NamedTuple):
    refusal: Refusal
    scope: Scope


def record_refusal(db: sqlite3.Connection, agent: Agent, refusal: Refusal, now: float) -> None:
    shown = _ONLY_ASKED if refusal.is_only_asked else 0
    db.execute(
        "INSERT INTO refusals VALUES (?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET at = excluded.at, is_shown = excluded.is_shown",
        (refusal.code, refusal.digest, refusal.rule_id, refusal.subject, agent.parent.key, now, shown),
    )


def unshown_refusals(db: sqlite3.Connection, agent: Agent) -> list[Refusal]:
    """The session's refusals that the person has not been shown, oldest first."""
    query = f"SELECT {_COLUMNS} FROM refusals WHERE session = ? AND is_shown = 0 ORDER BY at"
    return [Refusal(*row) for row in db.execute(query, (agent.parent.key,))]


def refusals_of(db: sqlite3.Connection, agent: Agent) -> list[Refusal]:
    query = f"SELECT {_COLUMNS} FROM refusals WHERE session = ? AND is_shown != {_ONLY_ASKED} ORDER BY at"
    return [Refusal(*row) for row in db.execute(query, (agent.parent.key,))]


def mark_shown(db: sqlite3.Connection, codes: Iterable[str]) -> None:
    db.executemany("UPDATE refusals SET is_shown = 1 WHERE code = ? AND NOT is_shown", ((code,) for code in codes))


def latest_refusals(db: sqlite3.Connection, limit: int) -> list[Refusal]:
    return [Refusal(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM refusals ORDER BY at DESC LIMIT ?", (limit,))]


def knows(db: sqlite3.Connection, code: str) -> bool:
    return db.execute("SELECT 1 FROM refusals WHERE code = ?", (code,)).fetchone() is not None


def approve(db: sqlite3.Connection, code: str, scope: Scope, now: float) -> Approval | None:
    """Let a refused call through. Returns None if no refusal has that code."""
    query = f"INSERT OR REPLACE INTO approvals SELECT {_COLUMNS}, session, ?, ?, 0 FROM refusals WHERE code = ?"
    db.execute(query, (now, scope, code))
    mark_shown(db, [code])
    return next((each for each in standing(db) if each.refusal.code == code), None)


def revoke(db: sqlite3.Connection, code: str) -> bool:
    return db.execute("DELETE FROM approvals WHERE code = ? AND NOT is_spent", (code,)).rowcount > 0


def standing(db: sqlite3.Connection) -> list[Approval]:
    """List the approvals that have not been used up, newest first."""
    rows = db.execute(f"SELECT scope, {_COLUMNS} FROM approvals WHERE NOT is_spent ORDER BY at DESC")
    return [Approval(Refusal(*refusal), scope) for scope, *refusal in rows]


def covering(db: sqlite3.Connection, agent: Agent, digest: str, *, even_if_spent: bool) -> Approval | None:
    """Find an approval for this call. A lasting one is preferred, so that a one-time approval is not wasted."""
    query = f"""SELECT scope, {_COLUMNS} FROM approvals
        WHERE digest = ? AND (scope != 'session' OR session = ?) AND (? OR NOT is_spent) ORDER BY scope = 'once'"""
    rows = db.execute(query, (digest, agent.parent.key, even_if_spent)).fetchall()
    return next((Approval(Refusal(*refusal), scope) for scope, *refusal in rows), None)


def spend(db: sqlite3.Connection, code: str) -> bool:
    """Use up a one-time approval. Returns False if another call used it first."""
    return db.execute("UPDATE approvals SET is_spent = 1 WHERE code = ? AND NOT is_spent", (code,)).rowcount > 0


def prune(db: sqlite3.Connection, now: float) -> None:
    db.execute("DELETE FROM approvals WHERE scope != 'always' AND at < ?", (now - DAYS_KEPT * DAY_S,))
