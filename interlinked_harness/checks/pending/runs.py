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
from interlinked_harness.checks.findings import Background, NotApplicable, Outcome
from interlinked_harness.checks.history.learning import Question
from interlinked_harness.checks.history.similar import tell_similar_fix
from interlinked_harness.checks.jobs import POOLS, CheckJobs
from interlinked_harness.checks.pending import table, updates
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.checks.pending.wording import WhyWaiting
from interlinked_harness.core.changes import baselines
from interlinked_harness.core.changes.values import Baseline, SavedBaseline
from interlinked_harness.core.events import Agent
from interlinked_harness.core.jobs import QUEUE_FULL, REPLACED
from interlinked_harness.core.runner import Future
from interlinked_harness.core.stage import Context
from interlinked_harness.core.store.database import StoreError

_Contents = Future[dict[SavedBaseline, Baseline]]


class _Run(NamedTuple):
    pending: PendingCheck
    check: Check | None  # None if the config has switched it off since
    task: Future[None]


class Runs:
    def __init__(self, context: Context) -> None:
        self.jobs = CheckJobs(context)
        self._context, self._runner, self._store = context, context.runner, context.store
        self._under_way: dict[str, _Run] = {}
        self._overflowed: set[str] = set()  # pools that have turned a job away, until their queue is empty again
        self._unsaved: list[tuple[PendingCheck, Outcome]] = []
        self._saving: Future[dict[str, Question]] | None = None  # the write that will take `_unsaved`
        self._last_save: Future[dict[str, Question]] | None = None

    def start(self, due: Iterable[PendingCheck]) -> None:
        """Start the runs that are not under way already. With no workers they stay due, for the next daemon."""
        new = [each for each in due if not self._is_under_way(each)]
        if self._runner.outage or not new:
            return
        config = self._context.config.current
        checks = active_checks(config.settings) if config.enabled else {}
        saved = [baseline for pending in new for baseline in pending.baselines]
        contents = self._store.in_turn(partial(self._store.read, baselines.load, saved))
        # A warm checker has one worker that it can use, so it goes first and the rest fill in around it.
        for pending in sorted(new, key=lambda each: not (each.check in checks and checks[each.check].stays_warm)):
            check = checks.get(pending.check)
            self._under_way[pending.key] = _Run(pending, check, self._runner.spawn(self._run(pending, check, contents)))

    async def start_all_due(self) -> None:
        """Start what an earlier daemon, a hook that got no answer, or a full queue has left due."""
        self._overflowed = {name for name in self._overflowed if self._runner.pool(POOLS[name]).has_waiting_jobs()}
        if not self._overflowed and self._store.read_or(True, table.more_due_than, len(self._under_way)):
            with contextlib.suppress(*StoreError):
                self.start(await self._store.write(table.all_due))

    async def wait_for(self, keys: Collection[str], deadline: float) -> None:
        """Wait for these checks, and for any newer run that takes the place of one. Giving up cancels nothing."""
        while tasks := [self._under_way[key].task for key in keys if key in self._under_way]:
            await self._runner.wait(tasks, max(0, deadline - self._context.clock.awake()))
            if not all(task.done() for task in tasks):
                return

    def meanwhile_keys(self, agent: Agent) -> list[str]:
        return [key for key, run in self._under_way.items() if run.pending.meanwhile and run.pending.agent == agent]

    def why_waiting(self) -> WhyWaiting:
        """Why each check is still due, as of now. The function may be called from another thread."""
        known = {
            key: self.jobs.why_unfinished(run.check, run.pending.tree, run.pending.folder, key)
            for key, run in self._under_way.items()
            if run.check
        }
        otherwise = self._runner.outage or (QUEUE_FULL.cause if self._overflowed else "it has not started yet")
        return lambda pending: known.get(pending.key, otherwise)

    def _is_under_way(self, pending: PendingCheck) -> bool:
        run = self._under_way.get(pending.key)
        return run is not None and run.pending.run_id == pending.run_id

    async def _run(self, pending: PendingCheck, check: Check | None, contents: _Contents) -> None:
        was_run = True
        try:
            with contextlib.suppress(*StoreError):  # the check stays due, and is run again
                await self._runner.wait([contents])
                outcome = await self._outcome(pending, check, contents.result()) if check else NotApplicable()
                if check and outcome == QUEUE_FULL:
                    self._overflowed.add(check.pool)
                    was_run = False
                elif outcome != REPLACED and (question := await self._save(pending, outcome)):
                    await tell_similar_fix(question, self._context)
        finally:
            if self._is_under_way(pending):
                del self._under_way[pending.key]
        if check and check.pool in self._overflowed and was_run:
            await self.start_all_due()

    async def _outcome(
        self, pending: PendingCheck, check: Check, contents: Mapping[SavedBaseline, Baseline]
    ) -> Outcome:
        files = {path: contents[saved] if saved else None for path, saved in pending.files.items()}
        request = request_for(check, pending.tree, pending.folder, files)
        request = structs.replace(
            request,
            merge_sides=pending.merge_sides,
            earlier_configs={path: contents[saved] for path, saved in pending.earlier_configs.items()},
            installed_since_ns=pending.installed_since_ns,
        )
        if check.uses_graph:
            request = structs.replace(request, background=self._background(pending, check))
        return await self.jobs.run(check, request, pending.agent.key, pending.key, partial(self._is_under_way, pending))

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
