"""The pool that runs the privacy model."""

from msgspec import Struct

from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.core.config.schema import PoolSettings, Settings
from interlinked_harness.core.jobs import NotChecked, PoolSpec
from interlinked_harness.privacy.spans import Scanned


class ScanRequest(Struct, frozen=True):
    settings: ScannerSettings
    texts: list[str]


def _own_settings(settings: Settings) -> PoolSettings:
    local = settings.content_scanner.local
    return PoolSettings(size=local.pool_size, idle_timeout_ms=local.idle_shutdown_ms)


SCANNER_POOL: PoolSpec[ScanRequest, list[Scanned] | NotChecked] = PoolSpec(
    "scanner",
    "interlinked_workers.scanner",
    list[Scanned] | NotChecked,
    is_in_budget=False,  # a person chose it knowing its size, and calls would go unscanned while it started again
    size=2,
    max_rss_mb=2048,
    idle_timeout_ms=1_800_000,
    own_settings=_own_settings,
)
