"""`interlinked disable`."""

import time
from dataclasses import asdict
from pathlib import Path

import click

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.agent_options import client_names, scope_option
from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.lifecycle import ensure_stopped
from interlinked_harness.cli.service import remove_service
from interlinked_harness.cli.times import Moment
from interlinked_harness.core.project import manifest
from interlinked_harness.core.project.locations import Project, launcher_file
from interlinked_harness.core.project.pause import Pause
from interlinked_harness.core.project.pause import begin as begin_pause
from interlinked_harness.core.text import moment, one_line
from interlinked_harness.install import enabling
from interlinked_harness.timeline.opening import has_history


@click.command(epilog="Example: interlinked disable --uninstall")
@click.option("--uninstall", is_flag=True, help="Also remove what `enable` added, and the activity record.")
@click.option("--purge", is_flag=True, help="With --uninstall, also delete the timeline and all its copies of files.")
@click.option("--until", type=Moment(ahead=True), help="Resume by itself after a span such as 30m, or at a time.")
@click.option("--reason", default="", help="Shown with the pause.")
@click.option(
    "--clients", default="", callback=client_names, metavar="LIST", help="Uninstall only these agents' hooks."
)
@scope_option
@click.option("--dry-run", is_flag=True, help="Only say what --uninstall would change.")
@json_option
def disable(
    uninstall: bool,
    purge: bool,
    until: float | None,
    reason: str,
    clients: list[str],
    scope: str,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Pause the harness in this project, until the next `interlinked enable` or for a while."""
    if until is not None and (uninstall or until <= time.time()):
        raise click.UsageError("--until needs a time that is still to come, and cannot go with --uninstall")
    if purge and (clients or scope == "user" or not uninstall):
        raise click.UsageError("--purge needs --uninstall, for a whole project")
    if uninstall:
        _uninstall(None if scope == "user" else current_project(), clients, dry_run, as_json, purge=purge)
        return
    if clients or dry_run or scope == "user":
        raise click.UsageError("--clients, --scope user and --dry-run need --uninstall: a pause is for a whole project")
    project, wanted = current_project(), Pause(until, one_line(reason))
    try:
        enabling.pause(project, wanted)
    finally:
        ensure_stopped(project)
    show(as_json, {"status": "paused", "until": moment(until)}, [wanted.notice])


def _uninstall(project: Project | None, clients: list[str], dry_run: bool, as_json: bool, *, purge: bool) -> None:
    kept: list[Path] = []
    report = enabling.remove_hooks(project, clients, dry_run=dry_run)
    whose = f" for {', '.join(PROVIDERS[name].title for name in report.clients)}" if clients else ""
    lines = [
        f"{'Would uninstall' if dry_run else 'Uninstalled'} from {project.root if project else 'your settings'}{whose}"
    ]
    removed = "would be removed" if dry_run else "removed"
    lines += (f"  Hooks {removed} from {path}" for path in report.changed)
    if project and not clients and not dry_run:
        begin_pause(project, Pause())  # no hook may start the daemon again while it is being stopped
        report.todo += remove_service(project)
        ensure_stopped(project)
        has_history(project)  # which fetches the timeline of a project that has been moved
        kept = enabling.remove_state(project, purge=purge)
        if kept:
            lines.append(f"  The timeline, with its copies of your files, is kept in {' and '.join(map(str, kept))}")
            lines.append("  To delete it: interlinked disable --uninstall --purge")
        if project.folder.exists():
            lines.append(f"  Your own files in {project.folder.name}/ are kept")
        if launcher_file().exists():
            lines.append(f"  {launcher_file()} is kept for other projects and open sessions")
    if project and manifest.load(None):
        report.todo.append("Your own settings still have hooks. To remove those too, add: --scope user")
    result = {"status": "uninstalled", "dry_run": dry_run, "kept": list(map(str, kept)), **asdict(report)}
    show(as_json, result, [*lines, *report.todo])
