"""Starts a run for each pending check that is due, and stores its outcome."""

import contextlib
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from msgspec import structs

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.catalog import active_checks, request_for
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Background, Checked, CheckRequest, NotApplicable, Outcome
from interlinked_harness.checks.history.learning import Question
from interlinked_harness.checks.history.similar import tell_similar_fix
from interlinked_harness.checks.jobs import CheckJobs, pool_for
from interlinked_harness.checks.pending import table, updates
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.checks.pending.wording import WhyWaiting
from interlinked_harness.core.changes import baselines
from interlinked_harness.core.changes.values import Baseline, SavedBaseline
from interlinked_harness.core.events import Agent
from interlinked_harness.core.jobs import QUEUE_FULL, REPLACED, PoolSpec
from interlinked_harness.core.runner import Future
from interlinked_harness.core.stage import Context
from interlinked_harness.core.store.database import StoreError

_BURST_S = 2.0  # edits that follow each other within this time share one run of a slow check
_GLANCE_S = 0.1

_Contents = Future[dict[SavedBaseline, Baseline]]


class _Plan(NamedTuple):
    pending: PendingCheck
    check: Check | None  # None if the config has switched it off since
    is_slow: bool  # it runs in the background, and no edit waits for it
    is_for_stop: bool


class _Run(NamedTuple):
    plan: _Plan
    task: Future[None]


class Runs:
    def __init__(self, context: Context) -> None:
        self.jobs = CheckJobs(context)
        self._context, self._runner, self._store = context, context.runner, context.store
        self._under_way: dict[str, _Run] = {}
        self._stop_comes = self._runner.signal()
        self._overflowed: dict[str, PoolSpec[CheckRequest, Outcome]] = {}  # pools that have turned a job away
        self._provisional: dict[str, float] = {}  # the checks that are to be confirmed, with the time of their verdict
        self._unsaved: list[tuple[PendingCheck, Outcome]] = []
        self._saving: Future[dict[str, Question]] | None = None  # the write that will take `_unsaved`
        self._last_save: Future[dict[str, Question]] | None = None

    def start(self, due: Iterable[PendingCheck], *, is_for_stop: bool = False) -> None:
        """Start the runs that are not under way already. With no workers they stay due, for the next daemon."""
        if is_for_stop:
            self._stop_comes.set_result(None)
            self._stop_comes = self._runner.signal()
        new = [each for each in due if not self._is_under_way(each)]
        if self._runner.outage or not new:
            return
        config = self._context.config.current
        checks = active_checks(config.settings) if config.enabled else {}
        saved = [baseline for pending in new for baseline in pending.baselines]
        contents = self._store.in_turn(partial(self._store.read, baselines.load, saved))
        for pending in new:
            check = checks.get(pending.check)
            is_slow = pending.is_confirming or bool(check and self.jobs.is_slow(check, pending.tree, pending.folder))
            plan = _Plan(pending, check, is_slow, is_for_stop)
            self._under_way[pending.key] = _Run(plan, self._runner.spawn(self._run(plan, contents, self._stop_comes)))

    async def start_all_due(self) -> None:
        """Start the checks that are due but not running, as after a restart, a failed hook or a full queue."""
        self._overflowed = {
            name: pool for name, pool in self._overflowed.items() if self._runner.pool(pool).has_waiting_jobs()
        }
        if not self._overflowed and self._store.read_or(True, table.more_due_than, len(self._under_way)):
            with contextlib.suppress(*StoreError):
                self.start(await self._store.write(table.all_due))

    async def confirm_verdicts(self) -> None:
        """Start the confirming run of each provisional verdict that no edit has followed for a while."""
        now = self._context.clock.awake()
        for key in [key for key, at in self._provisional.items() if now - at >= _BURST_S]:
            del self._provisional[key]
            with contextlib.suppress(*StoreError):  # Stop confirms whatever is left
                self.start(await self._store.write(updates.confirm, key))

    async def wait_for(self, keys: Collection[str], deadline: float) -> None:
        """Wait for these checks, and for any newer run that takes the place of one. Giving up cancels nothing."""
        while tasks := [self._under_way[key].task for key in keys if key in self._under_way]:
            await self._runner.wait(tasks, max(0, deadline - self._context.clock.awake()))
            if not all(task.done() for task in tasks):
                return

    async def wait_for_quick(self, keys: Collection[str], began: float) -> None:
        """Wait for those of these checks that should end in time for a hook that started at `began`."""
        while True:
            now = self._context.clock.awake()
            runs = (self._under_way[key] for key in keys if key in self._under_way)
            awaited = [(run.task, until) for run in runs if (until := self._worth_waiting_until(run.plan, began)) > now]
            if not awaited:
                return
            # Only a short while at a time, since a run may turn out to need its checker started.
            await self._runner.wait([task for task, _ in awaited], min(_GLANCE_S, *(end - now for _, end in awaited)))

    def in_background(self) -> dict[str, bool]:
        """Map the key of each check that runs in the background to whether the agent should be told so.

        It is not told of a formatter that would end within the hook's wait, and runs behind only to save time.
        """
        return {
            key: self.jobs.outlasts_a_wait(plan.check, plan.pending.tree, plan.pending.folder)
            for key, (plan, _) in self._under_way.items()
            if plan.is_slow and plan.check
        }

    def meanwhile_keys(self, agent: Agent) -> list[str]:
        """Return the keys of the agent's running checks for changes that someone else may have made."""
        return [
            key for key, (plan, _) in self._under_way.items() if plan.pending.meanwhile and plan.pending.agent == agent
        ]

    def why_waiting(self) -> WhyWaiting:
        """Return a function that says why a check has no result yet. It is safe to call from another thread."""
        known = {
            key: self.jobs.why_unfinished(plan.check, plan.pending.tree, plan.pending.folder, key, is_slow=plan.is_slow)
            for key, (plan, _) in self._under_way.items()
            if plan.check
        }
        otherwise = self._runner.outage or (QUEUE_FULL.cause if self._overflowed else "it has not started yet")
        return lambda pending: known.get(pending.key, otherwise)

    def _worth_waiting_until(self, plan: _Plan, began: float) -> float:
        if plan.is_slow:
            return began
        if plan.check is None:
            return began + self._context.config.current.settings.post_tool_wait_ms / 1000
        return self.jobs.worth_waiting_until(plan.check, plan.pending.tree, plan.pending.folder, began)

    def _is_under_way(self, pending: PendingCheck) -> bool:
        run = self._under_way.get(pending.key)
        return run is not None and run.plan.pending.run_id == pending.run_id

    async def _run(self, plan: _Plan, contents: _Contents, stop_comes: Future[None]) -> None:
        """Run a check and store its outcome. A slow one first gives the agent time for its next edit."""
        pending, check, is_slow, is_for_stop = plan
        pool, outcome = check and pool_for(check, is_slow=is_slow), None
        try:
            with contextlib.suppress(*StoreError):  # the check stays due, and is run again
                await self._runner.wait([contents])
                if is_slow and not (is_for_stop or pending.is_confirming):
                    await self._runner.wait([stop_comes], _BURST_S)
                outcome = await self._outcome(plan, contents.result())
                if pool and outcome == QUEUE_FULL:
                    self._overflowed[pool.name] = pool
                elif outcome != REPLACED and (question := await self._save(pending, outcome)):
                    await tell_similar_fix(question, self._context)
        finally:
            if self._is_under_way(pending):
                del self._under_way[pending.key]
        if pool and pool.name in self._overflowed and outcome != QUEUE_FULL:
            await self.start_all_due()

    async def _outcome(self, plan: _Plan, contents: Mapping[SavedBaseline, Baseline]) -> Outcome:
        pending, check, is_slow, is_for_stop = plan
        if check is None:
            return NotApplicable()
        files = {path: contents[saved] if saved else None for path, saved in pending.files.items()}
        request = request_for(check, pending.tree, pending.folder, files)
        request = structs.replace(
            request,
            merge_sides=pending.merge_sides,
            earlier_configs={path: contents[saved] for path, saved in pending.earlier_configs.items()},
            installed_since_ns=pending.installed_since_ns,
            may_be_provisional=pending.is_plain_edit and not (is_slow or is_for_stop),
            is_confirming=pending.is_confirming,
        )
        if check.uses_graph:
            request = structs.replace(request, background=self._background(pending, check))
        is_wanted = partial(self._is_under_way, pending)
        outcome = await self.jobs.run(check, request, pending.agent.key, pending.key, is_wanted, is_slow=is_slow)
        if isinstance(outcome, Checked) and outcome.is_provisional:
            self._provisional[pending.key] = self._context.clock.awake()
        return outcome

    def _background(self, pending: PendingCheck, check: Check) -> Background:
        window_s = self._context.config.current.settings.structural_checks.staleness_window_s
        since = self._context.clock.now() - window_s
        read = self._store.read_or((), visits.read_by_others, pending.agent, since) if check.is_heuristic else ()
        return Background(tuple(each.finding for each in pending.open), tuple(read))

    async def _save(self, pending: PendingCheck, outcome: Outcome) -> Question | None:
        """Store an outcome. Those that come in while a write is under way share the next transaction."""
        self._unsaved.append((pending, outcome))
        if self._saving is None:
            self._saving = self._runner.spawn(self._save_batch(self._last_save))
            self._last_save = self._saving
        saving = self._saving
        await self._runner.wait([saving])
        return saving.result().get(pending.key)

    async def _save_batch(self, earlier: Future[dict[str, Question]] | None) -> dict[str, Question]:
        def save(db: sqlite3.Connection) -> dict[str, Question]:
            questions = {each.key: updates.end_run(db, each, outcome, settings, now) for each, outcome in batch}
            baselines.drop_unheld(db)
            return {key: question for key, question in questions.items() if question}

        if earlier:
            await self._runner.wait([earlier])
        batch, self._unsaved, self._saving = self._unsaved, [], None
        settings, now = self._context.config.current.settings, self._context.clock.now()
        return await self._store.write(save)
