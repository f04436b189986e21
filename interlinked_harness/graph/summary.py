"""Read the per-file graph summaries that the daemon's front process needs before a tool call.

A worker writes them, and reading them never waits for a worker.
"""

import contextlib
import hashlib
import os
import sqlite3
import time
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.core.project.files import Stamp

TREE = "."


class Summary(Struct, frozen=True, omit_defaults=True):
    """What the graph knows about one file, with paths relative to the tree.

    The tree itself has a summary too, whose `tests` lists the languages that have any tests.
    """

    importers: int = 0
    nearest: tuple[str, ...] = ()  # a few of them
    tests: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()  # that name it
    barrels: tuple[str, ...] = ()  # that list its exports
    imported: tuple[str, ...] = ()  # those of its exports that other files use


def cache_file(caches: Path, tree: str) -> Path:
    return caches / f"graph-{hashlib.sha256(os.fsencode(tree)).hexdigest()[:16]}" / "graph.sqlite"


def summaries_of(caches: Path, tree: str, names: list[str]) -> dict[str, Summary] | None:
    """Read the cached summaries of these files and of the tree.

    Returns None until the graph has been built. A file that is not in the graph is left out.
    """
    file = cache_file(caches, tree)
    stamps = _last_write(str(file)), _last_write(f"{file}-wal")
    is_settled = all(each.is_older_than(time.time_ns()) for each in stamps if each)
    found = _remembered(file, (TREE, *names), stamps) if is_settled else None
    return found or _read(file, (TREE, *names))


def _last_write(file: str) -> Stamp | None:
    """Return a stamp that changes when the file is written, or None if it is missing or empty.

    It uses the mtime, since SQLite changes a file's ctime even when it only reads.
    """
    with contextlib.suppress(OSError):
        status = os.stat(file)
        return Stamp(status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None
    return None


@lru_cache(maxsize=256)
def _remembered(file: Path, wanted: tuple[str, ...], stamps: object) -> dict[str, Summary] | None:
    """Cache `_read` for as long as `stamps` stay the same.

    Opening the database would take a third of a verdict's time.
    """
    return _read(file, wanted)


def _read(file: Path, wanted: tuple[str, ...]) -> dict[str, Summary] | None:
    query = f"SELECT name, summary FROM summaries WHERE name IN ({','.join('?' * len(wanted))})"
    try:
        with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", 0.02, uri=True)) as db:
            found = {name: msgspec.msgpack.decode(row, type=Summary) for name, row in db.execute(query, wanted)}
    except (sqlite3.Error, msgspec.DecodeError):
        return None
    return found if TREE in found else None
