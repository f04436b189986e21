"""Runs the tests that are nearest to an edit in the import graph, in a copy of the project."""

import os
from pathlib import Path

from interlinked_harness.checks.check import Check, Past, Site
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import GAPS, CannotCheck, Inspection
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.tools import pytest, vitest
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.syntax.profiles import PYTHON, has_type, is_runnable_test
from interlinked_harness.core.text import count
from interlinked_harness.graph.live import TooLarge, graph_once
from interlinked_harness.graph.naming import WITH_NAMES, subject_of
from interlinked_harness.graph.relations import all_dependents, dependents, tests_to_run

_TESTS = "tests"
_MOST_RANKED = 500


def _locate(file: Path, tree: Path) -> Site | None:
    return (pytest.USAGE if has_type(file.name, PYTHON) else vitest.USAGE).locate(file, tree)


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if _TESTS not in inspection.notes:
        inspection.notes[_TESTS] = [os.path.relpath(test, inspection.folder) for test in _chosen(inspection)]
    return in_full_copy(inspection, _run) if inspection.notes[_TESTS] else NotApplicable()


def _chosen(inspection: Inspection) -> list[str]:
    """Choose the tests to run: all the edited files' own, and at most `max_dependent_tests` that mention them most."""
    try:
        graph = graph_once(str(inspection.tree), inspection.cache.parent)
    except TooLarge as error:
        raise CannotCheck(str(error)) from error
    edited = sorted({*map(str, inspection.files), *inspection.before})

    def within_reach(tests: list[str]) -> list[str]:
        return [each for each in dict.fromkeys(tests) if is_within(each, str(inspection.folder))]

    own = within_reach([test for path in edited for test in tests_to_run(graph, path, ())])
    direct = [test for path in edited for test in tests_to_run(graph, path, dependents(graph, path))]
    # A test that imports only a package reaches a file through its re-exports, or through the classes that use it.
    farther = sorted(test for path in edited for test in all_dependents(graph, path) if is_runnable_test(test))
    farther = [test for test in farther if not _is_in_a_nested_project(Path(test), inspection.folder)]
    others = [test for test in within_reach([*direct, *farther]) if test not in own]
    limit = inspection.tuning.max_dependent_tests
    if len(others) > limit:
        words = {subject_of(path).lower().removesuffix("s") for path in edited}
        mentions = {test: sum(map(inspection.text(test).lower().count, words)) for test in others[:_MOST_RANKED]}
        others.sort(key=lambda test: -mentions.get(test, 0))
        left_out = count(len(others) - limit, "more test file")
        inspection.notes[GAPS] = [
            f"{left_out} may depend on this edit, past the limit of {limit} (max_dependent_tests)"
        ]
    return [*own, *others[:limit]]


def _is_in_a_nested_project(test: Path, top: Path) -> bool:
    """Tell whether a test belongs to a nested project, such as an example, which has its own dependencies."""
    folders = (each for each in test.parents if top in each.parents)
    return any((folder / name).exists() for folder in folders for name in ("pyproject.toml", "package.json"))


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
