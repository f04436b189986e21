"""The daemon's runner: asyncio for tasks, thread pools for blocking work, and the supervisor for jobs."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import msgspec
import structlog

from interlinked_harness.core.jobs import Job, NotChecked, PoolSpec, Request, Result
from interlinked_harness.core.runner import Future, Lane, Log, PoolState
from interlinked_harness.supervisor.supervisor import Supervisor

_T = TypeVar("_T")


class DaemonRunner:
    outage = ""

    def __init__(self, supervisor: Supervisor) -> None:
        self.log: Log = structlog.get_logger()
        self._supervisor = supervisor
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._lanes: dict[Lane, ThreadPoolExecutor] = {}

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    async def run(self, job: Job[Request, Result]) -> Result | NotChecked:
        encoded = await self._supervisor.submit(job)
        if isinstance(encoded, NotChecked):
            return encoded
        result: Result = msgspec.msgpack.decode(encoded, type=job.pool.result_type)
        if isinstance(result, NotChecked) and result.is_final and not job.is_warm_up:
            self._supervisor.pools[job.pool.name].statistics.note_unchecked(result.cause)
        return result

    def spawn(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        task = self._loop.create_task(work)
        self._tasks.add(task)  # the loop itself keeps only a weak reference
        task.add_done_callback(self._tasks.discard)
        return task

    def in_thread(self, work: Callable[[], _T], lane: Lane | None = None) -> Future[_T]:
        if lane and lane not in self._lanes:
            self._lanes[lane] = ThreadPoolExecutor(lane.threads, lane.name)
        future = self._loop.run_in_executor(self._lanes[lane] if lane else None, work)
        future.add_done_callback(_mark_as_read)
        return future

    def signal(self) -> Future[None]:
        return self._loop.create_future()

    async def wait(self, futures: Collection[Future[Any]], timeout_s: float | None = None) -> None:
        if waiting := [cast("asyncio.Future[Any]", each) for each in futures if not each.done()]:
            await asyncio.wait(waiting, timeout=timeout_s)

    async def within(self, timeout_s: float, work: Awaitable[_T]) -> _T:
        async with asyncio.timeout(timeout_s):
            return await work

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def pool(self, spec: PoolSpec[Any, Any]) -> PoolState:
        return self._supervisor.pools[spec.name]

    def configure(self, pools: Iterable[PoolSpec[Any, Any]]) -> None:
        self._supervisor.retune(pools)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._supervisor.close()
        for lane, threads in self._lanes.items():
            threads.shutdown(wait=lane.must_finish, cancel_futures=not lane.must_finish)


def _mark_as_read(future: asyncio.Future[Any]) -> None:
    """Keep asyncio from printing the error of a write that nobody awaits. The store has logged it."""
    if not future.cancelled():
        future.exception()
