"""One pool. `reconcile` is the only place where its workers start, stop or are given work."""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol

import structlog

from interlinked_harness.core.jobs import QUEUE_FULL, REPLACED, Job, NotChecked, PoolSpec, Sharing
from interlinked_harness.supervisor.backoff import Backoff
from interlinked_harness.supervisor.messages import Done, Failed
from interlinked_harness.supervisor.queue import JobQueue, Result, Ticket
from interlinked_harness.supervisor.statistics import Statistics, Timing
from interlinked_harness.supervisor.worker import State, Worker

_START_DEADLINE_S = 30.0
_FROZEN_LIMIT_S = 1.0
_SLOW_JOB_S = 2.0
_LONG_WAIT_S = 2.0
_LONGEST_WAIT_FOR_RESTART_S = 2.0
_SLOW_LANE = "<slow>"

log = structlog.get_logger()


class Host(Protocol):
    """The processes and sockets that a pool works with."""

    def start(self, pool: "Pool", now: float) -> Worker: ...
    def send(self, worker: Worker, payload: bytes) -> None: ...
    def end(self, worker: Worker) -> None: ...


class Pool:
    def __init__(self, spec: PoolSpec[Any, Any], host: Host) -> None:
        self.spec = spec
        self.workers: list[Worker] = []
        self.queue = JobQueue()
        self.restarts = 0
        self.statistics = Statistics()
        self.last_failure = ""
        self._host = host
        self._backoff = Backoff()
        self._is_slow: dict[str, bool] = {}  # by kind of job, as last seen

    def submit(self, job: Job[Any, Any], now: float) -> asyncio.Future[Result]:
        ticket = Ticket(job, asyncio.get_running_loop().create_future(), now)
        if replaced := self.queue.replace(ticket):
            replaced.finish(REPLACED)
            return ticket.result
        if len(self.queue) >= self.spec.queue_limit:
            self._give_up(self.queue.make_room_for(job.owner) or ticket, QUEUE_FULL)
        if not ticket.result.done():
            self.queue.add(ticket)
            self.reconcile(now)
        return ticket.result

    def forgive(self, seconds: float) -> None:
        """Extend the workers' deadlines by a time during which the whole machine was stalled."""
        for worker in self.workers:
            worker.since, worker.frozen_since = worker.since + seconds, None

    def hear(self, worker: Worker, message: Done | Failed, now: float) -> None:
        """Take a worker's result for its job, and mark the worker as idle."""
        if (ticket := worker.ticket) is not None:
            self._is_slow[ticket.job.kind] = now - worker.since > _SLOW_JOB_S
            self._backoff.record_success()
            wait_s, run_s = max(0, worker.since - ticket.queued_at), max(0, now - worker.since)
            self.statistics.note_done(Timing(ticket.job.kind, wait_s * 1000, run_s * 1000))
            if ticket.job.on_timed:
                ticket.job.on_timed(run_s)
            if isinstance(message, Done):
                ticket.finish(message.result)
            else:
                log.error("job failed", pool=self.spec.name, kind=ticket.job.kind, traceback=message.traceback)
                self._give_up(ticket, NotChecked(f"it failed with {message.error}"))
        worker.enter(State.IDLE, now)

    def reconcile(self, now: float) -> None:
        for worker in list(self.workers):
            if cause := self._failure(worker, now):
                self._lose(worker, cause, now)
            elif worker.state is State.IDLE and (reason := self._reason_to_retire(worker, now)):
                self.retire(worker, reason)
        for ticket in self.queue:
            if ticket.result.done():  # whoever asked has stopped waiting
                self.queue.take(ticket)
        while self._assign_one(now):
            pass
        self._start_workers(now)
        if self._is_short_of_workers(now):
            self.statistics.short_of_workers_at = now

    def has_waiting_jobs(self) -> bool:
        return bool(self.queue)

    def has_idle_warm_worker(self) -> bool:
        return any(worker.has_worked and not worker.ticket for worker in self.workers)

    def is_running(self, replace_key: str) -> bool:
        return any(worker.ticket and worker.ticket.job.replace_key == replace_key for worker in self.workers)

    def holds(self, affinity_key: str) -> bool:
        return any(affinity_key in worker.affinities for worker in self.workers)

    def retire(self, worker: Worker, reason: str) -> None:
        log.info("worker retired", pool=self.spec.name, pid=worker.pid, reason=reason)
        self._remove(worker)

    def status(self, now: float) -> dict[str, Any]:
        return {
            "size": self.spec.size,
            "queued": len(self.queue),
            "restarts": self.restarts,
            **self.statistics.status(now),
            "last_failure": self.last_failure or None,
            "workers": [{"pid": each.pid, "state": each.state.value} for each in self.workers if each.pid],
        }

    def close(self) -> None:
        for worker in list(self.workers):
            self._remove(worker)

    def _failure(self, worker: Worker, now: float) -> str | None:
        if cause := worker.exit_cause():
            return cause
        worker.frozen_since = (worker.frozen_since or now) if worker.is_frozen() else None
        if worker.frozen_since is not None and now - worker.frozen_since >= _FROZEN_LIMIT_S:
            return "its worker was frozen"
        if worker.state is State.STARTING and now - worker.since > _START_DEADLINE_S:
            return "its worker did not start in time"
        if worker.ticket and self._is_overdue(worker, now):
            return f"it passed its deadline of {worker.ticket.job.deadline_s:.0f} s"
        if worker.ticket and now - worker.since > _SLOW_JOB_S:
            self._is_slow[worker.ticket.job.kind] = True
        return None

    def _is_short_of_workers(self, now: float) -> bool:
        """Whether a job has waited long, and not for a worker to start or for the one that holds its warm state."""
        held = {worker.ticket.job.affinity_key for worker in self.workers if worker.ticket} - {None}
        is_at_work = any(worker.ticket for worker in self.workers) and all(
            each.state is not State.STARTING for each in self.workers
        )
        return is_at_work and any(
            now - each.queued_at > _LONG_WAIT_S and each.job.affinity_key not in held for each in self.queue
        )

    def _is_overdue(self, worker: Worker, now: float) -> bool:
        return worker.ticket is not None and now - worker.since > worker.ticket.job.deadline_s

    def _reason_to_retire(self, worker: Worker, now: float) -> str | None:
        if len(self.workers) > self._most_workers():
            return "pool shrank"
        if now - worker.since > self.spec.idle_timeout_ms / 1000:
            return "idle"
        # One that has done no work yet is as small as a new one would be.
        return "memory" if worker.has_worked and worker.rss_mb() > self.spec.max_rss_mb else None

    def _lose(self, worker: Worker, cause: str, now: float) -> None:
        log.warning("worker lost", pool=self.spec.name, pid=worker.pid, cause=cause)
        self._remove(worker)
        self._record_failure(cause, now)
        if (ticket := worker.ticket) is None:
            return
        if ticket.retried or self._is_overdue(worker, now):
            self._give_up(ticket, NotChecked(cause))
        else:
            ticket.retried = True
            self.queue.add(ticket, first=True)

    def _record_failure(self, cause: str, now: float) -> None:
        self.restarts += 1
        self.last_failure = cause
        self._backoff.record_failure(now)

    def _remove(self, worker: Worker) -> None:
        self.workers.remove(worker)
        self._host.end(worker)

    def _give_up(self, ticket: Ticket, result: NotChecked) -> None:
        self.statistics.note_unchecked(result.cause)
        ticket.finish(result)

    def _assign_one(self, now: float) -> bool:
        idle = [worker for worker in self.workers if worker.state is State.IDLE and worker.frozen_since is None]
        if not idle:
            return False
        for ticket in filter(self._may_run(), self.queue):
            key = ticket.job.affinity_key
            if (worker := self._best_of(idle, key)) is None:
                continue
            if key is not None:
                for other in self.workers:
                    other.affinities.discard(key)
                worker.affinities.add(key)
            self.queue.take(ticket)
            worker.enter(State.BUSY, now, ticket)
            self._host.send(worker, ticket.job.payload)
            return True
        return False

    def _best_of(self, idle: list[Worker], affinity_key: str | None) -> Worker | None:
        return min(idle, key=lambda each: (affinity_key not in each.affinities, len(each.affinities)))

    def _workers_wanted(self) -> int:
        """How many of the waiting jobs a new worker could take."""
        return sum(map(self._may_run(), self.queue))

    def _lane(self, job: Job[Any, Any]) -> str | None:
        """The job's lane. Slow jobs share one, an untried kind has its own, and quick ones need none."""
        if self.spec.sharing is not Sharing.QUICK_FIRST:
            return None
        if job.kind not in self._is_slow:
            return None if job.quick else job.kind
        return _SLOW_LANE if self._is_slow[job.kind] else None

    def _busy_lanes(self) -> list[str]:
        return [lane for worker in self.workers if worker.ticket and (lane := self._lane(worker.ticket.job))]

    def _most_workers(self) -> int:
        """Return the pool's size, plus one worker for quick jobs if slow jobs have filled every place."""
        return self.spec.size + (1 < self.spec.size <= len(self._busy_lanes()))

    def _may_run(self) -> Callable[[Ticket], bool]:
        running = [(worker, worker.ticket.job) for worker in self.workers if worker.ticket]
        lanes = self._busy_lanes()

        def may_run(ticket: Ticket) -> bool:
            # No lane may take the last worker, so a slow check never holds up a quick one.
            lane, key = self._lane(ticket.job), ticket.job.affinity_key
            if lane and (lanes.count(lane) >= max(1, self.spec.size - 1) or len(lanes) >= self.spec.size):
                return False
            # Warm state is worth waiting for, unless its worker is tied up with other, slow work.
            holders = (job for worker, job in running if key in worker.affinities)
            return not any(job.affinity_key == key or self._lane(job) is None for job in holders)

        return may_run

    def _start_workers(self, now: float) -> None:
        delay = self._backoff.remaining(now)
        if delay > _LONGEST_WAIT_FOR_RESTART_S and not self.workers:
            cause = NotChecked(
                f"the {self.spec.name} pool keeps failing ({self.last_failure}); next try in {delay:.0f} s"
            )
            for ticket in self.queue:
                self.queue.take(ticket)
                self._give_up(ticket, cause)
        if delay:
            return
        starting = sum(worker.state is State.STARTING for worker in self.workers)
        wanted = self._workers_wanted() - starting
        for _ in range(min(wanted, self._most_workers() - len(self.workers))):
            self.workers.append(self._host.start(self, now))
