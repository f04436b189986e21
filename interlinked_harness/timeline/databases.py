"""SQLite databases among a project's files. A database and its log are one file to the timeline."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Collection, Container
from pathlib import Path

from interlinked_harness.timeline.stamps import status_of, unread_id

_LOGS = ("-wal", "-journal")
_SIDE_FILES = (*_LOGS, "-shm")
_USUAL_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3", ".s3db")
_HEADER = b"SQLite format 3\0"
_ATTEMPTS = 3


def is_database(path: str) -> bool:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(len(_HEADER)) == _HEADER
    return False


def owner_of(path: str) -> str:
    """The database that a log or a shared-memory file belongs to. Any other path is its own owner."""
    if not path.endswith(_SIDE_FILES):
        return path
    database = path.rpartition("-")[0]
    return database if database.lower().endswith(_USUAL_ENDINGS) or is_database(database) else path


def side_files(path: str) -> list[str]:
    return [
        path + ending for ending in _SIDE_FILES if os.path.lexists(path + ending) and owner_of(path + ending) == path
    ]


def logs_of(path: str, present: Container[str] | None = None) -> list[os.stat_result]:
    """The logs that hold a part of a database. `present` spares the lookups, if the folder has just been listed."""
    logs = (path + ending for ending in _LOGS if present is None or path + ending in present)
    return [status for log in logs if (status := status_of(log)) and status.st_size and owner_of(log) == path]


def copy_consistently(path: str, target: Path) -> None:
    """Copy a database with all that has been committed to it, as one file. Raises OSError or sqlite3.Error.

    The first way leaves the original alone, and works even if its program has crashed or holds it exclusively. Only
    SQLite itself can copy one that never stands still.
    """
    try:
        if not any(_copy_at_rest(path, target) for _ in range(_ATTEMPTS)):
            target.unlink()
            _remove_side_files(target)
            _back_up(path, target)
        with contextlib.closing(sqlite3.connect(target)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            copy.execute("SELECT count(*) FROM sqlite_master")  # which takes in the log, or rolls it back
    finally:
        _remove_side_files(target)


def programs_using(paths: Collection[str]) -> dict[str, str]:
    """For each of these files that some process has open, that process."""
    if not paths:
        return {}
    import psutil

    users = {}
    for process in psutil.process_iter(["name", "open_files"]):
        for file in process.info["open_files"] or []:
            if (owner := owner_of(file.path)) in paths:
                users[owner] = f"{process.info['name']} (pid {process.pid})"
    return users


def _copy_at_rest(path: str, target: Path) -> bool:
    """Copy the database and its logs, and return whether they stayed as they were meanwhile."""
    before = unread_id(os.lstat(path), logs_of(path))
    _remove_side_files(target)
    shutil.copyfile(path, target)
    for ending in _LOGS:
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(path + ending, f"{target}{ending}")
    return before == unread_id(os.lstat(path), logs_of(path))


def _back_up(path: str, target: Path) -> None:
    source = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=1, isolation_level=None)
    with contextlib.closing(source), contextlib.closing(sqlite3.connect(target)) as copy:
        # The read lock comes first, since a backup would wait for it without end.
        source.execute("BEGIN")
        source.execute("SELECT count(*) FROM sqlite_master").fetchall()
        source.backup(copy)


def _remove_side_files(target: Path) -> None:
    for ending in _SIDE_FILES:
        Path(f"{target}{ending}").unlink(missing_ok=True)
