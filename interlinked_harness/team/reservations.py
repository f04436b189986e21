"""The files that this clone's agents have reserved, each by its name from the top of its tree."""

import contextlib
import sqlite3
import time
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import regular_size, stamp_of
from interlinked_harness.team.values import LEASE_S

QUIET_S = 30  # how long a file stays reserved after its call

_LARGEST_READ = 1 << 20


class Reservation(NamedTuple):
    name: str
    tree: str
    agent: str  # its key
    call_id: str
    at: float
    until: float
    fingerprint: str  # of the file when it was reserved
    is_local: bool  # it is not sent to the team's server

    def was_written(self) -> bool:
        """Whether the file has changed since it was reserved."""
        return _fingerprint(f"{self.tree}/{self.name}", with_content="#" in self.fingerprint) != self.fingerprint


def fingerprints(files: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Fingerprint these files, to tell later whether they were written. It reads them: use it outside transactions."""
    found = {}
    for tree, name in files:
        # A file system's clock is coarse, so a write that follows another at once may leave the same stamp.
        stamp = stamp_of(f"{tree}/{name}")
        is_young = stamp is not None and not stamp.is_older_than(time.time_ns())
        found[tree, name] = _fingerprint(f"{tree}/{name}", with_content=is_young)
    return found


def take(db: sqlite3.Connection, agent: Agent, call_id: str, files: Mapping[tuple[str, str], str], now: float) -> None:
    """Reserve files, each given as its tree and its name, with its fingerprint. An empty one counts as written."""
    rows = (
        Reservation(name, tree, agent.key, call_id, now, now + LEASE_S, fingerprint, False)
        for (tree, name), fingerprint in files.items()
    )
    db.executemany("INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def held_by_others(db: sqlite3.Connection, agent: Agent, tree: str, name: str, now: float) -> list[Reservation]:
    return _select(db, "name = ? AND tree = ? AND agent != ? AND until > ?", name, tree, agent.key, now)


def of_call(db: sqlite3.Connection, agent: Agent, call_id: str) -> list[Reservation]:
    return _select(db, "agent = ? AND call_id = ?", agent.key, call_id)


def in_force(db: sqlite3.Connection, now: float) -> list[Reservation]:
    return _select(db, "until > ?", now)


def end_soon(db: sqlite3.Connection, ended: Iterable[Reservation], now: float) -> None:
    _update(db, "until = ?", ended, now + QUIET_S)


def wind_down(db: sqlite3.Connection, agent: Agent, *, taken_before: float, now: float) -> None:
    """Shorten the agent's older reservations, as if their calls had ended now."""
    query = "UPDATE reservations SET until = ?1 WHERE agent = ?2 AND at < ?3 AND until > ?1"
    db.execute(query, (now + QUIET_S, agent.key, taken_before))


def keep_local(db: sqlite3.Connection, unshared: Iterable[Reservation]) -> None:
    _update(db, "is_local = ?", unshared, True)


def release(db: sqlite3.Connection, freed: Iterable[Reservation]) -> None:
    """End reservations now. Their rows stay for as long as their calls may still end."""
    _update(db, "until = ?, is_local = 1", freed, 0)


def release_all(db: sqlite3.Connection, agent: Agent) -> None:
    db.execute("DELETE FROM reservations WHERE agent = ?", (agent.key,))


def _fingerprint(path: str, *, with_content: bool) -> str:
    stamp = str(tuple(stamp_of(path) or ()))
    with contextlib.suppress(OSError):
        if with_content and 0 < (regular_size(path) or 0) <= _LARGEST_READ:
            return f"{stamp}#{zlib.crc32(Path(path).read_bytes())}"
    return stamp


def _update(db: sqlite3.Connection, change: str, rows: Iterable[Reservation], value: object) -> None:
    query = f"UPDATE reservations SET {change} WHERE name = ? AND tree = ? AND agent = ?"
    db.executemany(query, ((value, each.name, each.tree, each.agent) for each in rows))


def _select(db: sqlite3.Connection, condition: str, *values: object) -> list[Reservation]:
    return list(map(Reservation._make, db.execute(f"SELECT * FROM reservations WHERE {condition}", values)))
