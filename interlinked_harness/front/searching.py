"""Keeps the search index current, and narrows agents' searches by it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil
import structlog

from interlinked_harness.checks.findings import NotChecked
from interlinked_harness.core.answers import Answer
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.changes.feed import Feed
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event
from interlinked_harness.core.jobs import Job
from interlinked_harness.core.project import git
from interlinked_harness.core.project.locations import Project
from interlinked_harness.front.storage import Storage
from interlinked_harness.search.index import Index, NoIndex
from interlinked_harness.search.narrowing import TooBroad
from interlinked_harness.search.searcher import Searcher
from interlinked_harness.search.trigrams import PassThrough
from interlinked_harness.search.view import Stale, View
from interlinked_harness.supervisor.supervisor import Supervisor

_PATIENCE_S = 1.0
_BUILD_DEADLINE_S = 1_800
_RETRY_S = 300
_MOST_CHANGED = 100  # then they are folded in
_HINT = "[interlinked:index] So many files may match that all are searched. A rarer word or a folder would be quicker."

log = structlog.get_logger()


class Searching:
    def __init__(self, project: Project, storage: Storage, supervisor: Supervisor, feed: Callable[[], Feed]) -> None:
        self._project, self._storage, self._supervisor, self._feed = project, storage, supervisor, feed
        self._view: View | None = None
        self._thread = ThreadPoolExecutor(1, "search")  # the only one that touches a view
        self._refreshing: asyncio.Task[None] | None = None
        self._not_before, self._problem = 0.0, ""
        self._hinted: set[str] = set()
        self._counts = {"narrowed": 0, "passed_through": 0}

    def refresh(self, config: Config) -> None:
        if self._is_wanted(config) and not self._refreshing and time.monotonic() >= self._not_before:
            self._refreshing = asyncio.create_task(self._refresh())

    async def answer(self, event: Event, config: Config, hook_pid: int) -> Answer:
        """An empty one passes the search through."""
        view, store = self._view, self._storage.store
        if not view or len(view.changed) > _MOST_CHANGED:
            self.refresh(config)
        # A call that is under way may write between now and the search.
        under_way = store.read_or_none(open_calls.in_flight, time.time())
        if not view or under_way or not self._is_wanted(config):
            return Answer()

        def work() -> Answer:
            return Searcher(self._project, config, store, view, psutil.Process(hook_pid).environ()).answer(event)

        try:
            answer = await asyncio.wait_for(asyncio.wrap_future(self._thread.submit(work)), _PATIENCE_S)
        except Exception as error:
            return self._passed_through(error, event, config)
        self._counts["narrowed"] += 1
        return answer

    def status(self) -> dict[str, object]:
        state = "building" if self._refreshing else "current" if self._view else "unused"
        return {"state": state, "problem": self._problem or None, **self._counts}

    def close(self) -> None:
        if self._refreshing:
            self._refreshing.cancel()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _is_wanted(self, config: Config) -> bool:
        settings = config.settings.grep_acceleration
        is_on = config.enabled and settings.substitution_enabled
        return is_on and git.count_of_tracked(str(self._project.root)) >= settings.min_files

    def _passed_through(self, error: Exception, event: Event, config: Config) -> Answer:
        self._counts["passed_through"] += 1
        (log.debug if isinstance(error, PassThrough) else log.warning)("search passed through", cause=repr(error))
        if isinstance(error, Stale):
            self._view = None
            self.refresh(config)
        if not isinstance(error, TooBroad) or event.agent.key in self._hinted:
            return Answer()
        self._hinted.add(event.agent.key)
        return Answer(context=(_HINT,))

    async def _refresh(self) -> None:
        """What changes before the cursor is found by the worker's walk, and the feed reports the rest."""
        try:
            feed = self._feed()
            _, cursor = await asyncio.to_thread(feed.since, None)
            job = Job("index", "index", "index", b"", _BUILD_DEADLINE_S)
            result = NotChecked(feed.problem) if feed.problem else await self._supervisor.submit(job)
            self._problem = result.cause if isinstance(result, NotChecked) else ""
            if self._problem:
                log.warning("no search index", cause=self._problem)
                self._not_before = time.monotonic() + _RETRY_S
                return
            with contextlib.suppress(NoIndex):  # it is being replaced by hand
                self._view = await asyncio.to_thread(lambda: View(Index(self._project), feed, cursor))
        finally:
            self._refreshing = None
