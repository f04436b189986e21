"""Keeps the store within its limits of age and size."""

import sqlite3
from collections.abc import Mapping

DAY_S = 86_400
DAYS_UNTOLD = 7  # how long an undelivered finding or NOT CHECKED message is kept

# The tables that all features share. Each stage declares those of its own.
DAYS_KEPT = {
    "queued_messages": DAYS_UNTOLD,
    "call_baselines": 1,
    "trees": 1,
    "calls": 1,
    "timings": 7,
    "facts": 7,
    "tallies": 7,
    "logged_trees": 7,
}

_EXPENDABLE = ("activity", "timings", "messages", "visits")  # no verdict depends on their older rows
_MOST_DELETED_AT_ONCE = 10_000
_FEWEST_KEPT = 500


def prune(db: sqlite3.Connection, days_kept: Mapping[str, int], now: float) -> None:
    """Delete the rows that are older than their table's limit."""
    for table, days in days_kept.items():
        db.execute(f"DELETE FROM {table} WHERE at < ?", (now - days * DAY_S,))


def shrink_to(db: sqlite3.Connection, most_mb: int) -> None:
    """Delete some of the oldest expendable rows if the store is too large.

    It goes a step at a time, so that no hook waits long. Freed pages are used again, so the file stops growing.
    """
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    if (pages - free) * size <= most_mb << 20:
        return
    for table in _EXPENDABLE:
        first, last = (db.execute(f"SELECT {end}(id) FROM {table}").fetchone()[0] or 0 for end in ("min", "max"))
        step = min((last - first) // 4, _MOST_DELETED_AT_ONCE)
        db.execute(f"DELETE FROM {table} WHERE id < ?", (min(first + step, last - _FEWEST_KEPT),))
