"""What the daemon does between events: showing that it is alive, mending, and keeping the store within its limits."""

import asyncio
import os
import time

import structlog

from interlinked_harness.checks.history import failures
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.project import lock
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.service.notify import notify
from interlinked_harness.core.store import database, timings
from interlinked_harness.front.storage import Storage
from interlinked_harness.supervisor.supervisor import Supervisor

_STUCK_S = 30.0
_PRUNE_S = 3600.0
_SLEEP_S = 30.0

log = structlog.get_logger()


class Upkeep:
    def __init__(self, project: Project, storage: Storage, supervisor: Supervisor) -> None:
        self.woke_at: float | None = None
        self._project = project
        self._storage = storage
        self._supervisor = supervisor
        self._next_prune = 0.0
        self._changes_seen = 0
        self._clocks_apart = time.time() - time.monotonic()

    async def beat(self) -> None:
        """It passes through the store's thread, since a hook would wait as long for that as for the event loop."""
        done, _ = await asyncio.wait([self._storage.in_turn(lock.beat, self._project)], timeout=_STUCK_S)
        if not done:
            os.write(2, b"interlinked: the store's thread is stuck, so the daemon ends\n")
            os._exit(1)
        notify("WATCHDOG=1")

    def tidy(self, config: Config, events: int) -> None:
        """`events` counts those so far. With none since last time there is nothing to write."""
        now, settings = time.time(), config.settings
        if now - time.monotonic() - self._clocks_apart > _SLEEP_S:
            self.woke_at, self._next_prune = now, 0.0
            log.info("woke from sleep")
        self._clocks_apart = now - time.monotonic()
        if timed := [each for pool in self._supervisor.pools.values() for each in pool.statistics.take_unsaved()]:
            self._storage.write(timings.record, timed, now)
        is_due = time.monotonic() >= self._next_prune
        if is_due:
            self._next_prune = time.monotonic() + _PRUNE_S
            self._storage.write(database.prune, now, settings.retention.activity_days)
            self._storage.write(failures.forget_before, now - settings.error_memory.max_age_s)
        if is_due or events != self._changes_seen:
            self._changes_seen = events
            self._storage.write(database.shrink_to, settings.retention.max_mb)
