"""When the tracker last noticed a change in each followed file, for a feature that asks later what has changed."""

import os
import sqlite3
from collections.abc import Iterable

_START = b""  # in place of a path: the row that says since when the log of a tree is complete


def start(db: sqlite3.Connection, tree: str, now_ns: int) -> None:
    db.execute("INSERT OR IGNORE INTO change_log VALUES (?, ?, ?)", (os.fsencode(tree), _START, now_ns))


def add(db: sqlite3.Connection, tree: str, paths: Iterable[str], now_ns: int) -> None:
    rows = ((os.fsencode(tree), os.fsencode(path), now_ns) for path in paths)
    db.executemany("INSERT OR REPLACE INTO change_log VALUES (?, ?, ?)", rows)


def since(db: sqlite3.Connection, tree: str, moment_ns: int) -> dict[str, int] | None:
    """The files whose change was noticed after that moment, each with when. None if the log began later."""
    query = "SELECT path, noticed_ns FROM change_log WHERE tree = ? AND (noticed_ns > ? OR path = ?)"
    noticed = dict(db.execute(query, (os.fsencode(tree), moment_ns, _START)))
    if noticed.pop(_START, moment_ns + 1) > moment_ns:
        return None
    return {os.fsdecode(path): when for path, when in noticed.items()}
