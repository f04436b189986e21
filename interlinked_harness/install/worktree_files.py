"""Puts the agents' hook files into one linked worktree, and takes them out, without making git show a change."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from interlinked_harness.agents.provider import InWorktree, Provider
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import Footprint
from interlinked_harness.core.project.worktrees import HOOK_LIST
from interlinked_harness.install import packing
from interlinked_harness.install.ignores import ignore_in_place, stop_ignoring_in_place
from interlinked_harness.install.places import hook_file

_FOOTPRINTS = "interlinked-footprints.json"  # beside the list of hook files


def keep_only(tree: Path, clients: Collection[str], *, may_change_tracked: bool) -> list[str]:
    """Give these agents their hooks in a worktree, and take ours from the others. Returns what could not be done.

    A file that fails costs only its own agent.
    """
    git_folder = Path(git.git_dir(str(tree)))
    footprints = _load(git_folder / _FOOTPRINTS)
    problems, names = [], []
    for provider in PROVIDERS.values():
        try:
            if provider.name in clients:
                footprint = footprints.setdefault(provider.name, Footprint())
                _add(tree, provider, footprint, may_change_tracked=may_change_tracked)
                names.append(provider.setup.project_file)
            elif provider.name in footprints:
                _remove(tree, provider, footprints.pop(provider.name))
        except (Refused, OSError) as error:
            state = "is not guarded" if provider.name in clients else "still has our hooks"
            problems.append(f"{provider.title} {state} in the worktree {tree}: {error}")
            # Listed, a file that is in the way gets another try once it is gone, as after a switch of branch.
            if provider.name in clients and (tree / provider.setup.project_file).exists():
                names.append(provider.setup.project_file)
    if clients:
        packing.keep_out_of_a_worktrees_packages(tree, names)
        replace_file(git_folder / _FOOTPRINTS, msgspec.json.encode(footprints))
        replace_file(git_folder / HOOK_LIST, "".join(f"{name}\n" for name in names).encode())
    else:
        packing.remove_ignore_file(tree / packing.HATCH_IGNORE)
        (git_folder / _FOOTPRINTS).unlink(missing_ok=True)
        (git_folder / HOOK_LIST).unlink(missing_ok=True)
    return problems


def _load(file: Path) -> dict[str, Footprint]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=dict[str, Footprint])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def hooked_at(tree: Path, provider: Provider) -> float:
    """Return when an agent's hooks were put into a worktree, or 0 if we have not written them."""
    footprints = _load(Path(git.git_dir(str(tree)), _FOOTPRINTS))
    return footprints.get(provider.name, Footprint()).hooked_at


def _add(tree: Path, provider: Provider, footprint: Footprint, *, may_change_tracked: bool) -> None:
    path = tree / provider.setup.project_file
    if provider.setup.in_worktree is InWorktree.MAIN_FILE_IF_FOLDER and path.exists():
        return
    file = hook_file(Project(tree), provider, footprint)
    file.keep_only(provider.events())
    if not file.is_changed:
        return
    if git.is_tracked(path):
        # A changed file would stop `git switch` and `git worktree remove`, and an agent might commit it.
        if not may_change_tracked:
            raise Refused(f"git tracks {file.name}. To add the hooks to it, run `interlinked enable` there.")
        footprint.created_file = False
    is_new = not path.exists()
    file.save()
    if is_new and footprint.created_file:
        ignore_in_place(tree, path)


def _remove(tree: Path, provider: Provider, footprint: Footprint) -> None:
    if not footprint.hooked_at:  # whatever is there is not our doing
        return
    file = hook_file(Project(tree), provider, footprint)
    if footprint.created_file and git.is_tracked(file.path):  # a checkout has replaced ours
        return
    stop_ignoring_in_place(file.path)
    packing.remove_ignore_file(file.path.with_name(packing.NPM_IGNORE))
    file.keep_only(())
    file.save()
    if file.installed():
        raise Refused(f"{file.name} has been changed, so it is kept. Delete it yourself.")
