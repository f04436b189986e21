"""When a pool may next start a worker."""

import random
from dataclasses import dataclass

_FIRST_DELAY_S = 0.05
_LONGEST_DELAY_S = 30.0


@dataclass(slots=True)
class Backoff:
    failures: int = 0
    not_before: float = 0.0

    def record_failure(self, now: float) -> None:
        delay = min(_FIRST_DELAY_S * 2 ** min(self.failures, 16), _LONGEST_DELAY_S)
        self.not_before = now + delay * random.uniform(0.8, 1.0)
        self.failures += 1

    def record_success(self) -> None:
        self.failures, self.not_before = 0, 0.0

    def remaining(self, now: float) -> float:
        return max(0.0, self.not_before - now)
