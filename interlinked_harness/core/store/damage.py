"""A damaged store is set aside, never deleted, and an empty one takes its place."""

import contextlib
import fcntl
import os
import sqlite3
import time
from pathlib import Path

from interlinked_harness.core.project.locations import Project

_MARK = ".damaged-"


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def inode_of(project: Project) -> int | None:
    with contextlib.suppress(OSError):
        return os.stat(project.store_file).st_ino
    return None


def set_aside(project: Project, inode: int | None) -> None:
    """Rename the damaged store, unless another process has replaced it already."""
    with open(project.state / "store.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if inode is not None and inode == inode_of(project):
            name = f"{project.store_file}{_MARK}{time.time_ns()}"
            for ending in ("-wal", "-shm", ""):
                with contextlib.suppress(FileNotFoundError):
                    os.rename(f"{project.store_file}{ending}", name + ending)


def latest_set_aside(project: Project) -> tuple[float, Path] | None:
    found = ((each.name.rpartition(_MARK)[2], each) for each in project.state.glob(f"*{_MARK}*"))
    return max(((int(when) / 1e9, path) for when, path in found if when.isdecimal()), default=None)
