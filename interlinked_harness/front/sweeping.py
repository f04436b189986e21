"""Looks for unnamed changes in each tree, on threads, with a change feed to say where."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from interlinked_harness.checks.pending.table import PendingCheck
from interlinked_harness.core.changes.feed import Cursor, Feed, Unknown
from interlinked_harness.core.changes.finder import CannotFindChanges, TreeChanges
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.front.storage import Storage
from interlinked_harness.judge import sweeps
from interlinked_harness.judge.sweeps import Swept

_MOST_TREES = 8


@dataclass
class _Watched:
    feed: Feed
    cursor: Cursor | None = None
    postponed: set[str] = field(default_factory=set)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def is_quiet(self) -> bool:
        return not self.postponed and not self.turn.locked() and self.feed.is_quiet(self.cursor)


class Sweeping:
    def __init__(self, project: Project, storage: Storage, start: Callable[[Iterable[PendingCheck]], None]) -> None:
        self._project = project
        self._storage = storage
        self._start = start
        self._trees: dict[str, _Watched] = {}
        self._threads = ThreadPoolExecutor(2, "sweep")
        self._tasks: set[asyncio.Task[Swept]] = set()

    async def sweep(self, trees: Iterable[str], event: Event, config: Config, patience_s: float) -> Swept:
        """Giving up the wait cancels nothing. Whatever is found later is checked, and told at a later event."""
        tasks = [
            asyncio.create_task(self._sweep(watched, event, config))
            for watched in map(self._watched, trees)
            if not watched.is_quiet
        ]
        for task in tasks:
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        done, late = await asyncio.wait(tasks, timeout=patience_s) if tasks else ((), ())
        results = [task.result() for task in done]
        if late:
            results.append(sweeps.failed("the search for them is still running; any error will follow"))
        return sweeps.together(results)

    async def finish(self, patience_s: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=patience_s)

    def feed_of(self, tree: str) -> Feed:
        return self._watched(tree).feed

    def status(self) -> list[dict[str, object]]:
        feeds = (watched.feed for watched in self._trees.values())
        return [{"tree": feed.tree, "watches": feed.watches, "problem": feed.problem or None} for feed in feeds]

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _watched(self, tree: str) -> _Watched:
        watched = self._trees[tree] = self._trees.pop(tree) if tree in self._trees else _Watched(Feed(tree))
        if len(self._trees) > _MOST_TREES:
            self._threads.submit(self._trees.pop(next(iter(self._trees))).feed.close)
        return watched

    async def _sweep(self, watched: _Watched, event: Event, config: Config) -> Swept:
        def look() -> tuple[TreeChanges, Cursor]:
            changed, cursor = watched.feed.since(watched.cursor)
            candidates = None if isinstance(changed, Unknown) else changed | watched.postponed
            return sweeps.survey_of(watched.feed.tree, candidates, event, self._storage.store, config), cursor

        async with watched.turn:
            try:
                survey, cursor = await asyncio.wrap_future(self._threads.submit(look))
                swept = await self._storage.write(sweeps.take_in, event, survey, self._project, config)
            except (CannotFindChanges, *StoreError) as error:
                return sweeps.failed(str(error))
            watched.cursor, watched.postponed = cursor, swept.postponed
        self._start(swept.due)
        return swept
