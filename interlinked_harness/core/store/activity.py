"""The record of every event and its verdict. It holds no file content, prompt or tool output."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.events import Agent, Event
from interlinked_harness.core.secrets.outline import outline_of
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.text import one_line

_TEXT_LIMIT = 1_000


class Entry(NamedTuple):
    at: float
    event: Event
    answer: Answer
    duration_ms: float
    by_daemon: bool
    is_private: bool = False  # the call may hold private data, so only its outline is stored


def record(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    db.executemany("INSERT INTO activity VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(_row, entries))


def was_seen_before(db: sqlite3.Connection, agent: Agent, moment: float) -> bool:
    query = "SELECT 1 FROM activity WHERE session = ? AND agent_id = ? AND at < ? LIMIT 1"
    return db.execute(query, (agent.session, agent.agent_id, moment)).fetchone() is not None


def has_start_of(db: sqlite3.Connection, agent: Agent) -> bool:
    query = "SELECT 1 FROM activity WHERE session = ? AND agent_id = '' AND event = 'SessionStart' LIMIT 1"
    return db.execute(query, (agent.session,)).fetchone() is not None


def _row(entry: Entry) -> tuple[object, ...]:
    event, answer = entry.event, entry.answer
    texts = (answer.reason, *answer.context, *answer.notices)
    message = " ".join(each.partition("\n")[0] if entry.is_private else each for each in texts)
    return (
        entry.at,
        event.agent.provider,
        event.agent.session,
        event.agent.agent_id,
        one_line(event.name),
        one_line(event.call.name) if event.call else "",
        excerpt(outline_of(event) if entry.is_private else event.subject, _TEXT_LIMIT),
        answer.verdict.value,
        answer.rule_id,
        excerpt(message, _TEXT_LIMIT),
        entry.duration_ms,
        entry.by_daemon,
    )
