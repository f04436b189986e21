"""Keeps the linked worktrees of a project hooked as its main checkout is.

Most agents look for hooks only in the tree that they start in, and git gives a new worktree no ignored file. Git's hook
and the daemon run this module by name, with the path of any of the project's trees.
"""

import fcntl
import sys
from collections.abc import Collection
from pathlib import Path

from interlinked_harness.agents.provider import InWorktree
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import git, manifest, worktrees
from interlinked_harness.core.project.files import real_place
from interlinked_harness.core.project.locations import LAUNCHER_IN_HOME, Project
from interlinked_harness.hook.relay import find_root
from interlinked_harness.install import git_hook, worktree_files


def clients_that_need_files(project: Project) -> list[str]:
    """List the enabled agents that would load no hook in a fresh worktree."""
    record = manifest.load(project)
    if record is None or not (project.root / ".git").is_dir():
        return []
    enabled = (provider for provider in PROVIDERS.values() if provider.name in record.clients)
    return [provider.name for provider in enabled if provider.setup.in_worktree is not InWorktree.MAIN_FILE]


def commands_stopped(clients: Collection[str]) -> list[str]:
    """List a person's own commands that fail while these agents have the hook that stops every new worktree."""
    setups = [provider.setup for provider in PROVIDERS.values() if provider.name in clients]
    return [setup.worktree_command for setup in setups if setup.worktree_command]


def follow_main(project: Project, *, asked_in: Path | None = None, only: Path | None = None) -> list[str]:
    """Bring git's hook and the worktrees into line with the saved manifest. Returns what could not be done.

    A file that git tracks is changed only in `asked_in`, the tree in which a person has given the command. With `only`,
    the other worktrees are left as they are.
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
            if only not in (None, tree):
                continue
            try:
                problems += worktree_files.keep_only(tree, clients, may_change_tracked=tree == asked_in)
            except (CannotRead, OSError) as error:
                problems.append(f"The hooks in the worktree {tree} could not be changed: {error}")
    return problems


def gaps_for_new_ones(project: Project) -> list[str]:
    """List why a worktree that is made later would not be guarded from its first call, each with what to do."""
    clients = set(clients_that_need_files(project))
    if for_user := manifest.load(None):
        clients -= for_user.clients.keys()
    if not clients:
        return []
    gaps = []
    try:
        if cause := git_hook.why_not_run(project):
            gaps.append(f"A new worktree gets its hooks only from a running daemon, seconds late, because {cause}.")
        for provider in (PROVIDERS[name] for name in sorted(clients)):
            name = provider.setup.project_file
            if provider.setup.in_worktree is InWorktree.OWN_FILE and _is_tracked_without_hooks(project, name):
                gaps.append(f"{provider.title} has no hooks in a new worktree, which gets {name} as git has it.")
    except CannotRead as error:
        gaps.append(f"A new worktree may get no hooks, because {error}.")
    return [f"{gap} To guard every worktree, run: interlinked enable --scope user" for gap in gaps]


def _is_tracked_without_hooks(project: Project, name: str) -> bool:
    if not git.is_tracked(project.root / name):
        return False
    return git.find(project.root, "grep", "--cached", "--quiet", "-F", LAUNCHER_IN_HOME, "--", name) is None


def _main(tree: Path) -> None:
    """Add the hooks to the given worktree, or to all of them if the main checkout is given."""
    project = Project(Path(real_place(find_root(str(tree)))))
    try:
        if not project.manifest_file.exists():  # a copy of an enabled project has git's hook too
            return
        problems = follow_main(project, only=None if tree == project.root else tree)
    except OSError as error:
        problems = [f"The agents' hooks could not be put into {tree}: {error}"]
    for problem in problems:
        print(f"interlinked: {problem}")


if __name__ == "__main__":
    _main(Path(real_place(sys.argv[1])))
