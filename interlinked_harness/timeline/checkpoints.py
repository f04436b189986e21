"""Checkpoints: marked positions in the timeline.

A checkpoint's files are worked out by taking the present state and reversing every later change.
"""

import json
import os
import re
import secrets
import time
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within
from interlinked_harness.timeline import inventory, steps
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, TimelineError, Version

ID = re.compile("[0-9a-f]{8}")


class Checkpoint(Struct, frozen=True):
    id: str
    tree: str
    at: float
    reason: str
    position: int  # the id of the last change before it
    number: int | None = None  # for one of the first release, its number in `imported_files`
    is_undo_point: bool = False  # it was marked just before a restore
    # Only one of the first release has these two.
    left_out: dict[str, str] = {}
    touched: list[str] = []  # what the restore that followed it changed


def mark(storage: Storage, tree: str, reason: str, *, is_undo_point: bool = False) -> Checkpoint:
    """Mark the state that the last look found. If nothing has changed, the newest checkpoint is used again."""
    newest, now = next(of_tree(storage, tree), None), time.time()
    # Restoring an undo point removes newer files, so it cannot stand in for an ordinary checkpoint.
    if newest and newest.number is None and not (is_undo_point or newest.is_undo_point):
        query = f"SELECT 1 FROM changes WHERE id > ? AND {inventory.WITHIN}"
        if not storage.db.execute(query, (newest.position, *inventory.bounds(storage, tree))).fetchone():
            storage.db.execute("UPDATE checkpoints SET used_at = ? WHERE id = ?", (now, newest.id))
            return newest
    new = Checkpoint(secrets.token_hex(4), tree, now, reason, steps.position(storage), is_undo_point=is_undo_point)
    row = (new.id, storage.key(tree), now, now, reason, new.position, json.dumps({"is_undo_point": is_undo_point}))
    storage.db.execute("INSERT INTO checkpoints VALUES (?, NULL, ?, ?, ?, ?, ?, ?)", row)
    return new


def of_tree(storage: Storage, tree: str) -> Iterator[Checkpoint]:
    """A working tree's checkpoints, newest first."""
    return _where(storage, "tree = ?", storage.key(tree))


def trees(storage: Storage) -> list[str]:
    return [storage.path(key) for (key,) in storage.db.execute("SELECT DISTINCT tree FROM checkpoints ORDER BY tree")]


def find(storage: Storage, tree: str, checkpoint_id: str | None, *, or_undo_point: bool = True) -> Checkpoint:
    """Find a checkpoint by its id in any of the project's trees, or with no id, the newest checkpoint of `tree`."""
    if checkpoint_id is None:
        found = (each for each in of_tree(storage, tree) if or_undo_point or not each.is_undo_point)
        missing = f"there is no checkpoint of {tree} yet"
    else:
        found = (each for each in _where(storage, "id = ?", checkpoint_id))
        missing = f"there is no checkpoint {checkpoint_id}; see `interlinked checkpoint list`"
    for checkpoint in found:
        return checkpoint
    raise TimelineError(missing)


def present_state(storage: Storage, tree: str) -> dict[str, Version]:
    """What a working tree held at the last look."""
    rows = inventory.rows_within(storage, tree)
    return _own(storage, tree, {path: row.version for path, row in rows.items()})


def state_of(storage: Storage, checkpoint: Checkpoint, present: dict[str, Version]) -> dict[str, Version]:
    """What its working tree held at a checkpoint."""
    if checkpoint.number is not None:
        query = "SELECT path, mode, content, size FROM imported_files WHERE tree = ? AND ? BETWEEN first AND last"
        rows = storage.db.execute(query, (storage.key(checkpoint.tree), checkpoint.number))
        return {storage.path(key): Version(*version) for key, *version in rows}
    later = changes_since(storage, checkpoint)
    return _own(storage, checkpoint.tree, present | {change.path: change.before for change in reversed(later)})


def changes_since(storage: Storage, checkpoint: Checkpoint) -> list[Change]:
    within = inventory.bounds(storage, checkpoint.tree)
    return steps.changes_where(storage, f"id > ? AND {inventory.WITHIN}", checkpoint.position, *within)


def _own(storage: Storage, tree: str, state: dict[str, Version]) -> dict[str, Version]:
    """Leave out what does not exist, git's own files, and the other worktrees that lie inside this one."""
    checkouts = (storage.path(key) for (key,) in storage.db.execute("SELECT path FROM checkouts"))
    others = [each for each in checkouts if not is_within(tree, each) and git.tree_of(each, storage.root) == each]
    return {
        path: version
        for path, version in state.items()
        if version.exists and "/.git/" not in path[len(tree) :] + os.sep
        if path != tree and not any(is_within(path, other) for other in others)
    }


def _where(storage: Storage, condition: str, value: object) -> Iterator[Checkpoint]:
    columns = "id, tree, at, reason, position, number, details"
    query = f"SELECT {columns} FROM checkpoints WHERE {condition} ORDER BY position DESC, rowid DESC"
    for checkpoint_id, key, *rest, details in storage.db.execute(query, (value,)).fetchall():
        yield msgspec.structs.replace(Checkpoint(checkpoint_id, storage.path(key), *rest), **json.loads(details))
