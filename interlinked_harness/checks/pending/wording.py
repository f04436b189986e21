"""Findings and NOT CHECKED, as the lines that an agent or a person reads. They fit within every agent's size limit."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from interlinked_harness.checks.catalog import BUILT_IN, active_checks
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.pending.lifecycle import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.text import clip, count, not_checked, one_line

_MOST_LINES = 16
_MOST_CAUSES = 6
_MOST_FILES = 3
_LONGEST_MESSAGE = 240
_LONGEST_DETAIL = 300
_LONGEST_REPEAT = 60

WhyWaiting = Callable[[PendingCheck], str]


def unchecked_lines(about: Iterable[PendingCheck], why: WhyWaiting, repeated: Collection[str] = ()) -> Iterator[str]:
    """A NOT CHECKED line for each check. The guesses and the graph's checks share one, as do `repeated` causes."""
    new: dict[tuple[str, str], list[PendingCheck]] = defaultdict(list)
    old: list[PendingCheck] = []
    for pending in sorted(
        (pending for pending in about if pending.due or pending.cause), key=lambda pending: pending.check
    ):
        cause = why(pending) if pending.due else pending.cause
        check = BUILT_IN.get(pending.check)
        shares_a_line = check is not None and (check.is_heuristic or check.uses_graph)
        (old if cause in repeated else new["" if shares_a_line else pending.check, cause]).append(pending)
    groups = sorted(new.items(), key=lambda item: not item[0][0])
    for (_, cause), group in groups[:_MOST_CAUSES]:
        yield not_checked(_checks(group), f"{cause} ({_files(group)})")
    if unlisted := [pending for _, group in groups[_MOST_CAUSES:] for pending in group]:
        yield not_checked(_checks(unlisted), "too many causes to list; see `interlinked check`")
    if causes := list({clip(pending.cause.partition(" (")[0], _LONGEST_REPEAT): None for pending in old}):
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
    proven: dict[tuple[bool, str], list[str]] = defaultdict(list)
    first_seen_by: dict[Finding, PendingCheck] = {}
    for tracked, pending in sorted(chosen, key=lambda each: each[1].meanwhile):
        # Two runs can see one error, as those of a library and of its user do.
        if tracked.finding.score is None and first_seen_by.setdefault(tracked.finding, pending) is pending:
            proven[pending.meanwhile, pending.check].append(_line(tracked, pending))
    checks = active_checks(config.settings)
    room = max(1, _MOST_LINES // max(1, len(proven)))
    for (meanwhile, check), found in sorted(proven.items(), key=lambda item: item[0][0]):
        noun = checks[check].severity if check in checks else "error"
        whose = " in files that changed meanwhile, perhaps not by you" if meanwhile else ""
        yield f"[interlinked:{check}] [proven] {count(len(found), adjective + noun)}{whose}:"
        yield from (f"  {line}" for line in found[:room])
        if len(found) > room:
            yield f"  and {len(found) - room} more"
    guesses = [each for each in chosen if each[0].finding.score is not None]
    guesses.sort(key=lambda each: -(each[0].finding.score or 0))
    for tracked, pending in guesses[: config.settings.suggestion_limit]:
        yield f"[interlinked:{tracked.finding.check or pending.check}] [heuristic] {_line(tracked, pending)}"
        yield from (f"  {one_line(each, _LONGEST_DETAIL)}" for each in tracked.finding.details)


def reminder_lines(touched: list[PendingCheck], duplicates: Collection[Finding]) -> Iterator[str]:
    for check in dict.fromkeys(pending.check for pending in touched):
        own = [pending for pending in touched if pending.check == check]
        heard = (FindingState.TOLD, FindingState.SENT_BACK)
        told = ((each, pending) for pending in own for each in pending.open if each.state in heard)
        if known := [_line(each, pending) for each, pending in told if each.finding not in duplicates]:
            was_stopped = any(each.finding.halts for pending in own for each in pending.open)
            nothing_new = (
                "" if was_stopped or any(pending.untold or pending.cause for pending in own) else "no new errors; "
            )
            yield f"[interlinked:{check}] {nothing_new}{len(known)} still open, such as {known[0]}"


def _checks(group: Iterable[PendingCheck]) -> str:
    return ", ".join(dict.fromkeys(pending.check for pending in group))


def _files(group: list[PendingCheck]) -> str:
    edited = {
        path: pending
        for pending in group
        for path in [p for p, before in pending.files.items() if before] or pending.files
    }
    more = f" and {len(edited) - _MOST_FILES} more" if len(edited) > _MOST_FILES else ""
    return ", ".join(_shown(path, edited[path]) for path in list(edited)[:_MOST_FILES]) + more


def _line(tracked: TrackedFinding, pending: PendingCheck) -> str:
    finding = tracked.finding
    place = _shown(finding.path, pending) + (f":{finding.line}" if finding.line else "")
    code = f" [{one_line(finding.code, 60)}]" if finding.code else ""
    doubt = " (may predate this edit)" if tracked.may_predate else ""
    return f"{place}: {clip(finding.message, _LONGEST_MESSAGE)}{code}{doubt}"


def _shown(path: str, pending: PendingCheck) -> str:
    return one_line(os.path.relpath(path, pending.tree), 120)
