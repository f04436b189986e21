"""Keeps the structural checks from saying what a tool has said, or what they have said themselves."""

import sqlite3
import time
from collections.abc import Collection

from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.checks.echoes import echoes_among
from interlinked_harness.model.decisions import Lessons
from interlinked_harness.model.findings import Finding
from interlinked_harness.store import facts
from interlinked_harness.store.debts import Debt, Standing


def echoes_in(owed: Collection[Debt]) -> set[Finding]:
    return echoes_among((debt.check, each.finding) for debt in owed for each in debt.open)


def note_heard(db: sqlite3.Connection, debt: Debt, finding: Finding) -> None:
    if finding.check in HINTS:
        facts.remember(db, debt.agent, Lessons((_fact(finding),)), time.time())


def drop_hints_heard(db: sqlite3.Connection, debt: Debt) -> None:
    for tracked in debt.open:
        if tracked.finding.check in HINTS and facts.recalls(db, debt.agent, _fact(tracked.finding)):
            tracked.standing = Standing.OLDER


def _fact(finding: Finding) -> str:
    return f"heard {finding.path} {finding.message}"
