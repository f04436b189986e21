"""The time, as the pipeline reads it. A test can hand the pipeline a clock of its own."""

import time
from typing import NamedTuple


class Instant(NamedTuple):
    wall: float
    awake: float  # the monotonic clock, which stands still while the machine sleeps

    def since(self, earlier: "Instant") -> float:
        """The seconds spent awake since `earlier`. After a reboot the wall clock is all that there is to go by."""
        wall, awake = self.wall - earlier.wall, self.awake - earlier.awake
        return wall if awake < 0 else min(wall, awake)


class Clock:
    def now(self) -> float:
        """The wall clock, for whatever is stored or compared with a file's time."""
        return time.time()

    def awake(self) -> float:
        """The monotonic clock, for deadlines."""
        return time.monotonic()

    def instant(self) -> Instant:
        return Instant(self.now(), self.awake())
