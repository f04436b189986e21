"""What has changed in a tree since it was last seen, and what each file held before.

A tree as last seen is a commit, and the files that differed from it.
"""

import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from interlinked_harness.checks.findings import Baseline
from interlinked_harness.core.changes.moves import with_origins
from interlinked_harness.core.changes.values import Base, FileState, Writes
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within, regular_size, stamp_of
from interlinked_harness.core.project.listing import walk

MOST_FILES = 2_000

_LARGEST_KEPT = 1 << 20
_SIGNS_OF_A_MERGE = ("MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "rebase-merge", "rebase-apply")
_IN_CONFLICT = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")


class CannotFindChanges(Exception):
    pass


@dataclass
class TreeChanges:
    tree: str
    base: Base
    is_whole: bool  # `sightings` has every file that differs from the base
    sightings: dict[str, FileState] = field(default_factory=dict)
    changed: dict[str, Baseline] = field(default_factory=dict)


def sight(path: str, *, reads: bool = True) -> FileState:
    stamp, size = stamp_of(path), regular_size(path)
    if stamp is None or size is None:
        return FileState()
    trusted = tuple(stamp) if stamp.is_older_than(time.time_ns()) else ()
    try:
        if reads and size <= _LARGEST_KEPT:
            return FileState(Path(path).read_bytes(), stamp=trusted)
    except OSError:
        pass
    return FileState(known=False, stamp=tuple(stamp))


@dataclass(frozen=True)
class ChangeFinder:
    tree: str
    matters: Callable[[str], bool]
    base: Base | None  # None if the tree has never been seen
    last_seen: Callable[[Collection[str] | None], Mapping[str, FileState]]  # of these paths, or of all

    def survey(self, candidates: Collection[str] | None, writes: Writes) -> TreeChanges:
        """With no candidates from the feed, git's status serves."""
        checkout, base = git.checkout_of(self.tree), self.base
        reflog_size = git.reflog_size(checkout) if checkout else 0
        if base is None or candidates is None or writes.has_checkout or reflog_size != base.reflog_size:
            return self._whole(checkout, reflog_size, writes)
        paths = [path for path in candidates if self.matters(path) and not os.path.islink(path)]
        survey = TreeChanges(self.tree, base, is_whole=False)
        self._compare(survey, sorted(set(paths) - git.ignored(checkout, paths)), self.last_seen(paths), checkout)
        return survey

    def _whole(self, checkout: str | None, reflog_size: int, writes: Writes) -> TreeChanges:
        survey = TreeChanges(self.tree, Base(git.commit_of(checkout) if checkout else "", reflog_size), is_whole=True)
        differing = status_within(checkout) if checkout else dict.fromkeys(walk(self.tree), "??")
        seen = self.last_seen(None)
        paths = {*differing, *seen}
        if checkout and self.base and survey.base.commit not in ("", self.base.commit):
            paths |= git.changed_between(checkout, self.base.commit, survey.base.commit)
        own = (path for path in paths if is_within(path, self.tree) and self.matters(path))
        self._compare(survey, sorted(path for path in own if not os.path.islink(path)), seen, checkout)
        survey.sightings = {path: each for path, each in survey.sightings.items() if path in differing}
        by_git = {path for path, how in differing.items() if how in _IN_CONFLICT}
        if (
            checkout
            and self.base
            and (writes.has_checkout or git.head_moves(checkout, self.base.reflog_size, git.CHECKOUT))
        ):
            commits = git.head_moves(checkout, self.base.reflog_size, git.COMMIT)
            committed = {path for commit in commits for path in git.changed_between(checkout, *commit)}
            # Git stages what it brings in while it merges. At other times it is `git add` that stages.
            is_merging = any(os.path.exists(f"{git.git_dir(checkout)}/{name}") for name in _SIGNS_OF_A_MERGE)
            staged = {path for path, how in differing.items() if how[1] == " " and is_merging}
            by_git |= {path for path in survey.changed if path not in differing or path in staged} - committed
            if writes is Writes.ONLY_CHECKOUT:
                by_git |= {path for path in survey.changed if differing.get(path) != "??"}
        survey.changed = {path: each for path, each in survey.changed.items() if path not in by_git}
        return survey

    def _compare(
        self, survey: TreeChanges, paths: list[str], seen: Mapping[str, FileState], checkout: str | None
    ) -> None:
        base, now = self.base or survey.base, time.time()
        untouched = {path for path in paths if path in seen and seen[path].stamp == stamp_of(path)}
        survey.sightings = {path: seen[path] for path in untouched if survey.is_whole}
        paths = [path for path in paths if path not in untouched]
        unseen = [path for path in paths[:MOST_FILES] if path not in seen and git.checkout_of(path) == checkout]
        committed = git.contents_at(checkout or "", base.commit, unseen)
        for number, path in enumerate(paths):
            sighting = survey.sightings[path] = sight(path, reads=number < MOST_FILES)
            earlier = seen.get(path) or FileState(committed.get(path), known=path in committed)
            if not sighting.is_same_as(earlier):
                survey.changed[path] = Baseline(earlier.content, earlier.known, None, now, base.reflog_size)
        survey.changed = with_origins(survey.changed)


def status_within(checkout: str) -> dict[str, str]:
    """With that of the submodules and other repositories inside it."""
    differing = git.status(checkout)
    if differing is None:
        raise CannotFindChanges("`git status` failed or took too long")
    for inner in [path for path in differing if os.path.lexists(f"{path}/.git") and not os.path.islink(path)]:
        if git.tree_of(inner, checkout) == checkout:
            differing |= git.status(inner) or {}
    return differing
