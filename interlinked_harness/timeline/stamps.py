"""What shows that a file has changed, without reading it."""

import os
import time
from collections.abc import Iterable

from interlinked_harness.core.project.files import Stamp
from interlinked_harness.timeline.contents import UNREAD


def unread_id(status: os.stat_result, logs: Iterable[os.stat_result] = ()) -> str:
    """The id of a file's content until it has been read. A database's `logs` are part of its content."""
    return UNREAD + "+".join(f"{each.st_ino}-{each.st_size}-{each.st_mtime_ns}" for each in (status, *logs))


def stamp_from(status: os.stat_result, logs: Iterable[os.stat_result] = ()) -> str:
    """Return a stamp that changes whenever the file does: its unread id and its ctime, which no program can set back.

    A file that has only just been written gets the id alone, since a second write could leave all of it the same.
    Such a stamp never counts as unchanged.
    """
    logs = list(logs)
    changed_ns = max(each.st_ctime_ns for each in (status, *logs))
    is_settled = Stamp(0, 0, changed_ns).is_older_than(time.time_ns())
    return unread_id(status, logs) + (f" {changed_ns}" if is_settled else "")


def is_unchanged(earlier: str, now: str) -> bool:
    return earlier == now and " " in now


def id_in(stamp: str) -> str:
    return stamp.partition(" ")[0]


def status_of(path: str) -> os.stat_result | None:
    """`lstat`, or None if there is nothing at the path."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
