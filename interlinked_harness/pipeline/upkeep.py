"""What the daemon asks of the pipeline between events: upkeep, its status, and the command line's requests."""

import sqlite3
from collections.abc import Callable, Sequence

from interlinked_harness.core.changes import baselines, change_log, last_seen
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.runner import Future
from interlinked_harness.core.store import retention, timings
from interlinked_harness.core.text import moment
from interlinked_harness.pipeline.flow import Pipeline

_PRUNE_S = 3600.0
_SLEEP_S = 30.0


class Upkeep:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._stages, self._context = pipeline, pipeline.stages, pipeline.context
        self._store, self._clock = pipeline.context.store, pipeline.context.clock
        self._woke_at: float | None = None
        self._next_prune = 0.0
        self._shrunk_after: float | None = None  # the latest event at that time
        self._clocks_apart = self._clock.now() - self._clock.awake()

    async def run(self, job_timings: Sequence[tuple[str, float, float]] = ()) -> None:
        """Let each stage do its upkeep, and keep the store within its limits."""
        config = await self._pipeline.config()
        for stage in self._stages:
            await stage.upkeep(config)
        now, awake = self._clock.instant()
        if now - awake - self._clocks_apart > _SLEEP_S:
            self._woke_at, self._next_prune = now, 0.0
            self._context.runner.log.info("woke from sleep")
        self._clocks_apart = now - awake
        if job_timings:
            self._store.write(timings.record, job_timings, now)
        is_due = awake >= self._next_prune
        if is_due:
            self._next_prune = awake + _PRUNE_S
            self._store.write(self._prune, config, now)
        if is_due or self._pipeline.last_event_at != self._shrunk_after:  # an idle daemon writes nothing
            self._shrunk_after = self._pipeline.last_event_at
            self._store.write(retention.shrink_to, config.settings.retention.max_mb)

    def after_waiting_writes(self, work: Callable[[], None]) -> Future[None]:
        """Run `work` on the store's thread, after the writes that are already queued."""
        return self._store.in_turn(work)

    async def serve(self, request: str, payload: bytes) -> bytes | None:
        """The first answer that a stage has to a request from the command line."""
        config = await self._pipeline.config()
        for stage in self._stages:
            if (answer := await stage.serve(request, payload, config)) is not None:
                return answer
        return None

    def status(self) -> dict[str, object]:
        status: dict[str, object] = {
            "last_event_at": moment(self._pipeline.last_event_at),
            "woke_at": moment(self._woke_at),
            "store_problem": self._store.problem or None,
            "change_feeds": self._context.changes.status(),
        }
        for stage in self._stages:
            status |= stage.status()
        return status

    def _prune(self, db: sqlite3.Connection, config: Config, now: float) -> None:
        history = dict.fromkeys(("activity", "messages"), config.settings.retention.activity_days)
        retention.prune(db, retention.DAYS_KEPT | history, now)
        for stage in self._stages:
            retention.prune(db, stage.days_kept, now)
            stage.prune(db, config, now)
        last_seen.prune(db)
        change_log.prune(db)
        baselines.prune(db, now)
