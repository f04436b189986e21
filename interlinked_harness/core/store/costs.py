"""What the harness has cost each session: the time that its hooks took, and the messages that they sent."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.store.activity import Entry
from interlinked_harness.core.text import one_line

# A message begins at the start of a line, with the id of its check or rule if it has one.
_MESSAGE = lazy_regex(r"(?ms)^\[interlinked(?::([^]\n]+))?\](?: NOT CHECKED: ([^:\n]+):)?.*?(?=\n\[interlinked[]:]|\Z)")
_MOST_SESSIONS = 20


class Messages(NamedTuple):
    check: str
    messages: int
    characters: int


class SessionCost(NamedTuple):
    provider: str
    session: str
    last_at: float
    events: int
    seconds: float
    by_check: list[Messages]


def record(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    rows = (
        (entry.at, entry.event.agent.provider, entry.event.agent.session, source, size)
        for entry in entries
        for text in (entry.answer.reason, *entry.answer.context, *entry.answer.notices)
        for source, size in _messages_in(text)
    )
    db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", rows)


def of_sessions(db: sqlite3.Connection, since: float) -> list[SessionCost]:
    """The latest sessions first, each with its subagents. The checks that have said the most come first."""
    sessions = """SELECT provider, session, max(at), count(*), round(sum(duration_ms) / 1000, 2) FROM activity
        WHERE at >= ? GROUP BY provider, session ORDER BY max(at) DESC LIMIT ?"""
    costs = {row[:2]: SessionCost._make((*row, [])) for row in db.execute(sessions, (since, _MOST_SESSIONS))}
    messages = """SELECT provider, session, source, count(*), sum(size) FROM messages
        WHERE at >= ? GROUP BY provider, session, source ORDER BY sum(size) DESC"""
    for provider, session, *counts in db.execute(messages, (since,)):
        if cost := costs.get((provider, session)):
            cost.by_check.append(Messages(*counts))
    return list(costs.values())


def _messages_in(text: str) -> Iterator[tuple[str, int]]:
    for message in _MESSAGE.finditer(text):
        check, unchecked = message.groups()
        # Checks that share a line have one message each, and share its size.
        sources = [f"NOT CHECKED: {each}" for each in unchecked.split(", ")] if unchecked else [check or "other"]
        yield from ((one_line(source, 100), len(message[0]) // len(sources)) for source in sources)
