"""List the files that a gate covers, whether or not git knows of them."""

import os
import re
from collections.abc import Iterator

from interlinked_harness.core.config.gates import Gate
from interlinked_harness.core.config.globs import compiled_glob, matches_any
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN
from interlinked_harness.gates.results import CannotRun

_WILD = re.compile(r"[*?[{|]")
_LONGEST_MATCH_S = 0.5


def gated_files(gate: Gate, tree: str) -> list[str]:
    """List the absolute paths that match a gate's globs and are not exempt.

    Raises CannotRun if the files cannot be listed or a glob times out.
    """
    found = set()
    try:
        for glob in gate.globs:
            pattern = compiled_glob(glob)
            names = _walk(tree, "", _fixed_folders(glob), set())
            found |= {name for name in names if pattern.match(name, timeout=_LONGEST_MATCH_S)}
    except TimeoutError as error:
        raise CannotRun("a glob in its `paths` takes too long to match") from error
    except OSError as error:
        raise CannotRun(f"its files cannot be listed: {error}") from error
    return sorted(f"{tree}/{name}" for name in found if not matches_any(gate.exempt_globs, name))


def _fixed_folders(glob: str) -> list[str]:
    """Return the leading folders of a glob that have no wildcard, which every match must be inside.

    A glob with no slash has none, and matches at any depth.
    """
    start = _WILD.split(glob)[0] if "|" not in glob else ""
    return start.lower().split("/")[:-1]


def _walk(tree: str, start: str, fixed: list[str], above: set[str]) -> Iterator[str]:
    """Yield the files below `start`, as paths relative to the tree, following only the `fixed` folders at first.

    `above` holds the real paths of the folders on the way here, so that a symlink loop is not followed.
    """
    if (real := os.path.realpath(f"{tree}/{start}")) in above:
        return
    try:
        entries = list(os.scandir(real))
    except FileNotFoundError:
        return
    for entry in entries:
        if fixed and entry.name.lower() != fixed[0]:
            continue
        if entry.is_file():
            yield start + entry.name
        elif entry.is_dir() and (fixed or _is_searched(entry)):
            yield from _walk(tree, f"{start}{entry.name}/", fixed[1:], above | {real})


def _is_searched(folder: os.DirEntry[str]) -> bool:
    """Return whether to look for gated files in a folder.

    Dependency and cache folders are skipped. So is a linked worktree inside the project, which is a tree of its own.
    """
    is_worktree = os.path.isfile(f"{folder.path}/.git") and "/worktrees/" in read_text(f"{folder.path}/.git")
    return folder.name not in NEVER_THE_PROJECTS_OWN and not is_worktree
