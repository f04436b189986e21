"""What the pipeline needs in order to run work: background tasks, threads and worker pools.

The pipeline is written as coroutines, but knows no event loop. The daemon gives it a runner that is built on asyncio
and ZeroMQ (`front/runner.py`). The hook and the tests give it one that does everything on the spot
(`pipeline/inline.py`).
"""

from collections.abc import Awaitable, Callable, Collection, Coroutine, Generator, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

from interlinked_harness.core.jobs import Job, NotChecked, PoolSpec, Request, Result

_T = TypeVar("_T")


class Future(Protocol[_T]):
    """The result of work that may still be going on."""

    def done(self) -> bool: ...
    def result(self) -> _T: ...
    def set_result(self, result: _T, /) -> None: ...
    def __await__(self) -> Generator[Any, None, _T]: ...


class Lane(NamedTuple):
    """Threads that are kept for one kind of work, so that it holds up no other kind."""

    name: str
    threads: int
    must_finish: bool = False  # the daemon waits for this work when it stops


class Log(Protocol):
    def debug(self, event: str, **fields: object) -> object: ...
    def info(self, event: str, **fields: object) -> object: ...
    def warning(self, event: str, **fields: object) -> object: ...
    def error(self, event: str, **fields: object) -> object: ...


class PoolState(Protocol):
    """What a feature may know of a pool at this moment."""

    restarts: int
    last_failure: str

    def has_waiting_jobs(self) -> bool: ...
    def has_idle_warm_worker(self) -> bool: ...
    def is_running(self, replace_key: str) -> bool: ...
    def holds(self, affinity_key: str) -> bool: ...


class Runner(Protocol):
    # Why there are no workers, or empty if there are. During an outage the process also ends with the event, so
    # nothing that it keeps in memory is of use later.
    outage: str
    log: Log

    async def run(self, job: Job[Request, Result]) -> Result | NotChecked:
        """Run a job in its pool. Whatever happens to the worker, this gives a result or NotChecked."""

    def spawn(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        """Start a task that goes on after the event has been answered."""

    def in_thread(self, work: Callable[[], _T], lane: Lane | None = None) -> Future[_T]:
        """Start work that would block an event loop. A lane with one thread keeps the order of these calls."""

    def signal(self) -> Future[None]:
        """Create a future that the caller completes, for others to `wait` for."""

    async def wait(self, futures: Collection[Future[Any]], timeout_s: float | None = None) -> None:
        """Wait until all are done or the time is up. Giving up the wait cancels nothing."""

    async def within(self, timeout_s: float, work: Awaitable[_T]) -> _T:
        """Await `work`. If the time is up first, cancel it and raise TimeoutError."""

    async def sleep(self, seconds: float) -> None: ...

    def pool(self, spec: PoolSpec[Any, Any]) -> PoolState: ...

    def configure(self, pools: Iterable[PoolSpec[Any, Any]]) -> None:
        """Take up the pools' sizes and limits, after the config has been read."""
