"""The pools that run checks, and the one that compares errors by their meaning."""

from msgspec import Struct

from interlinked_harness.checks.findings import CheckRequest, Outcome
from interlinked_harness.core.jobs import NotChecked, PoolSpec


class Comparison(Struct, frozen=True):
    """Asks which of some earlier errors is most like a new one."""

    folder: str  # of the sentence model
    message: str
    candidates: list[str]


QUALITY_POOL: PoolSpec[CheckRequest, Outcome] = PoolSpec(
    "quality",
    "interlinked_workers.checking",
    Outcome,
    size=2,
    queue_limit=256,
    max_rss_mb=4096,
    idle_timeout_ms=900_000,
)
STRUCTURAL_POOL: PoolSpec[CheckRequest, Outcome] = PoolSpec(
    "structural", "interlinked_workers.checking", Outcome, queue_limit=256, idle_timeout_ms=900_000
)
SIMILARITY_POOL: PoolSpec[Comparison, int | NotChecked | None] = PoolSpec(
    "similarity", "interlinked_workers.similarity", int | NotChecked | None, queue_limit=16
)
