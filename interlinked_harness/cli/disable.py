"""`interlinked disable`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.agent_options import client_names, scope_option
from interlinked_harness.cli.common import current_project, for_each, json_option, show
from interlinked_harness.cli.lifecycle import ensure_stopped
from interlinked_harness.cli.service import remove_service
from interlinked_harness.cli.times import Moment
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project import manifest
from interlinked_harness.core.project.known import known_projects
from interlinked_harness.core.project.locations import Project, launcher_file, pause_for_all_file, shared_daemon
from interlinked_harness.core.project.pause import Pause, begin_for_all
from interlinked_harness.core.project.pause import begin as begin_pause
from interlinked_harness.core.project.pause import current as current_pause
from interlinked_harness.core.text import moment, one_line
from interlinked_harness.hook.daemon import has_its_own
from interlinked_harness.install import enabling
from interlinked_harness.timeline.opening import has_history


@click.command(epilog="Example: interlinked disable --uninstall")
@click.option(
    "--uninstall",
    is_flag=True,
    help="Uninstall instead of pausing: remove what `enable` added, and the activity record.",
)
@click.option("--purge", is_flag=True, help="With --uninstall, also delete the timeline and all its copies of files.")
@click.option(
    "--until",
    type=Moment(ahead=True),
    help="Resume automatically after a duration such as 30m, or at a time such as 2026-03-01T14:30.",
)
@click.option("--reason", default="", help="A note to show while the harness is paused.")
@click.option(
    "--clients",
    default="",
    callback=client_names,
    metavar="LIST",
    help="With --uninstall, remove only these agents' hooks, such as claude,codex.",
)
@scope_option
@click.option(
    "--all",
    "is_for_all",
    is_flag=True,
    help="Pause or uninstall in every project, including the hooks in your user settings.",
)
@click.option("--dry-run", is_flag=True, help="Only say what --uninstall would change.")
@json_option
def disable(
    uninstall: bool,
    purge: bool,
    until: float | None,
    reason: str,
    clients: list[str],
    scope: str,
    is_for_all: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Pause the harness in this project, or uninstall it.

    While it is paused, no call is guarded and no edit is checked. The pause lasts until you run `interlinked enable`,
    or until the time given with --until.
    """
    if until is not None and (uninstall or until <= time.time()):
        raise click.UsageError("--until needs a time in the future, and cannot be combined with --uninstall")
    if purge and (clients or scope == "user" or not uninstall):
        raise click.UsageError("--purge needs --uninstall, and cannot be combined with --clients or --scope user")
    if is_for_all and scope == "user":
        raise click.UsageError("--all covers your own settings too, so it cannot be combined with --scope user")
    if uninstall and is_for_all:
        _uninstall_everywhere(clients, dry_run, as_json, purge=purge)
        return
    if uninstall:
        project = None if scope == "user" else current_project()
        result, lines = _uninstall(project, clients, dry_run, purge=purge)
        if project and not clients and not dry_run and launcher_file().exists():
            lines.append(f"  {launcher_file()} is kept for other projects and open sessions")
        if project and manifest.load(None):
            lines.append("Your own settings still have hooks. To remove those too, add: --scope user")
            result["todo"].append(lines[-1])
        show(as_json, result, lines)
        return
    if clients or dry_run or scope == "user":
        raise click.UsageError("--clients, --scope user and --dry-run need --uninstall: a pause is for a whole project")
    wanted = Pause(until, one_line(reason))
    if is_for_all:
        _pause_everywhere(wanted, as_json)
        return
    _pause(current_project(), wanted)
    show(as_json, {"status": "paused", "until": moment(until)}, [wanted.notice])


def _pause(project: Project, wanted: Pause) -> None:
    try:
        enabling.pause(project, wanted)
    finally:
        ensure_stopped(project)


def _pause_everywhere(wanted: Pause, as_json: bool) -> None:
    begin_for_all(wanted)
    ensure_stopped(shared_daemon())
    # A project that is paused already keeps its own pause, and so does not resume with the others.
    enabled = [each for each in known_projects() if has_its_own(each) and not current_pause(each, time.time())]
    for_all = structs.replace(wanted, is_for_all=True)
    problems = for_each(enabled, lambda project: _pause(project, for_all) if project.root.is_dir() else None)
    result = {"status": "paused", "until": moment(wanted.until), "projects": [str(each.root) for each in enabled]}
    show(as_json, result | {"problems": problems}, [f"Every project: {for_all.notice}", *problems])
    if problems:
        raise SystemExit(1)


def _uninstall_everywhere(clients: list[str], dry_run: bool, as_json: bool, *, purge: bool) -> None:
    results, lines, left = [], [], list[str]()

    def uninstall(project: Project | None) -> None:
        # The hooks in a project that nobody has enabled here are not ours to remove: they came with the clone.
        has_hooks = project is None or (project.manifest_file.exists() and project.root.is_dir())
        remarks = [] if project is None or has_hooks else _hooks_left_in(project)
        result, own_lines = _uninstall(project, clients, dry_run, purge=purge, has_hooks=has_hooks)
        result["todo"] += remarks
        left.extend(remarks)
        results.append({"path": project and str(project.root), **result})
        lines.extend(own_lines)

    problems = for_each([None] if manifest.load(None) else [], uninstall)
    if not (dry_run or clients):
        ensure_stopped(shared_daemon())
        pause_for_all_file().unlink(missing_ok=True)
    problems += for_each(known_projects(), uninstall)
    result = {"status": "uninstalled", "dry_run": dry_run, "projects": results, "problems": problems}
    show(as_json, result, [*lines, *left, *problems] or ["The harness is not installed anywhere."])
    if problems:
        raise SystemExit(1)


def _hooks_left_in(project: Project) -> list[str]:
    """Say where hooks may remain that this home has no record of, and so does not remove unasked."""
    how = "run `interlinked disable --uninstall` there"
    if not project.root.is_dir():
        return [f"{project.root} is gone. If you moved it, {how}."] if project.manifest_file.exists() else []
    if ConfigSource(project).load().is_moved:
        return [f"{project.root} STILL HAS HOOKS, added at another path or under another HOME. To remove them, {how}."]
    return []


def _uninstall(
    project: Project | None, clients: list[str], dry_run: bool, *, purge: bool, has_hooks: bool = True
) -> tuple[dict[str, Any], list[str]]:
    kept: list[Path] = []
    report = enabling.remove_hooks(project, clients, dry_run=dry_run) if has_hooks else enabling.Report([], [], {})
    whose = f" for {', '.join(PROVIDERS[name].title for name in report.clients)}" if clients else ""
    lines = [
        f"{'Would uninstall' if dry_run else 'Uninstalled'} from {project.root if project else 'your settings'}{whose}"
    ]
    removed = "would be removed" if dry_run else "removed"
    lines += (f"  Hooks {removed} from {path}" for path in report.changed)
    if project and purge and dry_run:
        lines.append("  The timeline would be deleted, with all its copies of your files")
    if project and not clients and not dry_run:
        begin_pause(project, Pause())  # no hook may start the daemon again while it is being stopped
        report.todo += remove_service(project)
        ensure_stopped(project)
        has_history(project)  # called for its side effect: it finds the timeline of a project that has been moved
        if has_hooks:
            enabling.remove_from_folder(project)
        kept = enabling.remove_state(project, purge=purge)
        if kept:
            lines.append(f"  The timeline, with its copies of your files, is kept in {' and '.join(map(str, kept))}")
            lines.append("  To delete it: interlinked disable --uninstall --purge")
        if project.folder.exists():
            lines.append(f"  Your own files in {project.folder.name}/ are kept")
    result = {"status": "uninstalled", "dry_run": dry_run, "kept": list(map(str, kept)), **asdict(report)}
    return result, [*lines, *report.todo]
