"""Writes changes as a unified diff, with as much of each file's content as the reader may see."""

import difflib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import git
from interlinked_harness.core.secrets.redact import MASK, redact
from interlinked_harness.guard.credential_files import holds_credentials, may_hold_credentials
from interlinked_harness.timeline import contents, git_state, git_undo
from interlinked_harness.timeline.contents import Damaged
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, GitChange, Version

_LARGEST_SHOWN = 2 << 20
_MOST_PARTS_SHOWN = 20
# In a file that is meant for credentials, any long word but a setting's name could be one.
_LONG_VALUE = re.compile(r"""(?<![^\s=:"'])(?!\[REDACTED|\w+[=:](?!/))[^\s"']{12,}""")


class Reader(Enum):
    PERSON = auto()  # sees everything
    UNKNOWN = auto()  # a pipe, which may lead to a model: credentials are masked
    AGENT = auto()  # likewise, and gets nothing of the files that git ignores or that are meant for credentials


class _NotShown(Exception):
    pass


def name_of(path: str, root: str) -> str:
    """Format a path for printing. Newlines are escaped, so that a name cannot pass for another line of output."""
    return path.removeprefix(f"{root}/").replace("\n", "\\n")


def of_files(
    storage: Storage, root: str, changes: Collection[Change], reader: Reader, withheld: Collection[str] | None = None
) -> Iterator[str]:
    """Yield the lines of the diff, with paths relative to `root`.

    A caller that writes many diffs can pass `withheld`, from `withheld_among`.
    """
    files = [change for change in changes if not change.is_of_a_folder]
    if withheld is None:
        withheld = withheld_among(storage, files) if reader is Reader.AGENT else ()
    for change in files:
        name, before, after = name_of(change.path, root).removeprefix("/"), change.before, change.after
        yield f"diff --git a/{name} b/{name}"
        if not before.content:
            yield f"new file mode {after.mode:o}"
        elif not after.content:
            yield f"deleted file mode {before.mode:o}"
        elif before.mode != after.mode:
            yield from (f"old mode {before.mode:o}", f"new mode {after.mode:o}")
        if change.path in withheld:
            yield "Its content is left out, since it may be private."
        elif before.content != after.content:
            yield from _hunks(storage, change, name, reader)


def withheld_among(storage: Storage, changes: list[Change]) -> set[str]:
    """The files whose content an agent is not shown."""
    return _withheld(list({change.path for change in changes})) | _copies_of_credentials(storage, changes)


def of_git(changes: Iterable[GitChange]) -> Iterator[str]:
    """A line for each part of git's own state."""
    changes = sorted(changes, key=lambda each: each.name.startswith((git_state.INDEX, git_state.FILE)))
    for change in changes[:_MOST_PARTS_SHOWN]:
        line = f"git: {git_undo.label(change)}: {_brief(change, change.before)} -> {_brief(change, change.after)}"
        yield line.replace("\n", "\\n")
    if len(changes) > _MOST_PARTS_SHOWN:
        yield f"git: and {len(changes) - _MOST_PARTS_SHOWN} more"


def _hunks(storage: Storage, change: Change, name: str, reader: Reader) -> Iterator[str]:
    try:
        texts = [_text(storage, version) for version in (change.before, change.after)]
    except (_NotShown, Damaged) as cause:
        yield f"Not shown, because {cause} ({change.before.size} -> {change.after.size} bytes)."
        return
    if reader is not Reader.PERSON:  # whole texts, since a private key is not recognised by some of its lines
        texts = [_masked(text, change.path) for text in texts]
        if texts[0] == texts[1] and texts[0]:
            yield "Only masked credentials differ."
    old_name = f"a/{name}" if change.before.content else os.devnull
    new_name = f"b/{name}" if change.after.content else os.devnull
    for line in difflib.unified_diff(_lines(texts[0]), _lines(texts[1]), old_name, new_name):
        yield line.removesuffix("\n").removesuffix("\r")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _text(storage: Storage, version: Version) -> str:
    if version.size > _LARGEST_SHOWN:
        raise _NotShown("it is too large")
    data = contents.read(storage, version.content) if version.content else b""
    if b"\0" in data:
        raise _NotShown("it is not text")
    return data.decode(errors="replace")


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [*(line + "\n" for line in whole), *filter(None, [rest])]


def _masked(text: str, path: str) -> str:
    text = redact(text)
    return _LONG_VALUE.sub(MASK, text) if may_hold_credentials(path) else text


def _withheld(paths: list[str]) -> set[str]:
    withheld = set(filter(may_hold_credentials, paths))
    checkouts = {path: git.checkout_of(os.path.dirname(path)) for path in paths}
    for checkout in set(checkouts.values()):
        own = [path for path in paths if checkouts[path] == checkout]
        try:
            withheld.update(git.ignored(checkout, own), (path for path in own if "/.git/" in path))
        except CannotRead:
            withheld.update(own)
    return withheld


def _copies_of_credentials(storage: Storage, files: list[Change]) -> set[str]:
    """Return the files whose content is identical to some version of a credentials file."""
    query = """SELECT path, content FROM files
        UNION SELECT path, content FROM changes UNION SELECT path, old_content FROM changes"""
    shown = {version.content for each in files for version in (each.before, each.after) if version.size}
    rows = ((storage.path(key), content) for key, content in storage.db.execute(query) if content in shown)
    secret = {content for path, content in rows if holds_credentials(path)}
    return {each.path for each in files if not secret.isdisjoint((each.before.content, each.after.content))}


def _brief(change: GitChange, value: bytes | None) -> str:
    if value is None:
        return "none"
    if change.name == git_state.STASH:
        return f"{len(value.splitlines())} saved"
    if value.startswith(b"ref: ") and change.name == git_state.HEAD:
        return os.fsdecode(value).removeprefix("ref: refs/heads/")
    return " ".join(each[:10].decode() for each in git_state.objects_in(change.name, value)) or "present"
