"""The search index's part in each event: a search that the guard lets pass is narrowed to the files that may match."""

from functools import cached_property
from typing import TYPE_CHECKING

from interlinked_harness.core.events import Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import PoolSpec
from interlinked_harness.core.stage import Stage

if TYPE_CHECKING:
    from interlinked_harness.search.live_index import LiveIndex

INDEX_POOL: PoolSpec[None, None] = PoolSpec(
    "index", "interlinked_workers.index", None, idle_timeout_ms=30_000, niceness=19
)


class SearchStage(Stage):
    """Only a change feed can show that the index is current, so with no daemon every search passes through."""

    pools = (INDEX_POOL,)

    @staticmethod
    def preload() -> None:
        from interlinked_harness.search import live_index  # noqa: F401

    async def before_call(self, exchange: Exchange) -> None:
        if not self.context.runner.outage:
            await self._index.narrow(exchange)

    async def between_calls(self, exchange: Exchange) -> None:
        if exchange.event.phase is Phase.SESSION_START and not self.context.runner.outage:
            self._index.refresh(exchange.config)

    def status(self) -> dict[str, object]:
        return {"search": self._index.status()}

    @cached_property
    def _index(self) -> "LiveIndex":
        from interlinked_harness.search.live_index import LiveIndex

        return LiveIndex(self.context, INDEX_POOL)
