"""Chooses what an agent is told about its pending checks: after an edit, at a later event, and at Stop."""

import sqlite3
from collections.abc import Collection

from interlinked_harness.checks.catalog import active_checks
from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.checks.pending.updates import cause_heard
from interlinked_harness.checks.pending.wording import WhyWaiting, finding_lines, reminder_lines, unchecked_lines
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent, Event
from interlinked_harness.core.store import facts

_SENT_BACK = "[interlinked] Your edits introduced these. Fix them, or say that they are intended, before you stop."


def news(
    db: sqlite3.Connection, agent: Agent, config: Config, touched: Collection[str], why: WhyWaiting
) -> tuple[Answer, list[PendingCheck]]:
    """The results that have come in, and the state of the checks that this event's edit `touched`.

    Also returns the checks to mark as told, once the agent has the answer.
    """
    about = {pending.key: pending for pending in table.with_news(db, agent)}
    about |= {key: pending for key in touched if (pending := table.get(db, key))}
    finished = [pending for pending in about.values() if not pending.due]
    repeated = {pending.cause for pending in finished if facts.is_known(db, agent, cause_heard(pending.cause))}
    duplicates = _duplicates(table.of_agent(db, agent)) if any(pending.open for pending in finished) else set()
    lines = [
        *unchecked_lines(about.values(), lambda pending: f"{why(pending)}; any error will follow", repeated),
        *finding_lines(finished, config, lambda pending: pending.untold, "new ", duplicates),
        *reminder_lines([pending for pending in finished if pending.key in touched], duplicates),
    ]
    return Answer(context=("\n".join(lines),) if lines else ()), finished


def at_stop(db: sqlite3.Connection, event: Event, config: Config, why: WhyWaiting) -> tuple[Answer, list[PendingCheck]]:
    """The answer to a Stop, and the checks that it speaks of.

    The agent is sent back once if it has errors open, or findings or hints unheard. Otherwise the person is told.
    What may be someone else's doing is told too, but never sends the agent back.
    """
    about = [pending for pending in table.of_agent(db, event.agent) if pending.awaits_stop]
    checks, duplicates = active_checks(config.settings), _duplicates(about)

    def sends_back(tracked: TrackedFinding, pending: PendingCheck) -> bool:
        if tracked.finding in duplicates or pending.meanwhile:
            return False
        if tracked.state is FindingState.HELD:
            return tracked.finding.score is None or config.settings.suggestion_limit > 0
        if tracked.state is FindingState.TOLD:
            return pending.check in checks and checks[pending.check].severity == "error"
        return tracked.state is FindingState.UNTOLD and tracked.finding.score is None

    def to_hear(pending: PendingCheck) -> list[TrackedFinding]:
        return [each for each in pending.open if sends_back(each, pending) or each.state is FindingState.UNTOLD]

    unchecked = list(unchecked_lines(about, why))
    if not event.continued and any(sends_back(each, pending) for pending in about for each in pending.open):
        lines = (_SENT_BACK, *unchecked, *finding_lines(about, config, to_hear, "open ", duplicates))
        return Answer(Verdict.BLOCK, "\n".join(lines), "harness-open-errors"), about
    still_open = finding_lines(about, config, lambda pending: pending.open, "open ", duplicates)
    return Answer(notices=(*unchecked, *still_open)), about


def _duplicates(checks: Collection[PendingCheck]) -> set[Finding]:
    return duplicates_among((pending.check, each.finding) for pending in checks for each in pending.open)
