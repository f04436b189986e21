"""Opening and migrating the store."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from interlinked_harness.core.project.locations import Project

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
    """
    CREATE INDEX activity_agent ON activity (session, agent_id, at);
    CREATE TABLE tallies (
        agent TEXT NOT NULL, name TEXT NOT NULL, count INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, name)
    ) WITHOUT ROWID;
    CREATE TABLE steps (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, at REAL NOT NULL, step BLOB NOT NULL);
    CREATE INDEX steps_agent ON steps (agent);
    CREATE TABLE taints (
        session TEXT NOT NULL, provider TEXT NOT NULL, agent_id TEXT NOT NULL,
        level TEXT NOT NULL, file TEXT NOT NULL, by_name_alone INTEGER NOT NULL, at REAL NOT NULL,
        PRIMARY KEY (session, provider, agent_id, level, by_name_alone)
    ) WITHOUT ROWID;
    CREATE TABLE refusals (
        code TEXT PRIMARY KEY, digest TEXT NOT NULL, rule_id TEXT NOT NULL, subject TEXT NOT NULL,
        session TEXT NOT NULL, at REAL NOT NULL, is_shown INTEGER NOT NULL
    );
    CREATE INDEX refusals_session ON refusals (session, is_shown);
    CREATE TABLE approvals (
        code TEXT PRIMARY KEY, digest TEXT NOT NULL, rule_id TEXT NOT NULL, subject TEXT NOT NULL,
        session TEXT NOT NULL, at REAL NOT NULL, scope TEXT NOT NULL, is_spent INTEGER NOT NULL
    );
    CREATE INDEX approvals_digest ON approvals (digest)
    """,
    """
    CREATE TABLE trees (tree BLOB PRIMARY KEY, at REAL NOT NULL, base BLOB NOT NULL);
    CREATE TABLE sightings (tree BLOB NOT NULL, path BLOB NOT NULL, sighting BLOB NOT NULL, PRIMARY KEY (tree, path));
    CREATE TABLE open_calls (
        agent TEXT NOT NULL, call_id TEXT NOT NULL, at REAL NOT NULL, is_expired INTEGER NOT NULL, call BLOB NOT NULL,
        PRIMARY KEY (agent, call_id)
    )
    """,
    """
    CREATE TABLE visits (
        id INTEGER PRIMARY KEY, agent TEXT NOT NULL, at REAL NOT NULL,
        doing TEXT NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL
    );
    CREATE INDEX visits_agent ON visits (agent);
    CREATE INDEX visits_path ON visits (path, agent, doing);
    CREATE INDEX visits_at ON visits (doing, at);
    CREATE TABLE failures (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, session TEXT NOT NULL, file TEXT NOT NULL, check_id TEXT NOT NULL,
        counts INTEGER NOT NULL, is_fixed INTEGER NOT NULL, habits INTEGER NOT NULL, failure BLOB NOT NULL
    );
    CREATE INDEX failures_file ON failures (file, is_fixed);
    CREATE INDEX failures_check ON failures (check_id, is_fixed)
    """,
    """
    CREATE TABLE timings (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, kind TEXT NOT NULL, wait_ms REAL NOT NULL, run_ms REAL NOT NULL
    );
    CREATE INDEX activity_provider ON activity (provider, at);
    CREATE INDEX activity_refusals ON activity (at) WHERE verdict != 'allow'
    """,
    """
    CREATE TABLE held (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL);
    CREATE INDEX held_agent ON held (agent)
    """,
    """
    CREATE TABLE members (agent TEXT PRIMARY KEY, at REAL NOT NULL, is_watched INTEGER NOT NULL, member BLOB NOT NULL);
    CREATE INDEX members_watched ON members (is_watched);
    CREATE TABLE authored (
        agent TEXT NOT NULL, tree TEXT NOT NULL, name TEXT NOT NULL, at REAL NOT NULL, reflog_size INTEGER NOT NULL,
        PRIMARY KEY (agent, tree, name)
    ) WITHOUT ROWID;
    CREATE TABLE reservations (
        name TEXT NOT NULL, tree TEXT NOT NULL, agent TEXT NOT NULL, call_id TEXT NOT NULL,
        at REAL NOT NULL, until REAL NOT NULL, is_open INTEGER NOT NULL, is_local INTEGER NOT NULL,
        PRIMARY KEY (name, tree, agent)
    ) WITHOUT ROWID;
    CREATE INDEX reservations_agent ON reservations (agent, is_open);
    CREATE INDEX reservations_until ON reservations (until);
    CREATE TABLE own_leases (name TEXT PRIMARY KEY, confirmed_at REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE team_leases (
        anchor TEXT NOT NULL, tail TEXT NOT NULL, pattern TEXT NOT NULL, holder TEXT NOT NULL,
        until REAL NOT NULL, is_glob INTEGER NOT NULL, is_mine INTEGER NOT NULL,
        PRIMARY KEY (anchor, tail, pattern, holder)
    ) WITHOUT ROWID;
    CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB NOT NULL);
    CREATE TABLE link (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID
    """,
)

_DAY_S = 86_400
_DAYS_KEPT = {
    "held": 1,
    "reservations": 1,
    "snapshots": 1,
    "visits": 1,
    "trees": 1,
    "open_calls": 1,
    "timings": 7,
    "taints": 90,
} | dict.fromkeys(("facts", "tallies", "steps", "debts", "refusals", "members", "authored"), 7)
_EXPENDABLE = ("activity", "timings", "visits")  # no verdict depends on their older rows
_MOST_DELETED_AT_ONCE = 10_000
_FEWEST_KEPT = 500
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
    """Raises StoreError if it cannot be written."""
    with contextlib.closing(connect(project)) as db, transaction(db):
        return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")


def shrink_to(db: sqlite3.Connection, most_mb: int) -> None:
    """A step at a time, so that no hook waits long. Freed pages are used again, so the file stops growing."""
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    for table in _EXPENDABLE if (pages - free) * size > most_mb << 20 else ():
        first, last = (db.execute(f"SELECT {end}(id) FROM {table}").fetchone()[0] or 0 for end in ("min", "max"))
        step = min((last - first) // 4, _MOST_DELETED_AT_ONCE)
        db.execute(f"DELETE FROM {table} WHERE id < ?", (min(first + step, last - _FEWEST_KEPT),))


def prune(db: sqlite3.Connection, now: float, activity_days: int = 30) -> None:
    for table, days in (_DAYS_KEPT | {"activity": activity_days}).items():
        db.execute(f"DELETE FROM {table} WHERE at < ?", (now - days * _DAY_S,))
    db.execute("DELETE FROM sightings WHERE tree NOT IN (SELECT tree FROM trees)")
    db.execute("DELETE FROM approvals WHERE scope != 'always' AND at < ?", (now - _DAYS_KEPT["refusals"] * _DAY_S,))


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
