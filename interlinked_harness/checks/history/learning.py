"""Learning from failed checks, and recalling how a similar failure was fixed.

A refactor passes through broken states and leaves what it wrote alone. So a failure counts only if its fix had to
rewrite what the failing edit wrote, or if it was still there when the agent stopped.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import HABIT_SPAN, habits_in
from interlinked_harness.checks.findings import Baseline, Checked, Finding
from interlinked_harness.checks.history import failures
from interlinked_harness.checks.history.failures import Failure
from interlinked_harness.checks.matching import kind_of
from interlinked_harness.checks.pending import table as debts
from interlinked_harness.checks.pending.table import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.core.answers import Lessons
from interlinked_harness.core.config.schema import ErrorMemorySettings
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import decoded, is_within, read_text
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store import facts
from interlinked_harness.core.syntax.profiles import profile_of
from interlinked_harness.core.text import clip

CHECK = "error_history"

_CO_EDITED_WITHIN_S = 600
_MOST_CO_EDITED = 10
_MOST_LINES_WRITTEN = 200
_MOST_FIX_LINES = 6
_SCORE = 0.7
_NEVER_QUOTED = ("secrets_in_source", "gitleaks")


@dataclass(frozen=True)
class Question:
    """A new error, and the earlier ones of its check whose fix is known."""

    debt: PendingCheck
    finding: Finding
    candidates: list[Failure]


def learn(
    db: sqlite3.Connection,
    debt: PendingCheck,
    run: Checked,
    edits: Mapping[str, Baseline],
    settings: ErrorMemorySettings,
) -> Question | None:
    """`debt` has taken the run in."""
    found = (*run.introduced, *run.older)
    unfixed = failures.unfixed(db, debt.check, {_name(path, debt) for path in debt.files})
    kinds = {_kind(each, debt) for each in found} if unfixed else set()
    for failure in unfixed if not any(each.halts for each in found) else ():
        if failure.kind not in kinds:
            _close(db, failure, debt, edits)
    new = [each.finding for each in debt.untold if each.finding.score is None and not each.may_predate]
    finding = min(new, key=lambda each: each.path not in edits, default=None)
    if debt.meanwhile or not (edits and finding) or any(each.kind == _kind(finding, debt) for each in unfixed):
        return None
    path = finding.path if finding.path in edits else next(iter(edits))
    written = set(_lines(read_text(path))) - set(_lines(decoded(edits[path].content)))
    failure = Failure(
        at=edits[path].taken_at,
        session=debt.agent.parent.key,
        file=_name(path, debt),
        check=debt.check,
        message=wording_of(finding),
        line=finding.line if finding.path == path else 0,
        kind=_kind(finding, debt),
        written=tuple(sorted(map(_digest, written))[:_MOST_LINES_WRITTEN]),
        habits=int(habits_in(visits.latest(db, debt.agent, HABIT_SPAN + 1)[1:])),
    )
    failures.save(db, _with_co_edited(db, failure, debt.agent, debt.tree))
    failures.keep_within(db, settings.max_records)
    fixed = failures.fixed(db, debt.check, time.time() - settings.max_age_s)
    candidates = [each for each in fixed if profile_of(each.file) is profile_of(path)]
    return Question(debt, finding, candidates) if candidates else None


def wording_of(finding: Finding) -> str:
    return f"{finding.message} {finding.code}".strip()


def count_what_is_left(db: sqlite3.Connection, agent: Agent) -> None:
    for failure in failures.undecided(db, agent.parent.key):
        failure.counts = True
        failures.save(db, failure)


def tell_fix(db: sqlite3.Connection, question: Question, closest: int | None, problem: str = "") -> None:
    """As a debt of its own, so that it goes out like any other result."""
    source, finding = question.debt, question.finding
    debt = PendingCheck(
        source.agent, CHECK, finding.path, source.tree, source.tree, {finding.path: None}, cause=problem
    )
    earlier = None if closest is None else question.candidates[closest]
    if earlier and not facts.is_known(db, debt.agent, fact := f"told the fix of {earlier.at} {earlier.file}"):
        facts.remember(db, debt.agent, Lessons((fact,)), time.time())
        message = f"A similar error in {earlier.file} ({clip(earlier.message, 100)}) was fixed so:"
        hint = Finding(finding.path, finding.line, "", message, score=_SCORE, details=earlier.fix)
        debt.findings = [TrackedFinding(hint, FindingState.UNTOLD)]
    debts.save(db, debt)


def _close(db: sqlite3.Connection, failure: Failure, debt: PendingCheck, edits: Mapping[str, Baseline]) -> None:
    own = f"{debt.tree}/{failure.file}"
    was_rewritten = not set(map(_digest, _lines(read_text(own)))).issuperset(failure.written)
    if not (failure.counts or was_rewritten):
        failures.delete(db, failure)
        return
    failure.counts, failure.is_fixed, failure.written = True, True, ()
    fixed_in = own if own in edits else next(iter(edits), None)
    if fixed_in and edits[fixed_in].known and debt.check not in _NEVER_QUOTED:
        before, now = _lines(decoded(edits[fixed_in].content)), _lines(read_text(fixed_in))
        changed = (*_only_in(before, now, "-"), *_only_in(now, before, "+"))
        # In a larger edit nothing shows which lines were the fix.
        failure.fix = tuple(excerpt(line, 160) for line in changed) if len(changed) <= _MOST_FIX_LINES else ()
    is_same_session = failure.session == debt.agent.parent.key
    failures.save(db, _with_co_edited(db, failure, debt.agent, debt.tree) if is_same_session else failure)


def _with_co_edited(db: sqlite3.Connection, failure: Failure, agent: Agent, tree: str) -> Failure:
    edited = visits.edited_by(db, agent, failure.at - _CO_EDITED_WITHIN_S)
    names = (path[len(tree) + 1 :] for path in edited if is_within(path, tree))
    failure.co_edited = tuple(name for name in names if name != failure.file)[:_MOST_CO_EDITED]
    return failure


def _only_in(lines: Sequence[str], others: Sequence[str], sign: str) -> list[str]:
    known = set(others)
    return [f"{sign} {line}" for line in lines if line not in known]


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("\n"))))


def _digest(line: str) -> int:
    """A formatter's spacing and quotes are no rewrite."""
    return zlib.crc32(line.replace(" ", "").replace("'", '"').encode())


def _name(path: str, debt: PendingCheck) -> str:
    return os.path.relpath(path, debt.tree)


def _kind(finding: Finding, debt: PendingCheck) -> str:
    return " ".join((_name(finding.path, debt), *kind_of(finding)[1:]))
