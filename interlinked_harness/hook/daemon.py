"""Reaching, starting and stopping a project's daemon from another process."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable
from typing import Any

import orjson

from interlinked_harness.core.project import lock
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project, user_state_dir
from interlinked_harness.core.service import notify
from interlinked_harness.core.service.managers import ManagerFailed, installed_service
from interlinked_harness.hook import relay

CONTROL = "control"  # takes the place of an agent's name in a request from the command line
PROPOSAL = "proposal"  # such a request's event, when it has files to judge
CANNOT_START = 78  # the exit code of a daemon that fails before it listens

_FIRST_COOL_DOWN_S = 10
_LONGEST_COOL_DOWN_S = 600
_GRACE_S = 3.0
_HUNG_S = 8.0  # four heartbeats
# A hook's environment describes one session and one git call, and the daemon outlives both.
_NOT_INHERITED = (
    *("GIT_", "CLAUDE", "CODEX_", "ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_API_", "COPILOT_", "CURSOR_", "OPENCODE"),
    *("PI_", "INTERLINKED_LAUNCHER", *notify.VARIABLES),
)


def command(project: Project, *flags: str) -> list[str]:
    return [*isolated_python("interlinked_harness.front.main"), str(project.root), *flags]


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}


def spawn(project: Project, *flags: str) -> subprocess.Popen[bytes]:
    """It shares no descriptor with us: an agent waits for as long as a hook's output stays open."""
    project.make_state()
    with open(project.stderr_file, "ab") as stderr:
        stderr.truncate(0)
        return subprocess.Popen(
            command(project, *flags),
            cwd=project.state,
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=stderr,
            stderr=stderr,
            start_new_session=True,
        )


def start(project: Project, *flags: str) -> subprocess.Popen[bytes] | None:
    """Through the project's service, if it has one that works."""
    with contextlib.suppress(ManagerFailed):
        if service := installed_service(project):
            service.start()
            return None
    return spawn(project, *flags)


def restore(project: Project) -> subprocess.Popen[bytes]:
    """Puts back the hooks, in a process of its own."""
    quiet = subprocess.DEVNULL
    arguments = [*isolated_python("interlinked_harness.install.restoring"), str(project.root)]
    return subprocess.Popen(arguments, cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def heal(project: Project) -> None:
    """One attempt, however many hooks race; a hung daemon is killed first. The file gains a byte per attempt,
    and a daemon that comes up empties it, so one that cannot start is tried ever more rarely."""
    with contextlib.suppress(OSError), open(project.start_attempts_file, "ab", buffering=0) as attempts:
        fcntl.flock(attempts, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(attempts.fileno())
        replaced = False
        cool_down = min(_FIRST_COOL_DOWN_S * 2 ** min(status.st_size - 1, 10), _LONGEST_COOL_DOWN_S)
        is_cooling = status.st_size > 0 and 0 <= time.time() - status.st_mtime < cool_down
        if (pid := lock.holder(project)) and lock.silent_for_s(project) > _HUNG_S:
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: lock.holder(project) != pid, _GRACE_S)
            replaced = True
        if not is_cooling and lock.holder(project) is None:
            attempts.truncate(status.st_size + 1)  # which needs no room on the disk
            start(project, "--on-demand", *["--after-hang"] * replaced)


def probe(project: Project) -> dict[str, Any] | None:
    """The daemon's own account of itself, or None if it does not answer."""
    reply = relay.exchange(str(project.root), CONTROL, "status", b"", str(user_state_dir()))
    return orjson.loads(reply[1]) if reply else None


def wait_until(condition: Callable[[], object], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def stop(project: Project, pid: int) -> bool:
    """Whether the daemon with this pid is gone."""
    for signal_number in (signal.SIGTERM, signal.SIGKILL) if pid > 0 else ():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal_number)
        if wait_until(lambda: lock.holder(project) != pid, _GRACE_S):
            return True
    return False
