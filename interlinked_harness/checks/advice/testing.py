"""Advice to write or run a test before changing a file."""

import os
from collections.abc import Iterator

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import Doing, Visit
from interlinked_harness.checks.advice.tip import Occasion, Tip, When
from interlinked_harness.core.store import facts
from interlinked_harness.core.syntax.profiles import has_type, is_runnable_test
from interlinked_harness.core.text import listed
from interlinked_harness.graph.naming import WITH_NAMES, language_name_of, subject_of, wants_tests

_TEST_FOLDERS = ("tests", "test", "__tests__")


def _test_first(at: Occasion) -> Iterator[tuple[str, str]]:
    situation, language = at.situation, language_name_of(at.path)
    is_nudge = at.settings.test_first_mode == "nudge"
    # Rust keeps its tests inside the file.
    if not (language and has_type(at.path, (*WITH_NAMES, ".go")) and wants_tests(at.name)):
        return
    once_for = "" if is_nudge else at.path
    if tests := at.summary.tests:
        if not situation.store.read(visits.has_made, situation.agent, Visit(Doing.TEST)):
            yield once_for, f"No test has been run yet. Run {listed(tests, 2)}, to know what passed before your change."
    elif (language in at.of_tree.tests or not is_nudge) and not _has_a_test(at):
        yield once_for, f"{at.name} has no test. Write one that fails first."


def demand_for_a_test(at: Occasion) -> str:
    """The reason to refuse a new file that has no test, or empty. Only `test_first_mode: enforce` gives one."""
    is_enforced = (
        at.settings.test_first_mode == "enforce" and at.when is When.CREATE and not (at.write and at.write.origin)
    )
    return next((message for _, message in _test_first(at)), "") if is_enforced else ""


def _has_a_test(at: Occasion) -> bool:
    """Whether the file has a test by its name. The graph knows nothing of a file that is still to be written."""
    folder, name = os.path.split(at.name)
    stem, ending = os.path.splitext(name)
    names = (f"test_{name}", *(f"{stem}{mark}{ending}" for mark in (".test", ".spec", "_test")))
    folders = (folder, *_TEST_FOLDERS, *(f"{folder}/{each}" for each in _TEST_FOLDERS))
    written = at.situation.store.read(facts.starting_with, at.situation.agent, "wrote ")
    planned = (*written, *(each.path for each in at.situation.effects.writes))
    return any(at.has(f"{place}/{each}") for place in folders for each in names) or any(
        is_runnable_test(each) and subject_of(each) == subject_of(at.path) for each in planned
    )


TIP = Tip(
    "test_first",
    2,
    "The file has no test, or the agent has run none yet",
    When.EDIT | When.CREATE,
    _test_first,
    0.5,
    needs_graph=True,
)
TIPS = (TIP,)
