"""Gets texts scanned: by the pattern rules here, and by the model in its pool unless it has seen them before."""

import hashlib
from collections.abc import Sequence
from functools import partial

from lru import LRU

from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.core.jobs import Job, NotChecked
from interlinked_harness.core.runner import Runner
from interlinked_harness.privacy.disclosure import Flagged
from interlinked_harness.privacy.parts import Part
from interlinked_harness.privacy.pools import SCANNER_POOL, ScanRequest
from interlinked_harness.privacy.reading import flagged_in, within_limit
from interlinked_harness.privacy.runtimes import obstacle_to, source_of
from interlinked_harness.privacy.spans import CannotScan, Scanned

_MOST_REMEMBERED = 4_096
_SHORT = 500  # characters, which take the model about a second


class Scans:
    def __init__(self, runner: Runner) -> None:
        self.status: dict[str, object] = {}
        self._runner, self._pool = runner, runner.pool(SCANNER_POOL)
        self._known: LRU[bytes, Scanned] = LRU(_MOST_REMEMBERED)
        self._forgiven_restarts = 0
        self._counts = dict.fromkeys(("scans", "from_cache", "flagged", "not_checked"), 0)

    def forgive_restarts(self) -> None:
        """Stop counting the scanner's earlier crashes towards `max_restarts`."""
        self._forgiven_restarts = self._pool.restarts

    async def scan(
        self, parts: Sequence[Part], settings: ScannerSettings, owner: str, patience_s: float | None = None
    ) -> tuple[list[Flagged], str]:
        """Scan these texts. Returns the findings, and the reason if the scan was incomplete."""
        texts = within_limit(parts, settings)
        keys = [hashlib.sha256(f"{source_of(settings)} {each}".encode(errors="replace")).digest() for each in texts]
        found = {key: self._known[key] for key in keys if key in self._known}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found and text}
        failure = ""
        if missing:
            try:
                asking = self._ask_model(list(missing.values()), settings, owner)
                scanned = await (asking if patience_s is None else self._runner.within(patience_s, asking))
                found |= zip(missing, scanned, strict=True)
            except (CannotScan, TimeoutError) as error:
                failure = str(error) or "the scanner is busy"
        for key, text in missing.items():
            if key in found and found[key].length == len(text):
                self._known[key] = found[key]

        looks = [found.get(key) for key in keys]
        flagged, gap = await self._runner.in_thread(partial(flagged_in, parts, looks, settings))
        problem = failure or gap
        for name, holds in zip(self._counts, (True, not missing, bool(flagged), bool(problem)), strict=True):
            self._counts[name] += holds
        last_problem = problem or self.status.get("last_problem")
        self.status = {**self._counts, "last_problem": last_problem, "is_failing": bool(failure)}
        return flagged, problem

    async def _ask_model(self, texts: list[str], settings: ScannerSettings, owner: str) -> list[Scanned]:
        local = settings.local
        if obstacle := obstacle_to(settings):
            raise CannotScan(obstacle)
        if self._pool.restarts - self._forgiven_restarts > local.max_restarts:
            raise CannotScan(f"it keeps failing ({self._pool.last_failure}), and is off until a session starts")
        deadline_ms = local.scan_timeout_ms
        if not self._pool.has_idle_warm_worker():
            deadline_ms += local.startup_timeout_ms
        is_short = sum(map(len, texts)) <= _SHORT
        kind = "short scan" if is_short else "long scan"
        job = Job(SCANNER_POOL, ScanRequest(settings, texts), kind, owner, deadline_ms / 1000, quick=is_short)
        result = await self._runner.run(job)
        if isinstance(result, NotChecked):
            raise CannotScan(result.cause)
        return result
