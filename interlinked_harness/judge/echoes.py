"""Keeps the structural checks from saying what a tool has said, or what they have said themselves."""

import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection

from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.model.decisions import Lessons
from interlinked_harness.model.findings import Finding
from interlinked_harness.store import facts
from interlinked_harness.store.debts import Debt, Standing

# Each may speak for those after it. Any other tool speaks only for a guess.
_SPEAKERS = ("typescript", "python_typecheck", "import_resolution")
_LONGEST_IMPORT = 50  # lines; a tool may name its first


def echoes_among(owed: Collection[Debt]) -> set[Finding]:
    said: dict[str, list[tuple[str, Finding]]] = defaultdict(list)
    for debt in owed:
        for tracked in debt.open:
            said[tracked.finding.path].append((debt.check, tracked.finding))
    return {
        finding
        for found in said.values()
        for check, finding in found
        if finding.concern or finding.check == "extraneous_deps"
        if any(_speaks_for(speaker, other, check, finding) for speaker, other in found)
    }


def _speaks_for(speaker: str, said: Finding, check: str, finding: Finding) -> bool:
    if finding.concern is None:
        return said.check == "hallucinated_imports" and said.line == finding.line
    name = finding.concern.spelled
    may_speak = speaker != check and said.score is None and (speaker in _SPEAKERS or finding.score is not None)
    is_near = 0 <= finding.line - said.line <= _LONGEST_IMPORT
    return bool(name and may_speak and is_near and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said.message))


def note_heard(db: sqlite3.Connection, debt: Debt, finding: Finding) -> None:
    if finding.check in HINTS:
        facts.remember(db, debt.agent, Lessons((_fact(finding),)), time.time())


def drop_hints_heard(db: sqlite3.Connection, debt: Debt) -> None:
    for tracked in debt.open:
        if tracked.finding.check in HINTS and facts.recalls(db, debt.agent, _fact(tracked.finding)):
            tracked.standing = Standing.OLDER


def _fact(finding: Finding) -> str:
    return f"heard {finding.path} {finding.message}"
