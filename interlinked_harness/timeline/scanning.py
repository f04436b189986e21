"""Compares paths with their rows in the inventory, brings the rows up to date, and gives the changes.

A path without a row is new only if its folder has been listed before. Otherwise it is being seen for the first time,
and gets a row without being a change. That keeps an undo from deleting a file that was merely not followed before.
"""

import os
import stat
from collections.abc import Callable, Collection, Container, Iterable
from typing import NamedTuple

from interlinked_harness.core.project.files import Allowance
from interlinked_harness.core.project.spelling import as_on_disk
from interlinked_harness.guard.file_kinds import BUILD_MARKERS
from interlinked_harness.timeline import contents, copying, databases, inventory
from interlinked_harness.timeline.contents import LARGEST_IN_DATABASE, UNREAD
from interlinked_harness.timeline.coverage import Coverage
from interlinked_harness.timeline.inventory import LEFT_OUT, LISTED, SAVED, WAITING, Row
from interlinked_harness.timeline.stamps import id_in, is_unchanged, stamp_from, status_of, unread_id
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import ABSENT, Change, Version

STAGED = ".interlinked-undo-"  # starts the name of a file that an undo is about to rename into place

MOST_IN_A_FOLDER = 20_000
MOST_IN_A_PLACE = 500_000
_MOST_ELSEWHERE = 20_000
_READ_AT_ONCE = 32 << 20
_TOO_MANY = inventory.unsaved("it holds too many files")
_UNREADABLE = inventory.unsaved("it cannot be read")


class _Entry(NamedTuple):
    path: str
    is_new_without_row: bool
    siblings: Container[str] | None = None  # all the paths in its folder, if that has just been listed


class Scan:
    """One look, within a transaction. `watch` is called for each folder before it is listed."""

    def __init__(self, storage: Storage, coverage: Coverage, watch: Callable[[str], None]) -> None:
        self.changes: list[Change] = []
        self._storage, self._coverage, self._watch = storage, coverage, watch
        self._allowance = Allowance(LARGEST_IN_DATABASE, _READ_AT_ONCE)
        self._visited: set[str] = set()
        self._ways_in: dict[str, str | bool] = {}

    def whole(self, place: str) -> None:
        """Scan a place, and decide anew what is left out of it."""
        self._walk(place, is_afresh=True)

    def some(self, paths: Iterable[str]) -> None:
        """Scan these paths and all that lies below them, unless they are left out."""
        paths = sorted({databases.owner_of(path) for path in paths} - self._visited)
        self._coverage.learn(path for path in paths if not inventory.row_of(self._storage, path))
        for path in paths:
            way_in = path in self._visited or self._way_into(os.path.dirname(path))
            if way_in and (top := path if way_in is True else way_in) not in self._visited:
                self._walk(top)

    def exactly(self, paths: Iterable[str]) -> None:
        """Scan these very paths, even if they are left out, and nothing below them."""
        for path in sorted(set(paths)):
            row = inventory.row_of(self._storage, path)
            is_direct = os.path.realpath(os.path.dirname(path)) == os.path.dirname(path)
            status = _status_under_this_name(path) if is_direct else None
            if status and stat.S_ISDIR(status.st_mode):
                is_known = row and row.version.is_folder
                self._put(_Entry(path, False), row, Row(status.st_mode, note=row.note if row and is_known else SAVED))
            else:
                self._leaf(_Entry(path, False), row, status)

    def _way_into(self, folder: str) -> str | bool:
        """Decide how to scan a path in this folder.

        Returns True to scan the path, False to skip it, or a folder to scan instead because that is new or gone.
        """
        if folder not in self._ways_in:
            is_top = folder in ("/", self._coverage.place_of(folder))
            above = is_top or self._way_into(os.path.dirname(folder))
            self._ways_in[folder] = self._way_through(folder) if above is True else above
        return self._ways_in[folder]

    def _way_through(self, folder: str) -> str | bool:
        row = inventory.row_of(self._storage, folder)
        if os.path.islink(folder) or not os.path.isdir(folder) or self._coverage.is_gits_own(folder):
            return folder
        if row is None:
            if self._is_listed(os.path.dirname(folder)):
                return folder
            return not (self._coverage.place_of(folder) and self._coverage.leaves_out(folder))
        if row.note == LEFT_OUT:
            return False
        return row.version.is_folder or folder

    def _is_listed(self, folder: str) -> bool:
        row = inventory.row_of(self._storage, folder)
        return row is not None and row.note == LISTED

    def _walk(self, top: str, *, is_afresh: bool = False) -> None:
        known = inventory.rows_within(self._storage, top)
        room = MOST_IN_A_PLACE if self._coverage.place_of(top) else _MOST_ELSEWHERE
        level, unseen = [_Entry(top, self._is_listed(os.path.dirname(top)))], set[str]()
        while level:  # level by level, so that git is asked about each level's paths together
            self._coverage.learn(each.path for each in level if is_afresh or each.path not in known)
            entries, level = level, []
            for entry in entries:
                children = self._visit(entry, known.pop(entry.path, None), room, is_afresh=is_afresh)
                if children is None:
                    unseen.add(entry.path)
                else:
                    level += children
                    room -= len(children)
        gone = [path for path in known if not _is_below(path, unseen)]
        self.changes += (Change(path, known[path].version, ABSENT) for path in gone if known[path].mode)
        for path in gone:
            self._note_if_a_repository(path, known[path])
        inventory.remove(self._storage, gone)
        self._visited.update(gone)

    def _visit(self, entry: _Entry, row: Row | None, room: int, *, is_afresh: bool) -> list[_Entry] | None:
        """Bring one path's row up to date. Returns its entries, or None if nothing is known of what lies below it."""
        path = entry.path
        self._visited.add(path)
        try:
            status = _status_under_this_name(path) if entry.siblings is None else status_of(path)
        except OSError:
            return None
        if status and self._is_left_out(path, row, is_afresh=is_afresh):
            if row and row.content and stat.S_ISREG(status.st_mode) and unread_id(status) != id_in(row.stamp):
                # It was changed and came to be ignored at once. Its last saved version must not be lost track of.
                self.changes.append(
                    Change(path, row.version, Version(status.st_mode, unread_id(status), status.st_size))
                )
            self._leave_out(path, row)
            return None
        if status and stat.S_ISDIR(status.st_mode):
            return self._folder(entry, row, status.st_mode, room)
        if status and os.path.basename(path).startswith(STAGED):  # we hold the lock, so its undo has been killed
            os.unlink(path)
            status = None
        if row and status is None:
            self._note_if_a_repository(path, row)
        self._leaf(entry, row, status)
        return []

    def _note_if_a_repository(self, gone: str, row: Row) -> None:
        """Record the deletion of a `.git` folder as a change that cannot be undone, since that folder is not saved."""
        if row.note == LEFT_OUT and gone.endswith("/.git"):
            self.changes.append(Change(gone, Version(stat.S_IFREG, f"{UNREAD}repository"), ABSENT))

    def _is_left_out(self, path: str, row: Row | None, *, is_afresh: bool) -> bool:
        if is_afresh or row is None or row == Row() or path.endswith("/.git"):
            return self._coverage.leaves_out(path)
        return row.note == LEFT_OUT

    def _leave_out(self, path: str, row: Row | None) -> None:
        if row is None or row.note != LEFT_OUT:
            inventory.remove(self._storage, inventory.rows_within(self._storage, path))
            inventory.put(self._storage, path, Row(note=LEFT_OUT))

    def _folder(self, entry: _Entry, row: Row | None, mode: int, room: int) -> list[_Entry] | None:
        path = entry.path
        if row and row.note == _TOO_MANY and row.stamp == id_in(stamp_from(os.lstat(path))):
            return None
        self._watch(path)
        try:
            names = os.listdir(path)
        except OSError:
            self._put(entry, row, Row(mode, note=_UNREADABLE))
            return None
        if path != self._coverage.place_of(path) and any(marker in names for marker in BUILD_MARKERS):
            self._leave_out(path, row)
            return None
        if len(names) > min(room, MOST_IN_A_FOLDER):
            self._put(entry, row, Row(mode, stamp=id_in(stamp_from(os.lstat(path))), note=_TOO_MANY))
            return None
        if ".git" in names:
            self._storage.db.execute("INSERT OR IGNORE INTO checkouts VALUES (?)", (self._storage.key(path),))
        is_known = row.note == LISTED if row and row.version.is_folder else _was_known(entry, row)
        self._put(entry, row, Row(mode, note=LISTED))
        paths = {f"{path}/{name}" for name in names}
        return [_Entry(each, is_known, paths) for each in paths if databases.owner_of(each) == each]

    def _leaf(self, entry: _Entry, row: Row | None, status: os.stat_result | None) -> None:
        """Take in a file, a symlink or nothing. A pipe, a socket or a device counts as nothing."""
        path = entry.path
        if status is None or not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            self._put(entry, row, Row())
            return
        logs = databases.logs_of(path, entry.siblings)
        stamp = stamp_from(status, logs)
        if row and is_unchanged(row.stamp, stamp):
            return
        now = Row(status.st_mode, id_in(stamp), status.st_size, stamp, WAITING)
        is_same_file = row is not None and id_in(row.stamp) == id_in(stamp)
        if row and is_same_file and (row.content.startswith(UNREAD) or status.st_size > _READ_AT_ONCE):
            # Only its links or its permissions have changed, and reading it would take long.
            now = row._replace(mode=status.st_mode, stamp=stamp)
        elif _was_known(entry, row) and not logs and self._allowance.take(status.st_size):
            now = self._with_content(path, now)
        self._put(entry, row, now)

    def _with_content(self, path: str, row: Row) -> Row:
        try:
            prepared = contents.prepare(copying.read_small(path, row.mode))
        except OSError:
            return row
        contents.store(self._storage, prepared)
        contents.rename(self._storage, row.content, prepared.id)  # it may have been moved here before it was read
        return row._replace(content=prepared.id, size=prepared.size, note=SAVED)

    def _put(self, entry: _Entry, row: Row | None, now: Row) -> None:
        before = row.version if row else ABSENT
        if _was_known(entry, row) and before != now.version:
            self.changes.append(Change(entry.path, before, now.version))
        if not now.mode and entry.is_new_without_row:
            inventory.remove(self._storage, [entry.path])
        elif now != row:  # where the folder is not listed, only a row can say that nothing is there
            inventory.put(self._storage, entry.path, now)


def _status_under_this_name(path: str) -> os.stat_result | None:
    """Return a path's status, or None unless the file has exactly this name.

    After `mv a A`, a case-insensitive volume still finds `a`. If that counted, `A` would seem to be a new copy, and an
    undo would delete the only file.
    """
    return status_of(path) if as_on_disk(path) == path else None


def _was_known(entry: _Entry, row: Row | None) -> bool:
    """Whether we know what stood at a path before, even if that was nothing."""
    return row.note != LEFT_OUT if row else entry.is_new_without_row


def _is_below(path: str, folders: Collection[str]) -> bool:
    while folders and (path := path.rpartition("/")[0]):
        if path in folders:
            return True
    return False
