"""One daemon per project.

A POSIX record lock suits this better than `flock`: children do not inherit it, and the kernel names
its holder without handing it over, so there is no pid file to go stale.
"""

import fcntl
import os
import struct
import sys

from interlinked_harness.project.locations import Project

# `struct flock`, with the positions of its type and its pid.
_LAYOUT, _TYPE, _PID = ("qqihh", 3, 2) if sys.platform == "darwin" else ("hhqqi4x", 0, 4)


def acquire(project: Project) -> bool:
    """Hold the lock until this process ends. Closing any descriptor of the file would release it."""
    descriptor = os.open(project.lock_file, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return False
    os.set_inheritable(descriptor, True)  # so that it is still held when the daemon replaces its own code
    return True


def holder(project: Project) -> int | None:
    """The daemon's pid, or 0 if it lives in another pid namespace. Never call this from the daemon."""
    query = [0] * 5
    query[_TYPE] = fcntl.F_WRLCK
    try:
        with open(project.lock_file, "rb") as file:
            answer: tuple[int, ...] = struct.unpack(
                _LAYOUT, fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_LAYOUT, *query))
            )
    except FileNotFoundError:
        return None
    return None if answer[_TYPE] == fcntl.F_UNLCK else answer[_PID]
