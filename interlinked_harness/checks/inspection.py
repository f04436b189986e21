"""Gives a check what it needs for one run: the files, as they are or as they were, and a way to run its tool."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.environments.yarn import VIEW_VARIABLE
from interlinked_harness.checks.findings import Background, Tuning
from interlinked_harness.core.jobs import Obstacle
from interlinked_harness.core.project.files import decoded, read_text
from interlinked_harness.core.project.processes import kill_with_children
from interlinked_harness.core.text import one_line

_T = TypeVar("_T")
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_EXCEPTION = re.compile(r"^[\w.]{0,200}(?:Error|Exception): .*", re.M)
_MOST_OUTPUT = 32 << 20
_TOOL_ENVIRONMENT = {"NO_COLOR": "1", "FORCE_COLOR": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}


# Keys of `Inspection.notes` that any check may fill in its first look.
GAPS = "gaps"  # what the verdict leaves out, each as a cause for NOT CHECKED
PROVISIONAL = "provisional"  # present if the findings are still to be confirmed
SEEN = "seen"  # the files that a check of a whole folder has looked at, if that is not all of them

NOT_WHOLE = "the file is empty or does not parse; it is checked once it is whole"


class CannotCheck(Exception):
    """A check cannot give a verdict. The message is the cause that NOT CHECKED gives."""

    obstacle = Obstacle.FAILED


class TimedOut(CannotCheck):
    """The tool took longer than the check's `timeout_ms`."""

    obstacle = Obstacle.TIMED_OUT


class Paused(CannotCheck):
    """The check is under way, and has stopped only to let other work in."""

    obstacle = Obstacle.PAUSED


class NotStarted(CannotCheck):
    """The check needs a checker to be started, and has not been allowed to do that."""

    obstacle = Obstacle.NOT_STARTED


def cause_of_crash(output: str) -> str:
    """Pick the line that says most about why a program ended: the last exception that it names, or else its last."""
    return next(reversed(_EXCEPTION.findall(output)), (output.strip() or "no output").splitlines()[-1])


@dataclass(frozen=True)
class Run:
    """The exit code and the output of a program that has ended."""

    program: str
    exit_code: int
    stdout: str
    stderr: str

    @property
    def plain_output(self) -> str:
        """Both streams, without colours."""
        return _COLOURS.sub("", f"{self.stdout}\n{self.stderr}")

    def json(self, shape: type[_T], text: str | None = None) -> _T:
        """Decode the standard output, or else `text`, as JSON of this type. Raises CannotCheck if that fails."""
        try:
            return msgspec.json.decode(self.stdout if text is None else text, type=shape)
        except msgspec.DecodeError as error:
            raise self.unreadable() from error

    def json_lines(self, shape: type[_T]) -> list[_T]:
        return [self.json(shape, line) for line in self.stdout.split("\n") if line.startswith("{")]

    def unreadable(self) -> CannotCheck:
        cause = one_line(cause_of_crash(self.plain_output))
        return CannotCheck(f"{self.program} exited {self.exit_code} with no result that can be read: {cause}")


@dataclass(frozen=True)
class Inspection:
    """One run of one check.

    `tree`, `folder` and `files` lie under `view`. That is the folder of a private copy, or "" for the real project.
    """

    view: str
    tree: Path
    folder: Path
    files: tuple[Path, ...]  # the edited files that exist in this view
    gone: tuple[Path, ...]  # the edited files that no longer exist
    installation: Installation
    cache: Path
    scratch: Path
    timeout_s: float
    command: str | None = None
    tuning: Tuning = field(default_factory=Tuning)
    before: Mapping[str, bytes | None] = field(default_factory=dict)  # each edited file's earlier bytes, if any
    origins: Mapping[str, str] = field(default_factory=dict)  # where each moved file stood
    background: Background | None = None
    overlay: Mapping[str, bytes | None] = field(default_factory=dict)  # stands in for the disk in the second look
    adds_files: bool = False  # the overlay has proposed files that did not exist in the first look
    follows_users: bool = True  # also check the projects that use this one, unless each gets a run of its own
    is_after_merge: bool = False  # files have changed that have no earlier bytes in `before`
    may_be_provisional: bool = False
    notes: dict[str, list[str]] = field(default_factory=dict)  # from the first look, for the second

    @property
    def has_deletions(self) -> bool:
        return bool(self.gone)

    @property
    def program_folders(self) -> tuple[Path, ...]:
        return self.installation.program_folders

    def text(self, path: Path | str) -> str:
        """Return a file's text as this run should see it, or "" if the file does not exist."""
        return decoded(self.overlay[str(path)]) if str(path) in self.overlay else read_text(path)

    def text_before(self, path: Path | str) -> str:
        return decoded(self.before[str(path)]) if str(path) in self.before else read_text(path)

    def name_of(self, path: Path | str) -> str:
        return os.path.relpath(path, self.tree)

    def argument(self, path: Path) -> str:
        """Return a path as a tool's argument. The leading `./` keeps the name from being read as an option."""
        return os.path.join(".", os.path.relpath(path, self.folder))

    def path_of(self, reported: str) -> str:
        return os.path.normpath(self.folder / reported)

    def local_program(self, name: str) -> str | None:
        return shutil.which(name, path=os.pathsep.join(map(str, self.program_folders)))

    def program(self, name: str, fix: str) -> str:
        """Find a program. If it is not installed, raise CannotCheck with `fix`, which says how to install it."""
        found = self.installation.find(name)
        if found is None:
            raise CannotCheck(f"this project uses {name}, but it is not installed ({fix})")
        return found

    def environment(self) -> dict[str, str]:
        return self.installation.variables() | _TOOL_ENVIRONMENT | {"PWD": str(self.folder), VIEW_VARIABLE: self.view}

    def run(self, argv: Sequence[str | Path], *, env: Mapping[str, str] = {}, stdin: Path | str = os.devnull) -> Run:
        """Run a program in the check's folder. Raises CannotCheck if it cannot start, is killed or times out."""
        name = os.path.basename(argv[0])
        # Files, not pipes: a child that the tool leaves behind would hold a pipe open.
        with tempfile.TemporaryFile(dir=self.scratch) as stdout, tempfile.TemporaryFile(dir=self.scratch) as stderr:
            try:
                with open(stdin, "rb") as given:
                    variables = {**self.environment(), **env}
                    process = subprocess.Popen(
                        argv, cwd=self.folder, env=variables, stdin=given, stdout=stdout, stderr=stderr
                    )
                process.wait(self.timeout_s)
            except OSError as error:
                raise CannotCheck(f"{name} could not be started: {error}") from error
            except subprocess.TimeoutExpired as error:
                kill_with_children(process)
                raise TimedOut(f"it took longer than its timeout_ms of {self.timeout_s * 1000:.0f}") from error
            # Ruff takes any FORCE_COLOR for a yes. The standard output is left as it is, since it may be a file's text.
            run = Run(name, process.returncode, _read(stdout), _COLOURS.sub("", _read(stderr)))
        if run.exit_code < 0 or run.exit_code >= 126:  # not found, not executable, or killed
            raise run.unreadable()
        return run


def _read(output: IO[bytes]) -> str:
    if output.seek(0, os.SEEK_END) > _MOST_OUTPUT:
        raise CannotCheck(f"it printed more than {_MOST_OUTPUT >> 20} MB")
    output.seek(0)
    return output.read().decode(errors="replace")
