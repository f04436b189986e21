"""Works out which tests are still failing after a series of runs.

A run clears an earlier failure only if it selected that test.
"""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.syntax.profiles import profile_of
from interlinked_harness.report.values import FailedTest, Outcome, TestRun

UNNAMED = FailedTest("", "")  # stands for failures that a run has counted, and its output has not named

_RERUN_FAILURES = ("--lf", "--last-failed", "--onlyFailures", "--sw", "--stepwise")
_IGNORES_WARNINGS = lazy_regex(r"""(?:-W ?|(?i:warnings)=)["']?ignore|no:warnings""")
_LANGUAGES = {"go": "go", "cargo": "rust", **dict.fromkeys(("pytest", "unittest", "django"), "python")}


class Failure(NamedTuple):
    test: FailedTest
    run: TestRun  # the latest in which it failed

    @property
    def number(self) -> int:
        return self.run.failed - len(self.run.failing) if self.test == UNNAMED else 1


def failures_after(runs: Iterable[TestRun]) -> list[Failure]:
    standing: list[Failure] = []
    for run in (each for each in runs if each.outcome is not Outcome.UNKNOWN and not each.is_for_comparison):
        standing = [each for each in standing if each.test not in run.failing and not _covers(run, each)]
        standing += (Failure(test, run) for test in run.failing)
        if run.failed > len(run.failing):
            standing.append(Failure(UNNAMED, run))
    return standing


def language_of(run: TestRun) -> str:
    """Return the language that a run tests. It is empty for the project's own command, which may test any."""
    return _LANGUAGES.get(run.runner, "typescript") if run.runner else ""


def is_in_language(run: TestRun, path: str) -> bool:
    """Whether a run's tests could depend on a file. Any may depend on one that is not source code."""
    profile = profile_of(path)
    return (
        profile is None
        or language_of(run) in ("", profile.id)
        or profile.id not in (*_LANGUAGES.values(), "typescript")
    )


def selects_file(run: TestRun, path: str) -> bool:
    return any(is_within(path, each) for each in run.paths or (run.folder,))


def concerns(test: FailedTest, path: str, name: str) -> bool:
    """Whether a failure is that of a test in the source. `name` has " > " between its groups, or is empty for any."""
    if test.file and not is_same_file(test.file, path):
        return False
    if not test.file and not name:
        return f".{path.rpartition('/')[2].removesuffix('.py')}." in f".{test.name}."
    if not (name and test.name):
        return test != UNNAMED
    *groups, own = name.split(" > ")
    if path.endswith((".py", ".go", ".rs")):
        parts = re.split(r"::|[./]", test.name.partition("[")[0])
        return own in parts and (path.endswith(".rs") or all(each in parts for each in groups[-1:]))
    is_in_groups = " > " not in test.name or all(re.search(_as_pattern(each), test.name) for each in groups)
    return is_in_groups and re.search(rf"(?:^| > ){_as_pattern(own)}$", test.name) is not None


def is_same_file(as_run: str, path: str) -> bool:
    """Return whether a path in a runner's output means this file.

    A runner gives paths from its own root, which may lie above or below the folder in which it was started.
    """
    if as_run == path or os.path.exists(as_run):
        return as_run == path
    return as_run.split("/")[-1] == path.split("/")[-1]


def _as_pattern(title: str) -> str:
    """Turn a test's title into a regex, in which placeholders such as `%d` or `${name}` match anything."""
    return ".*".join(map(re.escape, re.split(r"%[sdifjop#]|\$\{[^}]*\}|\$[\w.]+", " ".join(title.split()))[:6]))


def _covers(run: TestRun, failure: Failure) -> bool:
    """Whether a run would have shown the failure again."""
    earlier, test = failure.run, failure.test
    if language_of(run) and language_of(earlier) and language_of(run) != language_of(earlier):
        return False
    if ("playwright" in (run.runner, earlier.runner)) and run.runner != earlier.runner:
        return False
    if run.command == earlier.command and run.folder == earlier.folder:
        return True
    is_same_code = run.position == earlier.position
    if is_same_code and _IGNORES_WARNINGS.search(run.command) and not _IGNORES_WARNINGS.search(earlier.command):
        return False  # the project may treat warnings as errors
    if run.is_indirect and not (run.paths or run.is_filtered):
        return run.total >= earlier.total or not run.total
    is_narrower = bool(run.names) or not set(run.filters) <= {*earlier.filters, *_RERUN_FAILURES}
    if is_narrower and not _selects_by_name(run, failure):
        return False
    if test.file and os.path.exists(test.file):
        return selects_file(run, test.file)
    if not test.file and test.name and any(concerns(test, path, "") for path in run.paths):
        return True
    return is_narrower or all(selects_file(run, each) for each in earlier.paths or (earlier.folder,))


def _selects_by_name(run: TestRun, failure: Failure) -> bool:
    if run.names and set(failure.run.names or [None]) <= set(run.names):
        return True
    spaced = " ".join((failure.test.file, failure.test.name.replace(" > ", " ")))
    alternatives = (each for name in run.names for each in re.split(r" or |\|", name))
    return any(each.strip("^$ ") in spaced for each in alternatives)
