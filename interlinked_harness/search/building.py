"""Build or update the search index on disk. The old file stays until the new one is complete."""

import contextlib
import fcntl
import itertools
import json
import multiprocessing
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import msgspec
import numpy as np
from msgspec import structs

from interlinked_harness.core.changes.feed import ignored_folders
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import replace_file, stamp_of
from interlinked_harness.core.project.heavy_starts import heavy_start
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import moment
from interlinked_harness.search import segments
from interlinked_harness.search.contents import Kind
from interlinked_harness.search.index import (
    SEGMENT_BITS,
    STAMP,
    TRAILER,
    VERSION,
    Catalog,
    Index,
    NoIndex,
    Options,
    Segment,
    index_file,
    seal_file,
)
from interlinked_harness.search.trigrams import BITS

Progress = Callable[[int, int], None]  # files done, and files in all

_SEGMENT_FILES = 1 << SEGMENT_BITS
_SEGMENT_BYTES = 128 << 20
_SMALL_SEGMENT_BYTES = 8 << 20
_MOST_PROCESSES = 8
_PATIENCE_S = 60


def refresh(project: Project, options: Options | None = None, progress: Progress = lambda done, total: None) -> int:
    """Update the index to match the tree, and return how many files were read.

    If `options` are given, it is rebuilt from scratch. Raises OSError or NoRoom.
    """
    project.make_state()
    with open(project.state / "index.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        root, old = str(project.root), None if options else _sound_index(project)
        options = options or (old.catalog.options if old else Options())
        files, skipped = _walk(root)
        kept = [_without_changed(each, files) for each in old.catalog.segments] if old else []
        if old and not files and (kept, skipped) == (old.catalog.segments, old.catalog.skipped):
            return 0
        kept = _worth_keeping(kept, files)
        # A new Python imports from its working folder, which must not be the project.
        with heavy_start(_PATIENCE_S), contextlib.chdir(project.state):
            reused = ((each, old.postings_of(each)) for each in kept if old)
            _write(project, itertools.chain(reused, _built(root, files, options, progress)), options, skipped)
        return len(files)


def _sound_index(project: Project) -> Index | None:
    with contextlib.suppress(NoIndex):
        return index if (index := Index(project)).is_sound() else None
    return None


def _walk(root: str) -> tuple[dict[str, bytes], list[bytes]]:
    """Walk the tree, and return the stamps of the files that the change feed watches and the folders that it skips."""
    files, skipped, pending = {}, [], [root]
    ignored = ignored_folders(root, [root])
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            skipped.append(folder)
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                is_skipped = entry.name in NEVER_THE_PROJECTS_OWN or entry.path in ignored
                (skipped if is_skipped else pending).append(entry.path)
            elif entry.is_file(follow_symlinks=False):
                files[entry.path[len(root) + 1 :]] = STAMP.pack(*stamp_of(entry.path) or (1, 0, 0))
    return files, sorted(os.fsencode(each[len(root) + 1 :]) for each in skipped)


def _without_changed(segment: Segment, files: dict[str, bytes]) -> Segment:
    """Mark a segment's changed and deleted files as gone, and remove from `files` those that it still covers."""
    kinds = bytearray(segment.kinds)
    for number, name in enumerate(segment.split_names()):
        stamp = segment.stamps[number * STAMP.size : (number + 1) * STAMP.size]
        if kinds[number] != Kind.GONE and files.get(name) == stamp:
            del files[name]
        else:
            kinds[number] = Kind.GONE
    return structs.replace(segment, kinds=bytes(kinds))


def _worth_keeping(old: list[Segment], files: dict[str, bytes]) -> list[Segment]:
    """Return the segments to reuse, and add the other segments' live files to `files` to be indexed again.

    A segment that is small or mostly gone is rebuilt, so that updates do not pile up.
    """
    kept = []
    for segment in old:
        stamps = STAMP.iter_unpack(segment.stamps)
        entries = zip(segment.split_names(), stamps, segment.kinds, strict=True)
        live = {name: stamp for name, stamp, kind in entries if kind != Kind.GONE}
        is_small = len(live) < _SEGMENT_FILES // 2 and sum(size for _, size, _ in live.values()) < _SMALL_SEGMENT_BYTES
        if is_small or 2 * len(live) < len(segment.kinds):
            files |= {name: STAMP.pack(*stamp) for name, stamp in live.items()}
        else:
            kept.append(segment)
    return kept


def _built(root: str, files: dict[str, bytes], options: Options, progress: Progress) -> Iterator[tuple[Segment, bytes]]:
    batches: list[list[str]] = []
    size = done = 0
    for name in sorted(files):
        if not batches or len(batches[-1]) == _SEGMENT_FILES or size > _SEGMENT_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(name)
        size += min(STAMP.unpack(files[name])[1], options.max_file_size)
    build, spawn = partial(segments.built, root, options=options), multiprocessing.get_context("spawn")
    progress(0, len(files))
    with contextlib.ExitStack() as stack:
        size = min(os.cpu_count() or 1, _MOST_PROCESSES)
        if len(batches) > 1:
            results = stack.enter_context(ProcessPoolExecutor(size, spawn)).map(build, batches)
        else:
            results = map(build, batches)
        for segment, postings in results:
            done += len(segment.kinds)
            progress(done, len(files))
            yield segment, postings


def _write(project: Project, made: Iterable[tuple[Segment, bytes]], options: Options, skipped: list[bytes]) -> None:
    target, placed, checksum = index_file(project), [], 0
    used, stopped = np.zeros((2, 1 << BITS), bool)
    project.make_folder()
    if target.parent.is_symlink():  # a clone could bring one
        raise PermissionError(f"{target.parent} must be a real folder")
    target.parent.mkdir(0o700, exist_ok=True)
    with contextlib.suppress(FileExistsError), target.with_name(".gitignore").open("x") as ignores:
        ignores.write("*\n")
    staged = target.with_suffix(".part")
    staged.unlink(missing_ok=True)
    try:
        with staged.open("xb") as file:
            for segment, postings in made:
                placed.append(structs.replace(segment, start=file.tell()))
                file.write(postings)
                checksum, sizes = zlib.crc32(postings, checksum), segments.slot_sizes(postings)
                used, stopped = used | (sizes > 0), stopped | (sizes == 1)
            meta: dict[str, int | str | None] = {
                "version": VERSION,
                "fileCount": sum(len(each.kinds) - each.kinds.count(Kind.GONE) for each in placed),
                "trigramCount": int(used.sum()),
                "stopTrigramCount": int(stopped.sum()),
                "baseCommit": assuming("", git.commit_of, str(project.root)),
                "builtAt": moment(time.time()),
            }
            catalog = msgspec.msgpack.encode(Catalog(options, placed, skipped, meta))
            file.write(catalog + TRAILER.pack(file.tell(), VERSION, zlib.crc32(catalog, checksum)))
            file.flush()
            os.fsync(file.fileno())
        staged.replace(target)
        staged.write_text(json.dumps(meta | {"indexSizeBytes": target.stat().st_size}, indent=2))
        staged.replace(target.with_name("meta.json"))
        replace_file(seal_file(project), repr(stamp_of(str(target))).encode())
    finally:
        staged.unlink(missing_ok=True)
