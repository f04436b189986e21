"""Advice based on what this agent and other agents have just done."""

import zlib
from collections.abc import Iterator

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import Doing
from interlinked_harness.checks.advice.tip import Occasion, Tip, When
from interlinked_harness.checks.findings import FOLLOW_UP, FOLLOWED_UP
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import FindingState
from interlinked_harness.core.text import count, listed


def _stale_read(at: Occasion) -> Iterator[tuple[str, str]]:
    edited_at = at.situation.store.read(visits.last_edit_by_another, at.situation.agent, at.path)
    if at.now - edited_at < at.settings.staleness_window_s:
        message = f"Another agent edited {at.name} {at.now - edited_at:.0f} s ago, and may not be done with it."
        yield at.path, f"{message} Read it again just before you change it."


def _reread(at: Occasion) -> Iterator[tuple[str, str]]:
    if at.reading.stamp and at.situation.store.read(visits.has_made, at.situation.agent, at.reading):
        yield at.path, f"{at.name} has not changed since you read it, so you need not read it again."


def _recently_failed(at: Occasion) -> Iterator[tuple[str, str]]:
    """Remind an agent that comes back to a file with open errors. One that never left it has only just been told."""
    last_edited = next((each.path for each in at.latest if each.doing is Doing.EDIT), None)
    if last_edited is None or (last_edited == at.path and at.when is When.EDIT):
        return
    own = at.situation.store.read(table.of_agent, at.situation.agent)
    told = [
        (pending.check, each)
        for pending in own
        for each in pending.open
        if each.state in (FindingState.TOLD, FindingState.SENT_BACK)
    ]
    if checks := sorted({check for check, each in told if each.finding.path == at.path}):
        yield f"{at.path} {checks}", f"{at.name} failed {listed(checks, 3)} after your edits, and that is still open."


def _follow_ups(at: Occasion) -> tuple[str, list[str], list[str]]:
    """The open follow-ups of changed exports: a digest of them, the files to update, and the changed files."""
    own = at.situation.store.read(table.of_check, at.situation.agent, FOLLOWED_UP)
    heard = [
        (pending, each.finding) for pending in own for each in pending.open if each.state is not FindingState.UNTOLD
    ]
    concerns = [(pending, each, each.concern) for pending, each in heard if each.concern]
    to_update = {
        path[len(pending.tree) + 1 :] for pending, each, concern in concerns for path in concern.users or [each.path]
    }
    names = sorted({concern.name for *_, concern in concerns})
    digest = f"{zlib.crc32(repr((names, sorted(to_update))).encode()):x}"
    return digest, sorted(to_update), [concern.provider for *_, concern in concerns]


def _unfinished(at: Occasion) -> Iterator[tuple[str, str]]:
    """Remind an agent that has changed an export, and after several calls has still not updated its users."""
    digest, to_update, _ = _follow_ups(at)
    if to_update:
        calls = at.situation.tally(tally := f"calls with follow-ups {digest}") + 1
        if calls <= at.settings.completion_reminder_threshold:
            at.situation.new_tallies.append(tally)
        if calls >= at.settings.completion_reminder_threshold:
            message = f"You changed an export {count(calls, 'call')} ago."
            yield digest, f"{message} Still to be updated: {listed(to_update, 5)}."


def _moving_on(at: Occasion) -> Iterator[tuple[str, str]]:
    """Warn an agent that edits an unrelated file while users of a changed export still need updating."""
    if not at.wants_all_advice:  # an agent orders its own edits, and `_unfinished` reminds one that forgets
        return
    _, to_update, providers = _follow_ups(at)
    planned = {at.situation.name_of(at.situation.real(each.path)) for each in at.situation.effects.writes[:100]}
    if at.is_code and to_update and at.path not in providers and planned.isdisjoint(to_update):
        message = f"Before you move on to {at.name}, your change to an export has yet to reach {listed(to_update, 5)}."
        yield str(sorted(set(providers))), message


_READING = When.READ | When.SKIM
TIPS = (
    Tip(
        "stale_read_warning", 1, "Another agent edited the file within `staleness_window_s`", _READING, _stale_read, 0.7
    ),
    Tip("redundant_reread", 1, "The agent has read all of the file, and it has not changed", When.READ, _reread, 0.5),
    Tip(
        "recently_failed",
        1,
        "The agent comes back to a file in which its errors are still open",
        _READING | When.EDIT,
        _recently_failed,
        0.65,
    ),
    Tip(
        FOLLOW_UP,
        1,
        "Users of a changed export are still not updated, after `completion_reminder_threshold` calls and at Stop",
        When.CALL,
        _unfinished,
        0.85,
    ),
    Tip(
        "impact_analysis",
        0,
        'With `advice: "all"`: an edit elsewhere, while follow-ups are open',
        When.EDIT,
        _moving_on,
        0.6,
    ),
)
