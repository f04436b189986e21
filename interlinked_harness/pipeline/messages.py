"""Messages that wait for an event which can carry them: some for the model, and some for the person."""

import itertools
from functools import partial

from msgspec import structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.agents.replies import TEXT_LIMIT
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.runner import Runner
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.queued import PATIENCE_S, QueuedStore
from interlinked_harness.core.text import STORE_UNUSABLE, not_checked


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
        if _drops_context(event):
            await self._set_context_aside(exchange)
        elif _can_carry_messages(event):
            await self._add_queued(exchange)

    async def _set_context_aside(self, exchange: Exchange) -> None:
        """Queue the answer's context for a later event, since the agent ignores context in reply to this one."""
        answer = exchange.answer
        if not answer.context:
            return
        if answer.verdict is Verdict.BLOCK:
            exchange.answer = _with_texts_in_reason(answer, answer.context)
            return
        exchange.answer = structs.replace(answer, context=())
        queue = partial(queued_messages.add, agent=exchange.event.agent, texts=answer.context, now=self._clock.now())
        try:
            await self._runner.within(PATIENCE_S, self._store.write(queue))
        except StoreError:  # so that its findings cannot be marked as told without it
            exchange.saves_after_reply.append(queue)

    async def _add_queued(self, exchange: Exchange) -> None:
        event, answer = exchange.event, exchange.answer
        if not self._store.read_or(True, queued_messages.of, event.agent):
            return
        try:  # in turn, so that it comes after the write that marks what the last reply has told
            reading = self._store.in_turn(partial(self._store.read, queued_messages.of, event.agent))
            told = _fitting(await self._runner.within(PATIENCE_S, reading), answer)
        except StoreError:
            if event.phase.is_stop:  # at any other event they can wait for the next
                exchange.tell_person(not_checked("whether any messages are still waiting", STORE_UNUSABLE))
            return
        if event.phase.is_stop and answer.verdict is not Verdict.BLOCK:
            told = {text: at for text, at in told.items() if not text.startswith(queued_messages.ABOUT_THE_PERSON)}
        if told:
            exchange.answer = _with_texts(answer, (*told, *answer.context), event)
            exchange.saves_after_reply.append(partial(queued_messages.mark_told, agent=event.agent, told=told))

    def _take_notices(self, exchange: Exchange) -> list[str]:
        """Take the waiting announcements. Config and store problems are added when they appear, and at a session's
        start.
        """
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


def _fitting(queued: dict[str, float], answer: Answer) -> dict[str, float]:
    """As many of the queued texts as the reply has room for. It would cut off the others, so they wait."""
    used = sum(len(each) + 1 for each in (answer.reason, *answer.context, *answer.notices) if each)
    ends = itertools.accumulate(min(len(text) + 1, TEXT_LIMIT) for text in queued)
    return {text: at for (text, at), end in zip(queued.items(), ends, strict=True) if used + end <= TEXT_LIMIT}


def _with_texts(answer: Answer, texts: tuple[str, ...], event: Event) -> Answer:
    if answer.verdict is Verdict.BLOCK:
        return _with_texts_in_reason(answer, texts)
    answer = structs.replace(answer, context=())
    return answer.adding(notices=texts) if event.phase.is_stop else answer.adding(context=texts)


def _with_texts_in_reason(refusal: Answer, texts: tuple[str, ...]) -> Answer:
    """Move texts into a refusal's reason, which every agent shows to its model."""
    return structs.replace(refusal, reason="\n".join((refusal.reason, *texts)), context=())
