"""All the pools, and the one ROUTER socket through which their workers are reached."""

import asyncio
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
import structlog
import zmq
import zmq.asyncio

from interlinked_harness.core.jobs import Job, PoolSpec, Sharing
from interlinked_harness.core.project.memory import megabytes_with_children
from interlinked_harness.supervisor.dedicated_pool import DedicatedPool
from interlinked_harness.supervisor.messages import Launch, Ready, WorkerMessage
from interlinked_harness.supervisor.pool import Pool
from interlinked_harness.supervisor.queue import Result
from interlinked_harness.supervisor.statistics import Timing
from interlinked_harness.supervisor.worker import State, Worker

_BUSY_TICK_S = 0.1
_IDLE_TICK_S = 1.0
_LATE_TICK_S = 2.0

log = structlog.get_logger()


class Supervisor:
    """Runs all the pools. Create it inside the event loop, in a working folder that only the owner can enter."""

    def __init__(
        self,
        specs: Iterable[PoolSpec[Any, Any]],
        project_root: str,
        on_build: Callable[[str], bool],
        name: str = "workers",
    ) -> None:
        """`on_build` is told each new worker's build id, and says whether that worker may be used."""
        self.pools = {
            spec.name: (DedicatedPool if spec.sharing is Sharing.NOT_AT_ALL else Pool)(spec, self) for spec in specs
        }
        self._project_root = project_root
        self._on_build = on_build
        # Relative to the working folder, which workers inherit: a full path could outgrow a socket's 104 bytes.
        self._endpoint = f"ipc://{name}.sock"
        self._by_identity: dict[bytes, tuple[Pool, Worker]] = {}
        self._loop = asyncio.get_running_loop()
        self._processes = ThreadPoolExecutor(1, "processes")  # starts and kills them
        self._tick: asyncio.TimerHandle | None = None
        self._context = zmq.asyncio.Context()
        self._router = self._context.socket(zmq.ROUTER)
        self._router.linger = 0
        self._router.router_mandatory = True
        self._router.bind(self._endpoint)
        self._listener = asyncio.create_task(self._listen())

    def submit(self, job: Job[Any, Any]) -> asyncio.Future[Result]:
        _ = job.payload  # encoded now, so that a request that cannot be encoded fails here and not in the pool
        self._allow_for_a_stall()
        result = self.pools[job.pool.name].submit(job, time.monotonic())
        self._schedule_tick()
        return result

    def retune(self, specs: Iterable[PoolSpec[Any, Any]]) -> None:
        for spec in specs:
            self.pools[spec.name].spec = spec
        self._reconcile()

    async def status(self) -> dict[str, dict[str, Any]]:
        """Each pool's status, with the memory of its workers. Finding their tools means a scan of all processes."""
        pools = {name: pool.status(time.monotonic()) for name, pool in self.pools.items()}
        for worker in (each for pool in pools.values() for each in pool["workers"]):
            worker["rss_mb"] = await asyncio.to_thread(megabytes_with_children, worker["pid"])
        return pools

    def take_timings(self) -> list[Timing]:
        """How long each job waited and ran, since this was last asked."""
        return [each for pool in self.pools.values() for each in pool.statistics.take_unsaved()]

    def close(self) -> None:
        self._listener.cancel()
        if self._tick:
            self._tick.cancel()
        for pool in self.pools.values():
            pool.close()
        self._processes.shutdown()
        self._context.destroy(linger=0)

    def start(self, pool: Pool, now: float) -> Worker:
        # ROUTER ignores a newcomer whose identity is still connected, so none is ever used twice.
        identity = f"{pool.spec.name}-{os.urandom(6).hex()}".encode()
        spec = pool.spec
        worker = Worker(
            Launch(spec.name, spec.module, identity, self._endpoint, self._project_root, spec.niceness), now
        )
        self._by_identity[identity] = pool, worker
        self._loop.run_in_executor(self._processes, worker.start).add_done_callback(lambda _: self._on_start(worker))
        return worker

    def send(self, worker: Worker, payload: bytes) -> None:
        def check(sent: asyncio.Future[zmq.MessageTracker | None]) -> None:
            if not sent.cancelled() and sent.exception() and worker.identity in self._by_identity:
                self._processes.submit(worker.kill)  # its exit then retries the job

        sending = self._router.send_multipart([worker.identity, payload], zmq.DONTWAIT, copy=False)
        asyncio.ensure_future(sending).add_done_callback(check)

    def end(self, worker: Worker) -> None:
        del self._by_identity[worker.identity]
        if worker.sentinel is not None:
            self._loop.remove_reader(worker.sentinel)
        self._processes.submit(worker.kill)
        self._loop.call_later(_IDLE_TICK_S, multiprocessing.active_children)  # reaps it, without waiting for it

    async def _listen(self) -> None:
        while True:
            identity, frame = await self._router.recv_multipart()
            if identity in self._by_identity:
                self._hear(*self._by_identity[identity], frame)
            await asyncio.sleep(0)  # a ready message never yields, and hooks must not starve

    def _hear(self, pool: Pool, worker: Worker, frame: bytes) -> None:
        try:
            message: WorkerMessage = msgspec.msgpack.decode(frame, type=WorkerMessage)
        except msgspec.DecodeError:
            message = Ready("unknown")  # only another release would speak differently
        if not isinstance(message, Ready):
            pool.hear(worker, message, time.monotonic())
        elif self._on_build(message.build_id):
            worker.enter(State.IDLE, time.monotonic())
        self._reconcile()

    def _on_start(self, worker: Worker) -> None:
        if worker.identity in self._by_identity and worker.sentinel is not None:
            self._loop.add_reader(worker.sentinel, self._on_exit, worker.sentinel)
            log.info("worker started", pool=self._by_identity[worker.identity][0].spec.name, pid=worker.pid)

    def _on_exit(self, sentinel: int) -> None:
        self._loop.remove_reader(sentinel)
        self._reconcile()

    def _reconcile(self) -> None:
        self._allow_for_a_stall()
        for pool in self.pools.values():
            pool.reconcile(time.monotonic())
        self._schedule_tick()

    def _allow_for_a_stall(self) -> None:
        """Extend the deadlines after a stall, as in a suspended virtual machine, or every job would time out."""
        late_s = self._loop.time() - self._tick.when() if self._tick and not self._tick.cancelled() else 0
        if late_s > _LATE_TICK_S:
            for pool in self.pools.values():
                pool.forgive(late_s)

    def _schedule_tick(self) -> None:
        """Set the timer for the next `reconcile`. With no workers and no jobs there is none."""
        states = {worker.state for pool in self.pools.values() for worker in pool.workers}
        is_busy = bool(states - {State.IDLE}) or any(pool.queue for pool in self.pools.values())
        if self._tick:
            self._tick.cancel()
        if is_busy or states:
            self._tick = self._loop.call_later(_BUSY_TICK_S if is_busy else _IDLE_TICK_S, self._reconcile)
