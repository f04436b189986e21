"""Keeps the linked worktrees of a project hooked as its main checkout is.

Most agents look for hooks only in the tree that they start in, and git gives a new worktree no ignored file. Git's hook
and the daemon run this module by name, with the path of any of the project's trees.
"""

import fcntl
import os
import sys
from pathlib import Path

from interlinked_harness.agents.provider import InWorktree
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import manifest, worktrees
from interlinked_harness.core.project.locations import Project
from interlinked_harness.hook.relay import find_root
from interlinked_harness.install import git_hook, worktree_files


def clients_that_need_files(project: Project) -> list[str]:
    """List the enabled agents that would load no hook in a fresh worktree."""
    record = manifest.load(project)
    if record is None or not (project.root / ".git").is_dir():
        return []
    enabled = (provider for provider in PROVIDERS.values() if provider.name in record.clients)
    return [provider.name for provider in enabled if provider.setup.in_worktree is not InWorktree.MAIN_FILE]


def follow_main(project: Project, asked_in: Path | None = None) -> list[str]:
    """Bring git's hook and every worktree into line with the saved manifest. Returns what could not be done.

    A file that git tracks is changed only in `asked_in`, the tree in which a person has given the command.
    """
    if not (project.root / ".git").is_dir():
        return []
    problems = []
    project.make_state()
    with open(project.state / "worktrees.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # git's hook and the daemon may come upon the same worktree
        clients = clients_that_need_files(project)
        try:
            if clients:
                git_hook.install(project)
            else:
                git_hook.remove(project)
        except (CannotRead, OSError) as error:
            problems.append(f"The git hook for new worktrees could not be changed: {error}")
        for tree in worktrees.linked(project):
            try:
                problems += worktree_files.keep_only(tree, clients, may_change_tracked=tree == asked_in)
            except (CannotRead, OSError) as error:
                problems.append(f"The hooks in the worktree {tree} could not be changed: {error}")
    return problems


def gap_for_new_ones(project: Project) -> str:
    """Say why a worktree that is made later would not be guarded from its first call, and what to do about it."""
    clients = set(clients_that_need_files(project))
    if for_user := manifest.load(None):
        clients -= for_user.clients.keys()
    if not clients:
        return ""
    try:
        cause = git_hook.why_not_run(project)
    except CannotRead as error:
        cause = str(error)
    if not cause:
        return ""
    return (
        f"A new worktree gets its hooks only from a running daemon, after a few seconds, because {cause}. "
        "To guard it from the start, run: interlinked enable --scope user"
    )


def _main(tree: str) -> None:
    project = Project(Path(os.path.realpath(find_root(tree))))
    if not project.manifest_file.exists():  # a copy of an enabled project has git's hook too
        return
    for problem in follow_main(project):
        print(f"interlinked: {problem}")


if __name__ == "__main__":
    _main(sys.argv[1])
