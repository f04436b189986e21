"""Limit how much work a verdict may do in the place where it is being computed.

The same code judges a call on the daemon's event loop, on a thread, or in a worker that can be killed. It starts on the
event loop. When it meets work that is too slow for its place it raises, and the caller starts over in the next place.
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
    """Counts the steps that one verdict has taken, and raises Outsized or NeedsThread when it must move."""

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
        """Count the cost of reading through `size` bytes."""
        self.spend(size // self.BYTES_PER_STEP)

    @property
    def is_killable(self) -> bool:
        return self._place is Place.KILLABLE

    def will_wait(self) -> None:
        """Announce work that blocks, such as running git. Raises NeedsThread on the event loop."""
        if self._place is Place.EVENT_LOOP:
            raise NeedsThread
