"""Keep an import graph up to date with its tree.

Each process follows the tree by itself, and uses a cached entry only if the file's stamp matches. So any number of
workers can share the cache.
"""

import contextlib
import gc
import math
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from lru import LRU

from interlinked_harness.core.changes.feed import Cursor, Feed, Unknown
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, regular_size, stamp_of
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.text import printable
from interlinked_harness.graph import snapshot
from interlinked_harness.graph.cache import Cache, Entry
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.languages import LARGEST_FILE, language_of, outline_of
from interlinked_harness.graph.outline import Outline, Topic
from interlinked_harness.graph.relations import summary_of, summary_of_tree
from interlinked_harness.graph.summary import TREE

MOST_FILES = 50_000

_MOST_TREES = 3
_SAVE_EVERY = 500
_WORTH_A_SNAPSHOT = 200
_UNREAD = Outline(is_open=True, is_partial=True)


class TooLarge(Exception):
    """The project has too many source files for a graph to be built."""


class StillBuilding(Exception):
    """The graph was not finished in the time allowed. The next request continues from where this one stopped."""


class LiveGraph:
    def __init__(self, tree: str, caches: Path, *, watches: bool = True) -> None:
        self._cache = Cache(caches, tree)
        # Every listed file has a stamp, which is None where it cannot be trusted.
        with _in_bulk():
            self._graph, self._stamps = snapshot.unpacked(tree, self._cache.snapshot()) or (Graph(tree), {})
        self._feed = Feed(tree) if watches else None
        self._cursor: Cursor | None = None
        self._unread: set[str] = set()
        self._read: dict[str, Outline | None] = {}  # not in the graph yet
        self._gone: set[str] = set()
        self._unsaved: dict[str, Entry] = {}

    def current(self, patience_s: float = math.inf, progress: Callable[[int, int], None] | None = None) -> Graph:
        """Bring the graph up to date with the tree, and return it.

        Raises StillBuilding once `patience_s` has been spent reading files, and TooLarge if there are too many.
        """
        self._notice_changes()
        deadline = time.monotonic() + patience_s
        while self._unread:
            self._read_one(self._unread.pop())
            done, total = len(self._read), len(self._read) + len(self._unread)
            if progress:
                progress(done, total)
            is_late = bool(self._unread) and time.monotonic() > deadline
            if is_late or len(self._unsaved) >= _SAVE_EVERY:
                self._cache.save(self._unsaved, {}, is_all=False)
                self._unsaved = {}
            if is_late:
                raise StillBuilding(f"the import graph is being built: {done:,} of {total:,} files are read")
        with _in_bulk():
            self._graph.update(self._read, self._gone)
        self._read, self._gone = {}, set()
        self._save()
        return self._graph

    def close(self) -> None:
        self._cache.close()
        if self._feed:
            self._feed.close()

    def _notice_changes(self) -> None:
        changed, cursor = self._feed.since(self._cursor) if self._feed else (Unknown(""), None)
        if isinstance(changed, Unknown):
            listed = [path for path in own_files(self._graph.tree) if printable(path) == path]
            if sum(language_of(path) is not None for path in listed) > MOST_FILES:
                raise TooLarge(f"the project has more than {MOST_FILES:,} source files")
            gone = self._stamps.keys() - set(listed)
        else:
            gone = {path for path in changed if not os.path.isfile(path)}
            known = {path for path in changed - gone if path in self._stamps}
            listed = [*known, *self._own(changed - gone - known)]
        self._cursor = cursor
        for path in gone & self._stamps.keys():
            del self._stamps[path]
            self._read.pop(path, None)
            self._unread.discard(path)
            self._gone.add(path)
        for path in listed:
            if (stamp := self._stamps.setdefault(path, None)) is None or stamp != stamp_of(path):
                self._unread.add(path)
                self._gone.discard(path)

    def _own(self, paths: Collection[str]) -> set[str]:
        checkout = git.checkout_of(self._graph.tree) if paths else None
        own = {path for path in paths if printable(path) == path and git.checkout_of(path) == checkout}
        return own - assuming(set(), git.ignored, checkout, own)

    def _read_one(self, path: str) -> None:
        stamp = stamp_of(path)
        trusted = self._stamps[path] = stamp if stamp and stamp.is_older_than(time.time_ns()) else None
        if language_of(path) is None:
            self._read[path] = None
        elif cached := self._cache.outline(self._graph.name_of(path), stamp):
            self._read[path] = cached
        else:
            outline = self._read[path] = _outline_on_disk(path)
            if trusted:
                self._unsaved[self._graph.name_of(path)] = trusted, outline

    def _save(self) -> None:
        graph = self._graph
        is_all = not self._cache.is_as_left()
        if not (is_all or graph.touched or self._unsaved):
            return
        touched = set(graph.modules) if is_all else graph.touched
        touched |= {path for package in touched for path in graph.marked(Topic.IN_FOLDER, package)}
        summaries = {
            graph.name_of(path): summary_of(graph, path) if path in graph.modules else None for path in touched
        }
        self._cache.save(self._unsaved, summaries | {TREE: summary_of_tree(graph)}, is_all=is_all)
        graph.touched, self._unsaved = set(), {}
        if graph.linked > max(_WORTH_A_SNAPSHOT, len(graph.modules) // 4):
            self._cache.save_snapshot(snapshot.packed(graph, self._stamps))
            graph.linked = 0


@contextlib.contextmanager
def _in_bulk() -> Iterator[None]:
    """Turn off garbage collection during a bulk update.

    The collector would scan the growing graph again and again, although it has no reference cycles.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _outline_on_disk(path: str) -> Outline:
    """Read a file and extract its outline, unless it is too large, unreadable or a symlink.

    A symlink's imports belong to the file that it points to.
    """
    with contextlib.suppress(OSError):
        if (regular_size(path) or 0) <= LARGEST_FILE and not os.path.islink(path):
            return outline_of(path, read_text(path))
    return _UNREAD


_lock = threading.Lock()
_kept: "LRU[tuple[str, Path], LiveGraph]" = LRU(_MOST_TREES, lambda _, oldest: oldest.close())


@contextlib.contextmanager
def kept_graph(tree: str, caches: Path, patience_s: float) -> Iterator[Graph]:
    """Yield the up-to-date graph that this process keeps for the tree, to one thread at a time."""
    with _lock:
        if (tree, caches) not in _kept:
            _kept[tree, caches] = LiveGraph(tree, caches)
        live = _kept[tree, caches]
        try:
            graph = live.current(patience_s)
        except StillBuilding:
            raise
        except Exception:  # a half-applied update would leave the graph wrong for good
            del _kept[tree, caches]
            live.close()
            raise
        yield graph


def close_kept_graphs() -> None:
    """Let go of the graphs that this process keeps, and of their change feeds."""
    with _lock:
        for live in _kept.values():
            live.close()
        _kept.clear()


def graph_once(
    tree: str, caches: Path, progress: Callable[[int, int], None] | None = None, patience_s: float = math.inf
) -> Graph:
    """Build a tree's graph for a single use, without watching for changes."""
    with contextlib.closing(LiveGraph(tree, caches, watches=False)) as live:
        return live.current(patience_s, progress)
