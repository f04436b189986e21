"""Whether the project's other worktrees, and those that are made later, have the agents' hooks."""

from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.cli.diagnosis.items import Health, Item, Repair
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import manifest, worktrees
from interlinked_harness.core.project.locations import Project
from interlinked_harness.install import git_hook
from interlinked_harness.install.worktrees import clients_that_need_files, commands_stopped, gaps_for_new_ones


def worktree_items(project: Project, tree: Path) -> Iterator[Item]:
    """Check the hooks of the project's other worktrees. These only warn, since `tree` itself is not affected."""
    record = manifest.load(project)
    if record and record.block_worktrees is None and not record.allow_worktrees:
        for command in commands_stopped(record.clients):
            detail = f"An earlier release enabled this project, so your own `{command}` is blocked."
            yield Item("worktrees", Health.WARN, detail, "interlinked enable")
    if not clients_that_need_files(project):
        return
    for other in sorted(worktrees.lacking_hooks(project) - {tree}):
        yield Item("worktrees", Health.WARN, f"{other} lacks hooks.", "interlinked doctor --fix", Repair.RESTORE)
    gaps = gaps_for_new_ones(project)
    for gap in gaps:
        detail, _, fix = gap.rpartition(". ")
        yield Item("worktrees", Health.WARN, f"{detail}.", fix)
    if not assuming(False, git_hook.is_installed, project):
        detail = "The git hook that gives a new worktree the agents' hooks is missing."
        yield Item("worktrees", Health.WARN, detail, "interlinked doctor --fix", Repair.RESTORE)
    elif not gaps:
        yield Item("worktrees", Health.PASS, "A new worktree has the hooks as soon as git has made it.")
