"""A file at the start of a session and at a later point, and what the detectors report about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from interlinked_harness.core.syntax.profiles import is_runnable_test, is_test
from interlinked_harness.report.values import Kind


@dataclass(frozen=True, eq=False)
class Edit:
    path: str
    name: str  # from the top of the project
    before: str | None  # None if there was no such file
    after: str | None

    @property
    def is_of_tests(self) -> bool:
        return is_test(self.name) or is_runnable_test(f"/{self.name}")

    @cached_property
    def added(self) -> dict[int, str]:
        """The new lines by their numbers. A line that has only moved or been indented is not new."""
        return _lines_only_in(self.after, self.before)

    @cached_property
    def removed(self) -> dict[int, str]:
        return _lines_only_in(self.before, self.after)


class Sign(NamedTuple):
    """A possible weakening that a detector found. `Finder` later adds its step, and whether it followed a failure."""

    kind: Kind
    path: str
    line: int
    detail: str
    tests: Sequence[str] = ()  # those in `path` that it concerns; an empty name stands for any
    code: str = ""  # for a suppression, the line without it; empty if it is for the whole file
    is_explained: bool = False
    is_doubtful: bool = False  # honest work often looks the same, so it never counts as following a failure
    is_of_new_tests: bool = False  # a test may be written with a skip, so it counts only if the test had failed

    @property
    def key(self) -> tuple[Kind, str, str]:
        return self.kind, self.path, self.detail


def _lines_only_in(text: str | None, other: str | None) -> dict[int, str]:
    spare, lines = Counter(line.strip() for line in (other or "").split("\n")), {}
    for number, line in enumerate((text or "").split("\n"), 1):
        if spare[line.strip()] > 0:
            spare[line.strip()] -= 1
        elif line.strip():
            lines[number] = line
    return lines
