"""`interlinked harness status`."""

from collections.abc import Iterator
from typing import Any

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.config.source import ConfigSource
from interlinked_harness.hook import daemon
from interlinked_harness.hook.launcher import installed_python_and_relay
from interlinked_harness.install.settings_file import Refused, SettingsFile
from interlinked_harness.project import lock
from interlinked_harness.project.locations import Project
from interlinked_harness.project.manifest import Footprint
from interlinked_harness.providers.registry import PROVIDERS
from interlinked_harness.supervisor.pools import configured_pools


@click.command(epilog="Example: interlinked harness status --json")
@json_option
def status(as_json: bool) -> None:
    """Show the daemon, the hooks and the worker pools. Exits 1 if the daemon is alive but silent."""
    report = _report(current_project())
    show(as_json, report, _lines(report))
    if report["liveness"] == "zombie":
        raise SystemExit(1)


def _report(project: Project) -> dict[str, Any]:
    config = ConfigSource(project).load()
    answer = daemon.probe(project)
    pid = lock.holder(project)
    problems = list(config.problems)
    hooked = []
    for provider in PROVIDERS.values():
        try:
            file = SettingsFile(project, provider, Footprint())
        except Refused as error:
            problems.append(str(error))
            continue
        if "PreToolUse" in file.installed_events:
            hooked.append(provider.name)
            problems += file.warnings()
    if hooked and installed_python_and_relay() is None:
        problems.append("The hook launcher is missing, or runs an install that is gone. Run: interlinked enable")
    if answer and answer["store_problem"]:
        problems.append(
            f"{project.store_file} cannot be written, so edits are not checked: {answer['store_problem']}. "
            "If it is damaged, stop the daemon and move the file away."
        )
    at_rest: dict[str, object] = {"queued": 0, "restarts": 0, "not_checked": 0, "last_failure": None, "workers": []}
    return {
        "running": answer is not None,
        "liveness": "answering" if answer else "not_running" if pid is None else "zombie",
        "socket_answered": answer is not None,
        "pid": pid,
        "project": str(project.root),
        "enabled": config.enabled,
        "paused": project.pause_file.exists(),
        "clients": hooked,
        "socket_path": str(project.socket),
        "state_dir": str(project.state),
        "rss_mb": None,
        "last_event_at": None,
        "problems": problems,
        "unknown_config_keys": list(config.unknown_keys),
        "change_feeds": [],
        "pools": {spec.name: {"size": spec.size, **at_rest} for spec in configured_pools(config.settings)},
        **(answer or {}),
    }


def _daemon_line(report: dict[str, Any]) -> str:
    if report["paused"]:
        return "paused: nothing is guarded or checked. To resume: interlinked enable"
    if report["liveness"] == "zombie":
        return f"NOT ANSWERING (pid {report['pid']}). Run: interlinked harness restart"
    if not report["running"]:
        return "not running" + ("; the next hook starts it" if report["enabled"] else "")
    return (
        f"running, pid {report['pid']}, {report['rss_mb']:.0f} MB, last event: {report['last_event_at'] or 'none yet'}"
    )


def _lines(report: dict[str, Any]) -> Iterator[str]:
    titles = ", ".join(PROVIDERS[name].title for name in report["clients"])
    yield f"Project  {report['project']}"
    yield f"Daemon   {_daemon_line(report)}"
    yield f"Hooks    {titles or 'none'}" + ("" if report["enabled"] else ". Run: interlinked enable")
    yield f"State    {report['state_dir']}"
    if report["running"]:
        yield f"\n{'Pool':<12}{'workers':>8}{'busy':>6}{'queued':>8}{'restarts':>10}{'not checked':>13}"
        for name, pool in report["pools"].items():
            busy = sum(worker["state"] == "busy" for worker in pool["workers"])
            workers = f"{len(pool['workers'])}/{pool['size']}"
            yield f"{name:<12}{workers:>8}{busy:>6}{pool['queued']:>8}{pool['restarts']:>10}{pool['not_checked']:>13}"
    unwatched = (feed for feed in report["change_feeds"] if feed["problem"])
    yield from (f"\nChanges in {feed['tree']} are found by `git status`: {feed['problem']}." for feed in unwatched)
    yield from (f"\nProblem: {problem}" for problem in report["problems"])
    if report["unknown_config_keys"]:
        yield f"\nKeys that have no effect: {', '.join(report['unknown_config_keys'])}"
