"""The `files` table: each path as it was when it was last seen."""

from collections.abc import Iterable
from typing import NamedTuple

from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Version

# A row's note. Those after "listed" in the alphabet mean that something is not saved, and have an index.
SAVED = ""
LEFT_OUT = "left out"  # dependencies, build output and the like; nothing below it is followed
LISTED = "listed"  # a folder whose entries all have rows, so that one without a row is new
WAITING = "waiting"  # its content is still to be saved
_UNSAVED = "unsaved: "


class Row(NamedTuple):
    mode: int = 0
    content: str = ""
    size: int = 0
    stamp: str = ""
    note: str = SAVED

    @property
    def version(self) -> Version:
        return Version(self.mode, self.content, self.size)

    @property
    def why_unsaved(self) -> str:
        """Completes "it is not saved, because …", or is empty."""
        if self.note == WAITING:
            return "there has not been time to copy it"
        return self.note.removeprefix(_UNSAVED) if self.note.startswith(_UNSAVED) else ""


def unsaved(cause: str) -> str:
    return _UNSAVED + cause


def row_of(storage: Storage, path: str) -> Row | None:
    query = "SELECT mode, content, size, stamp, note FROM files WHERE path = ?"
    found = storage.db.execute(query, (storage.key(path),)).fetchone()
    return found and Row(*found)


def rows_within(storage: Storage, top: str) -> dict[str, Row]:
    """The rows of a path and of all that lies below it."""
    return _rows(storage, WITHIN, *bounds(storage, top))


def unsaved_within(storage: Storage, top: str) -> dict[str, Row]:
    return _rows(storage, f"note > 'listed' AND {WITHIN}", *bounds(storage, top))


def all_unsaved(storage: Storage) -> dict[str, Row]:
    return _rows(storage, "note > 'listed' ORDER BY size DESC")


def waiting(storage: Storage, most: int) -> dict[str, Row]:
    """Files whose content is still to be saved. The smallest come first, so that data cannot crowd out source."""
    return _rows(storage, "note > 'listed' AND note = 'waiting' ORDER BY size LIMIT ?", most)


def waiting_after_a_change(storage: Storage, most: int) -> dict[str, Row]:
    is_changed = "content IN (SELECT content FROM changes WHERE content >= '~')"
    return _rows(storage, f"note > 'listed' AND note = 'waiting' AND {is_changed} ORDER BY size LIMIT ?", most)


def saved_bytes(storage: Storage) -> int:
    return int(storage.db.execute("SELECT total(size) FROM files WHERE note = '' AND content < '~'").fetchone()[0])


def has_more_than(storage: Storage, count: int) -> bool:
    return storage.db.execute("SELECT 1 FROM files LIMIT 1 OFFSET ?", (count,)).fetchone() is not None


def put(storage: Storage, path: str, row: Row) -> None:
    storage.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", (storage.key(path), *row))


def remove(storage: Storage, paths: Iterable[str]) -> None:
    storage.db.executemany("DELETE FROM files WHERE path = ?", ((storage.key(path),) for path in paths))


def reconsider_unsaved(storage: Storage, keeping: str) -> None:
    """Have the files that could not be saved tried again, as when the limits may have changed."""
    unsaved_files = "note > 'listed' AND note != ? AND content != ''"
    storage.db.execute(f"UPDATE files SET note = 'waiting' WHERE {unsaved_files}", (keeping,))


# A condition on a `path` column, for the values that `bounds` gives. "0" is the character after the slash.
WITHIN = "(path = ? OR (path > ? AND path < ?))"


def bounds(storage: Storage, top: str) -> tuple[bytes, bytes, bytes]:
    key = storage.key(top)
    return key, key.rstrip(b"/") + b"/", key.rstrip(b"/") + b"0"


def _rows(storage: Storage, condition: str, *values: object) -> dict[str, Row]:
    found = storage.db.execute(f"SELECT path, mode, content, size, stamp, note FROM files WHERE {condition}", values)
    return {storage.path(key): Row(*rest) for key, *rest in found}
