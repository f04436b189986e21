"""`interlinked enable`."""

import contextlib
from dataclasses import asdict

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.lifecycle import ensure_running
from interlinked_harness.graph.live import StillBuilding, TooLarge, graph_once
from interlinked_harness.install import enabling
from interlinked_harness.providers.registry import BY_EITHER_NAME, PROVIDERS

_BUILDING_S = 1.0


def _clients(context: click.Context, parameter: click.Parameter, value: str) -> list[str]:
    names = value.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in BY_EITHER_NAME]:
        raise click.BadParameter(f"{', '.join(unknown)}: choose from {', '.join(PROVIDERS)}")
    return [BY_EITHER_NAME[name].name for name in names]


@click.command(epilog="Example: interlinked enable --clients claude,codex")
@click.option(
    "--clients", default="", callback=_clients, metavar="LIST", help="The agents to hook. Default: those in use."
)
@click.option("--allow-worktrees/--block-worktrees", default=None, help="Whether agents may create git worktrees.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@json_option
def enable(clients: list[str], allow_worktrees: bool | None, dry_run: bool, as_json: bool) -> None:
    """Add the hooks to this project's agents and start the daemon.

    This is your consent to run the project's own linters and type checkers. It is safe to repeat.
    """
    project = current_project()
    report = enabling.enable(project, clients, allow_worktrees, dry_run=dry_run)
    if not dry_run:  # so that a small project's graph is there before its first edit; the daemon finishes a large one's
        with contextlib.suppress(StillBuilding, TooLarge):
            graph_once(str(project.root), project.caches, patience_s=_BUILDING_S)
    pid = None if dry_run else ensure_running(project)["pid"]
    lines = [f"{'Would enable' if dry_run else 'Enabled'} in {project.root}"]
    for provider in (PROVIDERS[name] for name in report.clients):
        added = "hooks would go in" if dry_run else "hooks added to"
        state = added if provider.settings_file in report.changed else "hooks are in"
        lines.append(f"  {provider.title}: {state} {provider.settings_file}")
    lines += [] if dry_run else [f"  Daemon: running, pid {pid}"]
    lines += ["", "Left to do:", *(f"  {step}" for step in report.todo)] if report.todo else []
    show(as_json, {"project": str(project.root), "dry_run": dry_run, "pid": pid, **asdict(report)}, lines)
