"""The local record of reservations on the team's server: other clones' as last heard, and those that we asked for.

Each pattern is indexed by its fixed leading folders and its fixed ending, so that a lookup finds only the few that
could match a path.
"""

import re
import sqlite3
from collections.abc import Iterable

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.team.values import Lease

_WILD = lazy_regex(r"[*?{}]")
_COLUMNS = "pattern, holder, until, is_glob, is_mine"


def near(db: sqlite3.Connection, name: str, now: float) -> list[Lease]:
    """Return the unexpired leases that might cover this file. The caller must check which of them do."""
    folder, _, base = name.lower().rpartition("/")
    anchors = ["", *(folder[: end.start()] for end in re.finditer("/|$", folder))][-64:]
    query = f"anchor IN ({','.join('?' * len(anchors))}) AND tail IN ('', ?, ?) AND until > ?"
    return _select(db, query, *anchors, base, _ending(base), now)


def inside(db: sqlite3.Connection, folder: str, now: float) -> list[Lease]:
    low = folder.lower()
    found = _select(db, "anchor >= ? AND anchor < ? AND until > ?", low, f"{low}0", now)
    return [each for each in found if each.pattern.startswith(f"{folder}/")]


def of_others(db: sqlite3.Connection, now: float) -> list[Lease]:
    return _select(db, "until > ?", now)


def replace_all(db: sqlite3.Connection, leases: Iterable[Lease]) -> None:
    db.execute("DELETE FROM team_leases")
    _insert(db, leases)


def update(db: sqlite3.Connection, leases: list[Lease]) -> None:
    """Store changed leases, each replacing any that had the same pattern.

    A released lease arrives with an `until` of 0, and is removed.
    """
    query = "DELETE FROM team_leases WHERE anchor = ? AND tail = ? AND pattern = ?"
    db.executemany(query, ((*_filing(each), each.pattern) for each in leases))
    _insert(db, (each for each in leases if each.until))


def own(db: sqlite3.Connection) -> dict[str, float]:
    """Map each of our own reservations to when the server confirmed it, or to 0 if it has not."""
    return dict(db.execute("SELECT name, confirmed_at FROM own_leases"))


def note_own(db: sqlite3.Connection, names: Iterable[str], confirmed_at: float) -> None:
    db.executemany("INSERT OR REPLACE INTO own_leases VALUES (?, ?)", ((name, confirmed_at) for name in names))


def doubt_own(db: sqlite3.Connection, on_server: set[str], asked_at: float) -> None:
    """Mark our reservations as unconfirmed if the server's listing lacks them, so that they are requested again.

    A server that has restarted may have forgotten them.
    """
    note_own(db, (name for name, at in own(db).items() if 0 < at < asked_at and name not in on_server), 0)


def adopt_own(db: sqlite3.Connection, on_server: set[str]) -> None:
    """Note reservations that the server says are ours and we do not know of, so that they are released.

    A failover can undo a release.
    """
    db.executemany("INSERT OR IGNORE INTO own_leases VALUES (?, 0)", ((name,) for name in on_server))


def forget_own(db: sqlite3.Connection, names: Iterable[str]) -> None:
    db.executemany("DELETE FROM own_leases WHERE name = ?", ((name,) for name in names))


def _insert(db: sqlite3.Connection, leases: Iterable[Lease]) -> None:
    rows = ((*_filing(each), each.pattern, each.holder, each.until, each.is_glob, each.is_mine) for each in leases)
    db.executemany("INSERT OR REPLACE INTO team_leases VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def _filing(lease: Lease) -> tuple[str, str]:
    pattern = lease.pattern.lower()
    fixed = _WILD.split(pattern) if lease.is_glob else [pattern]
    is_whole_name = len(fixed) == 1 or "/" in fixed[-1]
    return fixed[0].rpartition("/")[0], fixed[-1].rpartition("/")[2] if is_whole_name else _ending(fixed[-1])


def _ending(name: str) -> str:
    return name[name.rfind(".") :] if "." in name else ""


def _select(db: sqlite3.Connection, condition: str, *values: object) -> list[Lease]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM team_leases WHERE {condition}", values)
    return [
        Lease(pattern, holder, until, bool(is_glob), bool(is_mine)) for pattern, holder, until, is_glob, is_mine in rows
    ]
