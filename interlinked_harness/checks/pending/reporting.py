"""Chooses what an agent is told about its pending checks: after an edit, at a later event, and at Stop."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from interlinked_harness.checks.catalog import active_checks
from interlinked_harness.checks.duplicates import duplicates_among, echoes
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import NOT_WHOLE
from interlinked_harness.checks.jobs import STILL_RUNNING
from interlinked_harness.checks.matching import kind_of
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.checks.pending.updates import cause_heard
from interlinked_harness.checks.pending.wording import (
    WhyWaiting,
    background_line,
    finding_lines,
    reminder_lines,
    unchecked_lines,
)
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent, Event
from interlinked_harness.core.store import facts

_UNHEARD = (FindingState.UNTOLD, FindingState.HELD)
_SENT_BACK = "[interlinked] Your edits introduced these. Fix them, or say that they are intended, before you stop."


class News(NamedTuple):
    answer: Answer
    shown: list[PendingCheck]  # to mark as told, once the agent has the answer
    facts: list[str]  # to remember then, for the lines that are said only once


def news(
    db: sqlite3.Connection,
    agent: Agent,
    config: Config,
    touched: Collection[str],
    why: WhyWaiting,
    slow: Mapping[str, bool],
) -> News:
    """Build the message for an agent: results that have come in, and the state of its latest edit's checks.

    `touched` has the keys of the checks that this event made due. `slow` has the keys of those that run in the
    background, each with whether to tell the agent so.
    """
    everything = table.of_agent(db, agent)
    # A run for someone else's changes may also see the agent's own error. Hold it back until the agent's run ends.
    unfinished = {pending.check for pending in everything if pending.due and not pending.meanwhile}
    about = [
        pending
        for pending in everything
        if pending.key in touched or (pending.has_news and not (pending.meanwhile and pending.check in unfinished))
    ]
    finished = [pending for pending in about if not pending.due]
    behind = [pending for pending in about if pending.due and pending.key in slow]
    awaited = [
        pending
        for pending in _without_known_obstacles(about, everything)
        if pending not in behind and not _is_known_to_be_slow(db, pending, why)
    ]
    repeated = {pending.cause for pending in finished if facts.is_known(db, agent, cause_heard(pending.cause))}
    duplicates = _duplicates(everything) if any(pending.open for pending in finished) else set()
    lines = [
        *unchecked_lines(awaited, lambda pending: f"{why(pending)}; any error will follow", repeated),
        *finding_lines(finished, config, _news_among(everything), "new ", duplicates),
    ]
    slow_checks = _unknown(db, agent, ((_slow_heard(each), each.check) for each in behind if slow[each.key]))
    lines += [background_line(slow_checks.values())] if slow_checks else []
    # An agent that is working through its errors needs no list of the rest.
    edited = [pending for pending in finished if pending.key in touched]
    is_at_work = any(pending.has_shrunk for pending in edited)
    reminders = {} if is_at_work else _unknown(db, agent, reminder_lines(edited, duplicates))
    lines += reminders.values()
    return News(Answer(context=("\n".join(lines),) if lines else ()), finished, [*slow_checks, *reminders])


def at_stop(db: sqlite3.Connection, event: Event, config: Config, why: WhyWaiting) -> tuple[Answer, list[PendingCheck]]:
    """Return the answer to a Stop, and the checks that the answer mentions.

    The agent is sent back once if it has open errors, or proven findings that it has not been told. Otherwise the
    person is told. Heuristic findings, and those that someone else may have caused, never send the agent back.
    """
    about = [pending for pending in table.of_agent(db, event.agent) if pending.awaits_stop]
    checks, duplicates = active_checks(config.settings), _duplicates(about)

    def sends_back(tracked: TrackedFinding, pending: PendingCheck) -> bool:
        if tracked.finding in duplicates or pending.meanwhile or tracked.finding.score is not None:
            return False
        if tracked.state is FindingState.TOLD:
            return pending.check in checks and checks[pending.check].severity == "error"
        return tracked.state in _UNHEARD

    def to_hear(pending: PendingCheck) -> list[TrackedFinding]:
        return [each for each in pending.open if sends_back(each, pending) or each.state in _UNHEARD]

    unchecked = list(unchecked_lines(_without_known_obstacles(about, about), why))
    if not event.continued and any(sends_back(each, pending) for pending in about for each in pending.open):
        lines = (_SENT_BACK, *finding_lines(about, config, to_hear, "open ", duplicates), *unchecked)
        return Answer(Verdict.BLOCK, "\n".join(lines), "harness-open-errors"), about
    still_open = finding_lines(about, config, lambda pending: pending.open, "open ", duplicates)
    return Answer(notices=(*unchecked, *still_open)), about


def _slow_heard(pending: PendingCheck) -> str:
    return f"slow {pending.check}"


def _is_known_to_be_slow(db: sqlite3.Connection, pending: PendingCheck, why: WhyWaiting) -> bool:
    """Whether a check is merely still running, and the agent has been told that its findings come later.

    A check whose runs take about as long as the wait is waited for at some edits, and not at others.
    """
    return pending.due and why(pending) == STILL_RUNNING and facts.is_known(db, pending.agent, _slow_heard(pending))


def _news_among(everything: list[PendingCheck]) -> Callable[[PendingCheck], list[TrackedFinding]]:
    """Make a function that gives a check's untold findings, less those that the agent has from another run."""
    heard_from = {_place(each): pending for pending in everything for each in pending.heard}
    heard: dict[str, list[tuple[str, Finding]]] = defaultdict(list)
    for pending in everything:
        for each in pending.heard:
            heard[each.finding.path].append((pending.check, each.finding))

    def is_news(tracked: TrackedFinding, pending: PendingCheck) -> bool:
        if heard_from.get(_place(tracked), pending) is not pending:
            return False  # the runs for a library and for a package that uses it can see the same error
        return not echoes(pending.check, tracked.finding, heard[tracked.finding.path])

    return lambda pending: [each for each in pending.untold if is_news(each, pending)]


def _without_known_obstacles(about: list[PendingCheck], everything: list[PendingCheck]) -> list[PendingCheck]:
    """Leave out the checks that only wait for the agent to fix a syntax error, which another check reports."""
    unparsed = {each.finding.path for pending in everything for each in pending.open if each.finding.halts}
    return [pending for pending in about if pending.cause != NOT_WHOLE or unparsed.isdisjoint(pending.files)]


def _unknown(db: sqlite3.Connection, agent: Agent, texts: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Take pairs of a fact and a text, and return those whose fact is not yet stored for this agent."""
    return {fact: text for fact, text in texts if not facts.is_known(db, agent, fact)}


def _place(tracked: TrackedFinding) -> tuple[object, ...]:
    return *kind_of(tracked.finding), tracked.finding.anchors


def _duplicates(checks: Collection[PendingCheck]) -> set[Finding]:
    return duplicates_among((pending.check, each.finding) for pending in checks for each in pending.open)
