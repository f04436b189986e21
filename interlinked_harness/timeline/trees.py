"""Tells which steps belong to another working tree, so that a command in one tree leaves the others alone."""

from collections.abc import Sequence

from interlinked_harness.core.project import worktrees
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import git_undo
from interlinked_harness.timeline.git_state import REFS, STASH
from interlinked_harness.timeline.steps import History


def starting_with(own_tree: str, project: Project) -> list[str]:
    """List the project's working trees, with `own_tree` first."""
    return list(dict.fromkeys((own_tree, str(project.root), *map(str, worktrees.linked(project)))))


def steps_elsewhere(history: History, trees: Sequence[str]) -> set[int]:
    """Return the steps that changed another of these trees, and did not change the first one."""
    if len(trees) < 2:
        return set()
    innermost_first = sorted(trees, key=len, reverse=True)  # a worktree may lie inside the main checkout
    elsewhere = set()
    for step in history.steps:
        paths = [change.path for change in history.changes[step]]
        for change in history.git_changes[step]:
            if not change.name.startswith(REFS) and change.name != STASH:  # which all trees share
                paths.append(git_undo.checkout_of(change.git_dir))
        changed = {next((tree for tree in innermost_first if is_within(path, tree)), None) for path in paths} - {None}
        if changed and trees[0] not in changed:
            elsewhere.add(step)
    return elsewhere
