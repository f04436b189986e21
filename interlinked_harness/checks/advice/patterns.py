"""Advice from the error history, such as that a file or a part of it often fails its checks."""

from collections import Counter
from collections.abc import Iterator

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import Doing, Habit, Visit, habits_in
from interlinked_harness.checks.advice.tip import Occasion, Tip, When, told
from interlinked_harness.checks.history import failures
from interlinked_harness.core.text import count, listed

_HOUR_S = 3600
_BAND, _NEAR = 30, 10  # lines
_REPEATED = 2
_BURST = 3
_HABITS = {
    Habit.SAME_FILE: ("3 edits in a row to one file", "Read it again as a whole."),
    Habit.UNTESTED: ("5 edits since a test run", "Run the tests."),
    Habit.UNREAD: ("3 edits without a read", "Read what you are about to change."),
    Habit.NO_SHELL: ("4 edits without running anything", "Run what you have changed."),
}


def _edits(at: Occasion) -> list[failures.Failure]:
    """The file's failures, one for each edit, though an edit may fail several checks."""
    return list({each.at: each for each in at.failures}.values())


def _history(at: Occasion) -> Iterator[tuple[str, str]]:
    if any(each.session != at.situation.agent.parent.key for each in at.failures):
        checks = [name for name, _ in Counter(each.check for each in at.failures).most_common(3)]
        unfixed = len({each.at for each in at.failures if not each.is_fixed})
        message = f"{count(len(_edits(at)), 'recent edit')} of {at.name} failed {', '.join(checks)}"
        if unfixed:
            message += f"; {unfixed} with no fix on record"
        yield at.path, f"{message}. The latest: {at.failures[0].message}"


def _hot_region(at: Occasion) -> Iterator[tuple[str, str]]:
    bands = Counter(band for _, band in {(each.at, (each.line - 1) // _BAND) for each in at.failures if each.line})
    hot = [band for band, times in sorted(bands.items()) if times >= _REPEATED]
    if not (hot and at.texts):
        return
    before, after = map(str.splitlines, at.texts)
    first = _lines_alike(before, after) + 1
    last = max(first, len(before) - _lines_alike(before[::-1], after[::-1]))
    for band in hot:
        start, end = band * _BAND + 1, (band + 1) * _BAND
        if first <= end + _NEAR and last >= start - _NEAR:
            yield (
                f"{at.path} {band}",
                f"Lines {start} to {end} of {at.name} have failed {bands[band]} times. Take care there.",
            )


def _lines_alike(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((number for number, (one, other) in pairs if one != other), min(len(first), len(second)))


def _edit_pair(at: Occasion) -> Iterator[tuple[str, str]]:
    edits, situation = _edits(at), at.situation
    partners = Counter(name for each in edits for name in each.co_edited)
    usual = [name for name, times in partners.most_common() if times >= _REPEATED and 2 * times >= len(edits)]
    unwritten = [
        name
        for name in usual
        if at.has(name)
        and not situation.store.read(visits.has_made, situation.agent, Visit(Doing.EDIT, f"{at.tree}/{name}"))
    ]
    if unwritten:
        yield at.path, f"When edits of {at.name} failed, {listed(unwritten[:3], 3)} usually had to change too."


def _in_the_last_hour(at: Occasion) -> tuple[int, bool]:
    """How many edits of the file have failed in the last hour, and whether that is a burst."""
    times = [each.at for each in _edits(at)]
    recent = sum(at.now - each < _HOUR_S for each in times)
    hours = max(1, (at.now - min(times, default=at.now)) / _HOUR_S)
    return recent, recent >= _BURST and recent > _BURST * len(times) / hours


def _burst(at: Occasion) -> Iterator[tuple[str, str]]:
    recent, is_burst = _in_the_last_hour(at)
    if is_burst:
        yield at.path, f"{at.name} has failed {recent} times this hour, far more than it used to. Rethink the approach."


def _temporal(at: Occasion) -> Iterator[tuple[str, str]]:
    recent, is_burst = _in_the_last_hour(at)
    if recent >= _REPEATED and not is_burst:
        yield at.path, f"{at.name} has failed {recent} times in the last hour. Read it before you edit it again."


def _sequence(at: Occasion) -> Iterator[tuple[str, str]]:
    """Name a habit that has come before failures. One is enough, since they tend to hold together."""
    situation = at.situation
    if situation.knows(told("sequence-pattern", "")):
        return
    for habit in habits_in(at.latest):
        if (times := situation.store.read(failures.edits_failed_after, habit, at.remembered_since)) >= _REPEATED:
            what, advice = _HABITS[habit]
            yield "", f"You have made {what}. In this project, {times} edits have failed a check after that. {advice}"
            return


TIPS = (
    Tip("error_history", 0, "The file failed checks in other sessions", When.EDIT, _history, 0.6),
    Tip(
        "hot-region", 0, "2 failures in one band of 30 lines, within 10 lines of the edit", When.EDIT, _hot_region, 0.7
    ),
    Tip(
        "edit-pair",
        0,
        "A file that changed with this one in 2 failures, and in half of them",
        When.EDIT,
        _edit_pair,
        0.7,
    ),
    Tip("error-burst", 0, "3 failures in the last hour, over three times the file's average", When.EDIT, _burst, 0.75),
    Tip("temporal", 0, "2 failures in the last hour", When.EDIT, _temporal, 0.55),
    Tip(
        "sequence-pattern",
        0,
        "A habit that came before 2 failures: " + "; ".join(what for what, _ in _HABITS.values()),
        When.EDIT | When.CREATE,
        _sequence,
        0.5,
    ),
)
