"""Compares a tree with how it was last seen: which files have changed, and what each held before."""

import os
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from msgspec import Struct, structs

from interlinked_harness.core.changes import head_moves, merges
from interlinked_harness.core.changes.head_moves import Move
from interlinked_harness.core.changes.last_seen import LARGEST_KEPT
from interlinked_harness.core.changes.moves import with_origins
from interlinked_harness.core.changes.values import MOST_FILES, Baseline, FileState, Head, Merge, Writes
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, certain_stamp, is_within, regular_size, stamp_of
from interlinked_harness.core.project.listing import walk

_MOST_COMMITTED_BYTES = 8 << 20  # read from git in one look
_IN_CONFLICT = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")


class TreeChanges(Struct):
    """The result of one scan of a tree for changes."""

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
    """Scans a tree for changes. It runs git and reads files, so use it on a thread and outside any transaction."""

    tree: str
    is_covered: Callable[[str], bool]  # whether some feature wants this file's baseline
    head: Head | None  # None if the tree has never been seen
    last_seen: Callable[[Collection[str] | None], Mapping[str, FileState]]  # of these paths, or of all
    room: Allowance  # for the content of files as they are now
    now: float

    def find(self, candidates: Collection[str] | None, writes: Writes) -> TreeChanges:
        """Compare the files that the feed has reported with their last state. Raises CannotRead.

        If `candidates` is None, or git may have changed files, it compares everything that `git status` lists instead.
        """
        checkout, head, stamp = git.checkout_of(self.tree), self.head, git.state_stamp(self.tree)
        if head is None or candidates is None or writes.has_checkout or stamp != head.stamp:
            return self._in_whole_tree(checkout, stamp, writes)
        paths = {path for path in candidates if self._is_wanted(path)}
        found = TreeChanges(self.tree, structs.replace(head, seen_at=self.now), self.now, is_whole=False)
        self._compare(found, paths - git.ignored(checkout, paths), self.last_seen(paths), checkout)
        return found

    def _is_wanted(self, path: str) -> bool:
        return is_within(path, self.tree) and self.is_covered(path) and not os.path.islink(path)

    def _in_whole_tree(self, checkout: str | None, stamp: int, writes: Writes) -> TreeChanges:
        earlier, commit = self.head, git.commit_of(checkout) if checkout else ""
        head, log = Head(commit, stamp, self.now), []
        if earlier and (earlier.commit, earlier.stamp) == (commit, stamp):
            head = structs.replace(earlier, seen_at=self.now)
        elif checkout and commit:
            log = head_moves.reflog(checkout)
            merging = merges.uncommitted_sides(checkout, commit, log)
            head = structs.replace(head, reflog=head_moves.end_of(log), merging=merging)
        differing = status_within(checkout) if checkout else dict.fromkeys(walk(self.tree), "??")
        in_conflict = {path for path, how in differing.items() if how in _IN_CONFLICT}
        found = TreeChanges(self.tree, structs.replace(head, has_conflicts=bool(in_conflict)), self.now, is_whole=True)
        seen = self.last_seen(None)
        paths = {*differing, *seen}
        if checkout and earlier and commit not in ("", earlier.commit):
            if earlier.commit and not git.commit_of(checkout, earlier.commit):  # git has pruned it
                return structs.replace(self, head=head)._in_whole_tree(checkout, stamp, writes)
            paths |= git.changed_between(checkout, earlier.commit, commit)
        self._compare(found, set(filter(self._is_wanted, paths)), seen, checkout)
        found.states = {path: each for path, each in found.states.items() if path in differing}
        by_git = in_conflict
        if checkout and earlier:
            moves, before = head_moves.moves_since(checkout, earlier, commit, log)
            if writes.has_checkout or head.merging != earlier.merging or any(each.is_checkout for each in moves):
                by_git |= self._brought_by_git(found, checkout, differing, writes, [*moves, before[0]])
            sides = merges.committed_sides(checkout, moves, before, () if head.merging else earlier.merging)
            found.merge = self._unchecked_merge(found, checkout, sides, has_brought=bool(by_git & found.changed.keys()))
        found.changed = {path: each for path, each in found.changed.items() if path not in by_git}
        return found

    def _brought_by_git(
        self, found: TreeChanges, checkout: str, differing: Mapping[str, str], writes: Writes, way: list[Move]
    ) -> set[str]:
        """Return the changed files that a checkout, merge or rebase put in place, and that no agent wrote.

        `way` lists the moves of HEAD, newest first, and ends where HEAD was before. A file that was written after git
        had put it in place gets git's content as its baseline.
        """
        committed: set[str] = set()
        brought_at: dict[str, str] = {}
        for before, move in head_moves.steps(way):
            if move.is_checkout:
                brought = git.changed_between(checkout, before, move.commit)
                if move.action == "checkout":  # what was committed stays behind on its branch
                    committed -= brought
                brought_at |= dict.fromkeys(brought - committed, move.commit)
            elif move.is_commit:
                committed |= git.changed_between(checkout, before, move.commit)
        # Git stages what it brings in while it merges. At other times it is `git add` that stages.
        staged = {path for path, how in differing.items() if how[1] == " " and found.head.merging}
        by_git = {path for path in found.changed if path not in differing or path in staged} - committed
        if writes is Writes.ONLY_CHECKOUT:
            by_git |= {path for path in found.changed if differing.get(path) != "??"}
        written = sorted((found.changed.keys() - by_git) & brought_at.keys())[:MOST_FILES]
        allowance = Allowance(LARGEST_KEPT, _MOST_COMMITTED_BYTES)
        for commit in {brought_at[path] for path in written}:
            paths = [path for path in written if brought_at[path] == commit]
            contents = git.contents_at(checkout, commit, paths, allowance)
            for path in paths:
                as_brought = {"content": contents.get(path), "known": path in contents, "origin": None}
                found.changed[path] = structs.replace(found.changed[path], **as_brought)
        return by_git

    def _unchecked_merge(
        self, found: TreeChanges, checkout: str, committed: tuple[str, ...], *, has_brought: bool
    ) -> Merge | None:
        """Describe the merge that needs checking. Returns None if it was reported before, or is still in conflict."""
        earlier, head = self.head or found.head, found.head
        under_way = () if head.has_conflicts else head.merging
        sides = tuple(dict.fromkeys((*committed, *under_way[bool(committed) :])))
        is_known = not (earlier.has_conflicts or has_brought) and set(sides) <= set(earlier.merging)
        if is_known or not sides:
            return None
        return merges.merge_of(checkout, sides, git.INDEX if under_way else head.commit, self._is_wanted)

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
        head_stamp = git.head_stamp(self.tree)
        for number, path in enumerate(touched):
            state = found.states[path] = state_of(path, self.room if number < MOST_FILES else None)
            earlier = seen.get(path) or FileState(committed.get(path), known=path in committed)
            if not state.is_same_as(earlier):
                found.changed[path] = Baseline(earlier.content, earlier.known, None, self.now, head_stamp)
        found.changed = with_origins(found.changed)


def status_within(checkout: str) -> dict[str, str]:
    """Git's status of a checkout, with that of the submodules and other repositories inside it."""
    differing = git.status(checkout)
    for inner in [path for path in differing if os.path.lexists(f"{path}/.git") and not os.path.islink(path)]:
        if git.tree_of(inner, checkout) == checkout:
            differing |= git.status(inner)
    return differing
