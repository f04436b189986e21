"""Every format that the store has had, as the steps from one to the next.

`user_version` counts the steps applied, so they form one list for all features. A released step never changes: add
another. A step is SQL, or a function where stored values have to be rewritten. The queries on a table are in the folder
of the feature that owns it.
"""

import sqlite3
from collections.abc import Callable


def _to_format_8(db: sqlite3.Connection) -> None:
    from interlinked_harness.core.store import format_8

    format_8.migrate(db)


MIGRATIONS: tuple[str | Callable[[sqlite3.Connection], None], ...] = (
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
    _to_format_8,
    """
    CREATE TABLE check_speeds (
        check_id TEXT NOT NULL, folder BLOB NOT NULL, at REAL NOT NULL, speed BLOB NOT NULL,
        PRIMARY KEY (check_id, folder)
    );
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, provider TEXT NOT NULL, session TEXT NOT NULL,
        source TEXT NOT NULL, size INTEGER NOT NULL
    )
    """,
    """
    CREATE TABLE sessions (session TEXT PRIMARY KEY, at REAL NOT NULL, state BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE session_records (id INTEGER PRIMARY KEY, session TEXT NOT NULL, record BLOB NOT NULL);
    CREATE INDEX session_records_session ON session_records (session)
    """,
    """
    CREATE TABLE sent_events (id INTEGER PRIMARY KEY, at REAL NOT NULL, event BLOB NOT NULL);
    CREATE TABLE followed_files (name TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID
    """,
)
