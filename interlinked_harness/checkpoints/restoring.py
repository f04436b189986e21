"""Restore a checkpoint's files to the working tree."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from interlinked_harness.checkpoints import records
from interlinked_harness.checkpoints.comparing import Entry, State, compare, state_before_restoring, state_of
from interlinked_harness.checkpoints.records import Checkpoint, Content, Undo
from interlinked_harness.checkpoints.selection import folders_above, ignored, parents
from interlinked_harness.checkpoints.snapshots import FOLDER, LINK, capture
from interlinked_harness.checkpoints.vault import CheckpointError, Vault


@dataclass
class Restored:
    undo_id: str | None = None  # None if there was nothing to do
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    not_restored: dict[str, str] = field(default_factory=dict)


def restore(vault: Vault, checkpoint: Checkpoint, paths: Sequence[str] = ()) -> Restored:
    """Restore a checkpoint, or only the given paths from it.

    An undo point is recorded first, and nothing is overwritten or removed unless the undo point holds it.
    """
    tree = Path(checkpoint.tree)
    saved = state_of(vault, checkpoint.content)
    present = state_before_restoring(vault, checkpoint, saved)
    differences = compare(checkpoint, saved, present, paths)
    result = Restored(kept=differences.kept, not_restored=differences.blocked)
    to_write = sorted(differences.changed + differences.missing)
    if not to_write and not differences.surplus:
        return result
    with tempfile.TemporaryFile(dir=vault.folder) as blobs:
        places = _fetch(vault, {saved.entries[path].blob: path for path in to_write}, blobs)
        result.undo_id = _record_undo_point(vault, checkpoint, present, to_write + differences.surplus).id
        for path in differences.surplus:
            with _noting(path, result.removed, result.not_restored), _folder_of(tree, path) as folder:
                os.unlink(os.path.basename(path), dir_fd=folder)
        _remove_emptied_folders(checkpoint, saved, result.removed)
        for path in to_write:
            entry = saved.entries[path]
            with _noting(path, result.restored, result.not_restored), _folder_of(tree, path, saved.content) as folder:
                _write(folder, os.path.basename(path), entry, os.pread(blobs.fileno(), *places[entry.blob]))
    return result


def _fetch(vault: Vault, wanted: dict[str, str], blobs: IO[bytes]) -> dict[str, tuple[int, int]]:
    """Copy the wanted git blobs into the file `blobs`, and return each one's size and offset there.

    All are read before any file is restored, so a damaged blob stops the restore before it changes anything.
    """
    vault.git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in wanted).encode(), stdout=blobs)
    blobs.seek(0)
    places = {}
    for blob, path in wanted.items():
        size = blobs.readline().rpartition(b" ")[2].strip()
        if not size.isdigit():
            raise CheckpointError(f"the saved copy of {path} is damaged; name the other paths to restore those")
        places[blob] = int(size), blobs.tell()
        blobs.seek(int(size) + 1, os.SEEK_CUR)
    return places


def _record_undo_point(vault: Vault, checkpoint: Checkpoint, present: State, touched: list[str]) -> Checkpoint:
    tree, content = Path(checkpoint.tree), present.content
    if not tree.exists():
        tree.mkdir(parents=True)
        content = capture(vault, tree)
    above = folders_above(touched)
    undo = Undo(touched, ignored(vault, tree), sorted(folder for folder in above if os.path.isdir(tree / folder)))
    return records.add(vault, tree, f"before restoring {checkpoint.id}", content, undo)


@contextlib.contextmanager
def _noting(path: str, done: list[str], failed: dict[str, str]) -> Iterator[None]:
    """Record whether the block succeeded for `path`.

    An OSError is caught, so that one file that cannot be written does not stop the others from being restored.
    """
    try:
        yield
    except OSError as error:
        failed[path] = error.strerror or str(error)
    else:
        done.append(path)


@contextlib.contextmanager
def _folder_of(tree: Path, path: str, create_as_in: Content | None = None) -> Iterator[int]:
    """Open the folder that holds `path`, and yield its file descriptor.

    It is opened one component at a time, so that even a symlink that appeared a moment ago is not followed. With
    `create_as_in`, missing folders are created with their saved modes.
    """
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    with contextlib.ExitStack() as descriptors:
        folder = os.open(tree, flags)
        descriptors.callback(os.close, folder)
        for parent in parents(path):
            name, mode = os.path.basename(parent), None
            if create_as_in:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, 0o700, dir_fd=folder)
                    mode = create_as_in.mode_of(parent, FOLDER) | 0o700
            folder = os.open(name, flags, dir_fd=folder)
            descriptors.callback(os.close, folder)
            if mode:
                os.fchmod(folder, mode)
        yield folder


def _write(folder: int, name: str, entry: Entry, content: bytes) -> None:
    """Write one restored file or symlink.

    It is renamed into place, which replaces a symlink or a hard link instead of writing through it.
    """
    staged = f".interlinked-{secrets.token_hex(8)}"
    try:
        if entry.kind == LINK:
            os.symlink(content, staged, dir_fd=folder)
        else:
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                file.write(content)
                file.flush()
                os.fchmod(file.fileno(), entry.mode)
        os.replace(staged, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(staged, dir_fd=folder)


def _remove_emptied_folders(checkpoint: Checkpoint, saved: State, removed: list[str]) -> None:
    earlier = folders_above(saved.entries)
    earlier.update(checkpoint.undo.folders if checkpoint.undo else ())
    for path in sorted(folders_above(removed) - earlier, reverse=True):
        with contextlib.suppress(OSError), _folder_of(Path(checkpoint.tree), path) as folder:
            os.rmdir(os.path.basename(path), dir_fd=folder)
