"""Stores how long each check has recently taken in each folder, and when it last ran there for an edit."""

import os
import sqlite3
from statistics import median_low

import msgspec
from msgspec import Struct

_RUNS_KEPT = 5


class Speed(Struct):
    runs: list[float] = []  # in seconds, the latest last
    starts: list[float] = []  # the runs that had to start a checker first
    edited_at: float = 0.0

    @property
    def run_s(self) -> float | None:
        """The expected time of a run. It is the lower median, so that one cold build does not make a check slow."""
        return median_low(self.runs) if self.runs else None

    @property
    def start_s(self) -> float | None:
        return median_low(self.starts) if self.starts else None


def of(db: sqlite3.Connection, check: str, folder: str) -> Speed:
    query = "SELECT speed FROM check_speeds WHERE check_id = ? AND folder = ?"
    row = db.execute(query, (check, os.fsencode(folder))).fetchone()
    return msgspec.msgpack.decode(row[0], type=Speed) if row else Speed()


def note(
    db: sqlite3.Connection, check: str, folder: str, seconds: float, now: float, *, is_start: bool, is_edit: bool
) -> None:
    speed = of(db, check, folder)
    times = speed.starts if is_start else speed.runs
    times[:] = [*times, seconds][-_RUNS_KEPT:]
    speed.edited_at = now if is_edit else speed.edited_at
    row = (check, os.fsencode(folder), now, msgspec.msgpack.encode(speed))
    db.execute("INSERT OR REPLACE INTO check_speeds VALUES (?, ?, ?, ?)", row)


def last_edited(db: sqlite3.Connection, check: str) -> list[str]:
    """The folders in which a check has run for an edit, the latest first."""
    rows = db.execute("SELECT folder, speed FROM check_speeds WHERE check_id = ?", (check,))
    times = {os.fsdecode(folder): msgspec.msgpack.decode(speed, type=Speed).edited_at for folder, speed in rows}
    return sorted(filter(times.get, times), key=times.__getitem__, reverse=True)
