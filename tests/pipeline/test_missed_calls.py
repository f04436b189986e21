"""A call that could not be recorded, because a database was locked, is never taken for someone else's work."""

import sqlite3

import pytest

from interlinked_harness.core.store.store import Store
from interlinked_harness.timeline.recording import Recorder
from interlinked_harness.timeline.values import TimelineError
from tests.helpers import GOOD, TYPE_ERROR
from tests.sessions import ran, report

PASSES = "1 passed in 0.01s"


@pytest.fixture
def tested(enabled):
    enabled.commit({"tests/test_cart.py": "def test_nothing() -> None:\n    pass\n"})
    enabled.edit("shop/cart.py", f"{GOOD}a = 1\n")
    ran(enabled, "pytest", PASSES)
    return enabled


def failing_with(error):
    def fail(*arguments, **options):
        raise error

    return fail


def stop_after_other_work(box):
    ran(box, "make build", "", session_id="two")
    box.edit("shop/tax.py", GOOD, session_id="two")
    return box.event("Stop")


def test_an_edit_whose_end_the_store_missed_is_checked_at_stop(tested, monkeypatch):
    def write_and_lock():
        tested.write({"shop/cart.py": GOOD + TYPE_ERROR})
        locked.setattr(Store, "write", failing_with(sqlite3.OperationalError("database is locked")))

    with monkeypatch.context() as locked:
        arguments = {"file_path": str(tested.project / "shop/cart.py"), "content": GOOD + TYPE_ERROR}
        assert "NOT CHECKED" in tested.call("Write", arguments, write_and_lock)[-1].told
    assert "Incompatible types" in stop_after_other_work(tested).told
    assert "NOT VERIFIED" in tested.event("Stop", stop_hook_active=True).notice


@pytest.mark.parametrize("part", ["begin", "end"])
def test_an_edit_that_the_timeline_missed_leaves_the_turn_unverified(tested, monkeypatch, part):
    tested.git("commit", "--all", "--message", "Mine")  # or the write would be asked about
    with monkeypatch.context() as locked:
        locked.setattr(Recorder, part, failing_with(TimelineError("the timeline was still busy")))
        tested.edit("shop/cart.py", f"{GOOD}a = 2\n")
    assert "NOT CHECKED: some of this turn's calls" in stop_after_other_work(tested).notice
    assert report(tested, "--session", "one")["verdict"] == "unverified"

    tested.event("UserPromptSubmit", prompt="Go on.")
    ran(tested, "pytest", PASSES)
    assert "NOT" not in tested.event("Stop").notice
