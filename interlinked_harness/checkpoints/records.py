"""Read and write checkpoint metadata.

Each checkpoint has one JSON file, numbered in order, in its working tree's folder in the vault (its shelf).
"""

import json
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from interlinked_harness.checkpoints.vault import CheckpointError, Vault
from interlinked_harness.core.project.files import replace_file

ID = re.compile("[0-9a-f]{8}")


@dataclass(frozen=True)
class Content:
    git_tree: str
    file_count: int
    # Git keeps only the executable bit. These hold the commonest permissions of each kind of entry, and the exceptions.
    usual_modes: dict[str, int]
    other_modes: dict[str, int]
    left_out: dict[str, str]

    def mode_of(self, path: str, kind: str) -> int:
        return self.other_modes.get(path, self.usual_modes.get(kind, 0o700))


@dataclass(frozen=True)
class Undo:
    """The extra data, beyond the saved files, that is needed to undo the restore that followed a checkpoint."""

    touched: list[str]
    ignored: list[str]  # the restore may change the rules, and these must not then pass for new files
    folders: list[str]  # those above the touched paths that were there already, if only empty


@dataclass(frozen=True)
class Checkpoint:
    id: str
    tree: str
    taken_at: float
    reason: str
    content: Content
    undo: Undo | None = None


def record_files(shelf: Path) -> list[Path]:
    """List a working tree's checkpoint records, newest first. They are numbered because the clock can go back."""
    return sorted(shelf.glob("[0-9]*-*.json"), reverse=True)


def read(file: Path) -> Checkpoint | None:
    """Load a checkpoint record. Returns None if it is damaged, so that it does not hide the others."""
    try:
        fields = json.loads(file.read_bytes())
        content, undo = Content(**fields["content"]), fields["undo"] and Undo(**fields["undo"])
        return Checkpoint(**fields | {"content": content, "undo": undo})
    except (ValueError, TypeError, KeyError):
        return None


def on_shelf(shelf: Path) -> Iterator[Checkpoint]:
    return filter(None, map(read, record_files(shelf)))


def find(vault: Vault, tree: Path, checkpoint_id: str | None) -> Checkpoint:
    """Find a checkpoint by its id in any of the project's trees, or with no id, the newest checkpoint of `tree`."""
    if checkpoint_id is None:
        files, missing = record_files(vault.shelf(tree)), f"there is no checkpoint of {tree} yet"
    else:
        files = list(vault.folder.glob(f"trees/*/*-{checkpoint_id}.json")) if ID.fullmatch(checkpoint_id) else []
        missing = f"there is no checkpoint {checkpoint_id}; see `interlinked checkpoint list`"
    for checkpoint in filter(None, map(read, files)):
        return checkpoint
    raise CheckpointError(missing)


def add(vault: Vault, tree: Path, reason: str, content: Content, undo: Undo | None = None) -> Checkpoint:
    checkpoint = Checkpoint(secrets.token_hex(4), str(tree), time.time(), reason, content, undo)
    shelf = vault.shelf(tree)
    earlier = record_files(shelf)
    number = int(earlier[0].name.partition("-")[0]) + 1 if earlier else 1
    # Only the standard encoder can write a file name that is not UTF-8.
    replace_file(shelf / f"{number:010}-{checkpoint.id}.json", json.dumps(asdict(checkpoint)).encode())
    return checkpoint
