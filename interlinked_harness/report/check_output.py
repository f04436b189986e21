"""Reads where the errors are from the output of a linter or a type checker that the agent ran itself."""

import os
import re

from interlinked_harness.core.effects import UNKNOWN, Effects
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import real_place
from interlinked_harness.report.runs.commands import may_launch_tests

_MOST_PLACES = 200
_CHECKERS = (
    "mypy",
    "ruff",
    "pyright",
    "flake8",
    "pylint",
    "ty",
    "tsc",
    "eslint",
    "biome",
    "cargo",
    "go",
    "golangci-lint",
)
_ERROR_AT = lazy_regex(
    r"^(?: *--> )?([^\s:()]+\.\w+)(?::(\d+)(?::\d+)?(?::| - |$)|\((\d+),\d+\): )|^(/\S+)$|^ +(\d+):\d+ +error", re.M
)


def error_places(effects: Effects, text: str, *, has_tests: bool) -> tuple[tuple[str, int], ...]:
    """The files and lines at which the agent's own run of a linter or a type checker has found errors."""
    checkers = [each for each in effects.commands if each.program in _CHECKERS]
    if not has_tests:  # whose tracebacks name files and lines too
        checkers = checkers or [each for each in effects.commands if may_launch_tests(each)]
    if not checkers or UNKNOWN in checkers[0].cwd:
        return ()
    places, listed_file = dict[tuple[str, int], None](), ""
    for file, line, in_brackets, heading, below_heading in _ERROR_AT.findall(text)[: 4 * _MOST_PLACES]:
        listed_file = heading or listed_file  # ESLint names a file once, above its errors
        if number := line or in_brackets or below_heading:
            places[os.path.normpath(os.path.join(checkers[0].cwd, file or listed_file)), int(number[:9])] = None
    return tuple((real_place(path), line) for path, line in places if os.path.isfile(path))[:_MOST_PLACES]
