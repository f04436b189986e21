"""`interlinked projects`."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.common import json_option, show
from interlinked_harness.cli.dashboard import ago
from interlinked_harness.cli.lifecycle import ensure_stopped
from interlinked_harness.cli.service import remove_service
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import lock, manifest, pause
from interlinked_harness.core.project.known import known_projects
from interlinked_harness.core.project.locations import Project, shared_daemon
from interlinked_harness.core.project.memory import megabytes_with_children
from interlinked_harness.core.store import activity_queries
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, moment, one_line
from interlinked_harness.install.enabling import remove_spare_socket
from interlinked_harness.report import records
from interlinked_harness.report.building import Builder
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.storage import Storage, failures_explained
from interlinked_harness.timeline.values import TimelineError

_ROW = "{:<10} {:<11} {:<11} {:>7} {:>8}  {}"


@click.command(epilog="Example: interlinked projects --prune")
@click.option(
    "--prune", is_flag=True, help="Delete the stored data, including the timeline, of projects whose folder is gone."
)
@click.option("--dry-run", is_flag=True, help="Only say what --prune would delete.")
@json_option
def projects(prune: bool, dry_run: bool, as_json: bool) -> None:
    """List every project that the harness knows, with its state, agents, last verdict, memory and disk use.

    \b
    enabled   Calls are guarded and edits are checked.
    guarded   Calls are guarded by your user-wide hooks, but edits are not checked.
    paused    You have run `interlinked disable`.
    unhooked  No agent has the hooks here.
    gone      The project's folder no longer exists.
    """
    if dry_run and not prune:
        raise click.UsageError("--dry-run needs --prune")
    known = known_projects()
    gone = [each for each in known if prune and not each.root.exists()]
    if not dry_run:
        for project in gone:
            remove_service(project)
            ensure_stopped(project)
            project.remove_work()
            remove_spare_socket(project)
            shutil.rmtree(project.state)
    rows = [_row(each) for each in known if each not in gone]
    pid = lock.holder(shared_daemon())
    shared = {"pid": pid, "memory_mb": megabytes_with_children(pid)} if pid else None
    pruned = [str(each.root) for each in gone]
    lines = [f"{'Would forget' if dry_run else 'Forgot'} {one_line(each)}" for each in pruned]
    lines += _lines(rows)
    if shared:
        lines.append(f"The shared daemon, pid {pid}, takes {shared['memory_mb']:.0f} MB for all the guarded projects.")
    show(as_json, {"projects": rows, "shared_daemon": shared, "pruned": pruned}, lines)


def _row(project: Project) -> dict[str, Any]:
    record, for_user, pid = manifest.load(project), manifest.load(None), lock.holder(project)
    heard, verdict = {}, None
    if project.store_file.exists():
        with contextlib.closing(Store(project)) as store:
            heard = {name: at for name in PROVIDERS if (at := store.read_or(None, activity_queries.last_heard, name))}
            verdict = _last_verdict(project, store) if project.root.exists() else None
    agents = {*(record.clients if record else heard), *(for_user.clients if for_user else ())}
    if not project.root.exists():
        state = "gone"
    elif pause.current(project, time.time()):
        state = "paused"
    else:
        state = "enabled" if record else "guarded" if agents else "unhooked"
    return {
        "path": str(project.root),
        "state": state,
        "agents": [name for name in PROVIDERS if name in agents],
        "last_activity_at": moment(max(heard.values(), default=None)),
        "verdict": verdict,
        "pid": pid,
        "memory_mb": megabytes_with_children(pid) if pid else 0,
        "disk_mb": round(sum(map(_bytes_in, (project.state, project.folder / "index"))) / 1e6, 1),
    }


def _last_verdict(project: Project, store: Store) -> str | None:
    """The verdict on the latest session, as far as the timeline has seen the files."""
    sessions = store.read_or([], records.latest_first)
    if not (sessions and project.timeline.exists()):
        return None
    try:
        with failures_explained(), contextlib.closing(Storage(project)) as storage:
            storage.open()
            builder = Builder(storage, History(storage), store, ConfigSource(project).load(), sessions[0][0])
            report = builder.report()
            return report.verdict if report.steps or report.tests.runs else None
    except (TimelineError, CannotRead):  # `interlinked report` says why
        return "unknown"


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total


def _lines(rows: list[dict[str, Any]]) -> Iterator[str]:
    if not rows:
        yield "No project is known yet. To begin: interlinked enable"
        return
    yield _ROW.format("State", "Last used", "Verdict", "Memory", "Disk", "Project and agents")
    for row in rows:
        used = ago(row["last_activity_at"]) if row["last_activity_at"] else "never"
        memory = f"{row['memory_mb']:.0f} MB" if row["pid"] else "-"
        name = f"{one_line(row['path'])}  {', '.join(row['agents'])}".rstrip()
        yield _ROW.format(row["state"], used, row["verdict"] or "-", memory, f"{row['disk_mb']:.1f} MB", name)
    if gone := sum(row["state"] == "gone" for row in rows):
        yield f"To forget the {count(gone, 'project')} marked as gone: interlinked projects --prune"
