"""What the front needs to know of a file before a call. A worker writes it, and reading it never waits for one."""

import contextlib
import hashlib
import os
import sqlite3
from pathlib import Path

import msgspec
from msgspec import Struct

TREE = "."


class Summary(Struct, frozen=True, omit_defaults=True):
    """Files are named from the top of the tree. The tree has one too, whose `tests` are the languages with any."""

    importers: int = 0
    nearest: tuple[str, ...] = ()  # a few of them
    tests: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()  # that name it
    barrels: tuple[str, ...] = ()  # that list its exports


def cache_file(caches: Path, tree: str) -> Path:
    return caches / f"graph-{hashlib.sha256(os.fsencode(tree)).hexdigest()[:16]}" / "graph.sqlite"


def summaries_of(caches: Path, tree: str, names: list[str]) -> dict[str, Summary] | None:
    """None until the graph has been built. A file that it does not hold is left out."""
    wanted = [TREE, *names]
    query = f"SELECT name, summary FROM summaries WHERE name IN ({','.join('?' * len(wanted))})"
    try:
        with contextlib.closing(sqlite3.connect(f"{cache_file(caches, tree).as_uri()}?mode=ro", 0.02, uri=True)) as db:
            found = {name: msgspec.msgpack.decode(row, type=Summary) for name, row in db.execute(query, wanted)}
    except (sqlite3.Error, msgspec.DecodeError):
        return None
    return found if TREE in found else None
