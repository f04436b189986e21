"""The record of every event and its verdict. It holds no file content, prompt or tool output."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from interlinked_harness.model.decisions import Answer
from interlinked_harness.model.events import ApplyPatch, CreateWorktree, Event, Fetch, RunShell
from interlinked_harness.model.text import one_line
from interlinked_harness.secrets.redact import excerpt

_TEXT_LIMIT = 1_000


@dataclass(frozen=True, slots=True)
class Entry:
    at: float
    event: Event
    answer: Answer
    duration_ms: float
    by_daemon: bool


def record(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    db.executemany("INSERT INTO activity VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(_row, entries))


def _row(entry: Entry) -> tuple[object, ...]:
    event, answer = entry.event, entry.answer
    message = " ".join((answer.reason, *answer.context, *answer.notices))
    return (
        entry.at,
        event.agent.provider,
        event.agent.session,
        event.agent.agent_id,
        one_line(event.name),
        one_line(event.call.name) if event.call else "",
        excerpt(_subject(event), _TEXT_LIMIT),
        answer.verdict.value,
        answer.rule_id,
        excerpt(message, _TEXT_LIMIT),
        entry.duration_ms,
        entry.by_daemon,
    )


def _subject(event: Event) -> str:
    match event.call.intent if event.call else None:
        case None | CreateWorktree():
            return ""
        case RunShell(command):
            return command
        case Fetch(url):
            return url
        case ApplyPatch(text):
            return " ".join(line for line in text.splitlines() if line.lstrip().startswith("*** ") and ":" in line)
        case file_intent:
            return file_intent.path
