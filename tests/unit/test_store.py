import sqlite3

import pytest

from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import database, facts, retention, timings

AGENT = Agent("claude", "one")


@pytest.mark.parametrize("version", range(2, len(database.MIGRATIONS) + 1))
def test_a_later_format_step_keeps_what_is_stored(version, tmp_path, monkeypatch):
    steps = database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", steps[:version])
    facts.remember(database.connect(Project(tmp_path)), AGENT, ["fact"], 1.0)
    monkeypatch.setattr(database, "MIGRATIONS", (*steps, "CREATE TABLE later (x)"))
    db = database.connect(Project(tmp_path))
    assert facts.is_known(db, AGENT, "fact")
    assert db.execute("SELECT * FROM later").fetchall() == []


def test_a_newer_releases_store_is_left_alone(tmp_path):
    database.connect(Project(tmp_path)).execute("PRAGMA user_version = 99")
    with pytest.raises(sqlite3.DatabaseError, match="newer release"):
        database.connect(Project(tmp_path))


def test_old_rows_are_pruned(tmp_path):
    db = database.connect(Project(tmp_path))
    facts.remember(db, AGENT, ["old"], 0.0)
    facts.remember(db, AGENT, ["new"], 1e9)
    retention.prune(db, retention.DAYS_KEPT, 1e9)
    assert (facts.is_known(db, AGENT, "old"), facts.is_known(db, AGENT, "new")) == (False, True)


def test_the_store_levels_off_and_keeps_the_newest(tmp_path):
    db, sizes = database.connect(Project(tmp_path)), []
    row = "(NULL, ?, 'claude', 'one', '', 'PreToolUse', 'Bash', ?, 'allow', '', '', 1, 1)"
    for turn in range(60):
        with database.transaction(db):
            db.executemany(f"INSERT INTO activity VALUES {row}", [(turn, "x" * 500)] * 200)
            retention.shrink_to(db, 1)
        sizes.append(db.execute("PRAGMA page_count").fetchone()[0])
    assert sizes[-1] <= sizes[20] * 1.05 < 400
    assert db.execute("SELECT count(*) FROM activity WHERE at = 59").fetchone() == (200,)
    retention.prune(db, {"activity": 1}, 59 + 86_400)
    assert db.execute("SELECT DISTINCT at FROM activity").fetchall() == [(59,)]


def test_percentiles(tmp_path):
    db = database.connect(Project(tmp_path))
    timings.record(db, [("ruff", 0, 200 - each) for each in range(200)] + [("tsc", 0, 7)], 5)
    assert timings.spreads(db, "check", 0) == [("ruff", 200, 100, 180, 198, 200), ("tsc", 1, 7, 7, 7, 7)]
    assert timings.spreads(db, "check", 6) == []
