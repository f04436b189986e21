"""What each agent has read, edited and run in the last day."""

import sqlite3
from collections.abc import Iterable

from interlinked_harness.checks.advice.habits import Doing, Visit
from interlinked_harness.core.events import Agent

_MOST_RECALLED = 200


def add(db: sqlite3.Connection, agent: Agent, visits: Iterable[Visit], now: float) -> None:
    rows = ((agent.key, now, each.doing, each.path, each.stamp) for each in visits)
    db.executemany("INSERT INTO visits VALUES (NULL, ?, ?, ?, ?, ?)", rows)


def latest(db: sqlite3.Connection, agent: Agent, limit: int) -> list[Visit]:
    """The agent's latest visits, newest first."""
    query = "SELECT doing, path, stamp FROM visits WHERE agent = ? ORDER BY id DESC LIMIT ?"
    return [Visit(Doing(doing), path, stamp) for doing, path, stamp in db.execute(query, (agent.key, limit))]


def has_made(db: sqlite3.Connection, agent: Agent, visit: Visit) -> bool:
    query = "SELECT 1 FROM visits WHERE path = ? AND agent = ? AND doing = ? AND stamp = ?"
    return db.execute(query, (visit.path, agent.key, visit.doing, visit.stamp)).fetchone() is not None


def edited_by(db: sqlite3.Connection, agent: Agent, since: float) -> list[str]:
    """The files that the agent has edited since then, newest first."""
    return _paths(db, "agent = ?", Doing.EDIT, agent, since)


def read_by_others(db: sqlite3.Connection, agent: Agent, since: float) -> list[str]:
    return _paths(db, "agent != ?", Doing.READ, agent, since)


def last_edit_by_another(db: sqlite3.Connection, agent: Agent, path: str) -> float:
    """When another agent last edited the file, or 0 if none has. A subagent's parent has handed its work over."""
    query = "SELECT max(at) FROM visits INDEXED BY visits_path WHERE path = ? AND agent NOT IN (?, ?) AND doing = ?"
    return float(db.execute(query, (path, agent.key, agent.parent.key, Doing.EDIT)).fetchone()[0] or 0)


def forget_what_was_read(db: sqlite3.Connection, agent: Agent) -> None:
    db.execute("UPDATE visits SET stamp = '' WHERE agent = ? AND stamp != ''", (agent.key,))


def forget_agent(db: sqlite3.Connection, agent: Agent) -> None:
    """Forget what an agent did that is no longer at work, and for a session its subagents too."""
    last = agent.key if agent.agent_id else f"{agent.key}\U0010ffff"
    db.execute("DELETE FROM visits WHERE agent BETWEEN ? AND ?", (agent.key, last))


def _paths(db: sqlite3.Connection, whose: str, doing: Doing, agent: Agent, since: float) -> list[str]:
    query = (
        f"SELECT path FROM visits INDEXED BY visits_at WHERE doing = ? AND at >= ? AND {whose} ORDER BY at DESC LIMIT ?"
    )
    return list(dict.fromkeys(path for (path,) in db.execute(query, (doing, since, agent.key, _MOST_RECALLED))))
