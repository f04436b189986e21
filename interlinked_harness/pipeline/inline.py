"""A runner with no event loop and no threads: it does each piece of work on the spot.

The hook uses it when the daemon is down, and so do the command line and the tests.
"""

import contextlib
import importlib
from collections.abc import Awaitable, Callable, Collection, Coroutine, Generator, Iterable
from typing import Any, Generic, TypeVar

from interlinked_harness.core.jobs import Job, NotChecked, PoolSpec, Request, Result
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.runner import Future, Lane, Log, PoolState
from interlinked_harness.core.secrets.redact import excerpt

_T = TypeVar("_T")


class _Outcome(Generic[_T]):
    """A future that is completed by whoever made it."""

    def __init__(self) -> None:
        self._get: Callable[[], _T] | None = None

    def done(self) -> bool:
        return self._get is not None

    def result(self) -> _T:
        assert self._get is not None, "the work has not ended"
        return self._get()

    def set_result(self, result: _T, /) -> None:
        self._get = lambda: result

    def set_error(self, error: Exception) -> None:
        def fail() -> _T:
            raise error

        self._get = fail

    def __await__(self) -> Generator[None, None, _T]:
        while not self.done():
            yield
        return self.result()


_Task = tuple[Coroutine[Any, Any, Any], _Outcome[Any]]


class _NoLog:
    def debug(self, event: str, **fields: object) -> None:
        """Only the daemon keeps a log."""

    info = warning = error = debug


class IdlePool:
    """The state of a pool that has no workers."""

    restarts = 0
    last_failure = ""

    def has_waiting_jobs(self) -> bool:
        return False

    def has_idle_warm_worker(self) -> bool:
        return False

    def is_running(self, replace_key: str) -> bool:
        return False

    def holds(self, affinity_key: str) -> bool:
        return False


class InlineRunner:
    """Jobs run in this process. As on an event loop, a spawned task starts only once somebody waits."""

    outage = ""
    log: Log = _NoLog()

    def __init__(self, project: Project) -> None:
        self.project = project
        self._tasks: list[_Task] = []

    def complete(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Run a coroutine of the pipeline to its end, with every task that can run meanwhile or afterwards."""
        outcome = self.spawn(work)
        while not outcome.done():
            waiting = list(self._tasks)
            self.run_tasks()
            if self._tasks == waiting:
                raise RuntimeError("the event waits for something that no task will complete")
        return outcome.result()

    def run_tasks(self) -> None:
        """Run the tasks until each has ended, or awaits something that no task will complete."""
        waiting: list[_Task] = []
        while self._tasks:
            work, outcome = task = self._tasks.pop(0)
            try:
                work.send(None)
            except StopIteration as end:
                outcome.set_result(end.value)
            except Exception as error:
                outcome.set_error(error)
            if outcome.done():  # which may be what the others are waiting for
                self._tasks, waiting = [*waiting, *self._tasks], []
            else:
                waiting.append(task)
        self._tasks = waiting

    def close(self) -> None:
        """Drop the tasks that have not ended."""
        for work, _ in self._tasks:
            work.close()
        self._tasks = []

    async def run(self, job: Job[Request, Result]) -> Result | NotChecked:
        return self.handle(job)

    def handle(self, job: Job[Request, Result]) -> Result | NotChecked:
        """Do what a worker of the job's pool would do."""
        try:
            result: Result = importlib.import_module(job.pool.module).handle(job.request, self.project)
        except Exception as error:
            return NotChecked(f"it failed with {excerpt(repr(error))}")
        return result

    def spawn(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        outcome = _Outcome[_T]()
        self._tasks.append((work, outcome))
        return outcome

    def in_thread(self, work: Callable[[], _T], lane: Lane | None = None) -> Future[_T]:
        outcome = _Outcome[_T]()
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_error(error)
        return outcome

    def signal(self) -> Future[None]:
        return _Outcome[None]()

    async def wait(self, futures: Collection[Future[Any]], timeout_s: float | None = None) -> None:
        if timeout_s is None:
            for each in futures:
                with contextlib.suppress(Exception):
                    await each
        elif not all(each.done() for each in futures):
            self.run_tasks()  # whatever is still not done then would outlast any timeout

    async def within(self, timeout_s: float, work: Awaitable[_T]) -> _T:
        return await work

    async def sleep(self, seconds: float) -> None:
        """Nothing else is going on that could be waited for."""

    def pool(self, spec: PoolSpec[Any, Any]) -> PoolState:
        return IdlePool()

    def configure(self, pools: Iterable[PoolSpec[Any, Any]]) -> None:
        """There are no workers to size."""
