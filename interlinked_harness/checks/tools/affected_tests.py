"""Runs the tests that are nearest to an edit in the import graph, in a copy of the project."""

import os
from pathlib import Path

from interlinked_harness.checks.check import Check, Past, Site
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.tools import pytest, vitest
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.syntax.profiles import PYTHON, has_type
from interlinked_harness.graph.live import TooLarge, graph_once
from interlinked_harness.graph.naming import WITH_NAMES
from interlinked_harness.graph.relations import dependents, tests_to_run

_TESTS = "tests"


def _locate(file: Path, tree: Path) -> Site | None:
    return (pytest.USAGE if has_type(file.name, PYTHON) else vitest.USAGE).locate(file, tree)


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if _TESTS not in inspection.notes:
        inspection.notes[_TESTS] = [os.path.relpath(test, inspection.folder) for test in _chosen(inspection)]
    return in_full_copy(inspection, _run) if inspection.notes[_TESTS] else NotApplicable()


def _chosen(inspection: Inspection) -> list[str]:
    """Choose the tests to run: all the edited files' own, and at most `max_dependent_tests` others."""
    try:
        graph = graph_once(str(inspection.tree), inspection.cache.parent)
    except TooLarge as error:
        raise CannotCheck(str(error)) from error
    edited = sorted({*map(str, inspection.files), *inspection.before})

    def within_reach(tests: list[str]) -> list[str]:
        return [each for each in dict.fromkeys(tests) if is_within(each, str(inspection.folder))]

    own = within_reach([test for path in edited for test in tests_to_run(graph, path, ())])
    others = within_reach([test for path in edited for test in tests_to_run(graph, path, dependents(graph, path))])
    return [*own, *[test for test in others if test not in own][: inspection.tuning.max_dependent_tests]]


def _run(inspection: Inspection) -> list[Finding]:
    tests = [test for name in inspection.notes[_TESTS] if (test := inspection.folder / name).exists()]
    in_python = [test for test in tests if has_type(test.name, PYTHON)]
    groups = ((pytest.run_tests, in_python), (vitest.run_tests, [test for test in tests if test not in in_python]))
    return [finding for run_tests, own in groups if own for finding in run_tests(inspection, own)]


CHECKS = (
    Check(
        id="affected_tests",
        description="Vitest or pytest, on the file's own tests and those of the files that use it",
        file_types=WITH_NAMES,
        locate=_locate,
        needs="the config of one of them, or one as a dependency",
        inspect=_inspect,
        timeout_ms=120_000,
        on_by_default=False,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
