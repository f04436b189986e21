"""The privacy scanner's part in each event: it scans a call before it runs, and a read's result in the background."""

from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Stage
from interlinked_harness.privacy.pools import SCANNER_POOL

if TYPE_CHECKING:
    from interlinked_harness.privacy.watching import Watcher


class PrivacyNotes(Struct):
    reaches_out: bool = False  # the call contacts another machine


class PrivacyStage(Stage):
    pools = (SCANNER_POOL,)

    @staticmethod
    def preload() -> None:
        from interlinked_harness.privacy import watching  # noqa: F401

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        if _is_on(situation.config) and not situation.event.by_person:
            from interlinked_harness.guard.rules.tainted_agents import reaches_out

            assessment.notes.of(PrivacyNotes).reaches_out = reaches_out(situation.effects)

    async def prepare(self, exchange: Exchange) -> None:
        if not _is_on(exchange.config):
            return
        event = exchange.event
        exchange.is_private = not self._watcher.was_found_clean(event)
        # A scan that is still running may yet taint the agent, and the guard must know that before it judges.
        if event.phase.can_refuse_call and self._watcher.is_scanning_reads(event):
            preview = await self.context.assess(exchange)
            if preview.notes.of(PrivacyNotes).reaches_out:
                await self._watcher.finish_reads(event)

    async def before_call(self, exchange: Exchange) -> None:
        if _is_on(exchange.config):
            await self._watcher.before_call(
                exchange, reaches_out=exchange.assessment.notes.of(PrivacyNotes).reaches_out
            )

    async def on_output(self, exchange: Exchange, event: Event) -> None:
        if _is_on(exchange.config):
            self._watcher.after_read(exchange, event)

    async def between_calls(self, exchange: Exchange) -> None:
        if exchange.event.phase is Phase.SESSION_START and not self.context.runner.outage:
            self._watcher.scans.forgive_restarts()

    async def upkeep(self, config: Config) -> None:
        from interlinked_harness.privacy.disclosure import prune_pending

        prune_pending(self.context.project, self.context.clock.now())

    def status(self) -> dict[str, object]:
        return {"scans": self._watcher.scans.status}

    @cached_property
    def _watcher(self) -> "Watcher":
        from interlinked_harness.privacy.watching import Watcher

        return Watcher(self.context)


def _is_on(config: Config) -> bool:
    return config.settings.content_scanner.enabled
