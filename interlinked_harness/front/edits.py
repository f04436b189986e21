"""What each event means for the checks: baselines before a call, runs after it, and the reckoning at Stop."""

import asyncio
import math
import time

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.pending import table as debts
from interlinked_harness.core.answers import Answer, Ruling
from interlinked_harness.core.changes import call_baselines, open_calls
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.front.runs import Runs
from interlinked_harness.front.storage import Storage
from interlinked_harness.front.sweeping import Sweeping
from interlinked_harness.judge import feedback, ledger
from interlinked_harness.judge.feedback import Feedback
from interlinked_harness.judge.sweeps import PARALLEL_S

_STOP_POLL_S = 0.05
_STORE_PATIENCE_S = 1.0
_SWEEP_PATIENCE_S = 0.5


class Edits:
    def __init__(self, project: Project, storage: Storage, runs: Runs) -> None:
        self.runs = runs
        self.sweeping = Sweeping(project, storage, runs.start)
        self._project = project
        self._storage = storage

    async def before_call(self, event: Event, ruling: Ruling, config: Config) -> Feedback:
        """Raises StoreError. The verdict never waits in line behind other writes."""
        if ruling.trees:  # what has changed up to now is not this call's doing
            async with asyncio.timeout(_STORE_PATIENCE_S):
                await self._expire_calls(event, config, before=time.time() - PARALLEL_S)
            await self.sweeping.sweep(ruling.trees, event, config, _SWEEP_PATIENCE_S)
        async with asyncio.timeout(_STORE_PATIENCE_S):
            if ruling.lessons or ruling.targets or ruling.trees or ruling.reserves:
                not_after = time.time() + _STORE_PATIENCE_S * 0.9
                write = self._storage.write if ruling.targets or ruling.reserves else self._storage.write_small
                await write(ledger.before_call, event, ruling, self._project, not_after)
            return await self._late_news(event, config)

    async def hear(self, event: Event, config: Config) -> Feedback:
        if (unchecked := feedback.without_checks(event, config)) is not None:
            return Feedback(unchecked)
        if event.phase is Phase.AFTER_TOOL:
            return await self._after_call(event, config)
        if event.phase.is_between_turns:
            await self._expire_calls(event, config)
        if event.phase.is_stop:
            return await self._at_stop(event, config)
        if event.phase is Phase.SESSION_START:  # it also comes after the agent's context has been compacted
            self._storage.write(visits.forget_what_was_read, event.agent)
        if event.phase in (Phase.SESSION_START, Phase.PROMPT):
            folder = real_path(event.cwd)
            if tree := git.tree_of(folder, str(self._project.root)):
                self.runs.warm_up_at(folder, tree)
                await self.sweeping.sweep([tree], event, config, _SWEEP_PATIENCE_S)
        return await self._late_news(event, config)

    def close(self) -> None:
        self.sweeping.close()
        self.runs.close()

    async def _expire_calls(self, event: Event, config: Config, before: float = math.inf) -> None:
        if self._storage.store.read_or_none(open_calls.unexpired, event.agent, before):
            self.runs.start(await self._storage.write(ledger.expire_calls, event.agent, before, self._project, config))

    async def _late_news(self, event: Event, config: Config) -> Feedback:
        if event.phase.reaches_model and self._storage.store.read_or_none(debts.has_news, event.agent):
            return await self._storage.write(feedback.news, event, config, (), self.runs.reasons())
        return Feedback(Answer())

    async def _after_call(self, event: Event, config: Config) -> Feedback:
        call = self._storage.store.read(open_calls.get, event.agent, event.call_id)
        if call is None and not ledger.is_file_edit(event):
            return await self._late_news(event, config)
        wait_s = config.settings.post_tool_wait_ms / 1000
        deadline = time.monotonic() + wait_s
        swept = await self.sweeping.sweep(call.trees if call else (), event, config, max(wait_s, _SWEEP_PATIENCE_S))
        has_files = ledger.is_file_edit(event) or self._storage.store.read(
            call_baselines.paths, event.agent, event.call_id
        )
        named = await (self._storage.write if has_files else self._storage.write_small)(
            ledger.after_call, event, self._project, config
        )
        self.runs.start(named)
        for tree in call.trees if call and call.writes.has_checkout else ():  # what git brings is checked by nobody
            self.runs.refresh_graph(tree)
        keys = {debt.key for debt in (*swept.due, *named) if debt.agent == event.agent}
        meanwhile = self.runs.meanwhile(event.agent) if call and call.trees else ()
        await self.runs.wait_for({*keys, *meanwhile}, max(0, deadline - time.monotonic()))
        has_news = self._storage.store.read(debts.has_news, event.agent)
        if not (keys or has_files or has_news):
            return feedback.with_remarks(Feedback(Answer()), swept.remarks)
        news = await self._storage.write(feedback.news, event, config, keys, self.runs.reasons())
        return feedback.with_remarks(news, swept.remarks)

    async def _at_stop(self, event: Event, config: Config) -> Feedback:
        deadline = time.monotonic() + config.settings.stop_wait_ms / 1000
        await self.sweeping.finish(config.settings.stop_wait_ms / 1000)
        # The second round is for a run that was under way when Stop came, and then failed.
        for retrying in (False, True):
            await self._storage.write(ledger.reopen_for_stop, event.agent, only_unchecked=retrying)
            while due := await self._storage.write(ledger.due_at_stop, event.agent):
                self.runs.start(due)
                await self.runs.wait_for([debt.key for debt in due], max(0, deadline - time.monotonic()))
                if time.monotonic() >= deadline:
                    return await self._storage.write(feedback.at_stop, event, config, self.runs.reasons())
                await asyncio.sleep(_STOP_POLL_S)  # a full queue turns a job away at once
        return await self._storage.write(feedback.at_stop, event, config, self.runs.reasons())
