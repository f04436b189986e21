"""Records the edits that fail a check, and recalls how a similar failure was fixed.

Code is often broken in the middle of a refactor, and later edits complete it. That is not a mistake to learn from. So a
failure counts only if the fix rewrote lines that the failing edit wrote, or if it was still open when the agent
stopped.
"""

import os
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import HABIT_SPAN, habits_in
from interlinked_harness.checks.findings import Checked, Finding
from interlinked_harness.checks.history import failures
from interlinked_harness.checks.history.failures import Failure
from interlinked_harness.checks.history.fixes import is_real_fix, may_carry_over, names_the_error
from interlinked_harness.checks.matching import kind_of
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.core.changes import baselines
from interlinked_harness.core.changes.values import SavedBaseline
from interlinked_harness.core.config.schema import ErrorMemorySettings
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import decoded, is_within, read_text, regular_size
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store import facts
from interlinked_harness.core.syntax.profiles import profile_of
from interlinked_harness.core.text import clip

CHECK = "error_history"

_CO_EDITED_WITHIN_S = 600
_MOST_CO_EDITED = 10
_MOST_LINES_WRITTEN = 200
_MOST_FIX_LINES = 6
_LEAST_LIKENESS = 0.5  # of a line and its rewritten form
_LARGEST_FILE = 256 << 10
_SCORE = 0.7
_NEVER_QUOTED = ("secrets_in_source", "gitleaks")


@dataclass(frozen=True)
class Question:
    """A new error, and the earlier ones of its check whose fix is known."""

    pending: PendingCheck
    finding: Finding
    candidates: list[Failure]


def learn(
    db: sqlite3.Connection,
    pending: PendingCheck,
    run: Checked,
    edits: Mapping[str, SavedBaseline],
    settings: ErrorMemorySettings,
    now: float,
) -> Question | None:
    """Close the failures that a run shows to be fixed, and record the run's first new error.

    `pending` must already hold the run's findings. Returns a question if earlier fixes might help with the new error.
    """
    found = (*run.introduced, *run.older)
    unfixed = failures.unfixed(db, pending.check, {_name(path, pending) for path in pending.files})
    kinds = {_kind(each, pending) for each in found} if unfixed else set()
    is_complete = not any(each.halts for each in found)
    for failure in unfixed:
        if is_complete and failure.kind not in kinds:
            _close(db, failure, pending, edits)
    new = [each.finding for each in pending.untold if each.finding.score is None and not each.may_predate]
    finding = min(new, key=lambda each: each.path not in edits, default=None)
    if pending.meanwhile or not (edits and finding) or any(each.kind == _kind(finding, pending) for each in unfixed):
        return None
    path = finding.path if finding.path in edits else next(iter(edits))
    written = set(_lines_now(path)) - set(_lines_before(db, edits[path]))
    failure = Failure(
        at=edits[path].taken_at,
        session=pending.agent.parent.key,
        file=_name(path, pending),
        check=pending.check,
        message=wording_of(finding),
        line=finding.line if finding.path == path else 0,
        kind=_kind(finding, pending),
        written=tuple(sorted(map(_digest, written))[:_MOST_LINES_WRITTEN]),
        habits=int(habits_in(visits.latest(db, pending.agent, HABIT_SPAN + 1)[1:])),
    )
    failures.save(db, _with_co_edited(db, failure, pending.agent, pending.tree))
    failures.keep_within(db, settings.max_records)
    fixed = failures.fixed(db, pending.check, now - settings.max_age_s)
    in_the_language = (each for each in fixed if profile_of(each.file) is profile_of(path))
    candidates = [each for each in in_the_language if may_carry_over(each.message, finding)]
    return Question(pending, finding, candidates) if candidates else None


def wording_of(finding: Finding) -> str:
    return f"{finding.message} {finding.code}".strip()


def count_what_is_left(db: sqlite3.Connection, agent: Agent) -> None:
    """Count as real mistakes the failures that are still open when the agent stops."""
    for failure in failures.undecided(db, agent.parent.key):
        failure.counts = True
        failures.save(db, failure)


def tell_fix(db: sqlite3.Connection, question: Question, closest: int | None, problem: str, now: float) -> None:
    """Store how the closest earlier error was fixed, as a pending check, so that it goes out like any result."""
    source, finding = question.pending, question.finding
    pending = PendingCheck(
        source.agent, CHECK, finding.path, source.tree, source.tree, {finding.path: None}, cause=problem
    )
    earlier = None if closest is None else question.candidates[closest]
    if earlier and not facts.is_known(db, pending.agent, fact := f"told the fix of {earlier.at} {earlier.file}"):
        facts.remember(db, pending.agent, [fact], now)
        message = f"A similar error in {earlier.file} ({clip(earlier.message, 100)}) was fixed like this:"
        hint = Finding(finding.path, finding.line, "", message, score=_SCORE, details=earlier.fix)
        pending.findings = [TrackedFinding(hint, FindingState.UNTOLD)]
    elif earlier and not problem:
        return  # another check may just have stored this fix for the same file, and saving would erase it
    table.save(db, pending)


def _close(db: sqlite3.Connection, failure: Failure, pending: PendingCheck, edits: Mapping[str, SavedBaseline]) -> None:
    """Store how a failure was fixed, or delete it if it was only a step in a refactor."""
    own = f"{pending.tree}/{failure.file}"
    was_rewritten = not set(map(_digest, _lines_now(own))).issuperset(failure.written)
    if not (failure.counts or was_rewritten):
        failures.delete(db, failure)
        return
    fixed_in = own if own in edits else next(iter(edits), None)
    if fixed_in and edits[fixed_in].known and pending.check not in _NEVER_QUOTED:
        failure.fix = _fix_of(failure, _lines_before(db, edits[fixed_in]), _lines_now(fixed_in))
    failure.counts, failure.is_fixed, failure.written = True, True, ()
    is_same_session = failure.session == pending.agent.parent.key
    failures.save(db, _with_co_edited(db, failure, pending.agent, pending.tree) if is_same_session else failure)


def _fix_of(failure: Failure, before: list[str], now: list[str]) -> tuple[str, ...]:
    """The lines of the edit that ended a failure, as a diff, or none if they cannot be taken for its fix."""
    removed, added = _only_in(before, now), _only_in(now, before)
    changed = (*(f"- {line}" for line in removed), *(f"+ {line}" for line in added))
    if len(changed) > _MOST_FIX_LINES or not is_real_fix(changed, failure.message):
        return ()  # in a larger edit nothing shows which lines were the fix
    rewrites_the_cause = any(_digest(old) in failure.written and _is_rewritten_in(old, added) for old in removed)
    is_related = rewrites_the_cause or names_the_error(added, failure.message)
    return tuple(excerpt(line, 160) for line in changed) if is_related else ()


def _is_rewritten_in(line: str, added: list[str]) -> bool:
    begins_alike = any(each.split()[0] == line.split()[0] for each in added)
    return begins_alike or bool(get_close_matches(line, added, cutoff=_LEAST_LIKENESS))


def _with_co_edited(db: sqlite3.Connection, failure: Failure, agent: Agent, tree: str) -> Failure:
    edited = visits.edited_by(db, agent, failure.at - _CO_EDITED_WITHIN_S)
    names = (path[len(tree) + 1 :] for path in edited if is_within(path, tree))
    failure.co_edited = tuple(name for name in names if name != failure.file)[:_MOST_CO_EDITED]
    return failure


def _only_in(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    known = set(others)
    return [line for line in lines if line not in known]


def _lines_now(path: str) -> list[str]:
    """This runs inside a transaction, so a large file counts as empty. All that is lost is the memory of a fix."""
    is_small = (assuming(None, regular_size, path) or 0) <= _LARGEST_FILE
    return _lines(assuming("", read_text, path)) if is_small else []


def _lines_before(db: sqlite3.Connection, saved: SavedBaseline) -> list[str]:
    return _lines(decoded(baselines.load(db, [saved])[saved].content))


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("\n"))))


def _digest(line: str) -> int:
    """A line's digest, without its spacing and quotes, since a formatter's changes are no rewrite."""
    return zlib.crc32(line.replace(" ", "").replace("'", '"').encode())


def _name(path: str, pending: PendingCheck) -> str:
    return os.path.relpath(path, pending.tree)


def _kind(finding: Finding, pending: PendingCheck) -> str:
    return " ".join((_name(finding.path, pending), *kind_of(finding)[1:]))
