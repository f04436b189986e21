"""Runs checks as jobs in their pools, and keeps the type checkers and the import graph warm."""

from collections.abc import Callable
from functools import partial

from msgspec import structs

from interlinked_harness.checks.catalog import active_checks, in_use_at, request_for
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import CheckRequest, Outcome
from interlinked_harness.checks.pools import QUALITY_POOL, STRUCTURAL_POOL
from interlinked_harness.core.jobs import REPLACED, Job, NotChecked, Obstacle
from interlinked_harness.core.stage import Context

POOLS = {pool.name: pool for pool in (QUALITY_POOL, STRUCTURAL_POOL)}

# The tool runs twice, now and before the edit, and enforces its own timeout. The deadline is for a hung worker.
_RUNS_PER_JOB = 2
_DEADLINE_SLACK_S = 5.0
_WARM_UP_S = 600.0
_WARM_UP = "warm-up"


class CheckJobs:
    def __init__(self, context: Context) -> None:
        self._runner, self._config = context.runner, context.config
        self._paused_for: dict[tuple[str, str], str] = {}  # by pool and tree

    async def run(
        self,
        check: Check,
        request: CheckRequest,
        owner: str,
        replace_key: str | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> Outcome:
        outcome = await self._to_its_end(self._job(check, request, owner, replace_key), is_wanted)
        if check.stays_warm and isinstance(outcome, NotChecked) and outcome.obstacle is Obstacle.TIMED_OUT:
            self._warm_up(check, request.tree, request.folder)  # which has a longer deadline
        return outcome

    async def warm_up_at(self, folder: str, tree: str) -> None:
        """Bring the graph up to date, and start the type checkers of the project roots that hold `folder`."""
        checks = active_checks(self._config.current.settings)
        for check in [each for each in checks.values() if each.stays_warm]:
            rivals = [checks[name] for name in check.yields_to if name in checks]
            in_use = await self._runner.in_thread(partial(in_use_at, f"{folder}/any", tree, [check, *rivals], {}))
            for site in (site for each, site in in_use if each is check):
                self._warm_up(check, tree, str(site.folder))

    def refresh_graph(self, tree: str) -> None:
        for check in active_checks(self._config.current.settings).values():
            if check.uses_graph and check.stays_warm:
                self._warm_up(check, tree, tree)

    def why_unfinished(self, check: Check, tree: str, folder: str, replace_key: str) -> str:
        """Why a job that has been submitted has no result yet."""
        pool = self._runner.pool(POOLS[check.pool])
        if paused := self._paused_for.get((check.pool, tree)):
            return paused
        if pool.is_running(_warm_up_key(check, folder)):
            return "its checker is still starting"
        return "it is still running" if pool.is_running(replace_key) else "it is waiting for a worker"

    async def _to_its_end(self, job: Job[CheckRequest, Outcome], is_wanted: Callable[[], bool]) -> Outcome:
        """Run a job until it gives an outcome. One that pauses goes to the back of the queue."""
        while is_wanted():
            outcome = await self._runner.run(job)
            if not (isinstance(outcome, NotChecked) and outcome.obstacle is Obstacle.PAUSED):
                self._paused_for.pop((job.pool.name, job.request.tree), None)
                return outcome
            self._paused_for[job.pool.name, job.request.tree] = outcome.cause
        return REPLACED

    def _warm_up(self, check: Check, tree: str, folder: str) -> None:
        request = structs.replace(request_for(check, tree, folder, {}), timeout_s=_WARM_UP_S)
        job = self._job(check, request, _WARM_UP, _warm_up_key(check, folder))
        self._runner.spawn(self._to_its_end(structs.replace(job, kind=_WARM_UP, is_warm_up=True), lambda: True))

    def _job(self, check: Check, request: CheckRequest, owner: str, key: str | None) -> Job[CheckRequest, Outcome]:
        pool = POOLS[check.pool].tuned(self._config.current.settings)
        tuning = structs.replace(request.tuning, most_mb=pool.max_rss_mb, longest_idle_s=pool.idle_timeout_ms / 1000)
        affinity_key = None
        if check.uses_graph:
            affinity_key = f"graph {request.tree}"
        elif check.whole_folder:
            affinity_key = f"{check.id} {request.folder}"
        return Job(
            pool=pool,
            request=structs.replace(request, tuning=tuning),
            kind=check.id,
            owner=owner,
            deadline_s=_RUNS_PER_JOB * (1 + len(request.merge_sides)) * request.timeout_s + _DEADLINE_SLACK_S,
            quick=check.quick,
            replace_key=key,
            affinity_key=affinity_key,
        )


def _warm_up_key(check: Check, folder: str) -> str:
    return f"{_WARM_UP} {check.id} {folder}"
