"""The store's tables of sessions, and of what each has run and been told."""

import sqlite3
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from interlinked_harness.checks.pending import table
from interlinked_harness.core.events import Agent
from interlinked_harness.core.store.retention import DAY_S, DAYS_UNTOLD
from interlinked_harness.core.text import NO_CHECKER
from interlinked_harness.report.values import Record

# No longer than a session's open errors are kept, or an old session would come to look verified.
DAYS_KEPT = DAYS_UNTOLD


class SessionState(Struct):
    agent: Agent
    silenced_at_start: list[str] | None = None  # the checks and paths that our config had switched off
    silenced_at_end: list[str] | None = None
    has_news: bool = False  # it may have changed files or run tests since the person was last told
    sent_back_in_turn: int = 0
    not_checked: list[str] = []  # the NOT CHECKED notes from its Stops, other than those of pending checks


def add(db: sqlite3.Connection, agent: Agent, record: Record) -> None:
    add_finding(db, agent, record)
    save(db, state_of(db, agent), record.at)


def add_finding(db: sqlite3.Connection, agent: Agent, record: Record) -> None:
    """Add a record about a session, without counting it as the session's own activity."""
    db.execute("INSERT INTO session_records VALUES (NULL, ?, ?)", (agent.parent.key, msgspec.msgpack.encode(record)))


def of_session(db: sqlite3.Connection, agent: Agent) -> list[Record]:
    rows = db.execute("SELECT record FROM session_records WHERE session = ? ORDER BY id", (agent.parent.key,))
    return [msgspec.msgpack.decode(record, type=Record) for (record,) in rows]


def state_of(db: sqlite3.Connection, agent: Agent) -> SessionState:
    row = db.execute("SELECT state FROM sessions WHERE session = ?", (agent.parent.key,)).fetchone()
    return msgspec.msgpack.decode(row[0], type=SessionState) if row else SessionState(agent.parent)


def save(db: sqlite3.Connection, state: SessionState, now: float) -> None:
    db.execute(
        "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", (state.agent.key, now, msgspec.msgpack.encode(state))
    )


def note_activity(db: sqlite3.Connection, agent: Agent, silenced: Iterable[str], now: float) -> None:
    """Note a call that may have changed something. The first one also records the session's starting config."""
    state = state_of(db, agent)
    if state.silenced_at_start is None:
        state.silenced_at_start = list(silenced)
    state.has_news = True
    save(db, state, now)


def note_stop(
    db: sqlite3.Connection, agent: Agent, silenced: Iterable[str], unchecked: list[str]
) -> SessionState | None:
    """Save the config and the NOT CHECKED notes at a Stop. Returns None for a session that has only ever read."""
    row = db.execute("SELECT at FROM sessions WHERE session = ?", (agent.parent.key,)).fetchone()
    if row is None:
        return None
    state, own_checks = state_of(db, agent), {each.check for each in table.of_session(db, agent)}
    # A pending check has its own record. Of a file that nothing checks, the person is told only once.
    lasting = [each for each in state.not_checked if NO_CHECKER in each]
    others = [each for each in unchecked if own_checks.isdisjoint(each.partition(":")[0].split(", "))]
    state.silenced_at_end, state.not_checked = list(silenced), list(dict.fromkeys((*lasting, *others)))
    save(db, state, row[0])
    return state


def note_answer(db: sqlite3.Connection, agent: Agent, turn: int, *, is_sent_back: bool) -> None:
    """Record how a Stop was answered, so that an agent is sent back at most once in a turn."""
    state = state_of(db, agent)
    state.has_news = is_sent_back
    if is_sent_back:
        state.sent_back_in_turn = turn
    db.execute("UPDATE sessions SET state = ? WHERE session = ?", (msgspec.msgpack.encode(state), state.agent.key))


def latest_first(db: sqlite3.Connection) -> list[tuple[Agent, float]]:
    rows = db.execute("SELECT state, at FROM sessions ORDER BY at DESC")
    return [(msgspec.msgpack.decode(state, type=SessionState).agent, at) for state, at in rows]


def prune(db: sqlite3.Connection, now: float) -> None:
    """Delete old sessions. A session's records go together, since a part of them could give a wrong verdict."""
    db.execute("DELETE FROM sessions WHERE at < ?", (now - DAYS_KEPT * DAY_S,))
    db.execute("DELETE FROM session_records WHERE session NOT IN (SELECT session FROM sessions)")
