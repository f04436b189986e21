"""List a project's own files, leaving out dependencies and caches."""

import os
from collections.abc import Iterator

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import git

NEVER_THE_PROJECTS_OWN = frozenset((".git", ".venv", ".interlinked", "node_modules", "site-packages", "__pycache__"))


def is_environment(folder: str) -> bool:
    """Whether a folder is a virtualenv or a conda environment, whatever its name."""
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")


def own_files(folder: str) -> list[str]:
    """List the absolute paths of the files in `folder` that exist and that git does not ignore."""
    try:
        names = git.paths(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except CannotRead:  # there may be no repository, and a walk misses nothing
        return sorted(walk(folder))
    paths = (f"{folder}/{name}" for name in set(names) if NEVER_THE_PROJECTS_OWN.isdisjoint(name.split("/")))
    return sorted(filter(os.path.isfile, paths))


def walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in NEVER_THE_PROJECTS_OWN]
        yield from (f"{parent}/{name}" for name in files)
