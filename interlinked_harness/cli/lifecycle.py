"""`interlinked harness start`, `stop` and `restart`."""

import contextlib
import os
import time
from typing import Any

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.project import lock, pause
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.service.managers import ManagerFailed, installed_service
from interlinked_harness.core.text import one_line
from interlinked_harness.hook import daemon

_START_TIMEOUT_S = 20.0
_SILENT_TIMEOUT_S = 5.0

_foreground_option = click.option("--no-daemon", is_flag=True, help="Stay in the foreground and log to the terminal.")
_verbose_option = click.option("--verbose", is_flag=True, help="Log every event.")


class _CannotStart(click.ClickException):
    exit_code = daemon.CANNOT_START


def ensure_running(project: Project, *flags: str, under_service: bool = False) -> dict[str, Any]:
    """Start the daemon unless it is running, wait until it answers, and return its status and pid.

    With `under_service` it starts nothing, and waits for the daemon that the service has been asked to start.
    """
    if pause.current(project, time.time()):
        raise click.ClickException("the harness is paused here. To resume: interlinked enable")
    is_starting = under_service or lock.holder(project) is None
    process = daemon.start(project, *flags) if is_starting and not under_service else None
    answers: list[dict[str, Any]] = []

    def has_settled() -> bool:
        answer = daemon.probe(project)
        if answer and not answer.get("is_shared") and (answer.get("under_service") or not under_service):
            answers.append(answer)
            return True
        has_ended = not is_starting or (process is not None and process.poll() is not None)
        return has_ended and lock.holder(project) is None

    daemon.wait_until(has_settled, _START_TIMEOUT_S if is_starting else _SILENT_TIMEOUT_S)
    if answers:
        pid = answers[0]["pid"]
        return {
            "status": "started" if is_starting and (process is None or process.pid == pid) else "already_running",
            "pid": pid,
        }
    if (pid := lock.holder(project)) is not None:
        raise click.ClickException(f"the daemon (pid {pid}) is not answering. Run: interlinked harness restart")
    if not is_starting:  # the daemon that held the lock was on its way out
        return ensure_running(project, *flags)
    last_line = read_text(project.stderr_file).strip().rpartition("\n")[2]
    raise _CannotStart(f"the daemon did not start: {one_line(last_line)} (see {project.stderr_file})")


def ensure_stopped(project: Project) -> dict[str, Any]:
    pid = lock.holder(project)
    with contextlib.suppress(ManagerFailed):  # or it would take a forced end for a crash, and start another
        if service := installed_service(project):
            service.stop()
    if pid is None:
        return {"status": "not_running", "pids": [], "survived": []}
    if lock.holder(project) != pid or daemon.stop(project, pid):
        return {"status": "stopped", "pids": [pid], "survived": []}
    return {"status": "still_running", "pids": [pid], "survived": [pid]}


def _start(project: Project, no_daemon: bool, verbose: bool, as_json: bool) -> None:
    flags = ["--verbose"] if verbose else []
    if no_daemon and lock.holder(project) is None and not pause.current(project, time.time()):
        command = daemon.command(project, *flags, "--foreground")
        os.execve(command[0], command, daemon.environment())
    result = ensure_running(project, *flags)
    show(as_json, result, [f"{'Started' if result['status'] == 'started' else 'Already running'}, pid {result['pid']}"])


@click.command(epilog="Example: interlinked harness start --no-daemon --verbose")
@_foreground_option
@_verbose_option
@json_option
def start(no_daemon: bool, verbose: bool, as_json: bool) -> None:
    """Start the daemon, unless it is running."""
    _start(current_project(), no_daemon, verbose, as_json)


@click.command(epilog="Example: interlinked harness stop")
@json_option
def stop(as_json: bool) -> None:
    """Stop the daemon.

    An agent's next call starts it again. To keep it off, use `interlinked disable`.
    """
    result = ensure_stopped(current_project())
    show(
        as_json,
        result,
        [result["status"].replace("_", " ").capitalize() + "".join(f", pid {pid}" for pid in result["pids"])],
    )
    if result["survived"]:
        raise SystemExit(1)


@click.command(epilog="Example: interlinked harness restart")
@_foreground_option
@_verbose_option
@json_option
def restart(no_daemon: bool, verbose: bool, as_json: bool) -> None:
    """Stop the daemon and start a new one. Pending checks and their results are kept."""
    project = current_project()
    if survivors := ensure_stopped(project)["survived"]:
        raise click.ClickException(f"the daemon (pid {survivors[0]}) could not be stopped")
    _start(project, no_daemon, verbose, as_json)
