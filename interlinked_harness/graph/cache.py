"""Cache a graph's outlines and summaries on disk. All of it can be recomputed, so a bad file is simply replaced."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

from interlinked_harness.core.project.files import Stamp
from interlinked_harness.core.project.interpreter import PACKAGE_FOLDER
from interlinked_harness.graph.outline import Outline
from interlinked_harness.graph.summary import Summary, cache_file

Entry = tuple[Stamp, Outline]

_BUSY_TIMEOUT_S = 2.0
_SNAPSHOT = "/"  # no file has this name
_SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS outlines (name TEXT PRIMARY KEY, readers TEXT NOT NULL, entry BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS summaries (name TEXT PRIMARY KEY, summary BLOB NOT NULL) WITHOUT ROWID;
"""
_decode = msgspec.msgpack.Decoder(Entry).decode


class Cache:
    """The SQLite cache of one working tree's graph, keyed by paths relative to the tree.

    Storage errors are never raised, since a graph without its cache is only slower to start.
    """

    def __init__(self, caches: Path, tree: str) -> None:
        self._file = cache_file(caches, tree)
        self._db: sqlite3.Connection | None = None
        self._left_at: int | None = None

    def outline(self, name: str, stamp: Stamp | None) -> Outline | None:
        with contextlib.suppress(msgspec.DecodeError):
            cached_at, outline = _decode(self._entry(name))
            return outline if cached_at == stamp else None
        return None

    def snapshot(self) -> bytes:
        return self._entry(_SNAPSHOT)

    def save_snapshot(self, content: bytes) -> None:
        try:
            with self._open() as db:
                db.execute("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)", (_SNAPSHOT, _parser_version(), content))
        except (sqlite3.Error, OSError) as error:
            self._recover(error)

    def is_as_left(self) -> bool:
        """Return whether the cache still exists and no other process has written to it since this one did."""
        try:
            return self._file.exists() and self._left_at == self._version()
        except (sqlite3.Error, OSError):
            return False

    def save(self, entries: Mapping[str, Entry], summaries: Mapping[str, Summary | None], *, is_all: bool) -> None:
        """Write changed outlines and summaries to the cache.

        A file whose summary is None is deleted from it. With `is_all`, so is every file that is not in `summaries`.
        """
        encode = msgspec.msgpack.encode
        try:
            if not self._file.exists():
                self.close()
            with self._open() as db:
                rows = ((name, _parser_version(), encode(entry)) for name, entry in entries.items())
                db.executemany("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)", rows)
                wanted = {name: each and encode(each) for name, each in summaries.items()}
                held = dict(db.execute("SELECT name, summary FROM summaries")) if is_all else {}
                gone = [(name,) for name in held.keys() | wanted.keys() if not wanted.get(name)]
                db.executemany("DELETE FROM summaries WHERE name = ?", gone)
                db.executemany("DELETE FROM outlines WHERE name = ?", gone)
                fresh = ((name, each) for name, each in wanted.items() if each and each != held.get(name))
                db.executemany("INSERT OR REPLACE INTO summaries VALUES (?, ?)", fresh)
            self._left_at = self._version() if is_all else self._left_at
        except (sqlite3.Error, OSError) as error:
            self._recover(error)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._left_at = None

    def _entry(self, name: str) -> bytes:
        try:
            query = "SELECT entry FROM outlines WHERE name = ? AND readers = ?"
            return next(
                (bytes(entry) for (entry,) in self._open().execute(query, (name, _parser_version())).fetchall()), b""
            )
        except (sqlite3.Error, OSError) as error:
            self._recover(error)
            return b""

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._file.parent.touch()  # one that goes unused is deleted
            self._db = sqlite3.connect(self._file, timeout=_BUSY_TIMEOUT_S, check_same_thread=False)
            self._db.executescript(_SCHEMA)
        return self._db

    def _version(self) -> int:
        return int(self._open().execute("PRAGMA data_version").fetchone()[0])

    def _recover(self, error: Exception) -> None:
        self.close()
        if not isinstance(error, sqlite3.OperationalError):  # that is a busy or a full disk, and no damage
            for ending in ("", "-wal", "-shm"):
                with contextlib.suppress(OSError):
                    os.unlink(f"{self._file}{ending}")


@cache
def _parser_version() -> str:
    """Hash the source code that extracts outlines, as a version for cache entries.

    Another release may extract different things from the same text.
    """
    sources = sorted(path for name in ("graph", "core/syntax") for path in (PACKAGE_FOLDER / name).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
