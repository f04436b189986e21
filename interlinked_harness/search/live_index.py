"""Keep the search index current, and use it to narrow agents' searches."""

import contextlib
from functools import partial

import psutil

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import Job, NotChecked, PoolSpec
from interlinked_harness.core.project import git
from interlinked_harness.core.runner import Lane
from interlinked_harness.core.stage import Context
from interlinked_harness.search.index import Index, NoIndex
from interlinked_harness.search.narrowing import TooBroad
from interlinked_harness.search.searcher import Searcher, may_be_narrowed
from interlinked_harness.search.trigrams import PassThrough
from interlinked_harness.search.view import Stale, View

_PATIENCE_S = 1.0
_BUILD_DEADLINE_S = 1_800
_RETRY_S = 300
_MOST_CHANGED = 100  # with more changed files than this, the index is updated
_SEARCHING = Lane("search", 1)  # the only thread that touches a view
_HINT = (
    "[interlinked:index] Too many files may match for the index to help, so all files are searched. "
    "A rarer word or a smaller folder would be quicker."
)


def _is_on(config: Config) -> bool:
    return config.enabled and config.settings.grep_acceleration.substitution_enabled


class LiveIndex:
    def __init__(self, context: Context, pool: PoolSpec[None, None]) -> None:
        self._context, self._runner, self._pool = context, context.runner, pool
        self._view: View | None = None
        self._is_refreshing = False
        self._tracked = 0
        self._counted_at: int | None = None  # git's stamp when it last counted the tracked files
        self._not_before, self._problem = 0.0, ""
        self._hinted: set[str] = set()
        self._counts = {"narrowed": 0, "passed_through": 0}

    def refresh(self, config: Config) -> None:
        """Have a worker update the index, unless an update is running or has just failed."""
        may_have_grown = _is_on(config) and self._counted_at != git.state_stamp(str(self._context.project.root))
        if (
            (may_have_grown or self._is_wanted(config))
            and not self._is_refreshing
            and self._context.clock.awake() >= self._not_before
        ):
            self._is_refreshing = True
            self._runner.spawn(self._refresh(config))

    async def narrow(self, exchange: Exchange) -> None:
        """Rewrite a search to read fewer files, or answer it ourselves. In any doubt it runs unchanged."""
        if not may_be_narrowed(exchange):
            return
        view, config = self._view, exchange.config
        if not view or len(view.changed) > _MOST_CHANGED:
            self.refresh(config)
        # A call that is under way may write between now and the search.
        is_written = self._context.store.read_or(True, open_calls.writers_in_flight, self._context.clock.now())
        if not view or is_written or not self._is_wanted(config):
            return

        def search() -> Answer:
            environment = psutil.Process(exchange.hook_pid).environ()
            return Searcher(self._context, config, view, environment).answer(exchange.event)

        try:
            found = await self._runner.within(_PATIENCE_S, self._runner.in_thread(search, _SEARCHING))
        except Exception as error:
            self._pass_through(error, exchange)
            return
        self._counts["narrowed"] += 1
        exchange.add(Answer(rewritten=found.rewritten))
        exchange.substitute_output = found.reason

    def status(self) -> dict[str, object]:
        state = "building" if self._is_refreshing else "current" if self._view else "unused"
        return {"state": state, "problem": self._problem or None, **self._counts}

    def _is_wanted(self, config: Config) -> bool:
        return _is_on(config) and self._tracked >= config.settings.grep_acceleration.min_files

    def _pass_through(self, error: Exception, exchange: Exchange) -> None:
        self._counts["passed_through"] += 1
        log = self._runner.log.debug if isinstance(error, PassThrough) else self._runner.log.warning
        log("search passed through", cause=repr(error))
        if isinstance(error, Stale):
            self._view = None
            self.refresh(exchange.config)
        agent = exchange.event.agent.key
        if isinstance(error, TooBroad) and agent not in self._hinted:
            self._hinted.add(agent)
            exchange.tell_agent(_HINT)

    async def _refresh(self, config: Config) -> None:
        """Update the index and open a new view of it.

        The feed's cursor is taken first. The worker's walk finds what changed before it, and the feed reports the rest.
        """
        project = self._context.project
        try:
            if self._counted_at != (stamp := git.state_stamp(str(project.root))):
                self._tracked = await self._runner.in_thread(
                    lambda: assuming(0, git.count_of_tracked, str(project.root))
                )
                self._counted_at = stamp
            if not self._is_wanted(config):
                return
            feed = self._context.changes.feed_of(str(project.root))
            _, cursor = await self._runner.in_thread(partial(feed.since, None))
            job = Job(self._pool, None, "index", "index", _BUILD_DEADLINE_S)
            result = NotChecked(feed.problem) if feed.problem else await self._runner.run(job)
            self._problem = result.cause if isinstance(result, NotChecked) else ""
            if self._problem:
                self._runner.log.warning("no search index", cause=self._problem)
                self._not_before = self._context.clock.awake() + _RETRY_S
                return
            with contextlib.suppress(NoIndex):  # it is being replaced by hand
                self._view = await self._runner.in_thread(lambda: View(Index(project), feed, cursor))
        finally:
            self._is_refreshing = False
