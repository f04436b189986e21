"""What the daemon does with each hook event."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import structlog

from interlinked_harness.config.schema import Config
from interlinked_harness.config.source import ConfigSource
from interlinked_harness.front.guarding import Guarding
from interlinked_harness.front.runs import Runs
from interlinked_harness.front.storage import Storage
from interlinked_harness.judge import feedback, ledger
from interlinked_harness.judge.feedback import Feedback
from interlinked_harness.judge.ruling import failed, is_judged_afterwards
from interlinked_harness.model.decisions import Answer, Reply
from interlinked_harness.model.events import Event, Phase
from interlinked_harness.project.locations import Project
from interlinked_harness.providers.payload import read_event
from interlinked_harness.providers.provider import Provider
from interlinked_harness.store import activity, approvals, debts, snapshots
from interlinked_harness.store.database import StoreError
from interlinked_harness.supervisor.pools import configured_pools
from interlinked_harness.supervisor.supervisor import Supervisor

_STOP_POLL_S = 0.05
_STORE_PATIENCE_S = 1.0

log = structlog.get_logger()


class Events:
    def __init__(self, project: Project, source: ConfigSource, storage: Storage, supervisor: Supervisor) -> None:
        self.last_event_at: float | None = None
        self.runs = Runs(supervisor, storage, lambda: source.current)
        self._project = project
        self._source = source
        self._storage = storage
        self._supervisor = supervisor
        self._guarding = Guarding(project, storage, supervisor)
        self._reloading = asyncio.Lock()
        self._problems_shown: tuple[str, ...] = ()

    async def config(self) -> Config:
        if self._source.is_stale():
            async with self._reloading:
                if self._source.is_stale():
                    config = await asyncio.to_thread(self._source.load)
                    self._supervisor.retune(configured_pools(config.settings))
                    log.info("config loaded", problems=" ".join(config.problems))
        return self._source.current

    async def handle(self, provider: Provider, announced: str, payload: bytes) -> tuple[Reply, Callable[[], None]]:
        """The reply, and what to call once the hook has it."""
        began = self.last_event_at = time.time()
        event = read_event(provider, announced, payload, str(self._project.root))
        try:
            config = await self.config()
            told = await self._respond(event, payload, config)
            answer = self._with_config_problems(told.answer, event, config)
        except Exception as error:
            log.exception("event failed", hook_event=event.name)
            answer = failed(error).answer if event.phase.gates_a_call else feedback.broken(event, error)
            told = Feedback(answer)
        duration_ms = (time.time() - began) * 1000
        self._storage.record(activity.Entry(began, event, answer, duration_ms, by_daemon=True))
        log.debug("answered", hook_event=event.name, verdict=answer.verdict.value, rule=answer.rule_id, ms=duration_ms)

        def delivered() -> None:
            if told.needs_saving:
                self._storage.write(feedback.delivered, event, told)

        return provider.encode(event, answer), delivered

    def close(self) -> None:
        self.runs.close()
        self._guarding.close()

    async def _respond(self, event: Event, payload: bytes, config: Config) -> Feedback:
        if event.phase.gates_a_call or event.phase is Phase.WORKTREE:
            return await self._before_call(event, payload, config)
        told = await self._about_edits(event, config)
        if event.phase is Phase.STOP:
            with contextlib.suppress(*StoreError):
                return feedback.with_refusals(told, await self._storage.write(approvals.unshown_refusals, event.agent))
        if is_judged_afterwards(event, config):
            ruling = await self._guarding.ruling(event, payload, config)
            self._storage.write(ledger.before_call, event, ruling, self._project)
            return feedback.with_ruling(told, ruling)
        return told

    async def _about_edits(self, event: Event, config: Config) -> Feedback:
        if (unchecked := feedback.without_checks(event, config)) is not None:
            return Feedback(unchecked)
        if event.phase.is_stop:
            return await self._at_stop(event, config)
        if event.phase is Phase.AFTER_TOOL and self._may_have_edited(event):
            return await self._after_edit(event, config)
        return await self._late_news(event, config)

    def _may_have_edited(self, event: Event) -> bool:
        call_id = event.call.id if event.call else ""
        return ledger.is_file_edit(event) or self._storage.store.read(snapshots.exist, event.agent, call_id)

    async def _before_call(self, event: Event, payload: bytes, config: Config) -> Feedback:
        ruling = await self._guarding.ruling(event, payload, config)
        notices = await self._guarding.checkpoint(ruling, config)
        try:
            async with asyncio.timeout(_STORE_PATIENCE_S):  # the verdict never waits in line behind other writes
                if ruling.lessons or ruling.targets:
                    not_after = time.time() + _STORE_PATIENCE_S * 0.9
                    await self._storage.write(ledger.before_call, event, ruling, self._project, not_after)
                news = await self._late_news(event, config)
        except StoreError:
            return Feedback(feedback.without_store(event, ruling).adding(notices=notices), refusal=ruling.refusal)
        answer = ruling.answer.adding(context=news.answer.context, notices=notices)
        return Feedback(answer, news.about, refusal=ruling.refusal)

    async def _late_news(self, event: Event, config: Config) -> Feedback:
        if event.phase.reaches_model and self._storage.store.recall(debts.has_news, event.agent):
            return await self._storage.write(feedback.news, event, config, (), self.runs.reasons())
        return Feedback(Answer())

    async def _after_edit(self, event: Event, config: Config) -> Feedback:
        touched = await self._storage.write(ledger.after_call, event, self._project, config)
        self.runs.start(touched)
        keys = {debt.key for debt in touched}
        await self.runs.wait_for(keys, config.settings.post_tool_wait_ms / 1000)
        return await self._storage.write(feedback.news, event, config, keys, self.runs.reasons())

    async def _at_stop(self, event: Event, config: Config) -> Feedback:
        deadline = time.monotonic() + config.settings.stop_wait_ms / 1000
        # The second round is for a run that was under way when Stop came, and then failed.
        for retrying in (False, True):
            await self._storage.write(ledger.reopen_for_stop, event.agent, only_unchecked=retrying)
            while due := [debt for debt in await self._storage.write(debts.of_agent, event.agent) if debt.due]:
                self.runs.start(due)
                await self.runs.wait_for([debt.key for debt in due], max(0, deadline - time.monotonic()))
                if time.monotonic() >= deadline:
                    return await self._storage.write(feedback.at_stop, event, config, self.runs.reasons())
                await asyncio.sleep(_STOP_POLL_S)  # a full queue turns a job away at once
        return await self._storage.write(feedback.at_stop, event, config, self.runs.reasons())

    def _with_config_problems(self, answer: Answer, event: Event, config: Config) -> Answer:
        """The person hears of them when they appear, and at the start of each session."""
        is_new = config.problems != self._problems_shown
        if not event.phase.reaches_model or not (is_new or event.phase is Phase.SESSION_START):
            return answer
        self._problems_shown = config.problems
        return answer.adding(notices=tuple(f"[interlinked] {problem}" for problem in config.problems))
