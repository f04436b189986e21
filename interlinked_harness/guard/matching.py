"""Matches a user's own regex or glob under a time limit, since such a pattern can be arbitrarily slow."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from interlinked_harness.core.config.globs import compiled_glob
from interlinked_harness.core.pace import Outsized, Pace
from interlinked_harness.core.situation import Situation

if TYPE_CHECKING:
    import regex

RUNAWAY_S = 0.5
_IN_THE_FRONT_S = 0.004
_STEPS_PER_SECOND = 300_000

_T = TypeVar("_T")


class Runaway(Exception):
    """A user's pattern took longer than RUNAWAY_S."""


def in_time(work: Callable[[float], _T], pace: Pace) -> _T:
    """Run `work`, which is passed its timeout, and charge the time that it takes to `pace`.

    On a timeout this raises Runaway if the pace is killable, and Outsized otherwise.
    """
    began = time.thread_time()
    try:
        result = work(RUNAWAY_S if pace.is_killable else _IN_THE_FRONT_S)
    except TimeoutError:
        raise (Runaway if pace.is_killable else Outsized) from None
    pace.spend(int((time.thread_time() - began) * _STEPS_PER_SECOND))
    return result


def search(pattern: "regex.Pattern[str]", text: str, pace: Pace) -> "regex.Match[str] | None":
    return in_time(lambda timeout: pattern.search(text, timeout=timeout), pace)


def glob_covers(globs: str, path: str, situation: Situation) -> bool:
    """Tell whether the globs match `path`, which must be a real path.

    A glob may name a file in the project from the project's top, or by its full path.
    """
    pattern, names = compiled_glob(globs), {situation.name_of(path)}
    if globs.startswith(("/", "~")):
        names.add(path)
    return any(search(pattern, name, situation.pace) for name in names)
