"""The one flow of a hook event, from top to bottom.

The daemon, the hook with no daemon and the tests all come through `Pipeline.handle`. They differ only in the runner,
the clock and the store that they give it. What each feature does is in its stage, and `stages.py` has their order.
"""

import sqlite3
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import NamedTuple

from msgspec import structs

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.provider import Provider
from interlinked_harness.agents.registry import encode
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.changes.tracker import ChangeTracker
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import Job, NotChecked
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.runner import Future, Runner
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.stage import Context, Stage, nothing_checked
from interlinked_harness.core.store.queued import QueuedStore
from interlinked_harness.core.store.store import Store
from interlinked_harness.pipeline import probe
from interlinked_harness.pipeline.assessing import Assessor, assess_here, internal_error
from interlinked_harness.pipeline.calls import Calls
from interlinked_harness.pipeline.messages import Messages
from interlinked_harness.pipeline.pools import READING_POOL, ReadRequest
from interlinked_harness.pipeline.recording import Recorder
from interlinked_harness.pipeline.repeats import Repeats
from interlinked_harness.pipeline.shell_folders import ShellFolders, placed
from interlinked_harness.pipeline.stages import STAGES, configured_pools

_LARGEST_READ_HERE = 256 << 10
_READING_S = 30.0
_MASKED_IN_A_REFUSAL = "The masked text follows. To see more of this file, or to change it, use a shell command.\n"


class HookRequest(NamedTuple):
    provider: Provider
    route: str  # which of the agent's hooks it came by
    event_name: str  # as the hook's command line gives it
    payload: bytes
    hook_pid: int
    cwd: str  # for a payload that names none


class Handled(NamedTuple):
    """The answer to a hook, and the work to do once the hook has received it."""

    output: HookOutput
    on_delivery: Callable[[], None] = lambda: None  # call it once the hook has all of the output


class Pipeline:
    def __init__(self, project: Project, runner: Runner, clock: Clock, store: Store) -> None:
        self._runner, self._clock = runner, clock
        self._source = ConfigSource(project)
        self._loading: Future[None] | None = None
        queued = QueuedStore(store, runner)
        self.stages: list[Stage] = []  # shared with the tracker now, and filled once the stages have a context
        changes = ChangeTracker(str(project.root), queued, runner, clock, self.stages)
        self._assessor = Assessor(project, store, runner, clock)
        self._messages = Messages(queued, runner, clock)
        self.context = Context(
            project=project,
            runner=runner,
            clock=clock,
            store=queued,
            config=self._source,
            changes=changes,
            announce=self._messages.announce,
            flush_records=self._flush_records,
            assess=self._assessor.assess,
            assess_here=partial(assess_here, project, store, clock),
        )
        self.stages += (stage(self.context) for stage in STAGES)
        self._calls = Calls(self.context)
        self._shell_folders = ShellFolders(self.context)
        self._repeats = Repeats(self.context)
        self._recorder = Recorder(self.context, self.stages)

    async def handle(self, request: HookRequest) -> Handled:
        began = self._clock.instant()
        event = await self._event_of(request)
        exchange = Exchange(event, request.payload, self._source.current, request.hook_pid, began)
        if event.agent.session == probe.SESSION:
            return Handled(await self._answer_probe(exchange))

        async with self._repeats.turn_of(exchange, request.route) as earlier_answer:
            if earlier_answer is not None:
                return Handled(encode(event, earlier_answer))
            await self._answer(exchange)
        await self._recorder.record(exchange)

        answer = exchange.answer
        # We ran the call ourselves. A refusal is the only way to stop the agent's own run and give it our output.
        if exchange.substitute_output:
            answer = structs.replace(answer, verdict=Verdict.BLOCK, reason=exchange.substitute_output)
        return Handled(encode(event, answer), partial(self._on_delivery, exchange))

    async def _event_of(self, request: HookRequest) -> Event:
        """Decode a payload. A large one goes to a worker, since a parser would hold the GIL even on a thread."""
        if len(request.payload) > _LARGEST_READ_HERE and not self._runner.outage:
            asked = ReadRequest(request.provider.name, request.event_name, request.payload, request.cwd)
            event = await self._runner.run(Job(READING_POOL, asked, "payload", request.route, _READING_S, quick=True))
            if not isinstance(event, NotChecked):  # otherwise it is better to hold others up than to lose the event
                return event
        return read_event(request.provider, request.event_name, request.payload, request.cwd)

    async def _answer(self, exchange: Exchange) -> None:
        phase = exchange.event.phase
        try:
            exchange.config = await self.config()
            exchange.event = placed(exchange.event, self.context.store)
            for stage in self.stages:
                await stage.prepare(exchange)
            if phase.can_refuse_call or phase is Phase.WORKTREE:
                await self._before_call(exchange)
            elif exchange.event.unreadable:
                exchange.add(nothing_checked(exchange.event, exchange.event.unreadable))
            elif phase is Phase.AFTER_TOOL:
                await self._after_call(exchange)
            else:
                await self._between_calls(exchange)
            await self._messages.add_waiting(exchange)
        except Exception as error:
            self._runner.log.error("event failed", hook_event=exchange.event.name, exc_info=error)
            exchange.start_over(internal_error(error) if phase.can_refuse_call else _broken(exchange.event, error))

    async def _before_call(self, exchange: Exchange) -> None:
        exchange.take(await self._assessor.assess(exchange))
        for stage in self.stages:
            await stage.before_call(exchange)
        self._shell_folders.begin(exchange)
        await self._calls.begin(exchange)
        if exchange.substitute_output:  # no event will follow, so the stages see the output now
            await self._show_output(exchange, exchange.event.having_returned(exchange.substitute_output))
        elif exchange.event.has_result_to_approve and exchange.answer.verdict is Verdict.ALLOW:
            await self._approve_result(exchange)

    async def _approve_result(self, exchange: Exchange) -> None:
        """Let the stages scan a result before the model sees it. A masked result is delivered as a refusal's text."""
        event = structs.replace(exchange.event, phase=Phase.AFTER_TOOL, takes_a_result=True)
        await self._show_output(exchange, event)
        answer = exchange.answer
        if answer.result is not None:
            reason = "\n".join((*answer.context, _MASKED_IN_A_REFUSAL, str(answer.result)))
            exchange.answer = Answer(Verdict.BLOCK, reason, "output_secrets", notices=answer.notices)

    async def _after_call(self, exchange: Exchange) -> None:
        await self._each([self._shell_folders.end, self._calls.end], exchange)
        await self._show_output(exchange, exchange.event)
        await self._each((stage.after_call for stage in self.stages), exchange)

    async def _between_calls(self, exchange: Exchange) -> None:
        await self._each([self._shell_folders.end, self._calls.catch_up], exchange)
        if exchange.event.phase.is_stop:
            await self._each((stage.at_stop for stage in self.stages), exchange)
        else:
            await self._each((stage.between_calls for stage in self.stages), exchange)

    async def _show_output(self, exchange: Exchange, event: Event) -> None:
        await self._each((partial(stage.on_output, event=event) for stage in self.stages), exchange)

    async def _each(self, steps: Iterable[Callable[[Exchange], Awaitable[None]]], exchange: Exchange) -> None:
        """Run steps that do not depend on each other. One that fails is NOT CHECKED, and the others still run."""
        for step in steps:
            try:
                await step(exchange)
            except Exception as error:
                if not isinstance(error, sqlite3.Error):  # the store logs its own
                    self._runner.log.error("event failed", hook_event=exchange.event.name, exc_info=error)
                if not exchange.has_failed:
                    exchange.has_failed = True
                    exchange.add(_broken(exchange.event, error))

    def _flush_records(self) -> None:
        self._recorder.flush()

    def _on_delivery(self, exchange: Exchange) -> None:
        def save(db: sqlite3.Connection) -> None:
            for work in exchange.saves_after_reply:
                work(db)

        if exchange.saves_after_reply:
            self.context.store.write(save)
        for follow_up in exchange.after_reply:
            follow_up()

    async def _answer_probe(self, exchange: Exchange) -> HookOutput:
        answerer = "the hook" if self._runner.outage else "the daemon"
        if not exchange.event.phase.can_refuse_call:
            return probe.output(answerer)
        exchange.config = await self.config()
        return probe.output(answerer, (await self._assessor.assess(exchange)).answer.verdict)

    async def config(self) -> Config:
        """The config in force. A file that has changed is read again first, once, however many events are waiting."""
        if self._loading:  # it may have begun before the latest change
            await self._runner.wait([self._loading])
        if self._source.is_stale():
            self._loading = loading = self._loading or self._runner.spawn(self._load_config())
            await self._runner.wait([loading])
            loading.result()
        return self._source.current

    async def _load_config(self) -> None:
        try:
            config = await self._runner.in_thread(self._source.load)
        finally:
            self._loading = None
        self._runner.configure(configured_pools(config.settings))
        self._runner.log.info("config loaded", problems=" ".join(config.problems))

    def has_jobs_for(self, agent: Agent) -> bool:
        """Whether the agent's Stop needs workers."""
        return any(stage.has_jobs_for(agent) for stage in self.stages)

    def announce(self, notice: str) -> None:
        """Tell the person something, with the next event that can carry it."""
        self._messages.announce(notice)

    def close(self) -> None:
        self._recorder.flush()
        self.context.changes.close()
        for stage in self.stages:
            stage.close()
        self.context.store.close()

    @property
    def last_event_at(self) -> float | None:
        return self._recorder.last_event_at


def _broken(event: Event, error: Exception) -> Answer:
    return nothing_checked(event, f"the harness failed with {excerpt(repr(error))}")
