"""What an agent is told about its edits, and the record that it has been told."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from interlinked_harness.checks.catalog import active_checks
from interlinked_harness.config.schema import Config
from interlinked_harness.judge import ledger, stops
from interlinked_harness.model.decisions import Answer, Refusal, Ruling, Verdict
from interlinked_harness.model.events import Event, Phase
from interlinked_harness.model.text import count, one_line
from interlinked_harness.secrets.redact import excerpt
from interlinked_harness.store import approvals, debts, snapshots
from interlinked_harness.store.debts import Debt, Standing, Tracked

_MOST_LINES = 20
_MOST_FILES = 3

WhyWaiting = Callable[[Debt], str]


@dataclass(frozen=True, slots=True)
class Feedback:
    """An answer, and the debts that it speaks of. They change only once the answer has been handed over."""

    answer: Answer
    about: tuple[Debt, ...] = ()
    closes_call: bool = False  # the call's snapshots are no longer needed
    refusal: Refusal | None = None
    refusals_shown: tuple[str, ...] = ()

    @property
    def needs_saving(self) -> bool:
        return bool(self.about or self.closes_call or self.refusal or self.refusals_shown)


def not_checked(check: str, cause: str) -> str:
    return f"[interlinked] NOT CHECKED: {check}: {cause}"


def nothing_checked(event: Event, cause: str) -> Answer:
    if event.phase.is_stop:
        return Answer(notices=(not_checked("this turn's edits", cause),))
    return Answer(context=(not_checked("this call's edits", cause),)) if event.phase is Phase.AFTER_TOOL else Answer()


def without_store(event: Event, ruling: Ruling) -> Answer:
    """A file tool's after-event names its files again, but a shell command's writes would be forgotten."""
    cause = "the harness's store is busy or damaged"
    forgets_edits = bool(ruling.targets) and not ledger.is_file_edit(event)
    return ruling.answer.adding(
        context=(not_checked("this call's edits", cause),) * forgets_edits,
        notices=(not_checked("network use after this sensitive read", cause),) * bool(ruling.lessons.taints),
    )


def with_ruling(feedback: Feedback, ruling: Ruling) -> Feedback:
    """After a call, a ruling can only add to what the agent is told."""
    answer = ruling.answer
    return replace(feedback, answer=feedback.answer.adding(context=(*answer.context, *filter(None, [answer.reason]))))


def with_refusals(feedback: Feedback, refusals: list[Refusal]) -> Feedback:
    answer = feedback.answer.adding(notices=stops.summary(refusals))
    return replace(feedback, answer=answer, refusals_shown=tuple(each.code for each in refusals))


def broken(event: Event, error: Exception) -> Answer:
    return nothing_checked(event, f"the harness failed with {excerpt(repr(error))}")


def without_checks(event: Event, config: Config) -> Answer | None:
    """The answer to an event after which no check can run, or None if they can."""
    if event.unreadable:
        return nothing_checked(event, event.unreadable)
    if config.enabled:
        return None
    was_edit = event.phase is Phase.AFTER_TOOL and ledger.is_file_edit(event)
    return nothing_checked(event, "nobody has run `interlinked enable` in this project") if was_edit else Answer()


def news(db: sqlite3.Connection, event: Event, config: Config, touched: Collection[str], why: WhyWaiting) -> Feedback:
    """Results that have come in, and the state of the checks that this event's edit `touched`."""
    about = {debt.key: debt for debt in debts.with_news(db, event.agent)}
    about |= {key: debt for key in touched if (debt := debts.get(db, key))}
    settled = [debt for debt in about.values() if not debt.due]
    lines = [
        *_unchecked_lines(about.values(), lambda debt: f"{why(debt)}; any error will follow"),
        *_finding_lines(settled, config, lambda debt: debt.untold, "new "),
        *_reminder_lines([debt for debt in settled if debt.key in touched]),
    ]
    return Feedback(
        Answer(context=("\n".join(lines),) if lines else ()), tuple(settled), event.phase is Phase.AFTER_TOOL
    )


def at_stop(db: sqlite3.Connection, event: Event, config: Config, why: WhyWaiting) -> Feedback:
    """Sends the agent back once if it has errors open or findings unheard. Otherwise only the person is told."""
    owed = [debt for debt in debts.of_agent(db, event.agent) if debt.awaits_stop]
    checks = active_checks(config.settings)

    def pressing(debt: Debt) -> list[Tracked]:
        is_error = debt.check in checks and checks[debt.check].severity == "error"
        return [each for each in debt.open if is_error and each.standing is Standing.TOLD] + debt.untold

    unchecked = list(_unchecked_lines(owed, why))
    if not event.continued and any(map(pressing, owed)):
        heading = "[interlinked] Your edits introduced these. Fix them, or say that they are intended, before you stop."
        lines = (heading, *unchecked, *_finding_lines(owed, config, pressing, "open "))
        return Feedback(Answer(Verdict.BLOCK, "\n".join(lines), "harness-open-errors"), tuple(owed))
    notices = (*unchecked, *_finding_lines(owed, config, lambda debt: debt.open, "open "))
    return Feedback(Answer(notices=notices), tuple(owed))


def delivered(db: sqlite3.Connection, event: Event, feedback: Feedback) -> None:
    if feedback.refusal:
        approvals.record_refusal(db, event.agent, feedback.refusal, time.time())
    approvals.mark_shown(db, feedback.refusals_shown)
    let_go = event.phase.is_stop and feedback.answer.verdict is Verdict.ALLOW
    for shown in feedback.about:
        debt = debts.get(db, shown.key)
        if debt is None or debt.saved_at != shown.saved_at:
            continue  # it has changed since, and at worst is told twice
        for tracked in debt.open if event.phase.is_stop else debt.untold:
            if not (let_go and tracked.standing is Standing.UNTOLD):
                tracked.standing = Standing.SENT_BACK if event.phase.is_stop else Standing.TOLD
        debt.cause_told = debt.cause_told or not let_go
        debt.reviewed = debt.reviewed or (let_go and not debt.due)
        debts.save(db, debt)
    if feedback.closes_call and event.call:
        snapshots.discard(db, event.agent, event.call.id)
    if let_go and event.agent.agent_id:
        ledger.pass_to_parent(db, event.agent)


def _unchecked_lines(about: Iterable[Debt], why: WhyWaiting) -> Iterator[str]:
    files: dict[tuple[str, str], list[str]] = defaultdict(list)
    for debt in about:
        if debt.due or debt.cause:
            edited = [path for path, baseline in debt.files.items() if baseline] or debt.files
            files[debt.check, why(debt) if debt.due else debt.cause] += (_shown(path, debt) for path in edited)
    for (check, cause), paths in list(files.items())[:_MOST_LINES]:
        more = f" and {len(paths) - _MOST_FILES} more" if len(paths) > _MOST_FILES else ""
        yield not_checked(check, f"{cause} ({', '.join(paths[:_MOST_FILES])}{more})")
    if len(files) > _MOST_LINES:
        yield not_checked(count(len(files) - _MOST_LINES, "more check"), "too many causes to list")


def _finding_lines(
    about: Iterable[Debt], config: Config, select: Callable[[Debt], list[Tracked]], adjective: str
) -> Iterator[str]:
    lines: dict[str, list[str]] = defaultdict(list)
    for debt in about:
        lines[debt.check] += (_line(tracked, debt) for tracked in select(debt))
    lines = {check: found for check, found in lines.items() if found}
    checks = active_checks(config.settings)
    for check, found in lines.items():
        noun = checks[check].severity if check in checks else "error"
        room = max(1, _MOST_LINES // len(lines))
        yield f"[interlinked:{check}] [proven] {count(len(found), adjective + noun)}:"
        yield from (f"  {line}" for line in found[:room])
        if len(found) > room:
            yield f"  and {len(found) - room} more"


def _reminder_lines(touched: list[Debt]) -> Iterator[str]:
    for check in dict.fromkeys(debt.check for debt in touched):
        own = [debt for debt in touched if debt.check == check]
        known = [_line(each, debt) for debt in own for each in debt.open if each.standing is not Standing.UNTOLD]
        if known:
            nothing_new = "" if any(debt.untold or debt.cause for debt in own) else "no new errors; "
            yield f"[interlinked:{check}] {nothing_new}{len(known)} still open, such as {known[0]}"


def _line(tracked: Tracked, debt: Debt) -> str:
    finding = tracked.finding
    place = _shown(finding.path, debt) + (f":{finding.line}" if finding.line else "")
    code = f" [{finding.code}]" if finding.code else ""
    return f"{place}: {finding.message}{code}{' (may predate this edit)' if tracked.may_predate else ''}"


def _shown(path: str, debt: Debt) -> str:
    return one_line(os.path.relpath(path, debt.tree), 120)
