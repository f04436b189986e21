"""Gets context to a model whose agent drops it at some events, and news that came between events."""

import sqlite3
import time

from msgspec import structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import Event
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.store.store import Store

_DEAF_AT = {
    (provider.name, name)
    for provider in PROVIDERS.values()
    for name, hook in provider.hooks.items()
    if not hook.is_heard
}


def is_needed(event: Event, answer: Answer, store: Store) -> bool:
    if (event.agent.provider, event.name) in _DEAF_AT:
        return bool(answer.context)
    can_release = (event.phase.reaches_model and not event.by_person) or event.phase.is_stop
    return can_release and bool(store.read_or_none(queued_messages.of, event.agent))


def hold_or_release(db: sqlite3.Connection, event: Event, answer: Answer) -> Answer:
    is_deaf = (event.agent.provider, event.name) in _DEAF_AT
    texts = answer.context if is_deaf else (*queued_messages.take(db, event.agent), *answer.context)
    answer = structs.replace(answer, context=())
    if answer.verdict is Verdict.BLOCK:  # a reason always gets through
        return structs.replace(answer, reason="\n".join((answer.reason, *texts)))
    if is_deaf:
        queued_messages.add(db, event.agent, texts, time.time())
        return answer
    return answer.adding(notices=texts) if event.phase.is_stop else answer.adding(context=texts)
