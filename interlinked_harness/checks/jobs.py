"""Runs checks as jobs in their pools, and knows how long each is likely to take."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec import structs

from interlinked_harness.checks import speeds
from interlinked_harness.checks.catalog import request_for
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import CheckRequest, Outcome
from interlinked_harness.checks.pools import BACKGROUND_POOL, CHECKER_POOL, LINTER_POOL, QUALITY_POOL, STRUCTURAL_POOL
from interlinked_harness.checks.speeds import Speed
from interlinked_harness.core.jobs import REPLACED, Job, NotChecked, Obstacle, PoolSpec
from interlinked_harness.core.stage import Context

MOST_FILES_ONE_BY_ONE = 25

# The tool runs twice, now and before the edit, and enforces its own timeout. The deadline is for a hung worker.
_RUNS_PER_JOB = 2
_DEADLINE_SLACK_S = 5.0
_WARM_UP_S = 600.0
_WARM_UP = "warm-up"
STILL_RUNNING = "it is still running"
_STARTING = "its checker is still starting"
_SHORT_WAIT = 1 / 3  # the share of a hook's wait that is spent on a result that is unlikely to come in time


def pool_for(check: Check, *, is_slow: bool = False) -> PoolSpec[CheckRequest, Outcome]:
    if check.uses_graph:
        return STRUCTURAL_POOL
    if check.stays_warm:
        return CHECKER_POOL if check.whole_folder else LINTER_POOL
    return BACKGROUND_POOL if is_slow else QUALITY_POOL


class CheckJobs:
    def __init__(self, context: Context) -> None:
        self._runner, self._config = context.runner, context.config
        self._store, self._clock = context.store, context.clock
        # The keys of these three come from `_place`.
        self._paused_for: dict[str, str] = {}
        self._starts: dict[str, list[float]] = defaultdict(list)  # when each checker's start is expected to end
        self._runs: dict[str, list[float]] = defaultdict(list)  # when each unfinished run began

    async def run(
        self,
        check: Check,
        request: CheckRequest,
        owner: str,
        replace_key: str | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
        *,
        is_slow: bool = False,
    ) -> Outcome:
        job = self._job(check, request, owner, replace_key, pool_for(check, is_slow=is_slow))
        outcome = await self._to_its_end(check, job, is_wanted)
        if check.stays_warm and isinstance(outcome, NotChecked) and outcome.obstacle is Obstacle.TIMED_OUT:
            self._runner.spawn(self.warm_up(check, request.tree, request.folder))  # which has a longer deadline
        return outcome

    async def warm_up(self, check: Check, tree: str, folder: str) -> None:
        """Start a checker, or bring it up to date. For the graph, build it."""
        request = structs.replace(request_for(check, tree, folder, {}), timeout_s=_WARM_UP_S)
        job = self._job(check, request, _WARM_UP, f"{_WARM_UP} {check.id} {folder}", pool_for(check))
        await self._to_its_end(check, structs.replace(job, kind=_WARM_UP, is_warm_up=True), lambda: True)

    def is_slow(self, check: Check, tree: str, folder: str) -> bool:
        """Whether a check should run in the background, going by its recent runs. One with no history should not."""
        return self._expected_s(check, tree, folder) > check.share_of_wait * self._wait_s

    def outlasts_a_wait(self, check: Check, tree: str, folder: str) -> bool:
        return self._expected_s(check, tree, folder) > self._wait_s

    def _expected_s(self, check: Check, tree: str, folder: str) -> float:
        """Estimate how many seconds a check will take.

        A linter's start-up time is included. A type checker's is not, so that each edit says that it is still starting.
        """
        if check.quick:
            return 0
        speed = self._speed(check, folder)
        needs_start = pool_for(check) is LINTER_POOL and not self._is_warm(check, _place(check, tree, folder))
        return max(speed.run_s or 0, (speed.start_s or 0) if needs_start else 0)

    def worth_waiting_until(self, check: Check, tree: str, folder: str, began: float) -> float:
        """Return the time until which a hook that started at `began` should wait for a check that is not slow."""
        place, deadline = _place(check, tree, folder), began + self._wait_s
        if not (starts := self._starts[place]):
            if not self._has_outlasted_a_wait(place, began):
                return deadline
            # A warm checker sets its long run aside for a newer edit, which may be quick to answer.
            return began + (_SHORT_WAIT * self._wait_s if pool_for(check) is CHECKER_POOL else 0)
        return began if max(starts) > deadline else min(deadline, max(starts) + _SHORT_WAIT * self._wait_s)

    def why_unfinished(self, check: Check, tree: str, folder: str, replace_key: str, *, is_slow: bool) -> str:
        """Why a job that has been submitted has no result yet."""
        place = _place(check, tree, folder)
        if paused := self._paused_for.get(place):
            return paused
        if self._starts[place]:
            return _STARTING
        is_running = self._runner.pool(pool_for(check, is_slow=is_slow)).is_running(replace_key)
        has_own_worker = pool_for(check) is CHECKER_POOL
        return STILL_RUNNING if is_running or has_own_worker else "it is waiting for a worker"

    @property
    def _wait_s(self) -> float:
        return self._config.current.settings.post_tool_wait_ms / 1000

    def _speed(self, check: Check, folder: str) -> Speed:
        return self._store.read_or(Speed(), speeds.of, check.id, folder)

    def _is_warm(self, check: Check, place: str) -> bool:
        return self._runner.pool(pool_for(check)).holds(place) and not self._starts[place]

    def _has_outlasted_a_wait(self, place: str, moment: float) -> bool:
        return any(since + self._wait_s < moment for since in self._runs[place])

    async def _to_its_end(
        self, check: Check, job: Job[CheckRequest, Outcome], is_wanted: Callable[[], bool]
    ) -> Outcome:
        """Run a job until it gives an outcome. One that pauses goes to the back of the queue.

        A worker starts a checker only when we tell it to. That way we know that a start is under way, and hooks do not
        wait for a result that cannot come in time.
        """
        request, seconds = job.request, list[float]()
        place, is_start = _place(check, request.tree, request.folder), False
        joins_a_start = bool(self._starts[place])
        must_start = check.stays_warm and not (check.uses_graph or joins_a_start or self._is_warm(check, place))
        with contextlib.ExitStack() as stack:
            if not (check.quick or request.is_confirming):
                stack.enter_context(_noted(self._clock.awake(), self._runs[place]))
            while is_wanted():
                if must_start and not is_start:
                    is_start, expected_s = True, self._speed(check, request.folder).start_s or 0
                    stack.enter_context(_noted(self._clock.awake() + expected_s, self._starts[place]))
                tuning = structs.replace(request.tuning, may_start=is_start, may_pause=True)
                outcome = await self._runner.run(
                    structs.replace(job, request=structs.replace(request, tuning=tuning), on_timed=seconds.append)
                )
                if not isinstance(outcome, NotChecked) or outcome.is_final:
                    self._paused_for.pop(place, None)
                    if is_start or not joins_a_start:
                        self._note_time(check, request, seconds, is_start=is_start)
                    return outcome
                if check.uses_graph:  # it pauses only while the graph is being built
                    self._paused_for[place] = outcome.cause
                must_start = check.uses_graph or outcome.obstacle is Obstacle.NOT_STARTED
        return REPLACED

    def _note_time(self, check: Check, request: CheckRequest, seconds: list[float], *, is_start: bool) -> None:
        """Store a job's time, if it shows what a start or an ordinary edit will take."""
        is_edit = 0 < sum(map(bool, request.files.values())) <= MOST_FILES_ONE_BY_ONE
        is_ordinary = is_edit and not (request.merge_sides or request.is_confirming)
        if seconds and (is_start or is_ordinary) and not check.quick:
            now = self._clock.now()
            self._store.write(
                speeds.note, check.id, request.folder, sum(seconds), now, is_start=is_start, is_edit=is_edit
            )

    def _job(
        self, check: Check, request: CheckRequest, owner: str, key: str | None, pool: PoolSpec[CheckRequest, Outcome]
    ) -> Job[CheckRequest, Outcome]:
        pool = pool.tuned(self._config.current.settings)
        tuning = structs.replace(request.tuning, most_mb=pool.max_rss_mb, longest_idle_s=pool.idle_timeout_ms / 1000)
        has_state = check.uses_graph or check.whole_folder or check.stays_warm
        return Job(
            pool=pool,
            request=structs.replace(request, tuning=tuning),
            kind=check.id,
            owner=owner,
            deadline_s=_RUNS_PER_JOB * (1 + len(request.merge_sides)) * request.timeout_s + _DEADLINE_SLACK_S,
            quick=check.quick,
            replace_key=key,
            affinity_key=_place(check, request.tree, request.folder) if has_state else None,
        )


def _place(check: Check, tree: str, folder: str) -> str:
    """Return the key for runs that share state: the same import graph, the same checker, or one tool in one folder."""
    return f"graph {tree}" if check.uses_graph else f"{check.id} {tree if check.is_one_per_tree else folder}"


@contextlib.contextmanager
def _noted(moment: float, moments: list[float]) -> Iterator[None]:
    """Keep `moment` in the list for as long as the block runs."""
    moments.append(moment)
    try:
        yield
    finally:
        moments.remove(moment)
