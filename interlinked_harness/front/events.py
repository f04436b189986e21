"""What the daemon does with each hook event."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import structlog
from msgspec import structs

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.provider import Provider
from interlinked_harness.agents.registry import encode
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import activity
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.front.edits import Edits
from interlinked_harness.front.gating import Gating
from interlinked_harness.front.guarding import Guarding
from interlinked_harness.front.once import Once
from interlinked_harness.front.runs import Runs
from interlinked_harness.front.scanning import Scanning
from interlinked_harness.front.searching import Searching
from interlinked_harness.front.storage import Storage
from interlinked_harness.front.teamwork import Teamwork, process_behind
from interlinked_harness.gates import enforcing as gating
from interlinked_harness.guard import approvals, tool_output
from interlinked_harness.judge import degradation, feedback, holding, ledger, privacy, recording
from interlinked_harness.judge.feedback import Feedback
from interlinked_harness.judge.pairing import paired
from interlinked_harness.judge.ruling import failed, is_judged_afterwards
from interlinked_harness.pipeline import probe
from interlinked_harness.search import searcher as searches
from interlinked_harness.supervisor.pools import configured_pools
from interlinked_harness.supervisor.supervisor import Supervisor

_SHORT_OUTPUT = 8_000
_STORE_PATIENCE_S = 1.0

log = structlog.get_logger()


class Events:
    def __init__(self, project: Project, source: ConfigSource, storage: Storage, supervisor: Supervisor) -> None:
        self.last_event_at: float | None = None
        self.count = 0
        self.edits = Edits(project, storage, Runs(supervisor, storage, lambda: source.current))
        self.teamwork = Teamwork(storage, supervisor, self.announce)
        self.searching = Searching(project, storage, supervisor, lambda: self.edits.sweeping.feed_of(str(project.root)))
        self.scanning = Scanning(project, storage, supervisor)
        self._project = project
        self._source = source
        self._storage = storage
        self._supervisor = supervisor
        self._guarding = Guarding(project, storage, supervisor)
        self._gating = Gating(project, storage, supervisor)
        self._once = Once(project)
        self._reloading = asyncio.Lock()
        self._problems_shown: tuple[str, ...] = ()
        self._announcements: list[str] = []

    def announce(self, notice: str) -> None:
        """To the person, with the next event that can carry it."""
        self._announcements = [*dict.fromkeys((*self._announcements, notice))]

    async def config(self) -> Config:
        if self._source.is_stale():
            async with self._reloading:
                if self._source.is_stale():
                    config = await asyncio.to_thread(self._source.load)
                    self._supervisor.retune(configured_pools(config.settings))
                    log.info("config loaded", problems=" ".join(config.problems))
        return self._source.current

    async def handle(
        self, provider: Provider, route: str, announced: str, payload: bytes, hook_pid: int
    ) -> tuple[HookOutput, Callable[[], None]]:
        """The reply, and what to call once the hook has it."""
        began = time.time()
        event = read_event(provider, announced, payload, str(self._project.root))
        if event.agent.session == probe.SESSION:
            ruling = (
                await self._guarding.ruling(event, payload, await self.config()) if event.phase.gates_a_call else None
            )
            return probe.reply("the daemon", ruling), lambda: None
        self.last_event_at, self.count = began, self.count + 1
        turn = None
        try:
            if isinstance(found := await self._once.earlier_answer(event, route), Answer):
                return encode(event, found), lambda: None
            turn, event = found, paired(event, self._storage.store)
            config = await self.config()
            told = await self._respond(event, payload, config, hook_pid)
            answer = await self._heard_in_time(event, self._with_problems(told.answer, event, config))
        except Exception as error:
            log.exception("event failed", hook_event=event.name)
            answer = failed(error).answer if event.phase.gates_a_call else feedback.broken(event, error)
            told = Feedback(answer)
        if turn:
            self._once.finish(turn, event, answer)
        duration_ms, config = (time.time() - began) * 1000, self._source.current
        process = await process_behind(event, hook_pid)
        is_private = self.scanning.is_private(event, config)
        entry = activity.Entry(began, event, answer, duration_ms, True, bool(config.server), process, is_private)
        is_pressing = await self._record(entry)
        log.debug("answered", hook_event=event.name, verdict=answer.verdict.value, rule=answer.rule_id, ms=duration_ms)

        def delivered() -> None:
            if told.needs_saving:
                self._storage.write(feedback.delivered, event, told)
            if is_pressing or told.has_reserved:
                self.teamwork.sync(config)

        if told.result:  # which is no refusal, for the record
            answer = structs.replace(answer, verdict=Verdict.BLOCK, reason=told.result)
        return encode(event, answer), delivered

    def close(self) -> None:
        self.edits.close()
        self.searching.close()
        self.scanning.close()
        self._guarding.close()

    async def _record(self, entry: activity.Entry) -> bool:
        """Whether it was one that could not wait."""
        if not recording.is_pressing(entry, self._storage.store):
            self._storage.record(entry)
            return False
        await asyncio.wait([self._storage.record_now(entry)], timeout=_STORE_PATIENCE_S)
        return True

    async def _respond(self, event: Event, payload: bytes, config: Config, hook_pid: int) -> Feedback:
        if event.phase.gates_a_call or event.phase is Phase.WORKTREE:
            return await self._before_call(event, payload, config, hook_pid)
        if event.phase is Phase.SESSION_START:
            self.searching.refresh(config)
            self.scanning.scans.forgive_restarts()
        call = (
            self._storage.store.read_or_none(open_calls.get, event.agent, event.call_id)
            if config.settings.gates
            else None
        )
        if not gating.is_needed(event, self._project, config, call):
            return await self._checked(event, payload, config)
        gated = asyncio.create_task(self._gating.enforce(event, payload, config, self._gating.spans(event)))
        try:
            told = await self._checked(event, payload, config)
        except StoreError as error:  # gates do not need the store
            told = Feedback(feedback.broken(event, error))
        return replace(told, answer=gating.joined(told.answer, await gated))

    async def _checked(self, event: Event, payload: bytes, config: Config) -> Feedback:
        told = await self.edits.hear(event, config)
        told = feedback.with_remarks(told, await self._remarks_on_output(event, config))
        if event.phase is Phase.STOP:
            with contextlib.suppress(*StoreError):
                lost = await self._storage.write(degradation.lost_memory, event, self._project)
                told = replace(told, answer=told.answer.adding(notices=lost))
                return feedback.with_refusals(told, await self._storage.write(approvals.unshown_refusals, event.agent))
        if is_judged_afterwards(event, config):
            ruling = await self._guarding.ruling(event, payload, config)
            self._storage.write(ledger.before_call, event, ruling, self._project)
            return feedback.with_ruling(told, ruling)
        return told

    async def _before_call(self, event: Event, payload: bytes, config: Config, hook_pid: int) -> Feedback:
        if self.scanning.has_outstanding(event) and (await self._guarding.look_at(event, payload, config)).reaches_out:
            await self.scanning.finish_reads(event)
        ruling = await self._guarding.ruling(event, payload, config)
        if privacy.is_on(config):
            ruling = await self.scanning.before_call(event, ruling, config)
        notices = await self._guarding.checkpoint(ruling, config)
        await self._gating.before_call(event, ruling, config)
        try:
            news = await self.edits.before_call(event, ruling, config)
        except StoreError:
            return Feedback(feedback.without_store(event, ruling).adding(notices=notices), refusal=ruling.refusal)
        answer = ruling.answer.adding(context=news.answer.context, notices=notices)
        told = Feedback(answer, news.about, refusal=ruling.refusal, has_reserved=bool(ruling.reserves))
        return await self._searched(told, event, config, hook_pid) if searches.may_be_narrowed(event, ruling) else told

    async def _searched(self, told: Feedback, event: Event, config: Config, hook_pid: int) -> Feedback:
        found = await self.searching.answer(event, config, hook_pid)
        answer = structs.replace(told.answer, rewritten=found.rewritten).adding(context=found.context)
        if found.reason and event.call:  # no event will follow, so the result is heard now
            after = replace(event, phase=Phase.AFTER_TOOL, call=replace(event.call, result=found.reason))
            answer = answer.adding(context=await self._remarks_on_output(after, config))
        return replace(told, answer=answer, result=found.reason)

    async def _remarks_on_output(self, event: Event, config: Config) -> tuple[str, ...]:
        if privacy.scans_result(event, config):
            self.scanning.after_read(event, config)
        if not (output := tool_output.output_of(event, config)):
            return ()
        scan = partial(tool_output.warnings_about, output, event, config)
        return await asyncio.to_thread(scan) if len(output) > _SHORT_OUTPUT else scan()

    async def _heard_in_time(self, event: Event, answer: Answer) -> Answer:
        if holding.is_needed(event, answer, self._storage.store):
            with contextlib.suppress(*StoreError):
                async with asyncio.timeout(_STORE_PATIENCE_S):
                    return await self._storage.write(holding.hold_or_release, event, answer)
        return answer

    def _with_problems(self, answer: Answer, event: Event, config: Config) -> Answer:
        """The person hears of them when they appear, and at the start of each session."""
        if not event.phase.reaches_model:
            return answer
        problems = config.problems
        if cause := self._storage.problem:
            problems += (f"The store cannot be written ({cause}). Calls are guarded, but edits are not checked.",)
        is_shown = problems != self._problems_shown or event.phase is Phase.SESSION_START
        notices = (*self._announcements, *problems * is_shown)
        self._problems_shown, self._announcements = problems, []
        return answer.adding(notices=tuple(f"[interlinked] {each}" for each in notices))
