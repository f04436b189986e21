"""The files that this clone's agents have reserved, each by its name from the top of its tree."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from interlinked_harness.core.events import Agent
from interlinked_harness.team.values import LEASE_S

QUIET_S = 30


class Reservation(NamedTuple):
    name: str
    tree: str
    agent: str  # its key
    call_id: str
    at: float
    until: float
    is_open: bool  # its call has not ended
    is_local: bool  # it is not for the team to know


def take(db: sqlite3.Connection, agent: Agent, call_id: str, files: Iterable[tuple[str, str]], now: float) -> None:
    """`files` are trees and names."""
    rows = (Reservation(name, tree, agent.key, call_id, now, now + LEASE_S, True, False) for tree, name in files)
    db.executemany("INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def held_by_others(db: sqlite3.Connection, agent: Agent, tree: str, name: str, now: float) -> list[Reservation]:
    return _select(db, "name = ? AND tree = ? AND agent != ? AND until > ?", name, tree, agent.key, now)


def open_ones(db: sqlite3.Connection, agent: Agent) -> list[Reservation]:
    return _select(db, "agent = ? AND is_open = 1", agent.key)


def in_force(db: sqlite3.Connection, now: float) -> list[Reservation]:
    return _select(db, "until > ?", now)


def close(db: sqlite3.Connection, ended: Iterable[Reservation], now: float) -> None:
    _update(db, "is_open = 0, until = ?", ended, now + QUIET_S)


def wind_down(db: sqlite3.Connection, doubtful: Iterable[Reservation], now: float) -> None:
    _update(db, "until = min(until, ?)", doubtful, now + QUIET_S)


def keep_local(db: sqlite3.Connection, unshared: Iterable[Reservation]) -> None:
    _update(db, "is_local = ?", unshared, True)


def release(db: sqlite3.Connection, freed: Iterable[Reservation]) -> None:
    """The row stays for as long as its call may still end."""
    _update(db, "until = ?, is_local = 1", freed, 0)


def release_all(db: sqlite3.Connection, agent: Agent) -> None:
    db.execute("DELETE FROM reservations WHERE agent = ?", (agent.key,))


def _update(db: sqlite3.Connection, change: str, rows: Iterable[Reservation], value: object) -> None:
    query = f"UPDATE reservations SET {change} WHERE name = ? AND tree = ? AND agent = ?"
    db.executemany(query, ((value, each.name, each.tree, each.agent) for each in rows))


def _select(db: sqlite3.Connection, condition: str, *values: object) -> list[Reservation]:
    return list(map(Reservation._make, db.execute(f"SELECT * FROM reservations WHERE {condition}", values)))
