"""A pool's decisions, with the clock in the test's hands. tests/daemon kills and freezes real workers."""

import asyncio

import msgspec
import pytest

from interlinked_harness.core.jobs import QUEUE_FULL, REPLACED, Job, PoolSpec
from interlinked_harness.supervisor.dedicated_pool import DedicatedPool
from interlinked_harness.supervisor.messages import Done, Failed
from interlinked_harness.supervisor.pool import Pool
from interlinked_harness.supervisor.worker import State, Worker


class PaperWorker(Worker):
    def __init__(self, now):
        self.state, self.since, self.ticket, self.affinities = State.STARTING, now, None, set()
        self.has_worked, self.frozen_since, self.pid, self.death, self.memory = False, None, 0, None, 1

    def exit_cause(self):
        return self.death

    def is_frozen(self):
        return False

    def rss_mb(self):
        return self.memory


class Bench:
    def __init__(self, loop, **spec):
        self.loop, self.now, self.sent = loop, 0.0, []
        self.pool = Pool(PoolSpec("test", "none", str, **spec), self)

    def start(self, pool, now):
        return PaperWorker(now)

    def send(self, worker, payload):
        self.sent.append(msgspec.msgpack.decode(payload))

    def end(self, worker):
        worker.death = "ended"

    def submit(self, name, kind="check", owner="one", **keys):
        async def in_loop():
            return self.pool.submit(Job(self.pool.spec, name, kind, owner, 10, **keys), self.now)

        result = self.loop.run_until_complete(in_loop())
        self.wait(0)
        return result

    def wait(self, seconds, *, workers_boot=True):
        self.now += seconds
        for _ in range(2):
            for worker in self.pool.workers:
                if worker.state is State.STARTING and workers_boot:
                    worker.enter(State.IDLE, self.now)
            self.pool.reconcile(self.now)

    def running(self, name):
        return next((each for each in self.pool.workers if each.ticket and each.ticket.job.request == name), None)

    def finish(self, name, message=None):
        worker = self.running(name)
        self.pool.hear(worker, message or Done(b"done"), self.now)
        self.wait(0)
        return worker


@pytest.fixture
def bench():
    loop = asyncio.new_event_loop()
    yield lambda **spec: Bench(loop, **spec)
    loop.close()


def test_workers_start_on_demand_and_stop_when_idle(bench):
    b = bench(size=4, idle_timeout_ms=5000)
    assert b.pool.workers == []
    result = b.submit("a")
    b.finish("a")
    b.wait(4)
    assert (result.result(), len(b.pool.workers)) == (b"done", 1)
    b.wait(2)
    assert (b.pool.workers, b.pool.restarts) == ([], 0)


def test_owners_take_turns(bench):
    b = bench()
    for name in ("a0", "a1", "a2", "a3", "b1", "b2"):
        b.submit(name, owner=name[0])
    for _ in range(5):
        b.finish(b.sent[-1])
    assert b.sent == ["a0", "a1", "b1", "a2", "b2", "a3"]


def test_a_full_queue_refuses_but_still_replaces(bench):
    b = bench(queue_limit=1)
    b.submit("running")
    first, other, second = b.submit("1", replace_key="k"), b.submit("other"), b.submit("2", replace_key="k")
    b.finish("running")
    assert (first.result(), other.result(), second.done(), b.sent) == (REPLACED, QUEUE_FULL, False, ["running", "2"])


def test_slow_jobs_leave_a_worker_for_quick_ones(bench):
    b = bench(size=2)
    b.submit("slow 1", "slow")
    b.submit("slow 2", "slow", owner="two")
    b.submit("quick", "quick")
    assert b.sent == ["slow 1", "quick"]


def test_untried_kinds_that_fill_the_pool_do_not_hold_up_a_quick_job(bench):
    b = bench(size=2)
    for kind in ("mypy", "tsc", "other"):
        b.submit(kind, kind)
    b.submit("ruff", "ruff", quick=True)
    b.finish("ruff")
    assert b.sent == ["mypy", "tsc", "ruff"]
    b.finish("mypy")
    assert (b.sent[-1], len(b.pool.workers)) == ("other", 2)


def test_a_job_waits_for_the_worker_with_its_warm_state(bench):
    b = bench(size=2)
    b.submit("x", "other")
    b.submit("first", affinity_key="mypy")
    b.finish("x")
    holder = b.finish("first")
    b.submit("second", affinity_key="mypy")
    b.submit("third", affinity_key="mypy")
    assert (b.running("second"), b.running("third")) == (holder, None)
    b.finish("second")
    assert b.running("third") is holder


def test_a_job_that_kills_its_worker_gets_one_retry(bench):
    b = bench()
    result = b.submit("poison")
    for _ in range(2):
        b.running("poison").death = "its worker exited 1"
        b.wait(0)
        b.wait(1)
    assert (b.sent, result.result().cause, b.pool.restarts) == (["poison"] * 2, "its worker exited 1", 2)


def test_a_job_past_its_deadline_ends_with_its_worker(bench):
    b = bench()
    result = b.submit("hung")
    worker = b.running("hung")
    b.wait(11)
    assert ("deadline" in result.result().cause, worker.death, b.sent) == (True, "ended", ["hung"])


def test_a_handler_that_throws_is_not_checked(bench):
    b = bench()
    result = b.submit("a")
    b.finish("a", Failed("KeyError()", ""))
    assert ("KeyError" in result.result().cause, b.pool.statistics.causes.total(), b.pool.restarts) == (True, 1, 0)


def test_a_worker_that_has_grown_is_recycled_between_jobs(bench):
    b = bench(max_rss_mb=100)
    b.submit("a")
    b.submit("b")
    b.running("a").memory = 101
    b.wait(1)
    grown = b.finish("a")
    assert (grown.death, b.pool.restarts) == ("ended", 0)
    assert b.running("b") not in (None, grown)


def test_a_pool_that_cannot_boot_backs_off_says_so_and_recovers(bench):
    b = bench()
    b.wait = lambda seconds, wait=b.wait: wait(seconds, workers_boot=False)
    result = b.submit("a")
    for _ in range(600):
        for worker in b.pool.workers:
            worker.death = "its worker exited 1"
        b.wait(0.1)
    assert "keeps failing" in result.result().cause
    assert b.pool.restarts == 7
    del b.wait
    b.submit("b")
    assert b.running("b")


def test_one_agents_flood_does_not_take_anothers_place_in_the_queue(bench):
    b = bench(queue_limit=4)
    flood = [b.submit(f"a{number}", owner="a") for number in range(7)]
    other = b.submit("b", owner="b")
    assert (other.done(), [each.done() for each in flood]) == (False, [False] * 4 + [True] * 3)
    for _ in range(2):
        b.finish(b.sent[-1])
    assert b.sent == ["a0", "a1", "b"]
    assert b.pool.status(b.now)["not_checked_by_cause"] == {"the queue is full": 3}


def test_time_in_which_the_machine_slept_counts_against_no_deadline(bench):
    b = bench()
    result = b.submit("job")
    b.pool.forgive(3600)
    b.wait(3605)
    assert not result.done()
    b.wait(6)
    assert "deadline" in result.result().cause


@pytest.mark.parametrize(("key", "is_bottleneck"), [(None, True), ("warm", False)])
def test_a_bottleneck_is_a_wait_that_more_workers_would_end(key, is_bottleneck, bench):
    b = bench()
    b.submit("1", affinity_key=key)
    b.submit("2", affinity_key=key)
    b.wait(3)
    b.finish("1")
    b.finish("2")
    status = b.pool.statistics.status(b.now)
    assert (status["is_bottleneck"], status["wait_ms"]["p95"]) == (is_bottleneck, 3000)
    assert not b.pool.statistics.status(b.now + 61)["is_bottleneck"]


def test_each_warm_checker_has_a_worker_of_its_own(bench):
    test = bench(size=2)
    test.pool = DedicatedPool(test.pool.spec, test)
    for name in ("a1", "a2", "b1"):
        test.submit(name, affinity_key=name[0])
    first, other = test.finish("a1"), test.finish("b1")
    assert (test.running("a2"), len(test.pool.workers)) == (first, 2)
    test.submit("c1", affinity_key="c")
    assert (other.death, test.pool.holds("b"), test.running("c1") in (None, first)) == ("ended", False, False)
