"""Reaches, starts and stops a project's daemon from another process."""

import contextlib
import fcntl
import os
import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import orjson

from interlinked_harness.agents.registry import FOLDER_VARIABLES, PROVIDERS
from interlinked_harness.core.project import git, lock
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project, shared_daemon, user_state_dir
from interlinked_harness.hook import relay

if TYPE_CHECKING:
    import subprocess  # most hooks start nothing, so each function that does imports it

CONTROL = "control"  # takes the place of an agent's name in a request from the command line
SERVE = "serve"  # asks the shared daemon for a socket for the project in the payload
CANNOT_START = 78  # the exit code of a daemon that fails before it listens

_FIRST_COOL_DOWN_S = 10
_LONGEST_COOL_DOWN_S = 600
_GRACE_S = 3.0
_LATE_S = 3.0
_HUNG_S = 8.0  # four heartbeats


def command(project: Project, *flags: str) -> list[str]:
    return [*isolated_python("interlinked_harness.front.main"), str(project.root), *flags]


def environment() -> dict[str, str]:
    """Return our environment without what describes one session or one git call, since the daemon outlives both."""
    from interlinked_harness.core.service import notify  # it imports socket, which a hook can do without

    prefixes = ("GIT_", "INTERLINKED_LAUNCHER", git.DISTRUST_VARIABLE, *notify.VARIABLES, *FOLDER_VARIABLES)
    for provider in PROVIDERS.values():
        prefixes += (*provider.variables.prefixes, *provider.variables.session)
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def spawn(project: Project, *flags: str) -> "subprocess.Popen[bytes]":
    """Start the daemon as a detached process.

    It shares no descriptor with us, because an agent waits for as long as a hook's output stays open.
    """
    import subprocess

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


def start(project: Project, *flags: str) -> "subprocess.Popen[bytes] | None":
    """Start the daemon through the project's service if it has one that works, and directly otherwise."""
    # The managers import plistlib and an XML parser, and most hooks that get this far start nothing.
    from interlinked_harness.core.service.managers import ManagerFailed, installed_service

    with contextlib.suppress(ManagerFailed):
        if service := installed_service(project):
            service.start()
            return None
    return spawn(project, *flags)


def restore(project: Project) -> "subprocess.Popen[bytes]":
    """Put back the project's hooks, in a process of its own."""
    import subprocess

    quiet = subprocess.DEVNULL
    arguments = [*isolated_python("interlinked_harness.install.restoring"), str(project.root)]
    return subprocess.Popen(arguments, cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def heal(project: Project, *more_flags: str) -> None:
    """Start a daemon that is down, with one attempt however many hooks race. A hung daemon is killed first.

    The file of attempts gains a byte each time, and a daemon that comes up empties it, so one that cannot start is
    tried ever more rarely.
    """
    with contextlib.suppress(OSError), open(project.start_attempts_file, "ab", buffering=0) as attempts:
        fcntl.flock(attempts, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(attempts.fileno())
        flags = ["--on-demand", *more_flags]
        cool_down = min(_FIRST_COOL_DOWN_S * 2 ** min(status.st_size - 1, 10), _LONGEST_COOL_DOWN_S)
        is_cooling = status.st_size > 0 and 0 <= time.time() - status.st_mtime < cool_down
        if (pid := lock.holder(project)) and lock.silent_for_s(project) > _HUNG_S:
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: lock.holder(project) != pid, _GRACE_S)
            flags.append("--after-hang")
        if not is_cooling and lock.holder(project) is None:
            attempts.truncate(status.st_size + 1)  # which needs no room on the disk
            start(project, *flags)


def has_its_own(project: Project) -> bool:
    """Whether a project gets a daemon of its own: it is enabled, or a person has started one in it."""
    return project.manifest_file.exists() or project.lock_file.exists()


def ask_the_shared_one(project: Project) -> bool:
    """Have the shared daemon guard a project, starting it if need be. Returns True if it is ready to."""
    shared = shared_daemon()
    is_beating = lock.holder(shared) is not None and lock.silent_for_s(shared) < _LATE_S  # or asking would only wait
    if is_beating and relay.exchange(str(shared.root), CONTROL, SERVE, bytes(project.root), str(user_state_dir())):
        return True
    with contextlib.suppress(OSError):
        shared.make_state()
        shared.root.mkdir(exist_ok=True)
        heal(shared, f"--serve={project.root}")
    return False


def probe(project: Project) -> dict[str, Any] | None:
    """Ask the daemon for its status. Returns None if it does not answer."""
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
    """Stop the daemon with this pid, by force if need be. Returns True if it is gone."""
    if pid <= 0:  # to `kill`, that would mean a whole group of processes
        return False
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal_number)
        if wait_until(lambda: lock.holder(project) != pid, _GRACE_S):
            return True
    return False
