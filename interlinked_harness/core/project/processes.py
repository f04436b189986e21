"""Other processes. psutil is imported late, since the hook seldom needs it."""

import contextlib
import os
import subprocess
from collections.abc import Collection, Iterable

from interlinked_harness.team.values import Process

_RUNTIMES = ("node", "bun")
_MOST_WRAPPERS = 4


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    import psutil

    for child in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
        with contextlib.suppress(psutil.Error):
            child.kill()
    process.kill()
    process.wait()


def program_in(command_line: Iterable[str]) -> str:
    names = (os.path.basename(word.strip()) for word in command_line if not word.startswith("-"))
    return next((name for name in names if name not in _RUNTIMES), "").partition(".")[0]


def ancestor_among(pid: int, programs: Collection[str]) -> Process | None:
    """It may be the process itself, or have started it through a few shells."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process: psutil.Process | None = psutil.Process(pid)
        for _ in range(_MOST_WRAPPERS):
            if process and program_in(process.cmdline()) in programs:
                return Process(process.pid, process.create_time())
            process = process and process.parent()
    return None


def is_running(known: Process) -> bool:
    """Start times shift when the clock is set, so only a clearly later one shows that the pid has been used again."""
    import psutil

    try:
        process = psutil.Process(known.pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < known.started_at + 60
    except psutil.Error:
        return False
