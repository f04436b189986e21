"""Manages this worker's warm checkers: starts them, and stops those that are idle, broken or too large."""

import contextlib
import hashlib
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from interlinked_harness.checks.inspection import SEEN, CannotCheck, Inspection, NotStarted, Paused
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.warm.channel import OutOfMemory, Server, ServerFailed
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.heavy_starts import NoRoom, heavy_start
from interlinked_harness.core.project.memory import megabytes_with_children

STATES_KEPT = 32

_WAS_WARM = "the first look was warm"  # a key of `Inspection.notes`
_STRIKES = 3
_LEAST_HEAP_MB = 1024
_PARKED_S = 1800


class Outdated(Exception):
    """The checker cannot follow this change, and a new one must take its place."""


class NeedsColdRun(Exception):
    """Only the tool's command line can answer this."""

    def __init__(self, overlay: Mapping[str, bytes | None] = {}) -> None:
        self.overlay = overlay  # more files for it to see, beside those of the inspection's own overlay


class Checker(ABC):
    server: Server
    used_at = 0.0
    slots = ""  # which of the user's slots for heavy starts it takes

    @abstractmethod
    def __init__(self, inspection: Inspection) -> None:
        """Start the server."""

    @abstractmethod
    def look(self, inspection: Inspection) -> Look:
        """Check the inspection's files. With no files and no deletions, this only warms the checker up."""

    def close(self) -> None:
        self.server.close()


_kept: dict[Path, Checker] = {}
_without_server: set[Path] = set()  # where the last start led to the command line, so the next is an ordinary run


def warm_or_cold(
    inspection: Inspection,
    start: type[Checker],
    cold: Callable[[Inspection], Look],
    shared_by: str = "",
) -> Look:
    """Get findings from a warm checker if possible, and otherwise from `cold`, the tool's command line.

    `cold` must heed the inspection's overlay. Inspections with the same `shared_by` use one checker.
    """
    if not inspection.tuning.most_mb or (inspection.overlay and _WAS_WARM not in inspection.notes):
        return cold_look(inspection, cold)
    try:
        found = _warm_look(_with_shared_cache(inspection, shared_by) if shared_by else inspection, start)
    except NeedsColdRun as need:
        return cold_look(replace(inspection, overlay={**need.overlay, **inspection.overlay}), cold)
    inspection.notes[_WAS_WARM] = []
    return found


def cold_look(inspection: Inspection, cold: Callable[[Inspection], Look]) -> Look:
    if inspection.files or inspection.has_deletions or inspection.overlay:
        return cold(inspection)
    inspection.notes[SEEN] = []  # a warm-up, and there is nothing to warm
    return []


def _with_shared_cache(inspection: Inspection, shared_by: str) -> Inspection:
    """Give the inspection a shared cache folder. Checkers are kept by that folder, so it shares the checker too."""
    cache = inspection.cache.with_name(hashlib.sha256(os.fsencode(shared_by)).hexdigest()[:16])
    cache.mkdir(exist_ok=True)
    cache.touch()
    return replace(inspection, cache=cache)


def _warm_look(inspection: Inspection, start: type[Checker]) -> Look:
    _refuse_if_parked(inspection)
    if checker := _kept.pop(inspection.cache, None):
        with contextlib.suppress(Outdated, ServerFailed):
            return _use(checker, inspection)
    if inspection.overlay:
        raise NeedsColdRun
    if not (inspection.tuning.may_start or inspection.cache in _without_server):
        raise NotStarted("its checker is not running")
    _without_server.discard(inspection.cache)
    try:
        with heavy_start(inspection.timeout_s, start.slots):
            return _use(start(inspection), inspection)
    except NeedsColdRun:
        _without_server.add(inspection.cache)
        raise
    except NoRoom as error:
        raise CannotCheck(str(error)) from error
    except OutOfMemory:
        raise
    except ServerFailed as error:
        # Even a new server is of no use, as when it is a release that lacks one of our requests.
        _without_server.add(inspection.cache)
        raise NeedsColdRun from error
    except Outdated as error:
        raise CannotCheck("its config kept changing while it started") from error


def heap_mb(inspection: Inspection) -> int:
    """Choose a server's heap limit. Without one of its own, a server lets garbage pile up past our memory limit."""
    return max(_LEAST_HEAP_MB, inspection.tuning.most_mb * 3 // 4)


def stop_idle(longest_idle_s: float, now: float) -> None:
    for key in [key for key, checker in _kept.items() if now - checker.used_at > longest_idle_s]:
        _kept.pop(key).close()


def stop_oversized(most_mb: int) -> None:
    """Stop checkers, the least recently used first, until the rest fit in `most_mb` of memory.

    One that is too large all by itself is stopped before the others, and gets a strike.
    """
    sizes = {key: megabytes_with_children(checker.server.process.pid) for key, checker in _kept.items()}
    for key in sorted(sizes, key=lambda key: sizes[key] <= most_mb):
        if sizes[key] > most_mb:
            _strike(key, most_mb)
        if sum(sizes.values()) > most_mb:
            _kept.pop(key).close()
            del sizes[key]


def stop_all() -> None:
    while _kept:
        _kept.popitem()[1].close()


def _use(checker: Checker, inspection: Inspection) -> Look:
    checker.used_at = time.monotonic()
    try:
        found = checker.look(inspection)
    except (NeedsColdRun, NotStarted, Paused):
        _kept[inspection.cache] = checker
        raise
    except BaseException as error:
        checker.close()
        if isinstance(error, OutOfMemory):
            _strike(inspection.cache, inspection.tuning.most_mb)
        raise
    _kept[inspection.cache] = checker
    return found


def _refuse_if_parked(inspection: Inspection) -> None:
    """Raise CannotCheck if this checker has outgrown its memory limit too often lately to be started again."""
    most_mb = inspection.tuning.most_mb
    if inspection.cache not in _kept and len(_strikes(inspection.cache, most_mb)) >= _STRIKES:
        raise CannotCheck(
            f"its checker keeps outgrowing {most_mb} MB and is parked for {_PARKED_S // 60} minutes "
            "(raise workers.quality.max_rss_mb)"
        )


def _strike(cache: Path, most_mb: int) -> None:
    """Record that a checker has outgrown its memory limit."""
    (cache / "outgrown").write_text("".join(f"{most_mb} {at}\n" for at in (*_strikes(cache, most_mb), time.time())))


def _strikes(cache: Path, most_mb: int) -> list[float]:
    """Return the recent times at which a checker outgrew this memory limit.

    They are kept on disk, so that they outlast the worker.
    """
    rows = (line.partition(" ") for line in read_text(cache / "outgrown").splitlines())
    return [float(at) for limit, _, at in rows if limit == str(most_mb) and time.time() - float(at or 0) < _PARKED_S]
