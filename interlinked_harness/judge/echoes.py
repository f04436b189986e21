"""Keeps the structural checks from saying what a tool has said, or what they have said themselves."""

import sqlite3
import time
from collections.abc import Collection

from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.pending.table import FindingState, PendingCheck
from interlinked_harness.core.answers import Lessons
from interlinked_harness.core.store import facts


def echoes_in(owed: Collection[PendingCheck]) -> set[Finding]:
    return duplicates_among((debt.check, each.finding) for debt in owed for each in debt.open)


def note_heard(db: sqlite3.Connection, debt: PendingCheck, finding: Finding) -> None:
    if finding.check in HINTS:
        facts.remember(db, debt.agent, Lessons((_fact(finding),)), time.time())


def drop_hints_heard(db: sqlite3.Connection, debt: PendingCheck) -> None:
    for tracked in debt.open:
        if tracked.finding.check in HINTS and facts.is_known(db, debt.agent, _fact(tracked.finding)):
            tracked.standing = FindingState.OLDER


def _fact(finding: Finding) -> str:
    return f"heard {finding.path} {finding.message}"
