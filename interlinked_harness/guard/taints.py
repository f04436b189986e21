"""The sensitive files that each agent has read. Only the first read at each level is kept."""

import sqlite3
from typing import NamedTuple

from interlinked_harness.core.config.sensitivity import Level, Taint
from interlinked_harness.core.events import Agent
from interlinked_harness.core.store import activity


class Rise(NamedTuple):
    agent: Agent
    taint: Taint
    at: float


def add(db: sqlite3.Connection, agent: Agent, taint: Taint, now: float) -> None:
    values = (agent.session, agent.provider, agent.agent_id, taint.level.value, taint.file, taint.by_name_alone, now)
    db.execute("INSERT OR IGNORE INTO taints VALUES (?, ?, ?, ?, ?, ?, ?)", values)


def rises(db: sqlite3.Connection, session: str | None) -> list[Rise]:
    """Those of one session, or of all."""
    where, values = ("", ()) if session is None else ("WHERE session = ?", (session,))
    rows = db.execute(f"SELECT * FROM taints {where} ORDER BY at", values)
    return [
        Rise(Agent(provider, its_session, agent_id), Taint(Level(level), file, bool(by_name_alone)), at)
        for its_session, provider, agent_id, level, file, by_name_alone, at in rows
    ]


def of_agent(db: sqlite3.Connection, agent: Agent) -> list[Taint]:
    """A parent hears from every subagent, and passes on what it knows to those that it starts afterwards."""
    return [
        rise.taint
        for rise in rises(db, agent.session)
        if rise.agent.provider == agent.provider
        and (
            not agent.agent_id
            or rise.agent.agent_id in ("", agent.agent_id)
            or not activity.was_seen_before(db, agent, rise.at)
        )
    ]


def clear(db: sqlite3.Connection, session: str) -> None:
    db.execute("DELETE FROM taints WHERE session = ?", (session,))
