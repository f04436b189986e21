from interlinked_harness.checks.findings import Checked, Finding
from interlinked_harness.checks.pending.lifecycle import PendingCheck, end_run
from interlinked_harness.core.events import Agent

OBSTACLE = Finding("c.go", 1, "", "older", halts=True)
MINE = Finding("b.go", 1, "", "introduced")


def open_after(*runs):
    pending = PendingCheck(Agent("claude", "one"), "go_build", "/", "/", "/")
    for run in runs:
        end_run(pending, run, 0.5)
    return [each.finding for each in pending.open]


def test_an_error_that_the_tool_reached_past_an_obstacle_is_fixed_once_it_is_gone():
    assert open_after(Checked((MINE,), (OBSTACLE,)), Checked((), (OBSTACLE,))) == []


def test_one_that_a_later_obstacle_may_hide_stays_open():
    assert open_after(Checked((MINE,)), Checked((), (OBSTACLE,))) == [MINE]
