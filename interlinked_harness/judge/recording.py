"""What an answered event leaves behind: its activity row, its agent's presence, and a report for the team."""

import os
import sqlite3
from collections.abc import Sequence

from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.events import Phase
from interlinked_harness.core.secrets.outline import outline_of
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store import activity
from interlinked_harness.core.store.activity import Entry
from interlinked_harness.core.store.store import Store
from interlinked_harness.team import cohort, outbox, reservations
from interlinked_harness.team.values import GuardEvent, Instant


def is_pressing(entry: Entry, store: Store) -> bool:
    """The next verdict may depend on it, or it must survive a crash. The rest can be written a moment later."""
    phase = entry.event.phase
    if phase is Phase.AFTER_TOOL:
        return bool(store.read_or_none(reservations.open_ones, entry.event.agent))
    return _is_reported(entry) if phase.gates_a_call else True


def record(db: sqlite3.Connection, entries: Sequence[Entry]) -> None:
    activity.record(db, entries)
    now = cohort.now()
    for entry in entries:
        ago = max(0, now.wall - entry.at - entry.duration_ms / 1000)
        if not entry.event.unreadable:
            cohort.hear(db, entry.event, entry.answer, Instant(now.wall - ago, now.awake - ago), entry.process)
        if _is_reported(entry):
            outbox.add(db, _report(entry))


def _is_reported(entry: Entry) -> bool:
    answer = entry.answer
    has_spoken = answer.verdict is not Verdict.ALLOW or bool(answer.rule_id)
    return entry.is_shared and entry.event.phase.gates_a_call and has_spoken and not entry.event.by_person


def _report(entry: Entry) -> GuardEvent:
    """Of the reason, only the first line: the others quote the call, and give the code that lets it through."""
    event, answer = entry.event, entry.answer
    reason = next(iter((answer.reason or "\n".join(answer.context)).splitlines()), answer.rule_id)
    summary = excerpt(outline_of(event), 200).replace(f"{event.cwd}/", "").replace(os.path.expanduser("~/"), "~/")
    tool = excerpt(event.call.name, 80) if event.call else ""
    is_block = answer.verdict is Verdict.BLOCK
    return GuardEvent(
        entry.at, cohort.label(event.agent.key), is_block, answer.rule_id, tool, summary, excerpt(reason, 480)
    )
