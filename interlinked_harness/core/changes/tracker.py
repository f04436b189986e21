"""Find which files have changed, whatever changed them, and tell the features.

A file that a call names has its baseline taken before the call, and is compared with it afterwards. Any other change is
found by a scan of the tree, called a "look", before and after each command that may write. The daemon's change feed
says which files to scan. Either way, the features hear of a change in the transaction that marks it as seen, so no
crash can lose it.
"""

import itertools
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from lru import LRU
from msgspec import structs

from interlinked_harness.core.changes import attribution, call_baselines, change_log, last_seen, open_calls
from interlinked_harness.core.changes.feed import Cursor, Feed, Unknown
from interlinked_harness.core.changes.finder import ChangeFinder, TreeChanges, state_of
from interlinked_harness.core.changes.values import MOST_FILES, Changes, FileState, OpenCall, SavedBaseline, Writes
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.project import git
from interlinked_harness.core.runner import Future, Lane, Runner
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.queued import QueuedStore
from interlinked_harness.core.text import not_checked

PATIENCE_S = 0.5  # how long a hook waits for a look whose result it does not need

AfterCommit = Callable[[], None]

_MOST_TREES = 8
_STILL_LOOKING = "the scan for changes is still running; any errors will be reported later"
_LOOKING = Lane("changes", 2)


class ChangeListener:
    """The part of a stage that the tracker uses."""

    @staticmethod
    def covers(path: str, tree: str, config: Config) -> bool:
        """Whether this feature wants to hear when the file changes, with its baseline."""
        return False

    def before_changes(self, paths: Collection[str], exchange: Exchange) -> None:
        """Read from the disk what `on_changes` will need for these files. It runs on a thread, in no transaction."""

    def on_changes(self, db: sqlite3.Connection, changes: Changes, exchange: Exchange) -> AfterCommit | None:
        """Store what follows from a change. The result is called once the transaction has been committed."""
        return None


class _Watch:
    """The tracker's place in one tree's change feed."""

    def __init__(self, tree: str) -> None:
        self.feed = Feed(tree)
        self.cursor: Cursor | None = None
        self.git_stamp = 0  # the feed does not see HEAD move, as it does when a merge is committed
        self.postponed: set[str] = set()
        self.ended: list[OpenCall] = []  # commands whose changes no look has found yet
        self.latest_look: Future[str] | None = None  # gives the cause if it fails

    @property
    def is_quiet(self) -> bool:
        is_looking = self.latest_look is not None and not self.latest_look.done()
        if self.postponed or self.ended or is_looking or not self.feed.is_quiet(self.cursor):
            return False
        return self.git_stamp == git.state_stamp(self.feed.tree)


class _NamedChanges(NamedTuple):
    """What has become of the files that a call has named."""

    changed: dict[str, SavedBaseline]
    states: dict[str, dict[str, FileState]]  # of the changed files, by tree


class ChangeTracker:
    def __init__(
        self, root: str, store: QueuedStore, runner: Runner, clock: Clock, listeners: Sequence[ChangeListener]
    ) -> None:
        self._root, self._store, self._runner, self._clock, self._listeners = root, store, runner, clock, listeners
        self._watches: LRU[str, _Watch] = LRU(_MOST_TREES, self._close_watch)

    async def look(self, trees: Iterable[str], exchange: Exchange, patience_s: float) -> list[str]:
        """Look for changes in these trees, and pass them to the listeners. Returns any NOT CHECKED lines.

        Giving up the wait cancels nothing: whatever is found later is passed on all the same.
        """
        looks = {}
        for tree in trees:
            watch = self._watch(tree)
            if not watch.is_quiet:
                looks[watch] = watch.latest_look = self._runner.spawn(self._look(watch, watch.latest_look, exchange))
        await self._runner.wait(list(looks.values()), patience_s)
        unchecked = []
        for watch, look in looks.items():
            if cause := look.result() if look.done() else _STILL_LOOKING:
                unchecked.append(
                    not_checked("files that this command changed" if exchange.call else "changed files", cause)
                )
                if exchange.call:
                    watch.ended.append(structs.replace(exchange.call, ended_at=exchange.began.wall))
        return unchecked

    def with_postponed_files(self, trees: Iterable[str]) -> list[str]:
        """Return the trees in which some changes were left for later, because a running call names those files."""
        return [tree for tree in trees if self._watch(tree).postponed]

    async def log_changes(self, tree: str, list_files: Callable[[str], Iterable[str]], began: float) -> None:
        """Note in the change log which of a tree's listed files have been written. The listeners hear nothing."""

        def look() -> tuple[dict[str, change_log.Mark], dict[str, int]]:
            return change_log.new_marks(list_files(tree), self._store.read(change_log.marks_of, tree))

        marks, written = await self._runner.in_thread(look, _LOOKING)
        await self._store.write(change_log.add, tree, marks, written, began, self._clock.now())

    async def finish_looking(self, patience_s: float) -> None:
        await self._runner.wait([each.latest_look for each in self._watches.values() if each.latest_look], patience_s)

    async def end_call(self, exchange: Exchange, named: Mapping[str, SavedBaseline]) -> None:
        """Close the call whose after-event this is, and pass on the changes in the files that it named."""

        def end(db: sqlite3.Connection) -> list[AfterCommit]:
            open_calls.close_writer(db, exchange.event.agent, exchange.event.call_id)
            return self._pass_on_named(db, found, exchange)

        found = _NamedChanges({}, {})
        if named:
            found = await self._runner.in_thread(partial(self._compare_named, named, exchange))
        write = self._store.write if found.changed else self._store.write_small
        for follow_up in await write(end):
            follow_up()

    async def expire_calls(self, exchange: Exchange, begun_before: float) -> None:
        """Give up on the agent's calls that have had no after-event.

        A command may have been interrupted halfway, so its files are compared. A file tool has written nothing.
        """
        agent = exchange.event.agent

        def compare() -> dict[str, _NamedChanges]:
            calls = self._store.read(open_calls.writers_begun_before, agent, begun_before)
            commands = (call.call_id for call in calls if call.writes is not Writes.NOTHING)
            return {
                each: self._compare_named(self._store.read(call_baselines.of_call, agent, each), exchange)
                for each in commands
            }

        def expire(db: sqlite3.Connection, found: Mapping[str, _NamedChanges]) -> list[AfterCommit]:
            follow_ups = []
            for call in open_calls.writers_begun_before(db, agent, begun_before):
                if call.call_id in found:
                    open_calls.expire(db, call)
                    follow_ups += self._pass_on_named(db, found[call.call_id], exchange)
                elif call.writes is Writes.NOTHING:  # any other has begun while the files were being compared
                    open_calls.expire(db, call)
            return follow_ups

        if self._store.read_or(True, open_calls.writers_begun_before, agent, begun_before):
            for follow_up in await self._store.write(expire, await self._runner.in_thread(compare)):
                follow_up()

    def feed_of(self, tree: str) -> Feed:
        return self._watch(tree).feed

    def status(self) -> list[dict[str, object]]:
        feeds = (watch.feed for watch in self._watches.values())
        return [{"tree": feed.tree, "watches": feed.watches, "problem": feed.problem or None} for feed in feeds]

    def close(self) -> None:
        for tree, watch in self._watches.items():
            self._close_watch(tree, watch)

    def _close_watch(self, _tree: str, watch: _Watch) -> None:
        self._runner.in_thread(watch.feed.close, _LOOKING)

    def _watch(self, tree: str) -> _Watch:
        """Return the tree's watch, starting one if needed. Only the most recently used watches are kept."""
        if tree not in self._watches:
            self._watches[tree] = _Watch(tree)
        return self._watches[tree]

    async def _look(self, watch: _Watch, earlier: Future[str] | None, exchange: Exchange) -> str:
        """Look once, and return the cause if that fails."""

        def take_in(db: sqlite3.Connection, found: TreeChanges) -> tuple[set[str], list[AfterCommit]]:
            result = attribution.attribute(db, exchange.event, found, list(watch.ended), self._clock.now())
            follow_ups = []
            for changes in result.changes:
                follow_ups += self._pass_on(db, changes, exchange)
            return result.postponed, follow_ups

        if earlier:  # each look compares with what the one before it has stored
            await self._runner.wait([earlier])
        try:
            found, cursor = await self._runner.in_thread(partial(self._find, watch, exchange), _LOOKING)
            watch.postponed, follow_ups = await self._store.write(take_in, found)
        except (CannotRead, *StoreError) as error:
            return excerpt(str(error) or repr(error))
        watch.cursor, watch.git_stamp = cursor, found.head.stamp
        watch.ended = [call for call in watch.ended if (call.ended_at or 0) > found.began]
        for follow_up in follow_ups:
            follow_up()
        return ""

    def _find(self, watch: _Watch, exchange: Exchange) -> tuple[TreeChanges, Cursor | None]:
        tree, config, now, read = watch.feed.tree, exchange.config, self._clock.now(), self._store.read
        finder = ChangeFinder(
            tree=tree,
            is_covered=lambda path: any(each.covers(path, tree, config) for each in self._listeners),
            head=read(last_seen.head_of, tree),
            last_seen=lambda paths: read(last_seen.files, tree, paths),
            room=read(last_seen.room, tree),
            now=now,
        )
        candidates, cursor = None, None
        if not self._runner.outage:  # a hook with no daemon exits before a feed could help
            changed, cursor = watch.feed.since(watch.cursor)
            if not isinstance(changed, Unknown):
                candidates = changed | watch.postponed
        found = finder.find(candidates, read(attribution.expected_writes, exchange.event, tree, now))
        # More files than that are passed on only if they are shared out among several commands.
        paths = [*itertools.islice(found.changed, MOST_FILES), *(found.merge.files if found.merge else ())]
        self._prepare_listeners(paths, exchange)
        return found, cursor

    def _prepare_listeners(self, paths: Collection[str], exchange: Exchange) -> None:
        if paths and not self._runner.outage:  # with no daemon, reading later blocks no other hook
            for each in self._listeners:
                each.before_changes(paths, exchange)

    def _compare_named(self, named: Mapping[str, SavedBaseline], exchange: Exchange) -> _NamedChanges:
        """Compare a call's files with their baselines. It reads them, so use it on a thread, in no transaction."""
        changed = {path: baseline for path, baseline in named.items() if call_baselines.has_changed(path, baseline)}
        trees, states = {path: git.tree_of(path, self._root) for path in changed}, {}
        for tree in filter(None, set(trees.values())):
            room = self._store.read(last_seen.room, tree)
            states[tree] = {path: state_of(path, room) for path in changed if trees[path] == tree}
        self._prepare_listeners(changed, exchange)
        return _NamedChanges(changed, states)

    def _pass_on_named(self, db: sqlite3.Connection, found: _NamedChanges, exchange: Exchange) -> list[AfterCommit]:
        for tree, states in found.states.items():
            if last_seen.head_of(db, tree):  # so that the next look does not find these changes a second time
                last_seen.keep(db, tree, states)
        changes = Changes(found.changed, (exchange.event.agent,), is_certain=True)
        return self._pass_on(db, changes, exchange) if found.changed else []

    def _pass_on(self, db: sqlite3.Connection, changes: Changes, exchange: Exchange) -> list[AfterCommit]:
        return list(filter(None, (each.on_changes(db, changes, exchange) for each in self._listeners)))
