"""The store as the event loop uses it: quick reads and the smallest writes at once, and the rest on one thread."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog

from interlinked_harness.core.store import activity
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store
from interlinked_harness.judge import recording

_P = ParamSpec("_P")
_T = TypeVar("_T")
_ACTIVITY_DELAY_S = 0.2

log = structlog.get_logger()


class Storage:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.problem = ""  # why the latest write failed, if it did
        self._writer = ThreadPoolExecutor(1, "store")
        self._at_once = store.impatient()
        self._latest: Future[Any] | None = None
        self._unrecorded: list[activity.Entry] = []

    def write(
        self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> asyncio.Future[_T]:
        """Writes happen in the order of these calls, whether or not anyone awaits them."""
        done = self.in_turn(partial(self.store.write, work, *args, **kwargs))
        done.add_done_callback(self._note)
        return done

    async def write_small(
        self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """For a few rows and no file. Waking a thread and being woken by it would take longer than that."""
        if self._latest and self._latest.done() and not self.problem:
            with contextlib.suppress(*StoreError):
                return self._at_once.write(work, *args, **kwargs)
        return await self.write(work, *args, **kwargs)

    def in_turn(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> asyncio.Future[_T]:
        """Other work for the same thread."""
        self._latest = submitted = self._writer.submit(work, *args, **kwargs)
        return asyncio.wrap_future(submitted)

    def record(self, entry: activity.Entry) -> None:
        """In batches, a moment later, so that the write does not compete with the hook that is just ending."""
        if not self._unrecorded:
            asyncio.get_running_loop().call_later(_ACTIVITY_DELAY_S, self._flush)
        self._unrecorded.append(entry)

    def record_now(self, entry: activity.Entry) -> asyncio.Future[None]:
        entries, self._unrecorded = [*self._unrecorded, entry], []
        return self.write(recording.record, entries)

    def close(self) -> None:
        self._flush()
        self._writer.shutdown()

    def _flush(self) -> None:
        entries, self._unrecorded = self._unrecorded, []
        if entries:
            self.write(recording.record, entries)

    def _note(self, done: asyncio.Future[_T]) -> None:
        if done.cancelled() or isinstance(done.exception(), TimeoutError):  # whoever asked has given up
            return
        error = done.exception()
        if error is not None and str(error) != self.problem:
            log.error("store write failed", exc_info=error)
        self.problem = "" if error is None else str(error)
