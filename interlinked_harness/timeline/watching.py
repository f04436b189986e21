"""Tells which paths of a place have changed, so that a look costs no more in a large project than in a small one.

The change feed of `core` will not do here: it passes over ignored folders, permissions and empty folders.
"""

import time
from typing import TYPE_CHECKING

from interlinked_harness.core.changes.feed import NoFeed, new_inotify

if TYPE_CHECKING:
    from inotify_simple import INotify

_MOST_WATCHES = 50_000
_RETRY_S = 300


class Watcher:
    """Watches one place with inotify. The scan adds each folder before it lists it, so no change is missed."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}
        self._retry_at = 0.0

    @property
    def is_live(self) -> bool:
        return self._inotify is not None

    def changed(self) -> set[str] | None:
        """The paths that have changed since the last call. After None, the whole place has to be scanned."""
        paths = self._drain()
        if paths is None:
            self._start()
        return paths

    def add(self, folder: str) -> None:
        if self._inotify is None:
            return
        from inotify_simple import flags

        writes = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
        names = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.DELETE_SELF
        try:
            self._folders[self._inotify.add_watch(folder, writes | names | flags.ONLYDIR | flags.DONT_FOLLOW)] = folder
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return  # its parent reports what becomes of it
        except OSError:
            self._give_up()
        if len(self._folders) > _MOST_WATCHES:
            self._give_up()

    def close(self) -> None:
        """Stop watching. The next look scans the whole place, and watches it anew."""
        if self._inotify:
            self._inotify.close()
        self._inotify, self._folders = None, {}

    def _start(self) -> None:
        if self._inotify is None and time.monotonic() >= self._retry_at:
            try:
                self._inotify = new_inotify(self._place)
            except (NoFeed, OSError):
                self._give_up()

    def _give_up(self) -> None:
        self.close()
        self._retry_at = time.monotonic() + _RETRY_S

    def _drain(self) -> set[str] | None:
        if self._inotify is None:
            return None
        from inotify_simple import flags

        paths, is_complete = set(), self._place in self._folders.values()
        for event in self._inotify.read(timeout=0):
            folder = self._folders.get(event.wd)
            is_the_place = folder == self._place and event.mask & (flags.MOVE_SELF | flags.DELETE_SELF)
            if event.mask & (flags.Q_OVERFLOW | flags.UNMOUNT) or event.name == ".gitignore" or is_the_place:
                is_complete = False
            elif event.mask & flags.IGNORED:
                self._folders.pop(event.wd, None)
            elif folder and event.name:
                paths.add(f"{folder}/{event.name}")
        return paths if is_complete else None
