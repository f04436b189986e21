"""The ways to get a file's content into the storage: read it, clone it, copy it or link to it."""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import stat
import sys
from pathlib import Path

from interlinked_harness.timeline import contents, databases
from interlinked_harness.timeline.contents import LARGEST_IN_DATABASE, Kept, Prepared
from interlinked_harness.timeline.stamps import status_of, unread_id
from interlinked_harness.timeline.storage import Storage

_FICLONE = 0x40049409
_LEFT_FREE = 64 << 20


class NotSaved(Exception):
    """A file's content could not be saved. The message completes "it is not saved, because …"."""


class Outdated(NotSaved):
    """The file is no longer the one that was to be saved."""


def read_small(path: str, mode: int) -> bytes:
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    # Something else may have taken the file's place: a symlink must not be followed, and a pipe would block.
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read() or b""


def take(storage: Storage, path: str, expected: str, *, why_no_copy: str = "", may_link: bool = False) -> Prepared:
    """Prepare the content of a file that has the `expected` unread id, in the cheapest way. Raises NotSaved.

    A hard link will do only for a file that is about to be deleted or renamed.
    """
    target = None
    try:
        status, logs = os.lstat(path), databases.logs_of(path)
        # A database may go on changing. Any consistent copy of it is better than none.
        if not logs and unread_id(status) != expected:
            raise Outdated("it keeps changing")
        if status.st_size <= LARGEST_IN_DATABASE and not logs:
            if why_no_copy:
                raise NotSaved(why_no_copy)
            prepared = contents.prepare(read_small(path, status.st_mode))
        else:
            target = contents.temporary_file(storage)
            kept = _share(path, target, may_link=may_link) if not logs else None
            if kept and (why_no_copy or kept is Kept.LINK):
                prepared = Prepared(expected, status.st_size, kept, target)
            else:
                if not kept:
                    _copy(storage, path, target, status.st_size, why_no_copy, has_logs=bool(logs))
                prepared = _hashed(target, kept or Kept.COPY)
        if not logs and ((now := status_of(path)) is None or unread_id(now) != expected):
            raise Outdated("it keeps changing")
    except (NotSaved, OSError, sqlite3.Error) as error:
        if target:
            target.unlink(missing_ok=True)
        raise _explained(error) from None
    return prepared


def clone(source: str | Path, target: str | Path) -> bool:
    """Make `target` a copy that shares the source's blocks, and return whether the file system could."""
    if sys.platform == "darwin":
        import ctypes

        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with (
        open(source, "rb") as original,
        open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new,
        contextlib.suppress(OSError),
    ):
        fcntl.ioctl(new, _FICLONE, original.fileno())
        return True
    os.unlink(target)
    return False


def _share(path: str, target: Path, *, may_link: bool) -> Kept | None:
    if clone(path, target):
        return Kept.CLONE
    if may_link:
        with contextlib.suppress(OSError):  # the state folder may be on another file system
            os.link(path, target)
            return Kept.LINK
    return None


def _copy(storage: Storage, path: str, target: Path, size: int, why_not: str, *, has_logs: bool) -> None:
    if why_not:
        raise NotSaved(why_not)
    if contents.free_bytes(storage) < size + _LEFT_FREE:
        raise NotSaved("the disk has no room for a copy")
    if has_logs:
        databases.copy_consistently(path, target)
    else:
        shutil.copyfile(path, target)


def _hashed(target: Path, kept: Kept) -> Prepared:
    target.chmod(0o600)
    with target.open("rb") as file:
        return Prepared(contents.id_of_file(file), target.stat().st_size, kept, target)


def _explained(error: Exception) -> NotSaved:
    if isinstance(error, NotSaved):
        return error
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Outdated("it is gone")
    return NotSaved(f"it could not be copied ({getattr(error, 'strerror', None) or error})")
