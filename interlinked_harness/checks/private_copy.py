"""A private copy of a whole project, for the tools that write beside their input.

A check that uses one declares `Past.OVERLAY`. The overlay is written into the copy, so the runs on the earlier
and on the current state both happen in a copy.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

from interlinked_harness.checks.earlier_view import Found, look_under
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN, is_environment

_MOST_BYTES = 2 << 30


def in_full_copy(inspection: Inspection, inspect: Callable[[Inspection], Found]) -> Found:
    """Run `inspect` in a full copy of the project, for the project's own commands, which may write anything.

    Only installed packages are symlinks. Files keep their mtimes, so `make` has as little to do as it would in the
    project.
    """
    top = Path(tempfile.mkdtemp(dir=inspection.scratch))
    copy_tree(inspection.tree, top)
    for path, content in overlay_of(inspection).items():
        copy = Path(f"{top}{path}")
        if not is_within(os.path.realpath(copy.parent), os.path.realpath(top)):
            raise CannotCheck(f"{inspection.name_of(path)} lies behind a symlink that leaves the project")
        copy.unlink(missing_ok=True)
        if content is not None:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            if path.exists():
                shutil.copymode(path, copy)
    for path in inspection.files:
        if os.path.lexists(f"{top}{path}"):
            os.utime(f"{top}{path}", follow_symlinks=False)
    return look_under(top, inspection, inspect)


def overlay_of(inspection: Inspection) -> dict[Path, bytes | None]:
    """Return the overlay, with None in place of an empty file that stands in for a new one.

    The comparison may supply such a file, and to Go an empty file is a syntax error.
    """
    return {
        Path(path): None if not content and inspection.before.get(path, b"") is None else content
        for path, content in inspection.overlay.items()
    }


def is_source_folder(folder: str) -> bool:
    is_cache = os.path.exists(f"{folder}/CACHEDIR.TAG")
    return not (os.path.basename(folder) in NEVER_THE_PROJECTS_OWN or is_cache or is_environment(folder))


def copy_tree(tree: Path, top: Path, leaves_out: Callable[[str], bool] = lambda path: False) -> None:
    """Copy a project to its own path below `top`. Installed packages are symlinks, and caches are left out."""
    size = 0
    pending = [str(tree)]
    while pending:
        folder = pending.pop()
        os.makedirs(f"{top}{folder}")
        for entry in [each for each in os.scandir(folder) if each.is_dir() or not leaves_out(each.path)]:
            copy, status = f"{top}{entry.path}", entry.stat(follow_symlinks=False)
            if entry.is_symlink():
                os.symlink(_target_in_copy(entry.path, tree, top), copy)
            elif stat.S_ISREG(status.st_mode) and entry.name != ".git":
                if (size := size + status.st_size) > _MOST_BYTES:
                    raise CannotCheck(f"it runs in a copy of the project, which is over {_MOST_BYTES >> 30} GB")
                shutil.copy2(entry.path, copy)
            elif entry.name == "node_modules":
                _lend_packages(Path(entry.path), tree, top)
            elif is_environment(entry.path):
                os.symlink(entry.path, copy)
            elif entry.is_dir() and is_source_folder(entry.path):
                pending.append(entry.path)


def _target_in_copy(path: str | Path, tree: Path, top: Path) -> str:
    target = os.path.realpath(path)
    return f"{top}{target}" if is_within(target, str(tree)) else target


def _lend_packages(modules: Path, tree: Path, top: Path) -> None:
    """Symlink the packages of a node_modules folder into the copy.

    They are linked one by one, since tools keep caches in node_modules, and a workspace's own packages are links in
    it.
    """
    for package in (*modules.glob("[!.@]*"), *modules.glob("@*/*"), *modules.glob(".bin"), *modules.glob(".pnpm")):
        copy = Path(f"{top}{package}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        is_installed = "node_modules" in package.resolve().parts
        copy.symlink_to(package if is_installed else _target_in_copy(package, tree, top))
