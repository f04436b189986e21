"""Finds what has changed on disk since the last time, and stores it as steps. One such pass is called a look."""

import os
import time
from collections.abc import Collection, Iterable

from lru import LRU

from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project.files import is_within
from interlinked_harness.timeline import calls, git_state, inventory
from interlinked_harness.timeline.calls import Attribution, Call
from interlinked_harness.timeline.coverage import Coverage, is_disposable, linked_projects
from interlinked_harness.timeline.scanning import Scan
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import GitChange, TimelineError
from interlinked_harness.timeline.watching import Watcher

_MOST_WATCHED = 8
_QUICK_TO_SCAN = 1_000  # rows


def places_for(storage: Storage, config: Config, trees: Iterable[str]) -> list[str]:
    """The folders that are followed as a whole, for commands that run in these trees. A home folder never is."""
    folders = {storage.root if is_within(tree, storage.root) else tree for tree in trees}
    folders.update(linked_projects(storage.project, config))
    folders = {each for each in folders if not is_within(storage.project.home, each)}
    return sorted(each for each in folders if not any(each != other and is_within(each, other) for other in folders))


class Looker:
    """Looks for changes. Use it on one thread, with the storage's lock held.

    `watches` has it use inotify, which is worthwhile only in a long-lived process.
    """

    def __init__(self, storage: Storage, *, watches: bool) -> None:
        self.git_problem = ""  # why the last look could not read git's state
        self._storage, self._watches = storage, watches
        self._watchers: LRU[str, Watcher] = LRU(_MOST_WATCHED, lambda _, oldest: oldest.close())
        self._seen_git_dirs: set[str] = set()

    def look(
        self,
        config: Config,
        open_calls: list[Call],
        places: Collection[str],
        *,
        named: Collection[str] = (),
        exactly: Collection[str] = (),
        ending: Call | None = None,
        is_thorough: bool = True,
    ) -> None:
        """Look at the `named` paths, at those given `exactly`, and at the places.

        A look that need not be thorough passes over git's state, and over a large place that is not being watched.
        """
        storage, active = self._storage, calls.in_flight(open_calls, time.time())
        if not os.path.isdir(storage.root):  # it may have been moved, and then none of its files is gone
            raise TimelineError(f"{storage.root} no longer exists")
        # An undo holds the lock from start to end, so any that is still open has been killed.
        cut_off = [call for call in active if call.id == calls.OUR_OWN and call is not ending]
        exactly = [*exactly, *(path for call in cut_off for path in call.named)]
        exactly += (path for call in (*active, *filter(None, [ending])) for path in call.moved)
        all_named = {*named, *(path for call in active for path in call.named)}
        all_places = {*places, *places_for(storage, config, [storage.root])}
        scan = Scan(storage, Coverage(storage.project, config, all_places, all_named), self._watch)
        try:
            with storage.transaction():
                git_changes = self._look_at_git(places) if is_thorough else []
                # First, since the scan of a place drops the rows of those that are left out.
                scan.exactly(path for path in exactly if inventory.row_of(storage, path))
                for place in places:
                    self._scan(scan, place, is_thorough=is_thorough)
                scan.some(named)
                scan.exactly(exactly)
                git_changes += self._look_at_git(places, only_new=True) if is_thorough else []
                attribution = Attribution(storage, active, ending)
                for change in sorted(scan.changes, key=lambda each: each.path):
                    attribution.add(change)
                for checkout, git_change in git_changes:
                    attribution.add(git_change, checkout)
                for call in cut_off:
                    calls.end(storage, call)
        except BaseException:
            self.close()  # the inotify events that this look consumed were not stored, so the next must scan everything
            raise

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.close()

    def _scan(self, scan: Scan, place: str, *, is_thorough: bool) -> None:
        watcher = self._watcher_of(place)
        if not (is_thorough or (watcher and watcher.is_live) or self._is_quick_to_scan(place)):
            return
        changed = watcher.changed() if watcher else None
        if changed is None or inventory.row_of(self._storage, place) is None:
            scan.whole(place)
        else:
            scan.some(changed)

    def _is_quick_to_scan(self, place: str) -> bool:
        is_known = inventory.row_of(self._storage, place) is not None
        return is_known and not inventory.has_more_than(self._storage, _QUICK_TO_SCAN)

    def _watcher_of(self, place: str) -> Watcher | None:
        """The place's watcher. Only those of the places that were used last are kept."""
        if not self._watches:
            return None
        if place not in self._watchers:
            self._watchers[place] = Watcher(place)
        return self._watchers[place]

    def _watch(self, folder: str) -> None:
        for place, watcher in self._watchers.items():
            if is_within(folder, place):
                watcher.add(folder)

    def _look_at_git(self, places: Collection[str], *, only_new: bool = False) -> list[tuple[str, GitChange]]:
        """The changes in the repositories of these places, each with its checkout."""
        storage, found = self._storage, list[tuple[str, GitChange]]()
        if not only_new:
            self.git_problem, self._seen_git_dirs = "", set()
        for (key,) in storage.db.execute("SELECT path FROM checkouts").fetchall():
            checkout = storage.path(key)
            if not any(is_within(checkout, place) for place in places):
                continue
            if not os.path.lexists(f"{checkout}/.git"):
                storage.db.execute("DELETE FROM checkouts WHERE path = ?", (key,))
                git_state.forget(storage, f"{checkout}/.git")
                continue
            for git_dir in set(git_state.git_dirs_of(checkout)) - self._seen_git_dirs:
                self._seen_git_dirs.add(git_dir)
                try:
                    found += ((checkout, change) for change in git_state.look(storage, git_dir))
                except CannotRead as error:
                    self.git_problem = str(error)
        if any(_may_change_coverage(change) for _, change in found):
            self.close()
        return found


def _may_change_coverage(change: GitChange) -> bool:
    """Whether git has begun to track a file in what may have been left out as build output."""
    is_added = change.name.startswith(git_state.INDEX) and change.before is None
    return is_added and any(map(is_disposable, change.name.split("/")[1:]))
