"""The saved contents of files. Each is kept once, however many steps need it.

The id of a content that has been read is its SHA-256. A file that has not been read is known by its inode, size and
time, after a tilde. That id survives a rename and a hard link, and gives way to the hash if the file is read later.
"""

import contextlib
import hashlib
import io
import os
import shutil
import time
import zlib
from enum import StrEnum
from pathlib import Path
from typing import IO, NamedTuple, cast

from interlinked_harness.timeline.storage import Storage, sync_file
from interlinked_harness.timeline.values import TimelineError

LARGEST_IN_DATABASE = 1 << 20
UNREAD = "~"


class Kept(StrEnum):
    """Where a content is. All but the first are files in the `objects` folder."""

    HERE = "here"  # compressed, in the database
    COPY = "copy"
    CLONE = "clone"  # it shares its blocks with the original until that changes
    LINK = "link"  # a hard link, which is good only as long as nobody writes to the file in place


class Damaged(TimelineError):
    """A saved content is missing, or is not what was saved."""


class Prepared(NamedTuple):
    """A content that is ready to be stored. Making one is the slow part, and needs no lock."""

    id: str
    size: int
    kept: Kept
    source: bytes | Path  # compressed bytes, or a temporary file in the `objects` folder


def prepare(data: bytes) -> Prepared:
    return Prepared(hashlib.sha256(data).hexdigest(), len(data), Kept.HERE, zlib.compress(data, 1))


def id_of_file(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast("io.BufferedIOBase", file), "sha256").hexdigest()


def objects_folder(storage: Storage) -> Path:
    return storage.folder / "objects"


def object_file(storage: Storage, content: str) -> Path:
    return objects_folder(storage) / content


def store(storage: Storage, prepared: Prepared, *, replaces: bool = False) -> None:
    """Keep a content. One that is there already stays as it is, unless the caller has found it damaged."""
    data, modified_ns = None, 0
    if isinstance(prepared.source, bytes):
        data = prepared.source
    else:
        modified_ns, replaces = prepared.source.stat().st_mtime_ns, True
        prepared.source.replace(object_file(storage, prepared.id))
        prepared.source.unlink(missing_ok=True)  # renaming one link to another link of the same file does nothing
    row = (prepared.id, prepared.size, time.time(), prepared.kept, modified_ns, data)
    storage.db.execute(f"INSERT OR {'REPLACE' if replaces else 'IGNORE'} INTO contents VALUES (?, ?, ?, ?, ?, ?)", row)


def how_kept(storage: Storage, content: str) -> Kept | None:
    """Where a content is, or None if it is not saved. This does not read it."""
    row = storage.db.execute("SELECT kept, size, modified_ns FROM contents WHERE id = ?", (content,)).fetchone()
    if row is None or row[0] == Kept.HERE:
        return row and Kept.HERE
    with contextlib.suppress(FileNotFoundError):
        status = object_file(storage, content).stat()
        # Without a hash, only its time shows that a file is still what was saved.
        if status.st_size == row[1] and (status.st_mtime_ns == row[2] or not content.startswith(UNREAD)):
            return Kept(row[0])
    return None


def opened(storage: Storage, content: str) -> IO[bytes]:
    """Open a content, after checking it against its hash. Raises Damaged."""
    kept = how_kept(storage, content)
    if kept is None:
        raise Damaged("it is not saved")
    file: IO[bytes]
    if kept is Kept.HERE:
        (data,) = storage.db.execute("SELECT data FROM contents WHERE id = ?", (content,)).fetchone()
        try:
            file = io.BytesIO(zlib.decompress(data))
        except (zlib.error, TypeError):
            raise Damaged("its saved copy is damaged") from None
    else:
        file = object_file(storage, content).open("rb")
    if not content.startswith(UNREAD) and id_of_file(file) != content:
        file.close()
        raise Damaged("its saved copy is damaged")
    file.seek(0)
    return file


def read(storage: Storage, content: str) -> bytes:
    with opened(storage, content) as file:
        return file.read()


def is_sound(storage: Storage, content: str) -> bool:
    try:
        opened(storage, content).close()
    except Damaged:
        return False
    return True


def sync(storage: Storage, content: str) -> None:
    if how_kept(storage, content) not in (None, Kept.HERE):
        sync_file(object_file(storage, content))
        sync_file(objects_folder(storage))


def rename(storage: Storage, unread: str, content: str) -> None:
    """Record that a file which had not been read holds this content, in every step that has seen it."""
    if unread == content or not unread.startswith(UNREAD):
        return
    db, ids = storage.db, {"old": unread, "new": content}
    db.execute("UPDATE files SET content = :new WHERE content = :old AND content >= '~'", ids)
    # A file that was only touched has turned out not to have changed.
    unchanged = "mode = old_mode AND old_content = :new AND content = :old AND content >= '~'"
    db.execute(f"DELETE FROM changes WHERE {unchanged}", ids)
    db.execute("UPDATE changes SET content = :new WHERE content = :old AND content >= '~'", ids)
    db.execute("UPDATE changes SET old_content = :new WHERE old_content = :old AND old_content >= '~'", ids)


def disk_bytes(storage: Storage) -> int:
    """Return the timeline's size on disk, without clones and hard links, which took no space when they were made."""
    db = storage.db
    pages = db.execute("PRAGMA page_count").fetchone()[0] - db.execute("PRAGMA freelist_count").fetchone()[0]
    copies = db.execute("SELECT total(size) FROM contents WHERE kept != 'here' AND kept = 'copy'").fetchone()[0]
    return int(pages * db.execute("PRAGMA page_size").fetchone()[0] + copies)


def free_bytes(storage: Storage) -> int:
    return shutil.disk_usage(storage.folder).free


def temporary_file(storage: Storage) -> Path:
    """A new name in the `objects` folder. If nobody stores the file, pruning deletes it."""
    objects_folder(storage).mkdir(0o700, exist_ok=True)
    return objects_folder(storage) / f"tmp-{os.urandom(8).hex()}"
