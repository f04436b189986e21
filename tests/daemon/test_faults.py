"""Real workers and a real front, killed and frozen while a real tool is running."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from tests.helpers import (
    Gate,
    copy_packages,
    eventually,
    freeze_daemon,
    install_copy,
    is_alive,
    kill_daemon,
    states_of_workers,
)

BEFORE = "BAD older\nfine\n"
AFTER = BEFORE + "BAD introduced\n"


@pytest.fixture
def gate(enabled):
    return held_edit(enabled)


def held_edit(box):
    """An edit has introduced an error, and its check is under way."""
    box.commit({"a.txt": BEFORE})
    gate = Gate(box)
    gate.hold()
    assert "NOT CHECKED: gate" in box.edit("a.txt", AFTER).told
    gate.running()
    return gate


def assert_only_the_introduced_error_by_stop(gate):
    gate.release()
    stop = gate.box.event("Stop")
    assert stop.decision == "block"
    assert "BAD introduced" in stop.told
    assert "BAD older" not in stop.stdout
    assert "NOT CHECKED" not in stop.stdout


def test_a_second_quick_edit(gate):
    assert "NOT CHECKED: gate" in gate.box.edit("a.txt", "\n" + AFTER).told
    assert "NOT CHECKED: gate" in gate.box.edit("a.txt", "\n\n" + AFTER).told
    assert_only_the_introduced_error_by_stop(gate)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_killed_or_frozen_mid_job(fault, gate):
    worker, tool = gate.worker(), gate.running()
    os.kill(worker, fault)
    gate.running(2)
    eventually(lambda: not is_alive(worker) and not is_alive(tool))
    assert_only_the_introduced_error_by_stop(gate)
    assert gate.box.status()["pools"]["quality"]["restarts"] == 1
    gate.box.configure(**gate.settings)
    assert gate.box.edit("b.txt", "fine\n").stdout == ""


def test_a_job_that_kills_two_workers_is_not_checked_until_stop_tries_again(gate):
    for run in (1, 2):
        gate.running(run)
        os.kill(gate.worker(), signal.SIGKILL)
    assert "NOT CHECKED: gate: its worker was killed" in eventually(lambda: gate.box.propose("ls").told)
    assert_only_the_introduced_error_by_stop(gate)


def test_an_overflowing_queue(enabled):
    gate = Gate(enabled, workers={"quality": {"size": 1, "queue_limit": 1}})
    gate.hold()
    told = [enabled.edit(f"{number}.txt", "BAD\n").told for number in range(5)]
    assert all("NOT CHECKED: gate" in each for each in told)
    assert "the queue is full" in told[-1]
    # Whether the worker came up before the edits or after them, the queue is filled again behind the job that it runs.
    gate.running()
    eventually(lambda: enabled.status()["pools"]["quality"]["queued"] == 1)
    gate.release()
    gate.running(5)  # with no further event
    stop = enabled.event("Stop").told
    assert all(f"{number}.txt:1: BAD" in stop for number in range(5))


@pytest.mark.parametrize("frozen_worker", [False, True])
def test_a_killed_front_leaves_no_process_and_loses_no_error(frozen_worker, unhurried):
    gate = held_edit(unhurried)
    worker = gate.worker()
    pid = gate.box.status()["pid"]
    if frozen_worker:
        os.kill(worker, signal.SIGSTOP)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not gate.box.processes())
    assert_only_the_introduced_error_by_stop(gate)


def test_a_restart(gate):
    gate.box.run("harness", "restart")
    assert_only_the_introduced_error_by_stop(gate)


def test_an_edit_made_while_the_front_is_dead(enabled):
    enabled.write({"a.txt": BEFORE})
    gate = Gate(enabled)
    gate.hold()
    kill_daemon(enabled)
    Path(enabled.status()["state_dir"], "start-attempts").write_text("." * 20)  # as if many starts had failed
    assert "NOT CHECKED: gate: the daemon is not answering" in enabled.edit("a.txt", AFTER).told
    enabled.run("harness", "start")
    assert_only_the_introduced_error_by_stop(gate)


def test_an_edit_made_while_the_front_is_frozen(enabled):
    enabled.write({"a.txt": BEFORE})
    gate = Gate(enabled)
    gate.hold()
    pid = freeze_daemon(enabled)
    assert "NOT CHECKED: gate: the daemon is not answering" in enabled.edit("a.txt", AFTER).told
    with contextlib.suppress(ProcessLookupError):  # on a slow machine the hook has had the time to replace it
        os.kill(pid, signal.SIGCONT)
    gate.running()  # with no further event
    assert_only_the_introduced_error_by_stop(gate)


@pytest.mark.parametrize("shown_by", ["hook", "worker"])
def test_an_upgrade_under_the_running_daemon(shown_by, box):
    _, site = install_copy(box)
    box.run("enable", "--clients", "claude").check_returncode()
    gate = held_edit(box)
    eventually(lambda: "starting" not in states_of_workers(box, "quality"))  # or it would import half of each build
    before, worker = box.status(), gate.worker()
    copy_packages(site)
    (site / "interlinked_harness/__init__.py").write_text('__version__ = "99.0"\n')
    if shown_by == "hook":
        assert box.propose("git push --force").decision == "deny"
    else:
        for idle in {each["pid"] for each in before["pools"]["quality"]["workers"]} - {worker}:
            os.kill(idle, signal.SIGKILL)  # so that the retry needs a new one
        eventually(lambda: len(box.status()["pools"]["quality"]["workers"]) == 1)
        os.kill(worker, signal.SIGKILL)
    eventually(lambda: box.status().get("version") == "99.0")
    assert (box.status()["pid"], is_alive(worker)) == (before["pid"], False)
    assert_only_the_introduced_error_by_stop(gate)


def test_a_store_that_cannot_be_opened_leaves_the_guard_working(enabled):
    enabled.run("harness", "stop")
    state = Path(enabled.status()["state_dir"])
    for path in state.glob("store*"):
        path.unlink()
    (state / "store.sqlite").mkdir()
    enabled.run("harness", "start")
    assert enabled.propose("git push --force").decision == "deny"
    assert "NOT CHECKED" in enabled.edit("shop/new.py", "x = 1\n").told
    assert "cannot be written" in enabled.status()["problems"][0]
