"""What each agent is still owed: a check to run, a result to hear, or errors to be reminded of."""

import sqlite3
import time
from enum import StrEnum

import msgspec
from msgspec import Struct

from interlinked_harness.checks.findings import Baseline, Finding
from interlinked_harness.core.events import Agent


class FindingState(StrEnum):
    OLDER = "older"  # not the agent's; kept only to tell it from an introduced twin
    UNTOLD = "untold"
    HELD = "held"  # a hint that waits for Stop
    TOLD = "told"
    SENT_BACK = "sent_back"  # the agent was refused a Stop over it


class TrackedFinding(Struct):
    finding: Finding
    standing: FindingState
    may_predate: bool = False
    despite_obstacle: bool = False  # an older error stopped the tool, but not before it had reached this one


class PendingCheck(Struct):
    """One check, for one agent, over one file, or over a project folder for a compiler or a mass change."""

    agent: Agent
    check: str
    scope: str
    tree: str
    folder: str
    files: dict[str, Baseline | None] = {}
    findings: list[TrackedFinding] = []
    run_id: int = 0  # the run that is due, or 0; the result of any other is stale
    cause: str = ""  # why the last run gave no verdict
    cause_told: bool = False
    reviewed: bool = False  # a Stop has passed since the last edit, so later ones need not run it again
    saved_at: int = 0
    meanwhile: bool = False  # nothing shows that the change was this agent's

    @property
    def key(self) -> str:
        return f"{self.agent.key}/{self.check}/{'meanwhile' * self.meanwhile}{self.scope}"

    @property
    def due(self) -> bool:
        return self.run_id != 0

    @property
    def open(self) -> list[TrackedFinding]:
        return [tracked for tracked in self.findings if tracked.standing is not FindingState.OLDER]

    @property
    def untold(self) -> list[TrackedFinding]:
        return [tracked for tracked in self.findings if tracked.standing is FindingState.UNTOLD]

    @property
    def awaits_stop(self) -> bool:
        return not self.meanwhile and (not self.reviewed or bool(self.untold))

    @property
    def has_news(self) -> bool:
        return not self.due and bool(self.untold or (self.cause and not self.cause_told))

    def make_due(self) -> None:
        self.run_id, self.cause, self.cause_told = time.time_ns(), "", False


def save(db: sqlite3.Connection, debt: PendingCheck) -> None:
    """A debt with nothing left in it is deleted."""
    if not (debt.due or debt.cause or debt.open):
        delete(db, debt)
        return
    debt.saved_at = time.time_ns()
    row = (debt.key, debt.agent.key, debt.due, debt.has_news, debt.saved_at / 1e9, msgspec.msgpack.encode(debt))
    db.execute("INSERT OR REPLACE INTO debts VALUES (?, ?, ?, ?, ?, ?)", row)


def delete(db: sqlite3.Connection, debt: PendingCheck) -> None:
    db.execute("DELETE FROM debts WHERE key = ?", (debt.key,))


def get(db: sqlite3.Connection, key: str) -> PendingCheck | None:
    return next(iter(_select(db, "key = ?", key)), None)


def of_agent(db: sqlite3.Connection, agent: Agent) -> list[PendingCheck]:
    return _select(db, "agent = ?", agent.key)


def of_check(db: sqlite3.Connection, agent: Agent, check: str) -> list[PendingCheck]:
    return _select(db, "key > ? AND key < ?", f"{agent.key}/{check}/", f"{agent.key}/{check}/\U0010ffff")


def with_news(db: sqlite3.Connection, agent: Agent) -> list[PendingCheck]:
    return _select(db, "agent = ? AND has_news", agent.key)


def has_news(db: sqlite3.Connection, agent: Agent) -> bool:
    return db.execute("SELECT 1 FROM debts WHERE agent = ? AND has_news", (agent.key,)).fetchone() is not None


def more_due_than(db: sqlite3.Connection, number: int) -> bool:
    return bool(db.execute("SELECT count(*) > ? FROM debts WHERE due", (number,)).fetchone()[0])


def all_due(db: sqlite3.Connection) -> list[PendingCheck]:
    return _select(db, "due")


def _select(db: sqlite3.Connection, condition: str, *values: str) -> list[PendingCheck]:
    rows = db.execute(f"SELECT debt FROM debts WHERE {condition} ORDER BY rowid", values)
    return [msgspec.msgpack.decode(debt, type=PendingCheck) for (debt,) in rows]
