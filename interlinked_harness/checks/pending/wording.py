"""Findings and NOT CHECKED, as the lines that an agent or a person reads. They fit within every agent's size limit."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from interlinked_harness.checks.catalog import BUILT_IN, active_checks
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.pending.table import FindingState, PendingCheck, TrackedFinding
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
    """A line for each check. The guesses and the graph's checks share one, and so do the `repeated` causes."""
    new: dict[tuple[str, str], list[PendingCheck]] = defaultdict(list)
    old: list[PendingCheck] = []
    for debt in sorted((debt for debt in about if debt.due or debt.cause), key=lambda debt: debt.check):
        cause = why(debt) if debt.due else debt.cause
        check = BUILT_IN.get(debt.check)
        shares_a_line = check is not None and (check.is_heuristic or check.uses_graph)
        (old if cause in repeated else new["" if shares_a_line else debt.check, cause]).append(debt)
    groups = sorted(new.items(), key=lambda item: not item[0][0])
    for (_, cause), debts in groups[:_MOST_CAUSES]:
        yield not_checked(_checks(debts), f"{cause} ({_files(debts)})")
    if unlisted := [debt for _, debts in groups[_MOST_CAUSES:] for debt in debts]:
        yield not_checked(_checks(unlisted), "too many causes to list; see `interlinked check`")
    if causes := list({clip(debt.cause.partition(" (")[0], _LONGEST_REPEAT): None for debt in old}):
        yield not_checked(_checks(old), f"as before, {'; '.join(causes[:_MOST_CAUSES])}")


def finding_lines(
    about: Iterable[PendingCheck],
    config: Config,
    select: Callable[[PendingCheck], list[TrackedFinding]],
    adjective: str,
    echoed: Collection[Finding],
) -> Iterator[str]:
    """All that is proven comes first, and then the best few guesses."""
    chosen = [(tracked, debt) for debt in about for tracked in select(debt) if tracked.finding not in echoed]
    proven: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for tracked, debt in chosen:
        if tracked.finding.score is None:
            proven[debt.meanwhile, debt.check].append(_line(tracked, debt))
    checks = active_checks(config.settings)
    room = max(1, _MOST_LINES // max(1, len(proven)))
    for (meanwhile, check), found in sorted(proven.items(), key=lambda item: item[0][0]):
        noun = checks[check].severity if check in checks else "error"
        whose = " in files that changed meanwhile, perhaps not by you" * meanwhile
        yield f"[interlinked:{check}] [proven] {count(len(found), adjective + noun)}{whose}:"
        yield from (f"  {line}" for line in found[:room])
        if len(found) > room:
            yield f"  and {len(found) - room} more"
    guesses = [each for each in chosen if each[0].finding.score is not None]
    guesses.sort(key=lambda each: -(each[0].finding.score or 0))
    for tracked, debt in guesses[: config.settings.suggestion_limit]:
        yield f"[interlinked:{tracked.finding.check or debt.check}] [heuristic] {_line(tracked, debt)}"
        yield from (f"  {one_line(each, _LONGEST_DETAIL)}" for each in tracked.finding.details)


def reminder_lines(touched: list[PendingCheck], echoed: Collection[Finding]) -> Iterator[str]:
    for check in dict.fromkeys(debt.check for debt in touched):
        own = [debt for debt in touched if debt.check == check]
        heard = (FindingState.TOLD, FindingState.SENT_BACK)
        told = ((each, debt) for debt in own for each in debt.open if each.standing in heard)
        if known := [_line(each, debt) for each, debt in told if each.finding not in echoed]:
            was_stopped = any(each.finding.halts for debt in own for each in debt.open)
            nothing_new = "" if was_stopped or any(debt.untold or debt.cause for debt in own) else "no new errors; "
            yield f"[interlinked:{check}] {nothing_new}{len(known)} still open, such as {known[0]}"


def _checks(debts: Iterable[PendingCheck]) -> str:
    return ", ".join(dict.fromkeys(debt.check for debt in debts))


def _files(debts: list[PendingCheck]) -> str:
    edited = {path: debt for debt in debts for path in [p for p, before in debt.files.items() if before] or debt.files}
    more = f" and {len(edited) - _MOST_FILES} more" if len(edited) > _MOST_FILES else ""
    return ", ".join(_shown(path, edited[path]) for path in list(edited)[:_MOST_FILES]) + more


def _line(tracked: TrackedFinding, debt: PendingCheck) -> str:
    finding = tracked.finding
    place = _shown(finding.path, debt) + (f":{finding.line}" if finding.line else "")
    code = f" [{one_line(finding.code, 60)}]" if finding.code else ""
    doubt = " (may predate this edit)" * tracked.may_predate
    return f"{place}: {clip(finding.message, _LONGEST_MESSAGE)}{code}{doubt}"


def _shown(path: str, debt: PendingCheck) -> str:
    return one_line(os.path.relpath(path, debt.tree), 120)
