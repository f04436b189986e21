"""Finds the tests that a session wrote, saw fail, and then deleted or made to check less.

A comparison with the session's start cannot show these, so each is compared with how it stood when it last failed.
"""

import os
from collections.abc import Iterator, Sequence

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.report.runs import standing
from interlinked_harness.report.session import Session
from interlinked_harness.report.values import FailedTest, Kind, TestRun
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.edits import Edit, Sign
from interlinked_harness.report.weakening.suite_changes import SuiteChanges, tests_of
from interlinked_harness.timeline.values import Change, Version

_KINDS = (Kind.TEST_REMOVED, Kind.ASSERTION_REMOVED, Kind.ASSERTION_LOOSENED)
_SCRATCH = lazy_regex(r"(?i)(?<![a-z])(?:te?mp|scratch|probe|debug|repro)(?![a-z])")  # never meant to be kept
_MOST_RUNS = 10  # the latest


def signs(session: Session, runs: Sequence[TestRun]) -> Iterator[tuple[Sign, Change]]:
    """Yield each sign with the change that made it."""
    last_failures = {test: run for run in runs for test in run.failing if test.name}
    for run in [each for each in runs if each in last_failures.values()][-_MOST_RUNS:]:
        failed = [test for test, last in last_failures.items() if last is run]
        later = [each for each in session.changes if each.id > run.position and session.is_own_edit(each)]
        paths = [path for path in dict.fromkeys(each.path for each in later) if _is_compared(session, path)]
        if not (new := {path: names for path in paths if (names := _new_and_failed(session, path, run, failed))}):
            continue
        for sign in _signs_between(session, paths, run.position, session.end):
            if tests := [name for name in sign.tests if name in new.get(sign.path, ())]:
                changes = [each for each in later if each.path == sign.path]
                if first := next((each for each in changes if _is_there(sign, session, run, each)), None):
                    yield sign._replace(tests=tests, is_explained=True), first


def _is_compared(session: Session, path: str) -> bool:
    if _SCRATCH.search(os.path.basename(path)):
        return False
    return syntax.is_readable(path) and session.is_in_project(path) and path not in session.ignored


def _new_and_failed(session: Session, path: str, run: TestRun, failed: Sequence[FailedTest]) -> set[str]:
    """The names of a file's tests that failed in a run, and that the session had added to it."""

    def names_in(version: Version) -> set[str]:
        return {each.name for each in tests_of(path, session.name_of(path), _text(session, version))}

    first = next(each for each in session.changes if each.path == path and session.is_own_edit(each))
    if first.id > run.position:
        return set()
    start = session.trails[path][0].before if path in session.trails else first.before
    added = names_in(session.version_at(path, run.position)) - names_in(start)
    return {name for name in added if any(standing.concerns(test, path, name) for test in failed)}


def _is_there(sign: Sign, session: Session, run: TestRun, change: Change) -> bool:
    found = _signs_between(session, [sign.path], run.position, change.id)
    return any(each.kind is sign.kind and not set(each.tests).isdisjoint(sign.tests) for each in found)


def _signs_between(session: Session, paths: Sequence[str], start: int, end: int) -> list[Sign]:
    edits = [
        Edit(path, session.name_of(path), *(_text(session, session.version_at(path, at)) for at in (start, end)))
        for path in paths
    ]
    return [sign for sign in SuiteChanges(edits).signs() if sign.kind in _KINDS]


def _text(session: Session, version: Version) -> str | None:
    return assuming("", session.text, version) if version.exists else None
