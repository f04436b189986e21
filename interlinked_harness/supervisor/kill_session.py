"""Ends a worker's whole session. A process group is not enough: `timeout` and job control start their own."""

import contextlib
import os
import signal

import psutil


def kill_session(session: int) -> None:
    # macOS lists the kernel as pid 0. To `getsid` that number means this process, and to `kill` its whole group.
    spared = {0, os.getpid(), os.getppid()}
    # Twice, for a child that was forked during the first pass.
    for pid in (pid for _ in range(2) for pid in psutil.pids() if pid not in spared):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == session:
                os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    kill_session(os.getsid(0))
