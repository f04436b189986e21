"""Opening and migrating the store."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.migrations import MIGRATIONS

_BUSY_TIMEOUT_S = 1.0

StoreError = (sqlite3.Error, OSError)


def connect(project: Project) -> sqlite3.Connection:
    project.make_state()
    # Never open an existing store by hand: closing it would drop this process's SQLite locks.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(project.store_file, os.O_CREAT | os.O_EXCL, 0o600))
    db = sqlite3.connect(project.store_file, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
    try:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        db.execute("PRAGMA journal_size_limit = 8388608")
        if _version(db) != len(MIGRATIONS):
            _migrate(db)
    except sqlite3.Error:
        db.close()
        raise
    return db


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def is_sound(project: Project) -> bool:
    """Whether the store passes SQLite's own check. Raises StoreError if it cannot be written."""
    with contextlib.closing(connect(project)) as db, transaction(db):
        return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    with transaction(db):
        version = _version(db)
        if version > len(MIGRATIONS):
            raise sqlite3.DatabaseError(f"a newer release wrote this store (format {version})")
        for step in MIGRATIONS[version:]:
            if callable(step):
                step(db)
                continue
            for statement in step.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
