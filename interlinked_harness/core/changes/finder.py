"""Compares a tree with how it was last seen: which files have changed, and what each held before."""

import os
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from msgspec import Struct, structs

from interlinked_harness.core.changes.last_seen import LARGEST_KEPT
from interlinked_harness.core.changes.merges import merge_since
from interlinked_harness.core.changes.moves import with_origins
from interlinked_harness.core.changes.values import Baseline, FileState, Head, Merge, Writes
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, certain_stamp, is_within, regular_size, stamp_of
from interlinked_harness.core.project.listing import walk

MOST_FILES = 2_000

_MOST_COMMITTED_BYTES = 8 << 20  # read from git in one look
_SIGNS_OF_A_MERGE = ("MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "rebase-merge", "rebase-apply")
_IN_CONFLICT = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")


class TreeChanges(Struct):
    """What one look at a tree has found."""

    tree: str
    head: Head
    began: float
    is_whole: bool  # `states` has every file that differs from the commit
    states: dict[str, FileState] = {}
    changed: dict[str, Baseline] = {}  # without what git brought in or ignores
    merge: Merge | None = None


def state_of(path: str, allowance: Allowance | None) -> FileState:
    """Read a file's state. Its content is kept only if the allowance has room for it."""
    try:
        stamp, size = certain_stamp(path), regular_size(path)
    except OSError:
        return FileState(known=False)
    if stamp is None or size is None:
        return FileState()
    trusted = tuple(stamp) if stamp.is_older_than(time.time_ns()) else ()
    try:
        if allowance and allowance.take(size):
            return FileState(Path(path).read_bytes(), stamp=trusted)
    except OSError:
        pass
    return FileState(known=False, stamp=tuple(stamp))


class ChangeFinder(Struct, frozen=True):
    """It runs git and reads files, so use it on a thread and outside any transaction."""

    tree: str
    is_covered: Callable[[str], bool]  # whether some feature wants this file's baseline
    head: Head | None  # None if the tree has never been seen
    last_seen: Callable[[Collection[str] | None], Mapping[str, FileState]]  # of these paths, or of all
    room: Allowance  # for the content of files as they are now
    now: float

    def find(self, candidates: Collection[str] | None, writes: Writes) -> TreeChanges:
        """Look at the feed's candidates, or with none at all that git's status lists. Raises CannotRead."""
        checkout, head = git.checkout_of(self.tree), self.head
        reflog_size = git.reflog_size(checkout) if checkout else 0
        if head is None or candidates is None or writes.has_checkout or reflog_size != head.reflog_size:
            return self._in_whole_tree(checkout, reflog_size, writes)
        paths = {path for path in candidates if self._is_wanted(path)}
        found = TreeChanges(self.tree, head, self.now, is_whole=False)
        self._compare(found, paths - git.ignored(checkout, paths), self.last_seen(paths), checkout)
        return found

    def _is_wanted(self, path: str) -> bool:
        return self.is_covered(path) and not os.path.islink(path)

    def _in_whole_tree(self, checkout: str | None, reflog_size: int, writes: Writes) -> TreeChanges:
        head = Head(git.commit_of(checkout) if checkout else "", reflog_size)
        found = TreeChanges(self.tree, head, self.now, is_whole=True)
        differing = status_within(checkout) if checkout else dict.fromkeys(walk(self.tree), "??")
        seen = self.last_seen(None)
        paths = {*differing, *seen}
        if checkout and self.head and head.commit not in ("", self.head.commit):
            if self.head.commit and not git.commit_of(checkout, self.head.commit):  # git has pruned it
                return structs.replace(self, head=head)._in_whole_tree(checkout, reflog_size, writes)
            paths |= git.changed_between(checkout, self.head.commit, head.commit)
            found.merge = merge_since(checkout, self.head.commit, head.commit)
        paths = {path for path in paths if is_within(path, self.tree) and self._is_wanted(path)}
        self._compare(found, paths, seen, checkout)
        found.states = {path: each for path, each in found.states.items() if path in differing}
        if checkout:
            by_git = self._brought_by_git(found, checkout, differing, writes)
            found.changed = {path: each for path, each in found.changed.items() if path not in by_git}
        return found

    def _brought_by_git(
        self, found: TreeChanges, checkout: str, differing: Mapping[str, str], writes: Writes
    ) -> set[str]:
        """The changes that a checkout, merge or rebase made, and so nobody wrote."""
        by_git = {path for path, how in differing.items() if how in _IN_CONFLICT}
        if self.head is None:
            return by_git
        if not (writes.has_checkout or git.head_moves(checkout, self.head.reflog_size, git.CHECKOUT)):
            return by_git
        commits = git.head_moves(checkout, self.head.reflog_size, git.COMMIT)
        committed = {path for commit in commits for path in git.changed_between(checkout, *commit)}
        # Git stages what it brings in while it merges. At other times it is `git add` that stages.
        is_merging = any(os.path.exists(f"{git.git_dir(checkout)}/{name}") for name in _SIGNS_OF_A_MERGE)
        staged = {path for path, how in differing.items() if how[1] == " " and is_merging}
        by_git |= {path for path in found.changed if path not in differing or path in staged} - committed
        if writes is Writes.ONLY_CHECKOUT:
            by_git |= {path for path in found.changed if differing.get(path) != "??"}
        return by_git

    def _compare(
        self, found: TreeChanges, paths: set[str], seen: Mapping[str, FileState], checkout: str | None
    ) -> None:
        """Compare covered files with their last state, or with the commit if they did not differ from it."""
        head = self.head or found.head
        untouched = {path for path in paths if path in seen and seen[path].stamp == stamp_of(path)}
        if found.is_whole:
            found.states = {path: seen[path] for path in untouched}
        # The smallest come first, so that data files cannot use up the room that source files need.
        touched = sorted(paths - untouched, key=lambda path: (assuming(0, regular_size, path) or 0, path))
        unseen = [path for path in touched[:MOST_FILES] if path not in seen and git.checkout_of(path) == checkout]
        committed = git.contents_at(checkout or "", head.commit, unseen, Allowance(LARGEST_KEPT, _MOST_COMMITTED_BYTES))
        for number, path in enumerate(touched):
            state = found.states[path] = state_of(path, self.room if number < MOST_FILES else None)
            earlier = seen.get(path) or FileState(committed.get(path), known=path in committed)
            if not state.is_same_as(earlier):
                found.changed[path] = Baseline(earlier.content, earlier.known, None, self.now, head.reflog_size)
        found.changed = with_origins(found.changed)


def status_within(checkout: str) -> dict[str, str]:
    """Git's status of a checkout, with that of the submodules and other repositories inside it."""
    differing = git.status(checkout)
    for inner in [path for path in differing if os.path.lexists(f"{path}/.git") and not os.path.islink(path)]:
        if git.tree_of(inner, checkout) == checkout:
            differing |= git.status(inner)
    return differing
