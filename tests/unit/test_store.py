import sqlite3

import pytest

from interlinked_harness.model.decisions import Lessons
from interlinked_harness.model.events import Agent
from interlinked_harness.project.locations import Project
from interlinked_harness.store import database, facts

AGENT = Agent("claude", "one")


@pytest.mark.parametrize("version", range(2, len(database.MIGRATIONS) + 1))
def test_a_later_format_step_keeps_what_is_stored(version, tmp_path, monkeypatch):
    steps = database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", steps[:version])
    facts.remember(database.connect(Project(tmp_path)), AGENT, Lessons(("fact",)), 1.0)
    monkeypatch.setattr(database, "MIGRATIONS", (*steps, "CREATE TABLE later (x)"))
    db = database.connect(Project(tmp_path))
    assert facts.recalls(db, AGENT, "fact")
    assert db.execute("SELECT * FROM later").fetchall() == []


def test_a_newer_releases_store_is_left_alone(tmp_path):
    database.connect(Project(tmp_path)).execute("PRAGMA user_version = 99")
    with pytest.raises(sqlite3.DatabaseError, match="newer release"):
        database.connect(Project(tmp_path))


def test_old_rows_are_pruned(tmp_path):
    db = database.connect(Project(tmp_path))
    facts.remember(db, AGENT, Lessons(("old",)), 0.0)
    facts.remember(db, AGENT, Lessons(("new",)), 1e9)
    database.prune(db, 1e9)
    assert (facts.recalls(db, AGENT, "old"), facts.recalls(db, AGENT, "new")) == (False, True)
