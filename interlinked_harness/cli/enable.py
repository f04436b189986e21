"""`interlinked enable`."""

import contextlib
import os
import time
from dataclasses import asdict
from pathlib import Path

import click

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.checks.stage import WARM_UP
from interlinked_harness.cli.agent_options import client_names, scope_option
from interlinked_harness.cli.common import current_project, current_tree, for_each, json_option, show
from interlinked_harness.cli.diagnosis.coverage import coverage_lines, coverage_report
from interlinked_harness.cli.lifecycle import ensure_running
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project import pause
from interlinked_harness.core.project.known import known_projects
from interlinked_harness.core.project.locations import Project, pause_for_all_file, user_state_dir
from interlinked_harness.graph.live import StillBuilding, TooLarge, graph_once
from interlinked_harness.hook import relay
from interlinked_harness.hook.daemon import CONTROL
from interlinked_harness.install import enabling
from interlinked_harness.install.enabling import NewWorktrees
from interlinked_harness.install.restoring import restore

_BUILDING_S = 1.0


@click.command(epilog="Example: interlinked enable --clients claude,codex")
@click.option(
    "--clients",
    default="",
    callback=client_names,
    metavar="LIST",
    help=f"The agents to add hooks to, separated by commas: {', '.join(PROVIDERS)}, or all. "
    "Default: the agents found on this machine or in this project.",
)
@scope_option
@click.option(
    "--allow-worktrees/--block-worktrees",
    default=None,
    help="Let agents create git worktrees, or block new worktrees even for your own `claude --worktree`.",
)
@click.option(
    "--own-worktrees", is_flag=True, help="Go back to the default: you may create worktrees, but agents may not."
)
@click.option(
    "--all", "is_for_all", is_flag=True, help="Resume every project that `disable --all` paused, and do nothing else."
)
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@json_option
def enable(
    *,
    clients: list[str],
    scope: str,
    allow_worktrees: bool | None,
    own_worktrees: bool,
    is_for_all: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add the harness's hooks to the agents in this project, and start the daemon.

    Running this allows the harness to run the project's own linters and type checkers. It is safe to run again, and it
    ends a pause.

    With --scope user, the hooks go into your user settings, so dangerous calls are refused in every project. Edits are
    still checked only in the projects where you have run `interlinked enable`.
    """
    new_worktrees = _new_worktrees(allow_worktrees, own_worktrees)
    if is_for_all:
        if clients or dry_run or scope == "user" or new_worktrees is not None:
            raise click.UsageError("--all only ends a pause, and takes no other option")
        _resume_everywhere(as_json)
        return
    if scope == "user" and new_worktrees is not None:
        raise click.UsageError("worktrees are allowed or blocked in each project, not with --scope user")
    project = None if scope == "user" else current_project()
    tree = Path(current_tree(project)) if project else None
    report = enabling.enable(project, clients, new_worktrees, dry_run=dry_run, tree=tree)
    pid = _start(project) if project and not dry_run else None
    lines = [f"{'Would enable' if dry_run else 'Enabled'} {f'in {project.root}' if project else 'for this user'}"]
    for name, file in report.files.items():
        if name in report.not_hooked:
            state = "NOT HOOKED, because of"
        elif file in report.changed:
            state = "hooks would go in" if dry_run else "hooks added to"
        else:
            state = "hooks are in"
        lines.append(f"  {PROVIDERS[name].title}: {state} {file}")
    lines += (f"  The skill for checking the gates is in {file}" for file in report.skills)
    taken = "would be taken" if dry_run else "were taken"
    lines += (f"  The hooks of the TypeScript Interlinked CLI {taken} out of {file}" for file in report.replaced)
    if pid:
        lines.append(f"  Daemon: running, pid {pid}")
    if not project:
        lines.append(
            "  Every project is guarded. To have a project's edits checked too, run `interlinked enable` in it."
        )
    coverage = coverage_report(project, ConfigSource(project).load().settings) if project else []
    if coverage:
        lines += ["", "Coverage:", *(f"  {line}" for line in coverage_lines(coverage))]
    if report.todo:
        lines += ["", "Left to do:", *(f"  {step}" for step in report.todo)]
    place = {"project": project and str(project.root), "scope": "project" if project else "user"}
    show(as_json, {**place, "dry_run": dry_run, "pid": pid, "coverage": coverage, **asdict(report)}, lines)
    if report.not_hooked:
        raise SystemExit(1)


def _resume_everywhere(as_json: bool) -> None:
    def resume(project: Project) -> None:
        project.pause_file.unlink()
        restore(project)  # its next hook starts its daemon

    pause_for_all_file().unlink(missing_ok=True)
    paused = [each for each in known_projects() if (found := pause.current(each, time.time())) and found.is_for_all]
    problems = for_each(paused, resume)
    result = {"status": "resumed", "projects": [str(each.root) for each in paused], "problems": problems}
    show(as_json, result, ["Every project that was paused by `disable --all` is guarded again.", *problems])
    if problems:
        raise SystemExit(1)


def _new_worktrees(allow_worktrees: bool | None, own_worktrees: bool) -> NewWorktrees | None:
    """Turn the options into a setting, or into None if they leave it as it is."""
    if allow_worktrees is None:
        return NewWorktrees.PEOPLE if own_worktrees else None
    if own_worktrees:
        raise click.UsageError("--own-worktrees cannot be combined with --allow-worktrees or --block-worktrees")
    return NewWorktrees.ANYONE if allow_worktrees else NewWorktrees.NOBODY


def _start(project: Project) -> int:
    # So that a small project's graph is there before its first edit. The daemon finishes a large one's.
    with contextlib.suppress(StillBuilding, TooLarge):
        graph_once(str(project.root), project.caches, patience_s=_BUILDING_S)
    folder = os.getcwd()
    with contextlib.chdir(folder):  # each request to the daemon changes it
        pid = int(ensure_running(project)["pid"])
        relay.exchange(str(project.root), CONTROL, WARM_UP, os.fsencode(folder), str(user_state_dir()))
    return pid
