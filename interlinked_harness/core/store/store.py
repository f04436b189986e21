"""The store, for any thread. In WAL mode a reader never waits for a writer."""

import sqlite3
import threading
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import damage
from interlinked_harness.core.store.database import StoreError, connect, transaction

_P = ParamSpec("_P")
_T = TypeVar("_T")
_A = TypeVar("_A")


class Store:
    def __init__(self, project: Project, *, may_wait: bool = True) -> None:
        # Without `may_wait`, a write fails at once if another is under way, and never checkpoints the WAL.
        self._project, self._may_wait = project, may_wait
        self._local = threading.local()

    def write(self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        def in_a_transaction(db: sqlite3.Connection) -> _T:
            with transaction(db):
                return work(db, *args, **kwargs)

        return self.read(in_a_transaction)

    def close(self) -> None:
        """Close this thread's connection. The next read or write opens another."""
        db: sqlite3.Connection | None = getattr(self._local, "db", None)
        self._local.db = None
        if db is not None:
            db.close()

    def impatient(self) -> "Store":
        """The same store, for writes that fail at once if another is under way."""
        return Store(self._project, may_wait=False)

    def read(self, work: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        inode = damage.inode_of(self._project)
        try:
            return work(self._connection(inode), *args, **kwargs)
        except sqlite3.DatabaseError as error:
            if damage.is_damage(error):
                damage.set_aside(self._project, inode)
            raise

    def read_or(
        self,
        assumed: _A,
        work: Callable[Concatenate[sqlite3.Connection, _P], _T],
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> _T | _A:
        """Read from the store, or return `assumed` if that fails. Choose a default that cannot hide a problem."""
        try:
            return self.read(work, *args, **kwargs)
        except StoreError:
            return assumed

    def _connection(self, inode: int | None) -> sqlite3.Connection:
        """This thread's connection, or a new one if the file has been replaced."""
        db: sqlite3.Connection | None = getattr(self._local, "db", None)
        if db is None or inode != self._local.inode:
            self.close()
            db = connect(self._project)
            if not self._may_wait:
                db.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_autocheckpoint = 0")
            self._local.db, self._local.inode = db, inode or damage.inode_of(self._project)
        return db
