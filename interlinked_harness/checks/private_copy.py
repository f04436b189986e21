"""Private copies of a project, for the tools that write beside their input, or that skip or resolve symlinks.

A check that uses these declares `Past.OVERLAY`. The overlay is written into the copy, so the runs on the earlier
and on the current state both happen in a copy.
"""

import fcntl
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from interlinked_harness.checks.earlier_view import Found, look_under
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection, Run
from interlinked_harness.core.project.files import is_within, regular_size
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN, is_environment
from interlinked_harness.core.syntax.profiles import has_type

Inspect = Callable[[Inspection], list[Finding]]

_MOST_BYTES = 2 << 30


def in_source_copy(
    inspection: Inspection,
    inspect: Inspect,
    file_types: tuple[str, ...],
    needed_by: Callable[[Path, bytes], Iterable[Path]] = lambda source, content: (),
) -> list[Finding]:
    """Run `inspect` in a copy of the project's sources, for a compiler.

    The files of these types, and those `needed_by` them, are copied, and the rest are symlinks. The copy is kept
    between runs, and a file is rewritten only when it differs. So a build cache that goes by paths and mtimes
    serves both the earlier and the current state, and is never wrong about either.
    """
    top = inspection.cache / "copy"
    with open(inspection.cache / "copy.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        overlay = _overlay(inspection)
        sources = {*source_files(inspection.tree, file_types), *inspection.files} - overlay.keys()
        copied = {path: path.read_bytes() for path in sources}
        copied |= {path: content for path, content in overlay.items() if content is not None}
        needed = {path for source, content in copied.items() for path in needed_by(source, content)}
        copied |= {path: path.read_bytes() for path in needed - copied.keys() - overlay.keys()}
        folders = {inspection.folder, *inspection.folder.parents, *(up for path in copied for up in path.parents)}
        # A folder that the edit created is not there yet, and a link to it would show its files.
        folders |= {up for path in overlay for up in path.parents}
        real = folders | copied.keys()
        for folder in sorted(folders):
            _link_entries(folder, top, real, overlay)
        for path, content in copied.items():
            _update(Path(f"{top}{path}"), content)
        return look_under(top, inspection, inspect)


def in_full_copy(inspection: Inspection, inspect: Callable[[Inspection], Found]) -> Found:
    """Run `inspect` in a full copy of the project, for the project's own commands, which may write anything.

    Only installed packages are symlinks. Files keep their mtimes, so `make` has as little to do as it would in the
    project.
    """
    top = Path(tempfile.mkdtemp(dir=inspection.scratch))
    copy_tree(inspection.tree, top)
    for path, content in _overlay(inspection).items():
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


def run_confined(copy: Inspection, argv: Sequence[str], env: Mapping[str, str]) -> Run:
    """Run a command in a copy, with the project itself read-only where the system allows that."""
    run = copy.run([*confining(str(copy.tree).removeprefix(copy.view), str(copy.scratch)), *argv], env=env)
    return replace(run, program=os.path.basename(argv[0]))


def confining(protected: str, scratch: str) -> list[str]:
    """Return the prefix for a command line that keeps the command from writing in the `protected` folder."""
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("read_only.py")), protected, scratch]


def refuse_absolute_paths(inspection: Inspection, recipe: Path) -> None:
    """Raise CannotCheck if a build file names the project by its absolute path, as CMake's do.

    Such a build would reach out of the copy.
    """
    if str(inspection.tree) in inspection.text(recipe):
        raise CannotCheck(
            f"{inspection.name_of(recipe)} names the project by its absolute path, so it could write there "
            "(use relative paths, or switch this check off)"
        )


def _overlay(inspection: Inspection) -> dict[Path, bytes | None]:
    """Return the overlay, with None in place of an empty file that stands in for a new one.

    The comparison may supply such a file, and to Go an empty file is a syntax error.
    """
    return {
        Path(path): None if not content and inspection.before.get(path, b"") is None else content
        for path, content in inspection.overlay.items()
    }


def _is_source_folder(folder: str) -> bool:
    is_cache = os.path.exists(f"{folder}/CACHEDIR.TAG")
    return not (os.path.basename(folder) in NEVER_THE_PROJECTS_OWN or is_cache or is_environment(folder))


def source_files(tree: Path, file_types: tuple[str, ...]) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(tree):
        subfolders[:] = (name for name in subfolders if _is_source_folder(f"{folder}/{name}"))
        paths = (f"{folder}/{name}" for name in names if has_type(name, file_types))
        yield from (Path(path) for path in paths if regular_size(path) is not None)


def _link_entries(folder: Path, top: Path, real: set[Path], overlay: Collection[Path]) -> None:
    """Update a folder's copy: symlink each entry that is not in `real`, and remove what is stale."""
    copy = Path(f"{top}{folder}")
    if not copy.is_dir():
        copy.unlink(missing_ok=True)
        copy.mkdir()
    names = os.listdir(folder) if folder.is_dir() and os.access(folder, os.R_OK) else []
    links = {name for name in names if folder / name not in real and folder / name not in overlay}
    for entry in list(os.scandir(copy)):
        if entry.is_symlink() and entry.name in links:
            links.remove(entry.name)
        elif entry.is_symlink() or folder / entry.name not in real:
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry)
            else:
                os.unlink(entry)
    for name in links:
        (copy / name).symlink_to(folder / name)


def _update(copy: Path, content: bytes) -> None:
    if not copy.exists() or copy.read_bytes() != content:
        copy.write_bytes(content)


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
            elif entry.is_dir() and _is_source_folder(entry.path):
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
