"""An up-to-date view of the tree: an index, plus all that the change feed has reported since before it was built."""

import bisect
import contextlib
import os
import stat
from collections.abc import Iterator

from interlinked_harness.core.changes.feed import Cursor, Feed, Unknown
from interlinked_harness.search.contents import Kind
from interlinked_harness.search.index import Index
from interlinked_harness.search.trigrams import PassThrough

_MOST_AT_ONCE = 5_000


class Stale(PassThrough):
    """The view is out of date, and only a new scan of the whole tree can tell what has changed."""


class View:
    """The index together with the changes since it was built. File names are relative to the tree."""

    def __init__(self, index: Index, feed: Feed, cursor: Cursor) -> None:
        self.index, self.root = index, feed.tree
        self.kinds = index.kinds()
        self.changed: set[str] = set()
        self.blind: set[str] = set()  # the folders that neither the index nor the feed covers
        self.unindexed = [name for name, kind in self.kinds.items() if kind == Kind.UNINDEXED]
        self.binaries = [name for name, kind in self.kinds.items() if kind == Kind.BINARY]
        self._feed, self._cursor = feed, cursor
        self._names = sorted(self.kinds)
        self._unwatched: frozenset[str] | None = None

    def catch_up(self) -> None:
        """Take in the change feed's latest reports. Raises Stale if they are not enough to keep the view accurate."""
        changed, cursor = self._feed.since(self._cursor)
        unwatched = self._feed.unwatched
        if isinstance(changed, Unknown) or not self.index.is_untouched():
            raise Stale
        if len(changed) > _MOST_AT_ONCE or any(map(self._is_newly_linked, changed)):
            raise Stale
        self._cursor = cursor
        self.changed.update(path[len(self.root) + 1 :] for path in changed)
        if unwatched is not self._unwatched:
            skipped = map(os.fsdecode, self.index.catalog.skipped)
            self._unwatched, self.blind = unwatched, {*skipped, *(path[len(self.root) + 1 :] for path in unwatched)}

    def _is_newly_linked(self, path: str) -> bool:
        """Return whether a file has a hard link that the index does not know of.

        A write to such a file is reported under only one of its names.
        """
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            is_known = self.kinds.get(path[len(self.root) + 1 :]) == Kind.UNINDEXED
            return stat.S_ISREG(status.st_mode) and status.st_nlink > 1 and not is_known
        return False

    def is_blind_to(self, name: str) -> bool:
        """Return whether `name` is inside a folder that neither the index nor the change feed covers."""
        while name := name.rpartition("/")[0]:
            if name in self.blind:
                return True
        return False

    def count_in(self, prefix: str) -> int:
        return len(self._places(prefix))

    def names_in(self, prefix: str) -> Iterator[str]:
        return (self._names[place] for place in self._places(prefix))

    def _places(self, prefix: str) -> range:
        """Return the positions of the sorted names that start with `prefix`, which must be empty or end in a slash."""
        end = bisect.bisect_left(self._names, f"{prefix[:-1]}0") if prefix else len(self._names)
        return range(bisect.bisect_left(self._names, prefix), end)
