"""Writes what each answered event leaves behind: its activity row, and whatever the stages record."""

import sqlite3
from collections.abc import Sequence

from interlinked_harness.core.changes import baselines
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.runner import Future
from interlinked_harness.core.stage import Context, Stage
from interlinked_harness.core.store import activity, costs
from interlinked_harness.core.store.queued import PATIENCE_S
from interlinked_harness.pipeline.calls import record_reader

_DELAY_S = 0.2


class Recorder:
    def __init__(self, context: Context, stages: Sequence[Stage]) -> None:
        self.last_event_at: float | None = None
        self._store, self._runner, self._clock, self._stages = context.store, context.runner, context.clock, stages
        self._waiting: list[tuple[activity.Entry, Exchange]] = []

    async def record(self, exchange: Exchange) -> None:
        """Record an event: before the reply if a later verdict may depend on it, and otherwise a moment later.

        The delay gathers events into batches, and keeps the write from competing with the hook that is just ending.
        """
        event, answer, self.last_event_at = exchange.event, exchange.answer, exchange.began.wall
        exchange.answered = self._clock.instant()
        duration_ms = (exchange.answered.wall - exchange.began.wall) * 1000
        by_daemon = not self._runner.outage
        entry = activity.Entry(exchange.began.wall, event, answer, duration_ms, by_daemon, exchange.is_private)
        self._waiting.append((entry, exchange))
        if exchange.is_urgent or self._runner.outage or not event.phase.has_call:
            await self._runner.wait([self._write_waiting()], PATIENCE_S)
        elif len(self._waiting) == 1:
            self._runner.spawn(self._flush_later())
        self._runner.log.debug(
            "answered", hook_event=event.name, verdict=answer.verdict.value, rule=answer.rule_id, ms=duration_ms
        )

    def flush(self) -> None:
        if self._waiting:
            self._write_waiting()

    async def _flush_later(self) -> None:
        await self._runner.sleep(_DELAY_S)
        self.flush()

    def _write_waiting(self) -> Future[None]:
        batch, self._waiting = self._waiting, []
        return self._store.write(self._write, batch)

    def _write(self, db: sqlite3.Connection, batch: list[tuple[activity.Entry, Exchange]]) -> None:
        activity.record(db, [entry for entry, _ in batch])
        costs.record(db, (entry for entry, _ in batch))
        for _, exchange in batch:
            if not exchange.event.unreadable:
                record_reader(db, exchange)
            for stage in self._stages:
                stage.record(db, exchange)
        baselines.drop_unheld(db)
