"""A pool in which each affinity key has a worker of its own.

So no warm checker waits for another's work, none is ever started twice, and one is stopped by ending its worker.
"""

from collections.abc import Callable

from interlinked_harness.supervisor.pool import Pool
from interlinked_harness.supervisor.queue import Ticket
from interlinked_harness.supervisor.worker import State, Worker


class DedicatedPool(Pool):
    def _may_run(self) -> Callable[[Ticket], bool]:
        return lambda ticket: True

    def _best_of(self, idle: list[Worker], affinity_key: str | None) -> Worker | None:
        if affinity_key and self.holds(affinity_key):
            return next((worker for worker in idle if affinity_key in worker.affinities), None)
        return next((worker for worker in idle if not worker.affinities), None)

    def _workers_wanted(self) -> int:
        keys = {ticket.job.affinity_key for ticket in self.queue}
        return sum(not (key and self.holds(key)) for key in keys)

    def _start_workers(self, now: float) -> None:
        """A full pool first makes room, by ending the worker that has been idle for longest."""
        starting = sum(worker.state is State.STARTING for worker in self.workers)
        idle = [worker for worker in self.workers if worker.state is State.IDLE]
        if idle and self._workers_wanted() > starting and len(self.workers) >= self.spec.size:
            self.retire(min(idle, key=lambda worker: worker.since), "another checker needs its place")
        super()._start_workers(now)
