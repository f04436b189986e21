"""The change feed of one tree: every path that has changed since a cursor, or else Unknown.

The kernel queues an event before the write returns, so the answer is complete without any waiting. Nothing
reads the queue between questions, so an idle feed costs nothing.
"""

import errno
import itertools
import os
import select
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN

if TYPE_CHECKING:
    from inotify_simple import INotify

_MOST_WATCHES = 50_000
_MOST_PATHS = 100_000
_RETRY_S = 300
_MOST_NAMED_FOLDERS = 200
# Another machine can write to these, and the kernel would not know.
_SHARED_FILE_SYSTEMS = lazy_regex(r"9p|v9fs|drvfs|nfs\d?|cifs|smb\d?|vboxsf|virtiofs|fuse\..*")

_epochs = itertools.count()


class Cursor(NamedTuple):
    """A position in a feed. The epoch changes when the feed restarts, which makes earlier cursors useless."""

    epoch: int
    position: int


class Unknown(NamedTuple):
    """The feed cannot say what has changed, so the caller must scan the whole tree."""

    cause: str


class NoFeed(Exception):
    """The tree cannot be watched, or the feed has missed changes. The message says why."""


class Feed:
    """Watches one tree. `since` may block, so call it on a thread; `is_quiet` never does."""

    def __init__(self, tree: str) -> None:
        self.tree = tree
        self.problem = ""  # why it is not watching
        self.unwatched = frozenset[str]()  # folders that are not watched at any depth; some may be gone
        self._lock = threading.Lock()
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}
        self._latest: dict[str, int] = {}  # the position of each path's last change, oldest first
        self._cursor = Cursor(next(_epochs), 0)
        self._retry_at = 0.0

    @property
    def watches(self) -> int:
        return len(self._folders)

    def is_quiet(self, cursor: Cursor | None) -> bool:
        if not self._lock.acquire(blocking=False):
            return False
        try:
            if self._inotify is None or cursor != self._cursor:
                return False
            waiting = select.poll()
            waiting.register(self._inotify.fileno(), select.POLLIN)
            return not waiting.poll(0)
        finally:
            self._lock.release()

    def since(self, cursor: Cursor | None) -> tuple[frozenset[str] | Unknown, Cursor]:
        """The paths changed since the cursor, and the next cursor. Only files in ignored folders are left out."""
        with self._lock:
            cause = "the feed has restarted"
            try:
                self._drain()
            except (NoFeed, OSError) as error:
                cause = str(error)
                self._stop()
            if self._inotify is None and time.monotonic() >= self._retry_at:
                self._start()
            if self._inotify is None or cursor is None or cursor.epoch != self._cursor.epoch:
                return Unknown(self.problem or cause), self._cursor
            newer = itertools.takewhile(lambda path: self._latest[path] > cursor.position, reversed(self._latest))
            return frozenset(newer), self._cursor

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _start(self) -> None:
        try:
            self._inotify, self.problem = new_inotify(self.tree), ""
            for _ in self._watch([self.tree]):
                pass
        except (NoFeed, OSError) as error:
            is_limit = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EMFILE)
            self.problem = "the limit on watches is reached" if is_limit else str(error)
            self._retry_at = time.monotonic() + _RETRY_S
            self._stop()  # half a set of watches is of no use to us, and other programs need them

    def _stop(self) -> None:
        if self._inotify:
            self._inotify.close()
        self.unwatched = frozenset()
        self._inotify, self._folders, self._latest, self._cursor = None, {}, {}, Cursor(next(_epochs), 0)

    def _drain(self) -> None:
        if self._inotify is None:
            return
        from inotify_simple import flags

        new_folders = []
        for event in self._inotify.read(timeout=0):
            path = f"{self._folders.get(event.wd)}/{event.name}"
            if event.mask & (flags.Q_OVERFLOW | flags.UNMOUNT):
                raise NoFeed("the kernel's queue overflowed")
            if event.mask & flags.IGNORED:
                self._folders.pop(event.wd, None)
            elif event.name == ".gitignore" and "/." not in path[len(self.tree) : -len("/.gitignore")]:
                raise NoFeed("what git ignores has changed")
            elif not event.mask & flags.ISDIR:
                self._note(path)
            elif event.mask & flags.MOVED_FROM and path in self._folders.values():
                raise NoFeed("a folder has moved")
            elif event.mask & (flags.CREATE | flags.MOVED_TO):
                new_folders.append(path)
        for path in self._watch(new_folders):
            self._note(path)
        if len(self._latest) + len(self.unwatched) > _MOST_PATHS or not self._folders:
            raise NoFeed("too much has changed")

    def _note(self, path: str) -> None:
        self._cursor = self._cursor._replace(position=self._cursor.position + 1)
        self._latest.pop(path, None)
        self._latest[path] = self._cursor.position

    def _watch(self, tops: list[str]) -> Iterator[str]:
        """Watch these folders, and give the files in them. Each is watched before it is read, so none can slip by."""
        from inotify_simple import flags

        assert self._inotify
        wanted = flags.MODIFY | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        own = [each for each in tops if os.path.basename(each) not in NEVER_THE_PROJECTS_OWN]
        ignored = ignored_folders(self.tree, own) if own else set()
        pending, unwatched = list(tops), set()
        while pending:
            folder = pending.pop()
            if folder != self.tree and (folder in ignored or os.path.basename(folder) in NEVER_THE_PROJECTS_OWN):
                unwatched.add(folder)
                continue
            try:
                self._folders[self._inotify.add_watch(folder, wanted | flags.ONLYDIR | flags.DONT_FOLLOW)] = folder
                with os.scandir(folder) as listing:
                    entries = [(each.path, each.is_dir(follow_symlinks=False)) for each in listing]
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                unwatched.add(folder)
                continue
            if len(self._folders) > _MOST_WATCHES:
                raise NoFeed(f"the project has more than {_MOST_WATCHES} folders")
            pending += (path for path, is_folder in entries if is_folder)
            yield from (path for path, is_folder in entries if not is_folder)
        if not unwatched <= self.unwatched:
            self.unwatched |= unwatched


def new_inotify(tree: str) -> "INotify":
    if sys.platform != "linux":
        raise NoFeed("this system has no inotify")
    from inotify_simple import INotify

    mounts = (line.split() for line in read_text("/proc/self/mounts").splitlines())
    kinds = {place.replace("\\040", " ").rstrip("/"): kind for _, place, kind, *_ in mounts}
    kind = kinds.get(max((place for place in kinds if f"{tree}/".startswith(f"{place}/")), key=len, default=""), "")
    if _SHARED_FILE_SYSTEMS.fullmatch(kind):
        raise NoFeed(f"a {kind} file system does not report every change")
    return INotify(nonblocking=True)


def ignored_folders(tree: str, tops: list[str]) -> set[str]:
    checkout = git.checkout_of(tree)
    named = tops if len(tops) <= _MOST_NAMED_FOLDERS else [tree]
    listed = assuming(None, git.status, checkout, "--ignored=matching", "--", *named) if checkout else None
    return {path for path, how in (listed or {}).items() if how == "!!"}
