"""Opening and migrating the store."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from interlinked_harness.project.locations import Project

# A released step never changes: add another. `user_version` counts the steps applied.
MIGRATIONS = (
    """
    CREATE TABLE activity (
        id INTEGER PRIMARY KEY, at REAL NOT NULL,
        provider TEXT NOT NULL, session TEXT NOT NULL, agent_id TEXT NOT NULL,
        event TEXT NOT NULL, tool TEXT NOT NULL, subject TEXT NOT NULL,
        verdict TEXT NOT NULL, rule_id TEXT NOT NULL, message TEXT NOT NULL,
        duration_ms REAL NOT NULL, by_daemon INTEGER NOT NULL
    );
    CREATE INDEX activity_at ON activity (at);
    CREATE TABLE facts (
        agent TEXT NOT NULL, fact TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, fact)
    ) WITHOUT ROWID;
    CREATE TABLE snapshots (
        agent TEXT NOT NULL, call_id TEXT NOT NULL, path TEXT NOT NULL, at REAL NOT NULL, baseline BLOB NOT NULL,
        PRIMARY KEY (agent, call_id, path)
    );
    CREATE TABLE debts (
        key TEXT PRIMARY KEY, agent TEXT NOT NULL, due INTEGER NOT NULL, has_news INTEGER NOT NULL,
        at REAL NOT NULL, debt BLOB NOT NULL
    );
    CREATE INDEX debts_agent ON debts (agent, has_news)
    """,
)

_DAY_S = 86_400
_RETENTION_S = {"activity": 30 * _DAY_S, "facts": 7 * _DAY_S, "snapshots": _DAY_S, "debts": 7 * _DAY_S}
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


def prune(db: sqlite3.Connection, now: float) -> None:
    for table, age in _RETENTION_S.items():
        db.execute(f"DELETE FROM {table} WHERE at < ?", (now - age,))


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    with transaction(db):
        version = _version(db)
        if version > len(MIGRATIONS):
            raise sqlite3.DatabaseError(f"a newer release wrote this store (format {version})")
        for step in MIGRATIONS[version:]:
            for statement in step.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
