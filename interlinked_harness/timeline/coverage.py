"""Decides which paths the timeline follows.

A path is left out if it is named like dependencies, build output, a cache or a log, and git ignores it too. So a
tracked `tools/build` is followed, and so is an ignored `.env`. So is `data/out` if git ignores all of `data`, since
that says nothing about `out`. Without `enable`, all that git ignores is left out.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable

from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within, real_path
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN
from interlinked_harness.core.project.locations import Project
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.timeline.values import TimelineError

_NEVER = NEVER_THE_PROJECTS_OWN - {".git"}


def is_disposable(name: str) -> bool:
    """Whether a name is one that dependencies, build output, caches or logs go by."""
    is_output = kinds.CACHES.match(name) or kinds.BUILD_OUTPUT.match(name) or kinds.MAYBE_OUTPUT.match(name)
    return bool(is_output or kinds.DEPENDENCIES.match(name)) and not kinds.MAYBE_WORK.match(name)


def _is_never_work(name: str) -> bool:
    return bool(kinds.CACHES.match(name) or kinds.DEPENDENCIES.match(name)) or name == "cache"


def linked_projects(project: Project, config: Config) -> list[str]:
    if not covers_ignored_files(config):
        return []
    return [real_path(os.path.join(project.root, os.path.expanduser(each))) for each in config.settings.linked_projects]


def covers_ignored_files(config: Config) -> bool:
    return config.enabled or config.is_moved


class Coverage:
    """Decides which paths one look leaves out, and caches git's answers. `named` are the paths of running calls."""

    def __init__(self, project: Project, config: Config, places: Collection[str], named: Collection[str]) -> None:
        self._places, self._named = sorted(places, key=len), frozenset(named)
        self._own_folders = frozenset(project.data_folders)
        self._globs, self._covers_ignored = config.settings.timeline.exclude, covers_ignored_files(config)
        self._disposable_folders: dict[str, bool] = dict.fromkeys(places, False)
        self._ignored: dict[str, bool] = {}
        self._tracked: dict[str, frozenset[str]] = {}

    def place_of(self, path: str) -> str | None:
        """The outermost folder that is followed as a whole and holds this path."""
        return next((place for place in self._places if is_within(path, place)), None)

    def learn(self, paths: Iterable[str]) -> None:
        """Ask git about these paths together, ahead of `leaves_out`."""
        by_checkout = defaultdict(list)
        for path in paths:
            if path not in self._ignored and self._depends_on_git(path):
                by_checkout[git.checkout_of(os.path.dirname(path))].append(path)
        for checkout, own in by_checkout.items():
            if checkout is None:
                self._ignored |= {path: self._is_disposable(path) for path in own}
                continue
            holders = {path: holder for path in own if (holder := self._holder_if_it_may_be_data(path, checkout))}
            ignored = self._ignored_in(checkout, [*own, *set(holders.values())])
            self._ignored |= {path: path in ignored and holders.get(path) not in ignored for path in own}

    def leaves_out(self, path: str) -> bool:
        if path in self._places:
            return False
        if os.path.basename(path) in _NEVER or path in self._own_folders or self.is_gits_own(path):
            return True
        place = self.place_of(path) if self._globs else None
        if matches_any(self._globs, path[len(place) + 1 :] if place else path):
            return True
        self.learn([path])
        return self._ignored.get(path, False)

    def is_gits_own(self, path: str) -> bool:
        """Whether this is a repository's `.git` folder. It is followed only while a call deletes or moves it."""
        return path.endswith("/.git") and os.path.isdir(path) and not any(is_within(path, each) for each in self._named)

    def _depends_on_git(self, path: str) -> bool:
        if os.path.basename(path) in NEVER_THE_PROJECTS_OWN or "/.git/" in path:
            return False
        return not self._covers_ignored or self._is_disposable(path)

    def _holder_if_it_may_be_data(self, path: str, checkout: str) -> str:
        """Return the folder that holds something like `data/out`, whose name could mean either output or real data.

        Returns "" if the path has no such name, or has one that always means a cache or dependencies.
        """
        names = path[len(checkout) + 1 :].split("/")
        disposable = [at for at, name in enumerate(names) if is_disposable(name)]
        if not (self._covers_ignored and disposable and disposable[0]) or any(
            _is_never_work(names[at]) for at in disposable
        ):
            return ""
        return "/".join((checkout, *names[: disposable[0]]))

    def _is_disposable(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if folder not in self._disposable_folders:
            self._disposable_folders[folder] = self.place_of(folder) is not None and self._is_disposable(folder)
        return self._disposable_folders[folder] or is_disposable(name)

    def _ignored_in(self, checkout: str, paths: list[str]) -> set[str]:
        """The paths that git ignores, and in which it tracks nothing."""
        try:
            # With the index, git would compare each path with each of its entries.
            asked = b"\0".join(map(os.fsencode, paths))
            answer = git.find(checkout, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked) or b""
        except CannotRead as error:
            if self._covers_ignored:
                return set()  # all of them may be someone's work
            raise TimelineError(f"which files git ignores is not known, since {error}") from error
        ignored = set(os.fsdecode(answer).split("\0")[:-1])
        try:
            return ignored and ignored - self._tracked_in(checkout)
        except CannotRead:  # a damaged repository is when the timeline is needed most
            return set() if self._covers_ignored else ignored

    def _tracked_in(self, checkout: str) -> frozenset[str]:
        """The files that git tracks, and the folders above them."""
        if checkout not in self._tracked:
            tracked: set[str] = set()
            for name in git.paths(checkout, "ls-files", "-z"):
                path = f"{checkout}/{name}"
                while path not in tracked and path != checkout:
                    tracked.add(path)
                    path = path.rpartition("/")[0]
            self._tracked[checkout] = frozenset(tracked)
        return self._tracked[checkout]
