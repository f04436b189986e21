"""The first code that a worker process runs."""

import contextlib
import importlib
import multiprocessing
import os
import subprocess
from pathlib import Path

from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.supervisor.messages import Launch

_RUNTIME = "interlinked_workers.runtime"
# A process, because a thread cannot act while the worker is frozen or holds the GIL.
_WATCHER = 'read -r _; "$@"; kill -s KILL 0'


def boot(launch: Launch) -> None:
    os.setsid()
    _give_way(launch.niceness)
    front = multiprocessing.parent_process()
    assert front is not None
    # The sentinel is a pipe that only the front holds open, so it ends however the front dies.
    killer = isolated_python("interlinked_harness.supervisor.kill_session")
    subprocess.Popen(["/bin/sh", "-c", _WATCHER, "interlinked-watcher", *killer], stdin=front.sentinel)
    importlib.import_module(_RUNTIME).serve(launch)


def _give_way(niceness: int) -> None:
    """Lower this worker's priority. Linux shares the cores among sessions first, so its session's is set too."""
    os.nice(niceness)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(niceness))
