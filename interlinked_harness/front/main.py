"""The daemon's process: the lock, logging, and replacing itself after an upgrade."""

import argparse
import asyncio
import contextlib
import gc
import os
import resource
import sys
import time
from pathlib import Path

import structlog

from interlinked_harness.core.project import lock, pause
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project, shared_daemon
from interlinked_harness.core.project.titles import set_title
from interlinked_harness.core.service.notify import notify
from interlinked_harness.front.daemon import Daemon, StartMode
from interlinked_harness.front.lifetime import Lifetime
from interlinked_harness.front.logs import start_logging
from interlinked_harness.front.shared import SharedDaemon
from interlinked_harness.hook import relay
from interlinked_harness.hook.daemon import CANNOT_START, stop
from interlinked_harness.hook.launcher import installed_python_and_relay
from interlinked_harness.pipeline.stages import preload

_OPEN_FILES = 4096  # a project takes about 20 and each waiting hook one, and macOS starts a process with room for 256
_THREAD_TURN_S = 0.0002  # after each system call, a verdict may wait this long for another thread


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("root", type=Path)
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--foreground", action="store_true")
    parser.add_argument("--service", action="store_true")
    parser.add_argument("--on-demand", action="store_true")
    parser.add_argument("--after-hang", action="store_true")
    parser.add_argument("--restarted-for")
    parser.add_argument("--serve", type=Path)  # the shared daemon's first project
    arguments, _ = parser.parse_known_args()  # an older release may be the one that starts us
    project = Project(arguments.root)
    try:
        return _run(project, arguments)
    except OSError as error:
        print(f"interlinked: the daemon cannot run: {error}", file=sys.stderr)
        # systemd is told not to retry after our exit code. launchd retries for ever after any code but 0.
        is_under_launchd = arguments.service and "NOTIFY_SOCKET" not in os.environ
        return 0 if is_under_launchd else CANNOT_START


def _run(project: Project, arguments: argparse.Namespace) -> int:
    build_id = relay.build_id()
    if project != shared_daemon() and not project.root.is_dir():
        raise FileNotFoundError(f"the project {project.root} is gone")
    os.umask(0o077)
    _allow_open_files()
    project.make_state()
    # A service takes over from a daemon that a hook has started. After an upgrade this process holds the lock itself.
    if arguments.service and not arguments.restarted_for and (other := lock.holder(project)):
        stop(project, other)
    if not lock.acquire(project) or (project != shared_daemon() and pause.current(project, time.time())):
        notify("READY=1")  # to systemd, a start that ends without this has failed
        return 0
    os.chdir(project.state)
    set_title("front", project)
    preload()
    gc.freeze()  # a full collection would walk all the rules, and hold up a verdict
    sys.setswitchinterval(_THREAD_TURN_S)
    _reap_children()
    logs = start_logging(project, verbose=arguments.verbose, to_terminal=arguments.foreground)

    async def serve() -> str | None:
        mode = StartMode(arguments.service, arguments.on_demand, arguments.after_hang and not arguments.restarted_for)
        lifetime = Lifetime(build_id, arguments.restarted_for and arguments.restarted_for.partition("@")[0])
        if project == shared_daemon():
            await SharedDaemon(project, lifetime, arguments.serve).run()
        else:
            await Daemon(project, lifetime, mode).run()
        # Sent while the loop still handles signals, since a second SIGTERM may be on its way.
        if not lifetime.newer_build:
            notify("STOPPING=1")
        return lifetime.newer_build

    try:
        newer_build = asyncio.run(serve())
        structlog.get_logger().info("restarting" if newer_build else "stopped")
    finally:
        logs.stop()
    if newer_build:
        _replace_self(newer_build)
    return 0


def _allow_open_files() -> None:
    with contextlib.suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, hard))


def _reap_children() -> None:
    """Reap the children of the code that this process ran before an upgrade."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _replace_self(build_id: str) -> None:
    """Run the new build in this process. The pid and the lock stay, so no second daemon can slip in."""
    python, relay_file = installed_python_and_relay() or (sys.executable, relay.__file__)
    command = isolated_python("interlinked_harness.front.main", python, Path(relay_file).parents[1])
    arguments = [each for each in sys.argv[1:] if not each.startswith("--restarted-for=")]
    os.execv(python, [*command, *arguments, f"--restarted-for={build_id}"])


if __name__ == "__main__":
    sys.exit(main())
