"""This developer's agents, and the files that each has written."""

import sqlite3
from collections.abc import Iterable

import msgspec

from interlinked_harness.core.events import Agent
from interlinked_harness.team.values import Member, Presence


def get(db: sqlite3.Connection, agent: Agent) -> Member | None:
    return next(iter(_select(db, "agent = ?", agent.key)), None)


def started_at(db: sqlite3.Connection, agent: Agent) -> float:
    """When the agent's process started, or 0 if that is not known."""
    member = get(db, agent)
    return member.process.started_at if member and member.process else 0


def save(db: sqlite3.Connection, member: Member) -> None:
    is_watched = member.presence is Presence.LIVE or member.waited is not None
    row = (member.agent.key, member.heard.wall, is_watched, msgspec.msgpack.encode(member))
    db.execute("INSERT OR REPLACE INTO members VALUES (?, ?, ?, ?)", row)


def watched(db: sqlite3.Connection) -> list[Member]:
    """Return the members that could still time out: the live ones, and those that poll with `wait_for_work`."""
    return _select(db, "is_watched = 1")


def of_session(db: sqlite3.Connection, lead: Agent) -> list[Member]:
    return _select(db, "agent >= ? AND agent < ?", lead.key, f"{lead.key}\U0010ffff")


def heard_since(db: sqlite3.Connection, since: float) -> list[Member]:
    return _select(db, "is_watched = 1 OR at >= ?", since)


def add_writes(db: sqlite3.Connection, agent: Agent, tree: str, names: Iterable[str], now: float, stamp: int) -> None:
    rows = ((agent.key, tree, name, now, stamp) for name in names)
    db.executemany("INSERT OR REPLACE INTO authored VALUES (?, ?, ?, ?, ?)", rows)


def writes_of(db: sqlite3.Connection, agent: Agent, tree: str) -> list[tuple[str, float, int]]:
    """The files that an agent has written: each name, when it was last written, and git's `head_stamp` then."""
    query = "SELECT name, at, reflog_size FROM authored WHERE agent = ? AND tree = ?"
    return db.execute(query, (agent.key, tree)).fetchall()


def pass_writes_to_parent(db: sqlite3.Connection, subagent: Agent) -> None:
    db.execute("UPDATE OR REPLACE authored SET agent = ? WHERE agent = ?", (subagent.parent.key, subagent.key))


def _select(db: sqlite3.Connection, condition: str, *values: object) -> list[Member]:
    rows = db.execute(f"SELECT member FROM members WHERE {condition} ORDER BY agent", values)
    return [msgspec.msgpack.decode(member, type=Member) for (member,) in rows]
