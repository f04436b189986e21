"""Takes the first release's checkpoints into the timeline's storage.

That release kept files in a private git directory, and one numbered JSON record for each checkpoint. Each version of a
file becomes one row of `imported_files`, with the numbers of the first and the last checkpoint that hold it.
"""

import io
import json
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.timeline import contents, git_state
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import TimelineError, Version

_LINK, _FOLDER = "120000", "040000"
_BLOBS_AT_ONCE = 100
_LOST = Version(content=f"{contents.UNREAD}lost")

Record = dict[str, Any]


def take_in(storage: Storage) -> None:
    """Import the checkpoints, if there are any, and then delete their folder. Call it with the lock held."""
    old_folder = storage.project.first_checkpoints
    if not old_folder.is_dir():
        return
    try:
        with storage.transaction():
            for tree_folder in sorted(old_folder.glob("trees/*")):
                _TreeImporter(storage, str(old_folder / "git")).take_in(list(_records(tree_folder)))
    except CannotRead as error:
        raise TimelineError(f"the checkpoints in {old_folder} cannot be read: {error}") from error
    if not storage.is_full:
        storage.sync()
        shutil.rmtree(old_folder)


def _records(tree_folder: Path) -> Iterator[Record]:
    for file in sorted(tree_folder.glob("[0-9]*-*.json")):
        try:
            record = json.loads(file.read_bytes())
        except ValueError:  # that release passed over a damaged record too
            continue
        yield record


class _TreeImporter:
    """Imports the checkpoints of one working tree."""

    def __init__(self, storage: Storage, git_dir: str) -> None:
        self._storage, self._git_dir = storage, git_dir
        self._blobs: dict[bytes, Version] = {}

    def take_in(self, records: list[Record]) -> None:
        db = self._storage.db
        if not records or db.execute("SELECT 1 FROM checkpoints WHERE id = ?", (records[0]["id"],)).fetchone():
            return
        tree = records[0]["tree"]
        began_in: dict[tuple[str, Version], int] = {}
        for number, record in enumerate(records):
            files = self._files_of(record)
            self._add_files(tree, {each: began_in.pop(each) for each in began_in.keys() - files}, number - 1)
            began_in |= dict.fromkeys(files - began_in.keys(), number)
            self._add_checkpoint(record, number - len(records), number)
        self._add_files(tree, began_in, len(records) - 1)

    def _add_files(self, tree: str, began_in: dict[tuple[str, Version], int], last: int) -> None:
        key = self._storage.key
        rows = ((key(tree), first, last, key(path), *version) for (path, version), first in began_in.items())
        self._storage.db.executemany("INSERT INTO imported_files VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _add_checkpoint(self, record: Record, position: int, number: int) -> None:
        """Store one imported checkpoint. Its position is negative, so that it sorts before all newer checkpoints."""
        content, undo = record["content"], record["undo"]
        details = {"left_out": content["left_out"], "is_undo_point": bool(undo)}
        details["touched"] = undo["touched"] if undo else []
        tree, at, reason = self._storage.key(record["tree"]), record["taken_at"], record["reason"]
        row = (record["id"], number, tree, at, time.time(), reason, position, json.dumps(details))
        self._storage.db.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _files_of(self, record: Record) -> set[tuple[str, Version]]:
        content = record["content"]
        if b"missing" in self._git("cat-file", "--batch-check", stdin=content["git_tree"].encode()):
            return set()
        entries = {}
        for line in self._git("ls-tree", "-r", "-t", "-z", content["git_tree"]).split(b"\0")[:-1]:
            description, _, path = line.partition(b"\t")
            mode, _, blob = description.split()
            entries[os.fsdecode(path)] = (mode.decode(), blob)
        self._load(sorted({blob for kind, blob in entries.values() if kind != _FOLDER} - self._blobs.keys()))

        files = set()
        for name, (kind, blob) in entries.items():  # git keeps only the executable bit, so the record has the modes
            permissions = content["other_modes"].get(name, content["usual_modes"].get(kind, 0o700))
            if kind == _FOLDER:
                version = Version(stat.S_IFDIR | permissions)
            elif kind == _LINK:
                version = self._blobs[blob]._replace(mode=stat.S_IFLNK | 0o777)
            else:
                version = self._blobs[blob]._replace(mode=stat.S_IFREG | permissions)
            files.add((f"{record['tree']}/{name}", version))
        return files

    def _load(self, blobs: list[bytes]) -> None:
        for start in range(0, len(blobs), _BLOBS_AT_ONCE):
            batch = blobs[start : start + _BLOBS_AT_ONCE]
            answers = io.BytesIO(self._git("cat-file", "--batch=%(objectsize)", stdin=b"\n".join(batch)))
            for blob, size in zip(batch, answers, strict=False):
                self._blobs[blob] = _LOST
                if size.strip().isdigit():
                    prepared = contents.prepare(answers.read(int(size) + 1)[:-1])
                    contents.store(self._storage, prepared)
                    self._blobs[blob] = Version(0, prepared.id, prepared.size)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git_state.run(self._git_dir, *arguments, stdin=stdin) or b""
