"""One daemon per project.

A POSIX record lock suits this better than `flock`: children do not inherit it, and the kernel names
its holder without handing it over, so there is no pid file to go stale.
"""

import contextlib
import fcntl
import os
import struct
import sys
import time
from pathlib import Path

from interlinked_harness.core.project.locations import Project

# `struct flock`, with the positions of its type and its pid.
_LAYOUT, _TYPE, _PID = ("qqihh", 3, 2) if sys.platform == "darwin" else ("hhqqi4x", 0, 4)


def acquire(project: Project) -> bool:
    """Take the daemon's lock until this process ends. Returns False if another process holds it.

    Closing any descriptor of the lock file would release the lock.
    """
    descriptor = os.open(project.lock_file, os.O_RDWR | os.O_CREAT, 0o600)
    beat(project)  # first, or the previous daemon's old heartbeat would make this one look hung
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return False
    os.set_inheritable(descriptor, True)  # so that it is still held when the daemon replaces its own code
    return True


def beat(project: Project) -> None:
    """Record the daemon's heartbeat in the lock file's modification time.

    It uses the monotonic clock, which stops during sleep, so that a closed laptop does not look like a hung daemon.
    """
    with contextlib.suppress(OSError):
        os.utime(project.lock_file, (time.time(), time.monotonic()))


def silent_for_s(project: Project) -> float:
    """Return the seconds since the daemon's last heartbeat.

    The result is negative if the daemon is from a release that has no heartbeat.
    """
    return time.monotonic() - project.lock_file.stat().st_mtime


def holder(project: Project) -> int | None:
    """Return the pid of the daemon that holds the lock, or None if the lock is free.

    The pid is 0 if the daemon is in another pid namespace. Never call this from the daemon: closing the file would
    release its lock.
    """
    return holder_in(project.state)


def holder_in(state: Path) -> int | None:
    query = [0] * 5
    query[_TYPE] = fcntl.F_WRLCK
    try:
        with open(state / Project.LOCK_FILE, "rb") as file:
            answer: tuple[int, ...] = struct.unpack(
                _LAYOUT, fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_LAYOUT, *query))
            )
    except (FileNotFoundError, NotADirectoryError):
        return None
    return None if answer[_TYPE] == fcntl.F_UNLCK else answer[_PID]
