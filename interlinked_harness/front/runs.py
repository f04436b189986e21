"""Turns the debts that are due into jobs, and their results back into the ledger."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import structs

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.catalog import active_checks, request_for
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Background, CheckRequest, NotApplicable, NotChecked, Outcome
from interlinked_harness.checks.pending import table as debts
from interlinked_harness.checks.pending.table import PendingCheck
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent
from interlinked_harness.core.jobs import Job
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.front.recalling import recall
from interlinked_harness.front.storage import Storage
from interlinked_harness.judge import ledger
from interlinked_harness.supervisor.pool import QUEUE_FULL, REPLACED
from interlinked_harness.supervisor.supervisor import Supervisor

# The tool runs twice, now and before the edit, and enforces its own timeout. The deadline is for a hung worker.
_RUNS_PER_JOB = 2
_DEADLINE_SLACK_S = 5.0
_WARM_UP_S = 600.0
_WARM_UP = "warm-up"

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class _Run:
    debt: PendingCheck
    pool: str
    task: asyncio.Task[None]


class Runs:
    def __init__(self, supervisor: Supervisor, storage: Storage, config: Callable[[], Config]) -> None:
        self._supervisor = supervisor
        self._storage = storage
        self._config = config
        self._under_way: dict[str, _Run] = {}
        self._tasks: set[asyncio.Task[object]] = set()
        self._paused_for: dict[tuple[str, str], str] = {}  # by pool and tree
        self._overflowed: set[str] = set()  # pools that have turned a job away

    def start(self, due: Iterable[PendingCheck]) -> None:
        config = self._config()
        checks = active_checks(config.settings) if config.enabled else {}
        # A warm checker has one worker that it can use, so it goes first and the rest fill in around it.
        for debt in sorted(due, key=lambda debt: not (debt.check in checks and checks[debt.check].stays_warm)):
            known = self._under_way.get(debt.key)
            if known is None or known.debt.run_id != debt.run_id:
                check = checks.get(debt.check)
                task = self._keep(asyncio.create_task(self._run(debt, check)))
                self._under_way[debt.key] = _Run(debt, check.pool if check else "", task)

    def warm_up_at(self, folder: str, tree: str) -> None:
        """Brings the graph up to date, and starts the type checkers of the project roots that hold `folder`."""

        async def warm_up() -> None:
            for check in [each for each in active_checks(self._config().settings).values() if each.stays_warm]:
                if site := await asyncio.to_thread(check.locate, Path(folder, "any"), Path(tree)):
                    self._warm_up(check, tree, str(site.folder))

        self._keep(asyncio.create_task(warm_up()))

    async def judge(self, request: CheckRequest) -> Outcome:
        """For a transaction, whose files are not on disk."""
        check = active_checks(self._config().settings)[request.check]
        return await self._to_its_end(self._job(check, request, check.id, "transactions", None), request.tree)

    def refresh_graph(self, tree: str) -> None:
        for check in active_checks(self._config().settings).values():
            if check.uses_graph and check.stays_warm:
                self._warm_up(check, tree, tree)

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def meanwhile(self, agent: Agent) -> list[str]:
        return [key for key, run in self._under_way.items() if run.debt.meanwhile and run.debt.agent == agent]

    async def start_all_due(self) -> None:
        """Includes what an earlier daemon, or a hook that got no answer, left owing."""
        if not self._overflowed and self._storage.store.read_or_none(debts.more_due_than, len(self._under_way)):
            with contextlib.suppress(*StoreError):
                self.start(await self._storage.write(debts.all_due))

    async def wait_for(self, keys: Collection[str], timeout_s: float) -> None:
        """Giving up the wait cancels nothing."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while tasks := [self._under_way[key].task for key in keys if key in self._under_way]:
                    await asyncio.wait(tasks)

    def reasons(self) -> Callable[[PendingCheck], str]:
        """Why each debt is still due, as of now. The function may be called from another thread."""
        known = {key: self._reason(key, run) for key, run in self._under_way.items() if run.pool}
        otherwise = QUEUE_FULL.cause if self._overflowed else "it has not started yet"
        return lambda debt: known.get(debt.key, otherwise)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _reason(self, key: str, run: _Run) -> str:
        pool, debt = self._supervisor.pools[run.pool], run.debt
        if paused := self._paused_for.get((run.pool, debt.tree)):
            return paused
        if pool.is_running(f"{_WARM_UP} {debt.check} {debt.folder}"):
            return "its checker is still starting"
        return "it is still running" if pool.is_running(key) else "it is waiting for a worker"

    async def _run(self, debt: PendingCheck, check: Check | None) -> None:
        try:
            outcome = await self._outcome(debt, check) if check else NotApplicable()
            if check and outcome is QUEUE_FULL:
                self._overflowed.add(check.pool)
            elif outcome is not REPLACED:
                settings = self._config().settings
                with contextlib.suppress(*StoreError):  # the debt stays due, and is run again
                    if question := await self._storage.write(ledger.settle, debt.key, debt.run_id, outcome, settings):
                        await recall(question, settings.error_memory, self._supervisor, self._storage)
        finally:
            if (run := self._under_way.get(debt.key)) and run.task is asyncio.current_task():
                del self._under_way[debt.key]
        if check and check.pool in self._overflowed and not self._supervisor.pools[check.pool].queue:
            self._overflowed.discard(check.pool)
            await self.start_all_due()

    async def _outcome(self, debt: PendingCheck, check: Check) -> Outcome:
        request = request_for(check, debt.tree, debt.folder, debt.files)
        if check.uses_graph:
            request = structs.replace(request, background=self._background(debt, check))
        job = self._job(check, request, check.id, debt.agent.key, debt.key)
        outcome = await self._to_its_end(job, debt.tree, lambda: self._is_latest(debt))
        if isinstance(outcome, NotChecked) and check.stays_warm and "timeout_ms" in outcome.cause:
            self._warm_up(check, debt.tree, debt.folder)
        return outcome

    async def _to_its_end(self, job: Job, tree: str, is_wanted: Callable[[], bool] = lambda: True) -> Outcome:
        """A job that pauses goes to the back of the queue."""
        while is_wanted():
            if isinstance(result := await self._supervisor.submit(job), NotChecked):
                return result
            outcome: Outcome = msgspec.msgpack.decode(result, type=Outcome)
            if not (isinstance(outcome, NotChecked) and outcome.is_pause):
                self._paused_for.pop((job.pool, tree), None)
                if isinstance(outcome, NotChecked) and job.kind != _WARM_UP:
                    self._supervisor.pools[job.pool].statistics.note_unchecked(outcome.cause)
                return outcome
            self._paused_for[job.pool, tree] = outcome.cause
        return REPLACED

    def _is_latest(self, debt: PendingCheck) -> bool:
        return debt.key in self._under_way and self._under_way[debt.key].debt is debt

    def _background(self, debt: PendingCheck, check: Check) -> Background:
        since = time.time() - self._config().settings.structural_checks.staleness_window_s
        read = self._storage.store.read_or_none(visits.read_by_others, debt.agent, since) if check.is_heuristic else ()
        return Background(tuple(each.finding for each in debt.open), tuple(read or ()))

    def _warm_up(self, check: Check, tree: str, folder: str) -> None:
        request = structs.replace(request_for(check, tree, folder, {}), timeout_s=_WARM_UP_S)
        job = self._job(check, request, _WARM_UP, _WARM_UP, f"{_WARM_UP} {check.id} {folder}")
        self._keep(asyncio.create_task(self._to_its_end(job, tree)))

    def _job(self, check: Check, request: CheckRequest, kind: str, owner: str, replace_key: str | None) -> Job:
        pool = self._supervisor.pools[check.pool].spec
        tuning = structs.replace(request.tuning, most_mb=pool.max_rss_mb, longest_idle_s=pool.idle_timeout_ms / 1000)
        return Job(
            pool=check.pool,
            kind=kind,
            quick=check.quick,
            owner=owner,
            payload=msgspec.msgpack.encode(structs.replace(request, tuning=tuning)),
            deadline_s=_RUNS_PER_JOB * request.timeout_s + _DEADLINE_SLACK_S,
            replace_key=replace_key,
            affinity_key=f"graph {request.tree}"
            if check.uses_graph
            else f"{check.id} {request.folder}"
            if check.whole_folder
            else None,
        )

    def _keep(self, task: asyncio.Task[_T]) -> asyncio.Task[_T]:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
