"""What gates remember. Each record is a small file, which can be read where a sandbox would not open the store."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.locations import Project

_R = TypeVar("_R", bound=Struct)


class Seen(Struct):
    """A gated file's content when a hook last checked it, and the agent that wrote it. Stored by the file's path."""

    digest: str = ""
    named_by: Agent | None = None


class Approval(Struct):
    """The digest of a command gate that a person has approved. Stored by the gate's id."""

    digest: str = ""


class KnownKeys(Struct):
    """The keys that a bibliography had when it was last read. Stored by the file's path."""

    stamp: tuple[int, ...] = ()
    keys: list[str] = []
    doubted: list[str] = []  # they appeared during an agent's call


class Watch(Struct):
    """A session's progress with the gates: which changes are checked, and which files fail. Stored by its key."""

    # For each tree, from the turn's first write to its end: the time, in ns, up to which changes are dealt with.
    since: dict[str, int] = {}
    failing: dict[str, tuple[str, str]] = {}  # by path: its tree, and the `agent_id` of its writer
    refusals: dict[str, int] = {}  # of Stop, in a row, by `agent_id`
    was_told_of_obstacle: bool = False
    has_given_up: bool = False
    stamps: dict[str, dict[str, tuple[int, ...]]] = {}  # what the first release stored in place of `since`

    def __post_init__(self) -> None:
        for tree, files in self.stamps.items():
            self.since[tree] = 1 + max((changed_ns for *_, changed_ns in files.values()), default=0)
        self.stamps = {}


def file_of(project: Project, kind: type[Struct], name: str) -> Path:
    return project.state / "gates" / kind.__name__.lower() / hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def load(project: Project, kind: type[_R], name: str) -> _R:
    """Read a record, or make an empty one if there is none. Raises CannotRead."""
    try:
        return msgspec.convert(json.loads(read_text(file_of(project, kind, name))), kind)
    except (ValueError, msgspec.ValidationError):
        return kind()


def save(project: Project, record: Struct, name: str) -> None:
    project.make_state()
    replace_file(file_of(project, type(record), name), json.dumps(msgspec.to_builtins(record)).encode())


def prune(project: Project, kind: type[Struct], before: float) -> None:
    for file in file_of(project, kind, "").parent.glob("*"):
        with contextlib.suppress(OSError):
            if file.stat().st_mtime < before:
                file.unlink()


def digest_of(path: str) -> str:
    """The digest of a file's content, or empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
