"""The pools that run checks, and the one that compares errors by their meaning."""

from msgspec import Struct, structs

from interlinked_harness.checks.findings import CheckRequest, Outcome
from interlinked_harness.core.config.schema import PoolSettings, Settings
from interlinked_harness.core.jobs import NotChecked, PoolSpec, Sharing


class SimilarityRequest(Struct, frozen=True):
    """Asks which of some earlier errors is most like a new one."""

    folder: str  # of the sentence model
    message: str
    candidates: list[str]


def _quality_settings(settings: Settings) -> PoolSettings:
    return settings.workers.get(QUALITY_POOL.name, PoolSettings())


QUALITY_POOL: PoolSpec[CheckRequest, Outcome] = PoolSpec(
    "quality",
    "interlinked_workers.checking",
    Outcome,
    size=2,
    queue_limit=256,
    max_rss_mb=4096,
    idle_timeout_ms=900_000,
)
# These take over work from the quality pool, and so follow its limits unless they are given their own.
CHECKER_POOL: PoolSpec[CheckRequest, Outcome] = structs.replace(
    QUALITY_POOL,
    name="checkers",
    size=16,
    sharing=Sharing.NOT_AT_ALL,
    own_settings=lambda settings: structs.replace(_quality_settings(settings), size=None),
)
# When memory is short, a warm linter is stopped before the type checker that the same edit has used.
LINTER_POOL: PoolSpec[CheckRequest, Outcome] = structs.replace(
    CHECKER_POOL, name="linters", size=4, niceness=19, stops_sooner_s=60
)
BACKGROUND_POOL: PoolSpec[CheckRequest, Outcome] = structs.replace(
    QUALITY_POOL, name="background", niceness=19, sharing=Sharing.ALIKE, own_settings=_quality_settings
)
STRUCTURAL_POOL: PoolSpec[CheckRequest, Outcome] = PoolSpec(
    "structural", "interlinked_workers.checking", Outcome, queue_limit=256, idle_timeout_ms=900_000
)
SIMILARITY_POOL: PoolSpec[SimilarityRequest, int | NotChecked | None] = PoolSpec(
    "similarity", "interlinked_workers.similarity", int | NotChecked | None, queue_limit=16
)
