"""Give a parser its inputs under a cap on processor time and memory, and collect its failures."""

import random
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from scripts.fuzz.inputs import inputs


@dataclass(frozen=True)
class Target:
    seeds: Sequence[str]
    read: Callable[[str], object]
    refusals: tuple[type[Exception], ...] = ()  # what the parser says that it raises on bad input


@dataclass
class Outcome:
    tried: int = 0
    refused: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # the shortest input for each error and place


class OutOfTime(BaseException):
    """It is no Exception, so that a parser's own error handling cannot swallow it."""


def cap_memory(megabytes: int) -> None:
    """Limit this process's address space. Only the soft limit is set, because a sanitized child has to lift it."""
    if sys.platform != "darwin":  # which does not enforce this limit
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, resource.getrlimit(resource.RLIMIT_AS)[1]))


def fuzz(target: Target, seed: str, count: int, cap_s: float) -> Outcome:
    """Try `count` inputs, each of which may take `cap_s` seconds of processor time."""
    outcome = Outcome()
    for _, text in zip(range(count), inputs(target.seeds, random.Random(seed)), strict=False):
        outcome.tried += 1
        try:
            _read_in_time(target, text, cap_s)
        except target.refusals:
            outcome.refused += 1
        except (Exception, OutOfTime) as error:
            kind = f"{type(error).__name__} at {_place(traceback.extract_tb(error.__traceback__))}"
            outcome.failures[kind] = min(outcome.failures.get(kind, text), text, key=len)
    return outcome


def _read_in_time(target: Target, text: str, cap_s: float) -> None:
    def interrupt(*_: object) -> NoReturn:
        raise OutOfTime

    began = time.process_time()
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, cap_s)
    try:
        target.read(text)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if time.process_time() - began > cap_s:  # an event loop keeps the interruption to itself
        raise OutOfTime


def _place(frames: Iterable[traceback.FrameSummary]) -> str:
    """Name the innermost line of the harness in a traceback, or else its last line."""
    frames = list(frames)
    ours = [each for each in frames if "interlinked_harness" in Path(each.filename).parts]
    frame = (ours or frames)[-1]
    return f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"
