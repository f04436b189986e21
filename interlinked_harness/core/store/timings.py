"""How long events and checks took. SQLite does the sorting, so no reader holds the rows."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

_SOURCES = {
    "event": ("event", "duration_ms", "activity", "by_daemon"),
    "tool": ("event || ' ' || tool", "duration_ms", "activity", "by_daemon AND tool != ''"),
    "check": ("kind", "run_ms", "timings", "1"),
    "wait": ("kind", "wait_ms", "timings", "1"),
}


class Spread(NamedTuple):
    name: str
    runs: int
    p50: float
    p90: float
    p99: float
    max: float


def record(db: sqlite3.Connection, timings: Iterable[tuple[str, float, float]], now: float) -> None:
    db.executemany("INSERT INTO timings VALUES (NULL, ?, ?, ?, ?)", ((now, *each) for each in timings))


def spreads(db: sqlite3.Connection, by: str, since: float) -> list[Spread]:
    name, value, table, condition = _SOURCES[by]
    percentiles = ", ".join(
        f"round(min(iif(100 * rank >= {each} * total, value, NULL)), 2)" for each in (50, 90, 99, 100)
    )
    query = f"""SELECT name, count(*), {percentiles} FROM (
        SELECT {name} AS name, {value} AS value, count(*) OVER (PARTITION BY {name}) AS total,
            row_number() OVER (PARTITION BY {name} ORDER BY {value}) AS rank
        FROM {table} WHERE at >= ? AND {condition}
    ) GROUP BY name ORDER BY count(*) DESC"""
    return [Spread(*row) for row in db.execute(query, (since,))]


def latest_verdicts(
    db: sqlite3.Connection, events: Iterable[str], since: float, most: int
) -> list[tuple[float, float, bool]]:
    """The latest verdicts: when each was, how many milliseconds it took, and whether a daemon gave it."""
    names = list(events)
    query = f"""SELECT at, duration_ms, by_daemon FROM activity INDEXED BY activity_at
        WHERE at >= ? AND event IN ({",".join("?" * len(names))}) ORDER BY at DESC LIMIT ?"""
    return db.execute(query, (since, *names, most)).fetchall()
