"""Words findings and NOT CHECKED lines for an agent or a person, within every agent's limit on size."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from interlinked_harness.checks.catalog import BUILT_IN, active_checks
from interlinked_harness.checks.findings import UNFORMATTED, Finding
from interlinked_harness.checks.matching import kind_of
from interlinked_harness.checks.pending.lifecycle import PendingCheck, TrackedFinding
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.text import clip, count, not_checked, one_line

_MOST_LINES = 16
_MOST_CAUSES = 6
_MOST_FILES = 3
_LONGEST_MESSAGE = 240
_LONGEST_DETAIL = 300
_LONGEST_REPEAT = 60

WhyWaiting = Callable[[PendingCheck], str]
_Found = tuple[TrackedFinding, PendingCheck]


def unchecked_lines(about: Iterable[PendingCheck], why: WhyWaiting, repeated: Collection[str] = ()) -> Iterator[str]:
    """Yield a NOT CHECKED line for each check that is unfinished or could not run.

    To save space, heuristic checks, import-graph checks and unfinished warm checkers share a line if they have the same
    cause. Causes in `repeated`, which the agent has had before, are shortened and share one line too.
    """
    new: dict[tuple[str, str], list[PendingCheck]] = defaultdict(list)
    old: list[PendingCheck] = []
    for pending in sorted((pending for pending in about if pending.due or pending.cause), key=_by_weight):
        cause = why(pending) if pending.due else pending.cause
        check = BUILT_IN.get(pending.check)
        shares_a_line = check is not None and (
            check.is_heuristic or check.uses_graph or (check.stays_warm and pending.due)
        )
        if cause in repeated:
            old.append(pending)
        else:
            new["" if shares_a_line else pending.check, cause].append(pending)
    groups = sorted(new.items(), key=lambda item: not item[0][0])  # the shared lines go last
    for (_, cause), group in groups[:_MOST_CAUSES]:
        yield not_checked(_checks(group), f"{cause} ({_files(group)})")
    if unlisted := [pending for _, group in groups[_MOST_CAUSES:] for pending in group]:
        yield not_checked(_checks(unlisted), "too many causes to list; see `interlinked check`")
    if causes := list({clip(re.split(r" \(|, so ", pending.cause)[0], _LONGEST_REPEAT): None for pending in old}):
        yield not_checked(_checks(old), f"as before, {'; '.join(causes[:_MOST_CAUSES])}")


def finding_lines(
    about: Iterable[PendingCheck],
    config: Config,
    select: Callable[[PendingCheck], list[TrackedFinding]],
    adjective: str,
    duplicates: Collection[Finding],
) -> Iterator[str]:
    """The lines for the selected findings: all that is proven, and then the best few guesses."""
    chosen = [
        (tracked, pending) for pending in about for tracked in select(pending) if tracked.finding not in duplicates
    ]
    proven: dict[tuple[bool, str, str], list[_Found]] = defaultdict(list)
    first_seen_by: dict[Finding, PendingCheck] = {}
    for tracked, pending in sorted(chosen, key=lambda each: each[1].meanwhile):
        # Two runs can see one error, as those of a library and of its user do.
        if tracked.finding.score is None and first_seen_by.setdefault(tracked.finding, pending) is pending:
            proven[pending.meanwhile, pending.check, tracked.finding.check].append((tracked, pending))
    checks = active_checks(config.settings)
    room = max(1, _MOST_LINES // max(1, len(proven)))
    for (meanwhile, check, own_id), found in sorted(proven.items(), key=lambda item: item[0][0]):
        noun = checks[check].severity if check in checks else "error"
        whose = " in files that changed meanwhile, perhaps not by you" if meanwhile else ""
        yield f"[interlinked:{own_id or check}] [proven] {count(len(found), adjective + noun)}{whose}:"
        runs = _runs(found)
        yield from (f"  {_line(*run[0], last=run[-1][0].finding.line)}" for run in runs[:room])
        if unlisted := sum(map(len, runs[room:])):
            yield f"  and {unlisted} more"
    guesses = [each for each in chosen if each[0].finding.score is not None]
    guesses.sort(key=lambda each: -(each[0].finding.score or 0))
    for tracked, pending in guesses[: config.settings.suggestion_limit]:
        yield f"[interlinked:{tracked.finding.check or pending.check}] [heuristic] {_line(tracked, pending)}"
        yield from (f"  {one_line(each, _LONGEST_DETAIL)}" for each in tracked.finding.details)


def reminder_lines(touched: list[PendingCheck], duplicates: Collection[Finding]) -> Iterator[tuple[str, str]]:
    """Yield a reminder for each check whose errors are still open after an edit.

    Each comes with a fact that identifies those errors, so that the same reminder is given only once.
    """
    for check in dict.fromkeys(pending.check for pending in touched):
        own = [pending for pending in touched if pending.check == check]
        known = [(each, pending) for pending in own for each in pending.heard if each.finding not in duplicates]
        known = [(each, pending) for each, pending in known if each.finding.code != UNFORMATTED]  # that can wait
        if known and not any(pending.untold for pending in own):
            is_unsure = any(pending.cause for pending in own) or any(each.finding.halts for each, _ in known)
            still_open = f"{len(known)} still open, such as {_line(*known[0])}"
            digest = zlib.crc32(repr(sorted(kind_of(each.finding) for each, _ in known)).encode())
            line = f"[interlinked:{check}] {'' if is_unsure else 'no new errors; '}{still_open}"
            yield f"reminded of {check} {digest:x}", line


def background_line(checks: Collection[str]) -> str:
    return (
        f"[interlinked] Too slow to wait for after each edit: {', '.join(checks)}. "
        "Any findings will follow with a later call, and Stop waits for them."
    )


def _by_weight(pending: PendingCheck) -> tuple[bool, str]:
    """Sort by id, but with a warm linter behind the type checker that it shares a line with."""
    check = BUILT_IN.get(pending.check)
    return check is not None and check.stays_warm and check.severity != "error", pending.check


def _checks(group: Iterable[PendingCheck]) -> str:
    return ", ".join(dict.fromkeys(pending.check for pending in group))


def _files(group: list[PendingCheck]) -> str:
    edited = {
        path: pending
        for pending in group
        for path in [p for p, before in pending.files.items() if before] or pending.files
    }
    if len(edited) > _MOST_FILES and all(pending.due for pending in group):
        return count(len(edited), "file")  # the same ones would be listed again after each edit
    more = f" and {len(edited) - _MOST_FILES} more" if len(edited) > _MOST_FILES else ""
    return ", ".join(_shown(path, edited[path]) for path in list(edited)[:_MOST_FILES]) + more


def _runs(found: list[_Found]) -> list[list[_Found]]:
    """Group the findings that say the same about consecutive lines, as a formatter's often do."""
    runs: list[list[_Found]] = []
    for each in found:
        if runs and _continues(runs[-1][-1][0], each[0]):
            runs[-1].append(each)
        else:
            runs.append([each])
    return runs


def _continues(earlier: TrackedFinding, later: TrackedFinding) -> bool:
    first, second = earlier.finding, later.finding
    says_the_same = (first.path, first.code, first.message) == (second.path, second.code, second.message)
    return says_the_same and earlier.may_predate == later.may_predate and 0 < first.line == second.line - 1


def _line(tracked: TrackedFinding, pending: PendingCheck, last: int = 0) -> str:
    finding = tracked.finding
    lines = f"{finding.line}-{last}" if last > finding.line else finding.line
    place = _shown(finding.path, pending) + (f":{lines}" if finding.line else "")
    code = f" [{one_line(finding.code, 60)}]" if finding.code else ""
    doubt = " (may predate this edit)" if tracked.may_predate else ""
    return f"{place}: {clip(finding.message, _LONGEST_MESSAGE)}{code}{doubt}"


def _shown(path: str, pending: PendingCheck) -> str:
    return one_line(os.path.relpath(path, pending.tree), 120)
