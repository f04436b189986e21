"""The store as the pipeline uses it: reads happen at once, and writes are queued on one thread."""

import contextlib
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from interlinked_harness.core.runner import Future, Lane, Runner
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store

PATIENCE_S = 1.0  # how long a verdict may wait for the store

_P = ParamSpec("_P")
_T = TypeVar("_T")
_WRITER = Lane("store", 1, must_finish=True)


class QueuedStore:
    def __init__(self, store: Store, runner: Runner) -> None:
        self.direct = store
        self.read, self.read_or = store.read, store.read_or
        self.problem = ""  # why the latest write failed, if it did
        self._runner = runner
        self._impatient = store.impatient()
        self._latest: Future[Any] | None = None

    def write(
        self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> Future[_T]:
        """Run `work` in a transaction. Writes happen in the order of these calls, whether or not they are awaited."""
        return self.in_turn(partial(self._noting_problems, partial(self.direct.write, work, *args, **kwargs)))

    async def write_small(
        self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """Write a few rows, on the spot if nobody else is writing. Waking the thread would take longer than that."""
        is_free = self._latest is not None and self._latest.done() and not self.problem
        if is_free and not self._runner.outage:
            with contextlib.suppress(*StoreError):
                return self._impatient.write(work, *args, **kwargs)
        return await self.write(work, *args, **kwargs)

    def in_turn(self, work: Callable[[], _T]) -> Future[_T]:
        """Run other work on the writing thread, after the writes that are waiting."""
        self._latest = started = self._runner.in_thread(work, _WRITER)
        return started

    def close(self) -> None:
        """Close the connection for small writes. Whoever made the store closes that."""
        self._impatient.close()

    def _noting_problems(self, write: Callable[[], _T]) -> _T:
        try:
            result = write()
        except TimeoutError:  # whoever asked has given up, which is no fault of the store's
            raise
        except Exception as error:
            if str(error) != self.problem:
                self._runner.log.error("store write failed", exc_info=error)
            self.problem = str(error)
            raise
        self.problem = ""
        return result
