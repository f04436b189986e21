"""Which workers stop when a user's daemons have outgrown their budget. tests/daemon has real ones stop."""

import pytest

from interlinked_harness.core.project.processes import Process
from interlinked_harness.supervisor.budget import DaemonUse, WorkerUse, to_stop


def daemon(*workers):
    return DaemonUse(Process(1, 0), 50, [WorkerUse(pid, 200, is_idle, used_at=pid) for pid, is_idle in workers])


@pytest.mark.parametrize(("most_mb", "stopped"), [(900, set()), (899, {1}), (500, {1, 2}), (10, {1, 2, 3, 4})])
def test_the_least_recently_used_go_first_whichever_daemon_has_them(most_mb, stopped):
    assert to_stop([daemon((3, True), (1, True)), daemon((2, True), (4, True))], most_mb) == stopped


def test_no_worker_goes_in_the_place_of_one_that_is_still_at_work():
    assert to_stop([daemon((1, False), (2, True))], 300) == set()
