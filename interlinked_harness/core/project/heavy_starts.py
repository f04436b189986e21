"""Limit how many heavy programs start at once across all projects, and start them only with memory to spare.

A user may have enabled many projects, each with its own daemon.
"""

import contextlib
import fcntl
import itertools
import time
from collections.abc import Iterator

import psutil

from interlinked_harness.core.project.locations import user_state_dir

_SLOTS = 3
_LEAST_FREE_MB = 400
_RETRY_S = 0.05


class NoRoom(Exception):
    """A heavy program cannot be started now. The message says why."""


@contextlib.contextmanager
def heavy_start(patience_s: float, kind: str = "") -> Iterator[None]:
    """Hold one of the user's few slots while a heavy program starts. Raises NoRoom.

    Each `kind` has slots of its own, so that starts which can wait do not hold up the others.
    """
    folder = user_state_dir() / "slots"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    deadline = time.monotonic() + patience_s
    for slot in itertools.cycle(range(_SLOTS)):
        with open(folder / f"{kind}{slot}", "wb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                if time.monotonic() > deadline:
                    raise NoRoom("other projects' checkers are still starting") from error
                time.sleep(_RETRY_S)
                continue
            if psutil.virtual_memory().available >> 20 < _LEAST_FREE_MB:
                raise NoRoom(f"less than {_LEAST_FREE_MB} MB of memory is free")
            yield
            return
