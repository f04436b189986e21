"""Works out what a transaction would write: each target as it is now, and the bytes that it would get."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_place
from interlinked_harness.transactions.manifests import MOST_BYTES, MOST_FILES, Aborted, Change, Code, Edit

_BOM = "\ufeff"


class State(NamedTuple):
    content: bytes
    mode: int


@dataclass(frozen=True)
class Target:
    name: str  # as it was given
    named: str  # the absolute path, with symlinks unresolved
    path: str  # the real path
    before: State | None
    content: bytes

    @property
    def is_changed(self) -> bool:
        return self.before is None or self.before.content != self.content


def propose(changes: Sequence[Change], cwd: str, root: str | None, *, may_repeat: bool) -> list[Target]:
    """Apply the changes in memory, and return each file with its proposed content.

    With no `root`, a file may lie anywhere. With `may_repeat`, a file that is named again takes its changes in
    order.
    """
    if len(changes) > MOST_FILES:
        raise Aborted(Code.INVALID_MANIFEST, f"that is more than {MOST_FILES:,} files at once")
    targets: dict[str, Target] = {}
    for change in changes:
        target = _captured(change.path, cwd, root)
        if target.path in targets and not may_repeat:
            raise Aborted(Code.INVALID_MANIFEST, "it is named twice", change.path)
        if target.path not in targets and target.before is None and change.content is None:
            raise Aborted(Code.READ_FAILED, "there is no such file", change.path)
        target = targets.get(target.path, target)
        text = _changed(target.content.decode(errors="surrogateescape"), change)
        targets[target.path] = replace(target, content=text.encode(errors="surrogateescape"))
    if sum(len(each.content) for each in targets.values()) > MOST_BYTES:
        raise Aborted(Code.INVALID_MANIFEST, f"the files would hold more than {MOST_BYTES >> 20} MB")
    return list(targets.values())


def state_of(name: str, folder: int | None = None) -> State | None:
    """Read a file's content and mode, or return None if it does not exist.

    Raises OSError for anything but an ordinary file of at most MOST_BYTES.
    """
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except FileNotFoundError:
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MOST_BYTES:
            raise OSError(f"it is not an ordinary file of at most {MOST_BYTES >> 20} MB")
        with open(descriptor, "rb", closefd=False) as file:
            return State(file.read(), stat.S_IMODE(status.st_mode))
    finally:
        os.close(descriptor)


def _captured(name: str, cwd: str, root: str | None) -> Target:
    if "\0" in name or name.endswith("/"):
        raise Aborted(Code.INVALID_MANIFEST, "that is not a valid file name", name)
    named = os.path.join(cwd, name)
    path = real_place(named)
    if root is not None and git.tree_of(path, root) is None:
        raise Aborted(Code.INVALID_MANIFEST, f"it lies outside the project at {root}", name)
    try:
        before = state_of(path)
    except OSError as error:
        raise Aborted(Code.READ_FAILED, error.strerror or str(error), name) from error
    return Target(name, named, path, before, before.content if before else b"")


def _changed(text: str, change: Change) -> str:
    if change.content is None:
        if "\0" in text:
            raise Aborted(Code.READ_FAILED, "it is binary or UTF-16, and edits need UTF-8 text", change.path)
        for number, edit in enumerate(change.all_edits):
            text = _edited(text, edit, number, change.path)
        return text
    if "\0" in text or "\0" in change.content:
        return change.content
    content = _with_endings_of(text, change.content)
    if text.startswith(_BOM) and not change.content.startswith(_BOM):
        return _BOM + content
    return content


def _edited(text: str, edit: Edit, number: int, name: str) -> str:
    """Apply one edit, whose `old_string` must occur exactly once.

    Line endings are ignored in the search, and everything outside the match stays byte for byte.
    """
    plain, old = (each.replace("\r\n", "\n") for each in (text, edit.old_string))
    start = plain.find(old)
    if start < 0:
        message = f"the old_string of edit {number} is not in it"
        raise Aborted(Code.OLD_STRING_NOT_FOUND, message, name, edit_index=number, match_count=0)
    if plain.find(old, start + 1) >= 0:
        matches = max(2, plain.count(old))
        message = f"the old_string of edit {number} is in it {matches} times; include more of the surrounding text"
        raise Aborted(Code.AMBIGUOUS_OLD_STRING, message, name, edit_index=number, match_count=matches)
    first, last = (_with_returns(text, plain, position) for position in (start, start + len(old)))
    model = text[first:last] if "\n" in old else text
    return text[:first] + _with_endings_of(model, edit.new_string) + text[last:]


def _with_returns(text: str, plain: str, position: int) -> int:
    """Convert a position in `plain`, which has LF in place of each CRLF, to the same position in `text`."""
    lines = plain.count("\n", 0, position)
    line_start = len(text) - len(text.split("\n", lines)[-1])
    return line_start + position - (plain.rfind("\n", 0, position) + 1)


def _with_endings_of(model: str, text: str) -> str:
    if "\n" not in model:
        return text
    plain = text.replace("\r\n", "\n")
    return plain.replace("\n", "\r\n") if 2 * model.count("\r\n") > model.count("\n") else plain
