"""The format of the index file, and the code that reads it.

The file has segments, then a catalog, then a trailer. Each trigram is hashed to a slot. A segment covers up to 4,096
files: it has an offset for each slot, and then each slot's files, as 16-bit numbers or as a bitmap, whichever is
shorter. A slot that is too common to be useful is stored as one byte, and matches all files.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.core.project.files import stamp_of
from interlinked_harness.core.project.locations import Project
from interlinked_harness.search.contents import Kind
from interlinked_harness.search.query import Query
from interlinked_harness.search.trigrams import BITS, slot_of

VERSION = 1
SEGMENT_BITS = 12
BITMAP_BYTES = (1 << SEGMENT_BITS) // 8
TRAILER = struct.Struct("<QII")  # where the catalog starts, the version, and a checksum of all that comes before
STAMP = struct.Struct("<QQq")

_OFFSETS_BYTES = 4 * ((1 << BITS) + 1)
_SPAN = struct.Struct("<II")


class Options(Struct, frozen=True):
    max_file_size: int = 64 << 20
    stop_threshold: float = 0.4


class Segment(Struct, frozen=True):
    start: int
    size: int
    names: bytes  # joined by NULs
    kinds: bytes
    stamps: bytes

    def split_names(self) -> list[str]:
        return os.fsdecode(self.names).split("\0")


class Catalog(Struct, frozen=True):
    options: Options
    segments: list[Segment]
    skipped: list[bytes]  # the folders that were not entered
    meta: dict[str, int | str | None]  # `meta.json` is a copy, for other programs


class NoIndex(Exception):
    """The project has no usable index. The message says why."""


def index_file(project: Project) -> Path:
    return project.folder / "index/trigram.bin"


def seal_file(project: Project) -> Path:
    """Return the path of the seal, which holds the stamp of the index file that we wrote.

    An index that came with a clone, or that has been changed since, cannot match that stamp.
    """
    return project.state / "index-seal"


class Index:
    def __init__(self, project: Project) -> None:
        """Open the project's index. Raises NoIndex if it is missing, damaged, foreign or from another release."""
        self._checksum: int
        try:
            if repr(stamp_of(str(index_file(project)))) != seal_file(project).read_text():
                raise NoIndex("it is missing, has been changed, or was built elsewhere")
            with index_file(project).open("rb") as file:
                self._written = _marks(os.fstat(file.fileno()))
                self._map = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            start, version, self._checksum = TRAILER.unpack(self._map[-TRAILER.size :])
            if version != VERSION:
                raise NoIndex("it was built by another release")
            self.catalog = msgspec.msgpack.decode(self._map[start : -TRAILER.size], type=Catalog)
        except (OSError, ValueError, struct.error, msgspec.DecodeError) as error:
            raise NoIndex("it is missing or damaged") from error
        self._path = index_file(project)
        self._names = [each.split_names() for each in self.catalog.segments]

    def is_untouched(self) -> bool:
        """Return whether the index file is unchanged since it was opened.

        Reading a memory-mapped file that has been truncated would kill the process.
        """
        try:
            return _marks(self._path.stat()) == self._written
        except OSError:
            return False

    def is_sound(self) -> bool:
        with memoryview(self._map) as whole:
            return zlib.crc32(whole[: -TRAILER.size]) == self._checksum

    def postings_of(self, segment: Segment) -> bytes:
        return self._map[segment.start : segment.start + segment.size]

    def kinds(self) -> dict[str, int]:
        pairs = (zip(names, each.kinds, strict=True) for names, each in self._segments())
        return {name: kind for files in pairs for name, kind in files if kind != Kind.GONE}

    def matching(self, query: Query) -> Iterator[str]:
        """Yield the names of the files that may match the query, among those whose content is indexed."""
        slots = {each: slot_of(each) for each in query.all_trigrams()}
        for names, segment in self._segments():
            found = self._narrowed((1 << len(names)) - 1, query, segment.start, slots)
            while found:
                number = found.bit_length() - 1
                found ^= 1 << number
                if segment.kinds[number] <= Kind.MIXED:
                    yield names[number]

    def _segments(self) -> Iterator[tuple[list[str], Segment]]:
        return zip(self._names, self.catalog.segments, strict=True)

    def _narrowed(self, files: int, query: Query, base: int, slots: dict[bytes, int]) -> int:
        """Narrow a set of one segment's files to those that may match the query. A set is the bits of an integer."""
        spans = (_SPAN.unpack_from(self._map, base + 4 * slots[each]) for each in query.trigrams)
        for size, start in sorted((end - start, base + _OFFSETS_BYTES + start) for start, end in spans):
            if size == BITMAP_BYTES:
                files &= int.from_bytes(self._map[start : start + size], "little")
            elif size != 1:
                files &= sum(1 << each for each in struct.unpack_from(f"<{size // 2}H", self._map, start))
            if not files:
                return 0
        for choice in query.choices:
            if not files:
                return 0
            files, earlier = 0, files
            for each in choice:
                files |= self._narrowed(earlier, each, base, slots)
        return files


def _marks(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
