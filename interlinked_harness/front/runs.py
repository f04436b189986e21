"""Turns the debts that are due into jobs, and their results back into the ledger."""

import asyncio
import contextlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import msgspec

from interlinked_harness.checks.catalog import active_checks
from interlinked_harness.checks.check import Check
from interlinked_harness.config.schema import Config
from interlinked_harness.front.storage import Storage
from interlinked_harness.judge import ledger
from interlinked_harness.model.findings import CheckRequest, NotApplicable, NotChecked, Outcome
from interlinked_harness.model.jobs import Job
from interlinked_harness.store import debts
from interlinked_harness.store.database import StoreError
from interlinked_harness.store.debts import Debt
from interlinked_harness.supervisor.pool import QUEUE_FULL, REPLACED
from interlinked_harness.supervisor.supervisor import Supervisor

# The tool runs twice, now and before the edit, and enforces its own timeout. The deadline is for a hung worker.
_RUNS_PER_JOB = 2
_DEADLINE_SLACK_S = 5.0


@dataclass(frozen=True, slots=True)
class _Run:
    id: int
    pool: str
    task: asyncio.Task[None]


class Runs:
    def __init__(self, supervisor: Supervisor, storage: Storage, config: Callable[[], Config]) -> None:
        self._supervisor = supervisor
        self._storage = storage
        self._config = config
        self._under_way: dict[str, _Run] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._overflowed: set[str] = set()  # pools that have turned a job away

    def start(self, due: Iterable[Debt]) -> None:
        config = self._config()
        checks = active_checks(config.settings) if config.enabled else {}
        for debt in due:
            known = self._under_way.get(debt.key)
            if known is None or known.id != debt.run_id:
                check = checks.get(debt.check)
                task = asyncio.create_task(self._run(debt, check))
                self._under_way[debt.key] = _Run(debt.run_id, check.pool if check else "", task)
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def start_all_due(self) -> None:
        """Includes what an earlier daemon, or a hook that got no answer, left owing."""
        if not self._overflowed and self._storage.store.recall(debts.more_due_than, len(self._under_way)):
            with contextlib.suppress(*StoreError):
                self.start(await self._storage.write(debts.all_due))

    async def wait_for(self, keys: Collection[str], timeout_s: float) -> None:
        """Giving up the wait cancels nothing."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while tasks := [self._under_way[key].task for key in keys if key in self._under_way]:
                    await asyncio.wait(tasks)

    def reasons(self) -> Callable[[Debt], str]:
        """Why each debt is still due, as of now. The function may be called from another thread."""
        known = {
            key: "it is still running"
            if self._supervisor.pools[run.pool].is_running(key)
            else "it is waiting for a worker"
            for key, run in self._under_way.items()
            if run.pool
        }
        otherwise = QUEUE_FULL.cause if self._overflowed else "it has not started yet"
        return lambda debt: known.get(debt.key, otherwise)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _run(self, debt: Debt, check: Check | None) -> None:
        try:
            outcome = await self._outcome(debt, check) if check else NotApplicable()
            if check and outcome is QUEUE_FULL:
                self._overflowed.add(check.pool)
            elif outcome is not REPLACED:
                with contextlib.suppress(*StoreError):  # the debt stays due, and is run again
                    await self._storage.write(ledger.settle, debt.key, debt.run_id, outcome)
        finally:
            if (run := self._under_way.get(debt.key)) and run.task is asyncio.current_task():
                del self._under_way[debt.key]
        if check and check.pool in self._overflowed and not self._supervisor.pools[check.pool].queue:
            self._overflowed.discard(check.pool)
            await self.start_all_due()

    async def _outcome(self, debt: Debt, check: Check) -> Outcome:
        timeout_s = check.timeout_ms / 1000
        request = CheckRequest(check.id, debt.tree, debt.folder, debt.files, timeout_s, check.command, check.tuning)
        job = Job(
            pool=check.pool,
            kind=check.id,
            quick=check.quick,
            owner=debt.agent.key,
            payload=msgspec.msgpack.encode(request),
            deadline_s=_RUNS_PER_JOB * timeout_s + _DEADLINE_SLACK_S,
            replace_key=debt.key,
            affinity_key=f"{check.id} {debt.folder}" if check.whole_folder else None,
        )
        result = await self._supervisor.submit(job)
        if isinstance(result, NotChecked):
            return result
        outcome: Outcome = msgspec.msgpack.decode(result, type=Outcome)
        if isinstance(outcome, NotChecked):
            self._supervisor.pools[check.pool].not_checked += 1
        return outcome
