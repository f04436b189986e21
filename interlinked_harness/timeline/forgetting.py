"""Erases every saved version of some files."""

from collections.abc import Sequence

from interlinked_harness.timeline import contents, inventory, pruning
from interlinked_harness.timeline.stamps import id_in
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import TimelineError

FORGOTTEN = inventory.unsaved("you erased it with `timeline forget`, and it has not changed since")

_HOLDERS = (("files", "content"), ("changes", "content"), ("changes", "old_content"), ("imported_files", "content"))


def forget(storage: Storage, tops: Sequence[str], now: float) -> tuple[int, list[str]]:
    """Erase every saved version of these files and folders.

    Returns how many versions were erased, and the other paths under which one of them is still saved.
    """
    if storage.is_full:
        raise TimelineError(f"nothing was erased, because the disk that holds {storage.folder} is full")
    db, versions, others = storage.db, set[str](), set[str]()
    with storage.transaction():
        for top in tops:
            versions |= _saved_versions(storage, top)
            _drop_rows(storage, top)
        pruning.drop_unused_contents(storage)
        kept = {content for content in versions if contents.how_kept(storage, content)}
        for table, column in _HOLDERS:
            rows = db.execute(f"SELECT path, {column} FROM {table}")
            others.update(storage.path(key) for key, content in rows if content in kept)
    db.execute("VACUUM")  # or the bytes would stay in the database's free pages
    pruning.give_back_space(storage, now)
    return len(versions - kept), sorted(others)


def _saved_versions(storage: Storage, top: str) -> set[str]:
    versions = set[str]()
    for table, column in _HOLDERS:
        query = f"SELECT id FROM contents WHERE size AND id IN (SELECT {column} FROM {table} WHERE {inventory.WITHIN})"
        versions.update(content for (content,) in storage.db.execute(query, inventory.bounds(storage, top)))
    return versions


def _drop_rows(storage: Storage, top: str) -> None:
    for table in ("changes", "imported_files"):
        storage.db.execute(f"DELETE FROM {table} WHERE {inventory.WITHIN}", inventory.bounds(storage, top))
    for path, row in inventory.rows_within(storage, top).items():
        if row.content:  # it keeps its row, or the next look would take it for a new file and save it
            unread = id_in(row.stamp) or contents.UNREAD
            storage.db.execute("DELETE FROM contents WHERE id = ?", (unread,))
            inventory.put(storage, path, row._replace(content=unread, note=FORGOTTEN))
