"""Stores the sensitive files that each agent has read. Only the first read at each level is kept."""

import sqlite3
from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.core.events import Agent
from interlinked_harness.core.store import activity


class Taint(Struct, frozen=True):
    level: Level
    file: str
    by_name_alone: bool  # no credential was recognised in the file


class Rise(NamedTuple):
    """The moment at which an agent first read a file of some level of sensitivity."""

    agent: Agent
    taint: Taint
    at: float


def add(db: sqlite3.Connection, agent: Agent, taint: Taint, now: float) -> None:
    values = (agent.session, agent.provider, agent.agent_id, taint.level.value, taint.file, taint.by_name_alone, now)
    db.execute("INSERT OR IGNORE INTO taints VALUES (?, ?, ?, ?, ?, ?, ?)", values)


def rises(db: sqlite3.Connection, session: str | None) -> list[Rise]:
    """Each time that an agent's level rose, in one session or in all."""
    where, values = ("", ()) if session is None else ("WHERE session = ?", (session,))
    rows = db.execute(f"SELECT * FROM taints {where} ORDER BY at", values)
    return [
        Rise(Agent(provider, its_session, agent_id), Taint(Level(level), file, bool(by_name_alone)), at)
        for its_session, provider, agent_id, level, file, by_name_alone, at in rows
    ]


def of_agent(db: sqlite3.Connection, agent: Agent) -> list[Taint]:
    """List the taints that apply to an agent.

    A parent inherits those of its subagents. A subagent has its own, its parent's, and those that other subagents got
    before it started.
    """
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
