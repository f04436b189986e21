"""How much time a verdict may take where it is being worked out.

The same code judges everywhere. It starts on the front's event loop, and raises as soon as it
meets work that is too slow for the place, so that the caller can start over somewhere roomier.
"""

from enum import Enum, auto


class NeedsThread(Exception):
    """The verdict has to wait for git or for many files."""


class Outsized(Exception):
    """The input is so large that judging it must be killable."""


class Place(Enum):
    EVENT_LOOP = auto()
    THREAD = auto()
    KILLABLE = auto()


class Pace:
    # A step is a few microseconds of interpreter time.
    STEPS_IN_THE_FRONT = 4_000
    BYTES_PER_STEP = 64

    def __init__(self, place: Place, most_steps: int = STEPS_IN_THE_FRONT) -> None:
        self._place, self._most_steps = place, most_steps
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > self._most_steps and self._place is not Place.KILLABLE:
            raise Outsized

    def foresee(self, steps: int) -> None:
        """Give up now if this many more steps would be too many, and not only after taking them."""
        self.spend(steps)
        self._steps -= steps

    def scan(self, size: int) -> None:
        self.spend(size // self.BYTES_PER_STEP)

    @property
    def is_killable(self) -> bool:
        return self._place is Place.KILLABLE

    def will_wait(self) -> None:
        if self._place is Place.EVENT_LOOP:
            raise NeedsThread
