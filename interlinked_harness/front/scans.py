"""Gets texts scanned: by the pattern rules here, and by the model in its pool unless it has seen them before."""

import asyncio
import hashlib
from collections.abc import Sequence

import msgspec

from interlinked_harness.checks.findings import NotChecked
from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.core.jobs import Job
from interlinked_harness.privacy.disclosure import Flagged
from interlinked_harness.privacy.parts import Part
from interlinked_harness.privacy.reading import flagged_in, within_limit
from interlinked_harness.privacy.runtimes import ScanRequest, obstacle_to, source_of
from interlinked_harness.privacy.spans import CannotScan, Scanned
from interlinked_harness.supervisor.supervisor import Supervisor

_MOST_REMEMBERED = 4_096
_SHORT = 500  # characters, which take the model about a second


class Scans:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._pool = supervisor, supervisor.pools["scanner"]
        self._known: dict[bytes, Scanned] = {}
        self._forgiven_restarts = 0
        self.status: dict[str, object] = {}
        self._counts = dict.fromkeys(("scans", "from_cache", "flagged", "not_checked"), 0)

    def forgive_restarts(self) -> None:
        self._forgiven_restarts = self._pool.restarts

    async def of(
        self, parts: Sequence[Part], settings: ScannerSettings, owner: str, patience_s: float | None = None
    ) -> tuple[list[Flagged], str]:
        """What was found, and why that may not be all."""
        texts = within_limit(parts, settings)
        keys = [hashlib.sha256(f"{source_of(settings)} {each}".encode(errors="replace")).digest() for each in texts]
        found = {key: self._known[key] for key in keys if key in self._known}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found and text}
        problem = ""
        try:
            async with asyncio.timeout(patience_s):
                scanned = await self._ask(list(missing.values()), settings, owner) if missing else []
            found |= zip(missing, scanned, strict=True)
        except (CannotScan, TimeoutError) as error:
            problem = str(error) or "the scanner is busy"
        self._known |= {
            key: found[key] for key, text in missing.items() if key in found and found[key].length == len(text)
        }
        while len(self._known) > _MOST_REMEMBERED:
            del self._known[next(iter(self._known))]
        flagged, gap = await asyncio.to_thread(flagged_in, parts, [found.get(key) for key in keys], settings)
        has_failed, problem = bool(problem), problem or gap
        for name, holds in zip(self._counts, (True, not missing, bool(flagged), bool(problem)), strict=True):
            self._counts[name] += holds
        self.status = {
            **self._counts,
            "last_problem": problem or self.status.get("last_problem"),
            "is_failing": has_failed,
        }
        return flagged, problem

    async def _ask(self, texts: list[str], settings: ScannerSettings, owner: str) -> list[Scanned]:
        local = settings.local
        if obstacle := obstacle_to(settings):
            raise CannotScan(obstacle)
        if self._pool.restarts - self._forgiven_restarts > local.max_restarts:
            raise CannotScan(f"it keeps failing ({self._pool.last_failure}), and is off until a session starts")
        is_warm = any(each.has_worked and not each.ticket for each in self._pool.workers)
        deadline_s = (local.scan_timeout_ms + local.startup_timeout_ms * (not is_warm)) / 1000
        is_short = sum(map(len, texts)) <= _SHORT
        payload = msgspec.msgpack.encode(ScanRequest(settings, texts))
        job = Job("scanner", "short scan" if is_short else "long scan", owner, payload, deadline_s, quick=is_short)
        result = await self._supervisor.submit(job)
        if isinstance(result, NotChecked):
            raise CannotScan(result.cause)
        scanned: list[Scanned] | str = msgspec.msgpack.decode(result, type=list[Scanned] | str)
        if isinstance(scanned, str):
            raise CannotScan(scanned)
        return scanned
