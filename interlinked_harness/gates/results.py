"""The types that describe the outcome of running a gate."""

from dataclasses import dataclass
from typing import NamedTuple

from interlinked_harness.core.config.gates import Gate


class CannotRun(Exception):
    """A gate could not be run. The message says why."""


class Fault(NamedTuple):
    message: str
    path: str = ""  # empty for what a project's own program prints
    line: int = 0
    key: str = ""


@dataclass(frozen=True)
class Result:
    gate: Gate
    tree: str
    files: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    obstacle: str = ""  # why it could not run, or not on all of the files
    failing: tuple[str, ...] = ()

    @property
    def passes(self) -> bool:
        return not (self.faults or self.obstacle)
