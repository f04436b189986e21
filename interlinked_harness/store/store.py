"""The store, for any thread. In WAL mode a reader never waits for a writer."""

import sqlite3
import threading
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from interlinked_harness.project.locations import Project
from interlinked_harness.store.database import StoreError, connect, transaction

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Store:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._local = threading.local()

    def write(self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        db = self._connection()
        with transaction(db):
            return work(db, *args, **kwargs)

    def read(self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return work(self._connection(), *args, **kwargs)

    def recall(
        self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T | None:
        """None when the store cannot be read: the guard must go on working without its memory."""
        try:
            return self.read(work, *args, **kwargs)
        except StoreError:
            return None

    def _connection(self) -> sqlite3.Connection:
        db: sqlite3.Connection | None = getattr(self._local, "db", None)
        if db is None:
            db = self._local.db = connect(self._project)
        return db
