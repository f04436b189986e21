"""Deletes from the timeline what is too old, and what does not fit."""

import contextlib
import os
import shutil

from interlinked_harness.core.config.schema import TimelineSettings
from interlinked_harness.timeline import contents
from interlinked_harness.timeline.saving import MB
from interlinked_harness.timeline.stamps import status_of
from interlinked_harness.timeline.storage import Storage

_DAY_S = 86_400
_INTERVAL_S = 3600
_MOST_CHECKPOINTS = 1_000
_PRESENT = "SELECT content FROM files"
_IN_USE = f"""{_PRESENT} UNION SELECT content FROM changes UNION SELECT old_content FROM changes
    UNION SELECT content FROM imported_files UNION SELECT content FROM packs"""


def is_due(storage: Storage, limits: TimelineSettings, now: float) -> bool:
    last = status_of(str(storage.folder / "pruned")) or status_of(str(storage.folder / "lock"))
    is_long_ago = last is None or abs(now - last.st_mtime) >= _INTERVAL_S
    return is_long_ago or contents.disk_bytes(storage) > limits.max_mb * MB


def prune(storage: Storage, limits: TimelineSettings, now: float) -> None:
    """Bring the storage within its limits. Call it with the lock held."""
    db, oldest_allowed = storage.db, now - limits.keep_days * _DAY_S
    (storage.folder / "pruned").touch()
    with storage.transaction():
        last_old = db.execute("SELECT coalesce(max(id), 0) FROM steps WHERE at < ?", (oldest_allowed,)).fetchone()[0]
        _drop_steps(storage, last_old)
        _drop_checkpoints(storage, oldest_allowed)
        drop_unused_contents(storage)
        if _size(storage, now) > limits.max_mb * MB:
            _shrink(storage, limits.max_mb * MB * 9 // 10, now)
        db.execute("DELETE FROM turns WHERE at < ?", (oldest_allowed,))
    give_back_space(storage, now)
    if (storage.folder / "lock").stat().st_mtime < oldest_allowed:  # which is when the timeline began
        shutil.rmtree(storage.project.first_checkpoints, ignore_errors=True)


def _size(storage: Storage, now: float) -> int:
    """Return the size that counts against the limit.

    A clone or a hard link counts once its original is gone, but not on its first day, since it may dwarf the limit.
    """
    query = f"""SELECT total(size) FROM contents WHERE kept != 'here' AND kept != 'copy'
        AND at < ? AND id NOT IN ({_PRESENT})"""
    return contents.disk_bytes(storage) + int(storage.db.execute(query, (now - _DAY_S,)).fetchone()[0])


def _shrink(storage: Storage, wanted: int, now: float) -> None:
    """Delete history until the size is `wanted` or less.

    Old versions of large files go first, so that a busy database cannot push out the history of the source.
    """
    db = storage.db
    newest = db.execute("SELECT coalesce(max(id), 0) FROM steps").fetchone()[0]
    large = f"""SELECT id, size FROM contents WHERE kept != 'here' AND (kept = 'copy' OR at < ?)
        AND id NOT IN ({_PRESENT} UNION SELECT old_content FROM changes WHERE step = ?) ORDER BY at"""
    excess = _size(storage, now) - wanted
    for content, size in db.execute(large, (now - _DAY_S, newest)).fetchall():
        if excess > 0:
            db.execute("DELETE FROM contents WHERE id = ?", (content,))
            excess -= size
    if _size(storage, now) > wanted:
        db.execute("DELETE FROM checkpoints WHERE number IS NOT NULL")
        db.execute("DELETE FROM imported_files")
        drop_unused_contents(storage)
    while _size(storage, now) > wanted:
        oldest = db.execute("SELECT min(id) FROM steps").fetchone()[0]
        if oldest is None or oldest == newest:
            return
        _drop_steps(storage, oldest + (newest - oldest) // 8)
        drop_unused_contents(storage)


def _drop_steps(storage: Storage, last: int) -> None:
    """Drop the steps up to this one, with the checkpoints whose state depends on them."""
    db = storage.db
    needs_them = "position < (SELECT max(id) FROM changes WHERE step <= ?)"
    db.execute(f"DELETE FROM checkpoints WHERE number IS NULL AND {needs_them}", (last,))
    for table in ("changes", "git_changes", "packs"):
        db.execute(f"DELETE FROM {table} WHERE step <= ?", (last,))
    db.execute("DELETE FROM steps WHERE id <= ?", (last,))


def _drop_checkpoints(storage: Storage, oldest_allowed: float) -> None:
    db = storage.db
    latest = "SELECT id FROM checkpoints ORDER BY position DESC, rowid DESC LIMIT ?"
    db.execute(
        f"DELETE FROM checkpoints WHERE used_at < ? OR id NOT IN ({latest})", (oldest_allowed, _MOST_CHECKPOINTS)
    )
    db.execute(
        """DELETE FROM imported_files WHERE NOT EXISTS (
            SELECT 1 FROM checkpoints WHERE checkpoints.tree = imported_files.tree AND number BETWEEN first AND last
        )"""
    )


def drop_unused_contents(storage: Storage) -> None:
    storage.db.execute(f"DELETE FROM contents WHERE id NOT IN ({_IN_USE})")


def give_back_space(storage: Storage, now: float) -> None:
    """Delete the files that no row names, once the rows are gone for good."""
    db = storage.db
    db.execute("PRAGMA incremental_vacuum").fetchall()
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    in_use = {content for (content,) in db.execute("SELECT id FROM contents WHERE kept != 'here'")}
    with contextlib.suppress(FileNotFoundError):
        for file in contents.objects_folder(storage).iterdir():
            is_being_copied = file.name.startswith("tmp-") and file.lstat().st_ctime > now - _INTERVAL_S
            if file.name not in in_use and not is_being_copied:
                os.unlink(file)
