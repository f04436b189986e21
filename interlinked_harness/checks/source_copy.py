"""A lasting copy of a project's sources, for the compilers and checkers that skip or resolve symlinks."""

import fcntl
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from interlinked_harness.checks.earlier_view import look_under
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.private_copy import is_source_folder, overlay_of
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.syntax.profiles import has_type

Inspect = Callable[[Inspection], list[Finding]]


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
        overlay = overlay_of(inspection)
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


def source_files(tree: Path, file_types: tuple[str, ...]) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(tree):
        subfolders[:] = (name for name in subfolders if is_source_folder(f"{folder}/{name}"))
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
