"""How a pool has been doing."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from interlinked_harness.core.text import one_line

_JOBS_KEPT = 200
_MOST_CAUSES = 20
_OTHER_CAUSES = "other causes"
_RECENT_S = 60.0


class Timing(NamedTuple):
    kind: str
    wait_ms: float
    run_ms: float


class Statistics:
    def __init__(self) -> None:
        self.done = 0
        self.causes = Counter[str]()
        self.short_of_workers_at: float | None = None
        self._latest: deque[Timing] = deque(maxlen=_JOBS_KEPT)
        self._unsaved: deque[Timing] = deque(maxlen=50 * _JOBS_KEPT)

    def note_done(self, timing: Timing) -> None:
        self.done += 1
        self._latest.append(timing)
        self._unsaved.append(timing)

    def note_unchecked(self, cause: str) -> None:
        kind = one_line(re.sub(r"\b\d[\d,.]*", "N", re.split(r" \(|: ", cause)[0]), 80)
        self.causes[kind if kind in self.causes or len(self.causes) < _MOST_CAUSES else _OTHER_CAUSES] += 1

    def take_unsaved(self) -> list[Timing]:
        taken = list(self._unsaved)
        self._unsaved.clear()
        return taken

    def status(self, now: float) -> dict[str, object]:
        return {
            "done": self.done,
            "not_checked": self.causes.total(),
            "not_checked_by_cause": dict(self.causes.most_common()),
            "wait_ms": _spread(each.wait_ms for each in self._latest),
            "run_ms": _spread(each.run_ms for each in self._latest),
            "is_bottleneck": self.short_of_workers_at is not None and now - self.short_of_workers_at < _RECENT_S,
        }


def _spread(values: Iterable[float]) -> dict[str, float] | None:
    ordered = sorted(values)
    return {"p50": round(median(ordered), 1), "p95": round(ordered[len(ordered) * 95 // 100], 1)} if ordered else None
