"""Compare a checkpoint with the working tree, to work out what a restore would do."""

import os
import stat
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.checkpoints.records import Checkpoint, Content
from interlinked_harness.checkpoints.selection import folders_above, parents
from interlinked_harness.checkpoints.snapshots import LINK, capture
from interlinked_harness.checkpoints.vault import CheckpointError, Vault, split_paths


class Entry(NamedTuple):
    kind: str
    blob: str
    mode: int


@dataclass(frozen=True)
class State:
    content: Content
    entries: dict[str, Entry]


@dataclass
class Differences:
    changed: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # created since
    surplus: list[str] = field(default_factory=list)  # created since an undo point
    blocked: dict[str, str] = field(default_factory=dict)


def state_of(vault: Vault, content: Content) -> State:
    entries = {}
    for line in split_paths(vault.git("ls-tree", "-r", "-z", content.git_tree)):
        description, _, path = line.partition("\t")
        kind, _, blob = description.split()
        entries[path] = Entry(kind, blob, 0 if kind == LINK else content.mode_of(path, kind))
    return State(content, entries)


def present_state(vault: Vault, tree: Path, even_if_ignored: Sequence[str] = ()) -> State:
    if os.path.realpath(tree) != str(tree):
        raise CheckpointError(f"{tree} now leads through a symlink")
    if not tree.exists():
        return State(Content("", 0, {}, {}, {}), {})
    return state_of(vault, capture(vault, tree, even_if_ignored))


def state_before_restoring(vault: Vault, checkpoint: Checkpoint, saved: State) -> State:
    """Capture the working tree as it is just before `checkpoint` is restored.

    A restore may have changed the ignore rules, so when one is being undone, its files are captured even if they are
    now ignored.
    """
    even_if_ignored = [*checkpoint.undo.touched, *saved.entries] if checkpoint.undo else []
    return present_state(vault, Path(checkpoint.tree), even_if_ignored)


def compare(checkpoint: Checkpoint, saved: State, present: State, paths: Sequence[str] = ()) -> Differences:
    """Classify the files that differ between the saved state and the present one.

    `paths` limits this to some files or folders, relative to the tree. If it is empty, everything is compared.
    """
    in_scope = _scope(checkpoint, [*saved.entries, *present.entries], paths)
    differences = Differences()
    undo = checkpoint.undo
    touched = set(undo.touched if undo else ())
    unsaved_then = {*saved.content.left_out, *(undo.ignored if undo else ())}
    for path in sorted(in_scope & present.entries.keys() - saved.entries.keys()):
        is_surplus = undo and (path in touched or not _is_under(path, unsaved_then))
        (differences.surplus if is_surplus else differences.kept).append(path)
    surplus = set(differences.surplus)
    for path in sorted(in_scope & saved.entries.keys()):
        if path in present.entries:
            if present.entries[path] != saved.entries[path]:
                differences.changed.append(path)
        elif obstacle := _obstacle(checkpoint.tree, path, present, surplus):
            differences.blocked[path] = obstacle
        else:
            differences.missing.append(path)
    return differences


def _is_under(path: str, places: Container[str]) -> bool:
    return path in places or any(parent in places for parent in parents(path))


def _scope(checkpoint: Checkpoint, known: Iterable[str], paths: Sequence[str]) -> set[str]:
    if not paths or "." in paths:
        return set(known)
    wanted = set(paths)
    scope = {path for path in known if _is_under(path, wanted)}
    for path in sorted(wanted - scope - folders_above(scope)):
        cause = checkpoint.content.left_out.get(path)
        note = f"it was left out ({cause})" if cause else "ignored files are not included"
        note += "" if cause else ". If it was gone by then, name an earlier one from: interlinked checkpoint list"
        raise CheckpointError(f"{path} is not in checkpoint {checkpoint.id}; {note}")
    return scope


def _obstacle(tree: str, path: str, present: State, surplus: set[str]) -> str | None:
    """Explain what is in the way of restoring a file that the present state lacks. Returns None if nothing is."""
    for step in (*parents(path), path):
        if step in surplus:
            return None
        try:
            mode = os.lstat(f"{tree}/{step}").st_mode
        except FileNotFoundError:
            return None
        except OSError as error:
            return error.strerror or str(error)
        if step == path:
            break
        if not stat.S_ISDIR(mode):
            return f"{step} is now a {'symlink' if stat.S_ISLNK(mode) else 'file'}"
        if step in present.content.left_out:
            return f"{step} is now {present.content.left_out[step]}"
    if stat.S_ISDIR(mode):
        return None if any(file.startswith(f"{path}/") for file in surplus) else "a folder is in its place"
    return f"the file there is {present.content.left_out.get(path, 'ignored')}, so it could not be saved first"
