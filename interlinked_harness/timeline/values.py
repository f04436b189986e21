"""The values of the timeline: a version of a file, a change to it, and the step that the change belongs to."""

import stat
from enum import IntFlag
from typing import NamedTuple

from interlinked_harness.core.errors import Refused
from interlinked_harness.core.events import Agent

UNDO, RESTORE = "undo", "restore"  # in place of a tool's name, for the steps that our own commands make


class TimelineError(Refused):
    """The timeline cannot do what was asked. The message gives the cause, worded for the user."""


class Version(NamedTuple):
    """What stood at a path: a file, a symlink, a folder, or nothing."""

    mode: int = 0  # as `lstat` gives it, or 0 for nothing
    content: str = ""  # its id in `contents.py`; a symlink's content is its target
    size: int = 0

    @property
    def exists(self) -> bool:
        return self.mode != 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


ABSENT = Version()


class Change(NamedTuple):
    """A path that went from one version to another. Once stored, its `id` gives the order of all changes."""

    path: str
    before: Version
    after: Version
    id: int = 0
    step: int = 0
    undone_by: int = 0  # the latest step that has reversed it

    @property
    def is_of_a_folder(self) -> bool:
        return not (self.before.content or self.after.content)


class GitChange(NamedTuple):
    """A part of git's own state that changed. `git_state.py` lists the names. None stands for no such part."""

    git_dir: str
    name: str
    before: bytes | None
    after: bytes | None
    id: int = 0
    step: int = 0
    undone_by: int = 0


class GitUse(IntFlag):
    """How a call has had git bring commits into the working files."""

    NONE = 0
    CHECKS_OUT = 1
    PULLS = 2
    COMBINES = 4  # by a merge, a rebase or a cherry-pick
    WITH_EDITS = 8  # it also ran something that may have edited files


class Step(NamedTuple):
    """One call that changed something, or all that changed between two calls."""

    id: int
    at: float
    agent: Agent | None
    turn: int
    tool: str | None  # None if no call made the changes
    subject: str
    is_certain: bool  # False if the call had no after-event, or another agent's command ran at the same time
    git_use: GitUse = GitUse.NONE


def kind_of_change(*, existed: bool, exists: bool) -> str:
    if existed and exists:
        return "modified"
    return "added" if exists else "deleted"
