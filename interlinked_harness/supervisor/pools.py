"""The pools. Each starts its workers on demand and stops them when they have been idle."""

from dataclasses import replace

from msgspec import structs

from interlinked_harness.core.config.schema import PoolSettings, Settings
from interlinked_harness.core.jobs import PoolSpec

POOLS = (
    PoolSpec(
        "quality", "interlinked_workers.checking", size=2, queue_limit=256, max_rss_mb=4096, idle_timeout_ms=900_000
    ),
    PoolSpec("structural", "interlinked_workers.checking", queue_limit=256, idle_timeout_ms=900_000),
    PoolSpec("similarity", "interlinked_workers.similarity", queue_limit=16),
    PoolSpec("gates", "interlinked_workers.gates", size=2),
    PoolSpec("sync", "interlinked_workers.sync"),
    PoolSpec("scanner", "interlinked_workers.scanner", size=2, max_rss_mb=2048, idle_timeout_ms=1_800_000),
    PoolSpec("index", "interlinked_workers.index", idle_timeout_ms=30_000, niceness=19),
    PoolSpec("guard", "interlinked_workers.guard", size=2, queue_limit=16),
)


def configured_pools(settings: Settings) -> list[PoolSpec]:
    def tuned(spec: PoolSpec) -> PoolSpec:
        if spec.name == "scanner":
            local = settings.content_scanner.local
            spec = replace(spec, size=local.pool_size, idle_timeout_ms=local.idle_shutdown_ms)
        chosen = structs.asdict(settings.workers.get(spec.name, PoolSettings()))
        return replace(spec, **{key: value for key, value in chosen.items() if value is not None})

    return [tuned(spec) for spec in POOLS]
