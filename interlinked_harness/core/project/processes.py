"""Inspect and kill other processes. psutil is imported lazily, since the hook seldom needs it."""

import contextlib
import os
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

_RUNTIMES = ("node", "bun")
_MOST_WRAPPERS = 4

if TYPE_CHECKING:
    import subprocess


class Process(NamedTuple):
    pid: int
    started_at: float


def kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    import psutil

    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    process.kill()
    process.wait()


def program_in(command_line: Iterable[str]) -> str:
    names = (os.path.basename(word.strip()) for word in command_line if not word.startswith("-"))
    return next((name for name in names if name not in _RUNTIMES), "").partition(".")[0]


def ancestor_among(pid: int, programs: Collection[str]) -> Process | None:
    """Find the process that runs one of `programs`, among `pid` itself and its nearest ancestors.

    The program may have started `pid` through a few shells.
    """
    import psutil

    with contextlib.suppress(psutil.Error):
        process: psutil.Process | None = psutil.Process(pid)
        for _ in range(_MOST_WRAPPERS):
            if process and program_in(process.cmdline()) in programs:
                return Process(process.pid, process.create_time())
            process = process and process.parent()
    return None


def is_running(known: Process) -> bool:
    """Return whether a process that we saw earlier is still alive.

    Start times shift when the clock is set, so only a clearly later one shows that the pid has been reused.
    """
    import psutil

    try:
        process = psutil.Process(known.pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < known.started_at + 60
    except psutil.Error:
        return False
