"""Messages that wait for an event which can carry them: some for the model, and some for the person."""

import contextlib
import sqlite3

from msgspec import structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.runner import Runner
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.queued import PATIENCE_S, QueuedStore


class Messages:
    def __init__(self, store: QueuedStore, runner: Runner, clock: Clock) -> None:
        self._store, self._runner, self._clock = store, runner, clock
        self._announcements: list[str] = []
        self._problems_shown: tuple[str, ...] = ()

    def announce(self, notice: str) -> None:
        if notice not in self._announcements:
            self._announcements.append(notice)

    async def add_waiting(self, exchange: Exchange) -> None:
        """Add what has been waiting to the answer, or set the answer's context aside if the agent would drop it."""
        event = exchange.event
        if event.phase.reaches_model:
            exchange.tell_person(*(f"[interlinked] {each}" for each in self._take_notices(exchange)))
        with contextlib.suppress(*StoreError):
            if _drops_context(event):
                if exchange.answer.context:
                    queueing = self._store.write(_set_context_aside, event, exchange.answer, self._clock.now())
                    exchange.answer = await self._runner.within(PATIENCE_S, queueing)
            elif _can_carry_messages(event) and self._store.read(queued_messages.of, event.agent):
                taking = self._store.write(_add_queued, event, exchange.answer)
                exchange.answer = await self._runner.within(PATIENCE_S, taking)

    def _take_notices(self, exchange: Exchange) -> list[str]:
        """The announcements, and any problems: when they appear, and at the start of each session."""
        problems = exchange.config.problems
        if cause := self._store.problem:
            problems += (f"The store cannot be written ({cause}). Calls are guarded, but edits are not checked.",)
        if self._runner.outage:  # this process cannot know what the last one has shown, and must not nag
            self._problems_shown = problems
        notices, self._announcements = self._announcements, []
        if problems != self._problems_shown or exchange.event.phase is Phase.SESSION_START:
            notices += (each for each in problems if each not in notices)
        self._problems_shown = problems
        return notices


def _can_carry_messages(event: Event) -> bool:
    return (event.phase.reaches_model and not event.by_person) or event.phase.is_stop


def _drops_context(event: Event) -> bool:
    hook = PROVIDERS[event.agent.provider].hooks.get(event.name)
    return hook is not None and not hook.is_heard


def _set_context_aside(db: sqlite3.Connection, event: Event, answer: Answer, now: float) -> Answer:
    """Queue the answer's context for a later event, since the agent ignores context in reply to this one."""
    if answer.verdict is Verdict.BLOCK:
        return _with_texts_in_reason(answer, answer.context)
    queued_messages.add(db, event.agent, answer.context, now)
    return structs.replace(answer, context=())


def _add_queued(db: sqlite3.Connection, event: Event, answer: Answer) -> Answer:
    texts = (*queued_messages.take(db, event.agent), *answer.context)
    if answer.verdict is Verdict.BLOCK:
        return _with_texts_in_reason(answer, texts)
    answer = structs.replace(answer, context=())
    return answer.adding(notices=texts) if event.phase.is_stop else answer.adding(context=texts)


def _with_texts_in_reason(refusal: Answer, texts: tuple[str, ...]) -> Answer:
    """Move texts into a refusal's reason, which every agent shows to its model."""
    return structs.replace(refusal, reason="\n".join((refusal.reason, *texts)), context=())
