"""The install manifest that `enable` writes, and whether the project still matches it.

Its presence records the user's consent to run the project's tools.
"""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.locations import SOCKET_NAME, Project, user_manifest_file, user_state_dir

EXCLUDES_BEGIN = "# interlinked: begin"  # the first of our lines in git's `info/exclude`
MOVED = "this project has been moved or copied, or was enabled only under another HOME. Run: interlinked enable"


class Footprint(Struct):
    """What we added around our entries in one settings file, so that uninstalling can take it away."""

    created_folder: bool = False
    created_file: bool = False
    created_keys: list[list[str]] = []
    created_above: int = 0  # folders above the file's own
    path: str = ""  # of a user-wide settings file, whose location may depend on an environment variable
    hooked_at: float = 0


class Manifest(Struct):
    version: int = 1
    allow_worktrees: bool = False
    # Whether a person's own worktrees are stopped too. None in a manifest from the time when they always were.
    block_worktrees: bool | None = None
    clients: dict[str, Footprint] = {}
    skills: dict[str, str] = {}  # the skill files that we wrote for the agents, each with its digest
    skill_folders: list[str] = []  # the folders that we created for those files
    deny_depth: int = 0  # of the outermost key that we added to OpenCode's config


def load(project: Project | None) -> Manifest | None:
    """Load a project's install manifest, or with no project, the one for the user's own settings.

    Returns None if it is missing or damaged.
    """
    try:
        return msgspec.json.decode(file_of(project).read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save(project: Project | None, manifest: Manifest) -> None:
    user_state_dir().mkdir(0o700, parents=True, exist_ok=True)
    if project:
        project.make_state()
    replace_file(file_of(project), msgspec.json.encode(manifest))


def file_of(project: Project | None) -> Path:
    return project.manifest_file if project else user_manifest_file()


def was_enabled(project: Project) -> bool:
    """Return whether the project has the marks that `enable` leaves in it, which a clone does not inherit."""
    if not os.path.lexists(project.root / ".git"):
        return os.path.lexists(project.folder / SOCKET_NAME)
    return EXCLUDES_BEGIN in read_text(f"{git.git_dir(str(project.root))}/info/exclude")


def is_cleaned(project: Project) -> bool:
    """Return whether `git clean -x` seems to have removed an enabled project's `.interlinked` files.

    Someone who deletes a rules file on purpose leaves the folder's `.gitignore`, and `git clean -x` does not.
    """
    return project.manifest_file.exists() and not (project.folder / ".gitignore").exists()
