"""Lists a project's linked worktrees, and tells which of them may lack the agents' hooks."""

import os
from pathlib import Path

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, real_place
from interlinked_harness.core.project.locations import Project

# In git's own folder for a worktree, which git keeps through a move and deletes with the worktree. It names the hook
# files that the worktree should have, one a line, so that a shell script can read it too.
HOOK_LIST = "interlinked-files"


def linked(project: Project) -> list[Path]:
    """Return the real paths of the linked worktrees that exist now. One that git is still filling is left out."""
    trees = []
    for folder in sorted((project.root / ".git/worktrees").glob("*")):
        marker = assuming("", read_text, folder / "gitdir").removesuffix("\n")
        is_being_made = os.path.exists(folder / "locked") and not os.path.exists(folder / "index")
        if not marker or is_being_made:
            continue
        tree = real_place(os.path.dirname(folder / marker))
        # Another repository may have taken the place of a worktree that was deleted by hand.
        if real_place(assuming("", git.git_dir, tree)) == real_place(folder):
            trees.append(Path(tree))
    return trees


def lacking_hooks(project: Project) -> set[Path]:
    """Return the worktrees that have not been given the hooks yet, or have lost a file of them."""
    return {tree for tree in linked(project) if assuming(True, _lacks_hooks, tree)}


def _lacks_hooks(tree: Path) -> bool:
    listing = Path(git.git_dir(str(tree)), HOOK_LIST)
    if not os.path.exists(listing):
        return True
    return not all(os.path.exists(tree / name) for name in read_text(listing).splitlines())


def last_hooked(tree: Path) -> int:
    """Return when a worktree was last given the hooks, in nanoseconds, or 0 if that is not known."""
    try:
        return os.stat(Path(git.git_dir(str(tree)), HOOK_LIST)).st_mtime_ns
    except (CannotRead, OSError):
        return 0
