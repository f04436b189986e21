"""Keeps all of a user's daemons within one memory budget.

Each daemon leaves what it uses in a file, and reads the others'. From those all work out the same list of workers to
stop, the least recently used first, and each stops only its own. So no daemon depends on another's being responsive.
"""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterable, Iterator

import msgspec
import psutil
from msgspec import Struct

from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import user_state_dir
from interlinked_harness.core.project.memory import megabytes_of, megabytes_with_children
from interlinked_harness.core.project.processes import Process, is_running
from interlinked_harness.supervisor.pool import Pool
from interlinked_harness.supervisor.worker import State

# Headroom for the checkers that start between two measurements, since a busy worker is never stopped.
_ROOM_MB = 1024
_MOST_ROOM = 0.4  # of a small budget


class WorkerUse(Struct, frozen=True):
    pid: int
    mb: float  # with its tools
    is_idle: bool
    used_at: float  # on the monotonic clock, which all processes share, less its pool's `stops_sooner_s`


class DaemonUse(Struct, frozen=True):
    process: Process
    mb: float  # without its workers
    workers: list[WorkerUse]


def to_stop(daemons: Iterable[DaemonUse], most_mb: float) -> set[int]:
    """The pids of the idle workers that have to go, for the rest to fit.

    One that is still at work when its turn comes goes as soon as it is idle, and no other goes in its place.
    """
    daemons = list(daemons)
    workers = [worker for daemon in daemons for worker in daemon.workers]
    excess = sum(daemon.mb for daemon in daemons) + sum(worker.mb for worker in workers) - most_mb
    stopped = set()
    for worker in sorted(workers, key=lambda each: each.used_at):
        if excess > 0 and worker.is_idle:
            stopped.add(worker.pid)
        excess -= worker.mb
    return stopped


class Budget:
    def __init__(self, pools: Iterable[Pool]) -> None:
        self.stopped = 0  # workers, since the daemon started
        self._all_pools = list(pools)
        self._pools = [pool for pool in self._all_pools if pool.spec.is_in_budget]
        self._file = user_state_dir() / "memory" / str(os.getpid())
        self._measured: dict[int, float | None] | None = None

    async def keep(self, most_mb: float) -> None:
        """Stop our idle workers as needed to stay within the budget.

        Measuring their tools is costly, so it is repeated only when a worker is busy or has changed state.
        """
        idle_since = self._idle_since()
        if idle_since != self._measured or None in idle_since.values():
            await asyncio.to_thread(self._publish, idle_since)
            self._measured = idle_since
        if not any(idle_since.values()):
            return
        filled_mb = most_mb - min(_ROOM_MB, _MOST_ROOM * most_mb)
        doomed = await asyncio.to_thread(lambda: to_stop(self._all_daemons(), filled_mb))
        for pool in self._pools:
            for worker in list(pool.workers):
                if worker.pid in doomed and worker.state is State.IDLE and worker.since == idle_since.get(worker.pid):
                    pool.retire(worker, "memory budget")
                    self.stopped += 1
        if doomed & idle_since.keys():  # at once, or the others would stop workers for memory that is free again
            await asyncio.to_thread(self._publish, self._idle_since())

    def close(self) -> None:
        self._file.unlink(missing_ok=True)

    def _idle_since(self) -> dict[int, float | None]:
        workers = (worker for pool in self._pools for worker in pool.workers)
        return {each.pid: each.since if each.state is State.IDLE else None for each in workers if each.pid}

    def _publish(self, idle_since: dict[int, float | None]) -> None:
        sooner_s = {worker.pid: pool.spec.stops_sooner_s for pool in self._pools for worker in list(pool.workers)}
        workers = [
            WorkerUse(
                pid, megabytes_with_children(pid), bool(since), (since or time.monotonic()) - sooner_s.get(pid, 0)
            )
            for pid, since in idle_since.items()
        ]
        pids = {worker.pid for pool in self._all_pools for worker in list(pool.workers)}
        helpers = (child.pid for child in psutil.Process().children() if child.pid not in pids)
        own_mb = megabytes_of(os.getpid()) + sum(map(megabytes_with_children, helpers))
        with contextlib.suppress(OSError):  # on a full disk the last figures stand
            use = DaemonUse(Process(os.getpid(), psutil.Process().create_time()), own_mb, workers)
            replace_file(self._file, msgspec.json.encode(use))

    def _all_daemons(self) -> Iterator[DaemonUse]:
        for file in self._file.parent.glob("[0-9]*"):
            with contextlib.suppress(OSError, msgspec.DecodeError):  # its daemon is just ending
                use = msgspec.json.decode(file.read_bytes(), type=DaemonUse)
                if is_running(use.process):
                    yield use
                else:
                    file.unlink()
