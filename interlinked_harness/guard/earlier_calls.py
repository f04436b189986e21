"""An agent's earlier calls, which are kept only while a custom rule asks about them."""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from interlinked_harness.core.events import Agent


class EarlierCall(Struct, frozen=True):
    """A call, as far as a custom rule can ask about it later."""

    tool: str
    command: str = ""
    reads: tuple[str, ...] = ()
    verifications: tuple[str, ...] = ()


def add(db: sqlite3.Connection, agent: Agent, call: EarlierCall, now: float) -> None:
    db.execute("INSERT INTO earlier_calls VALUES (NULL, ?, ?, ?)", (agent.key, now, msgspec.json.encode(call)))


def latest(db: sqlite3.Connection, agent: Agent, limit: int | None) -> Iterator[EarlierCall]:
    """The agent's calls, newest first."""
    query = "SELECT step FROM earlier_calls WHERE agent = ? ORDER BY id DESC LIMIT ?"
    rows = db.execute(query, (agent.key, limit or -1)).fetchall()
    return (msgspec.json.decode(call, type=EarlierCall) for (call,) in rows)
