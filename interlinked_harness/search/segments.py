"""Build one segment of the index from its files."""

import os
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from interlinked_harness.core.project.files import stamp_of
from interlinked_harness.search import contents
from interlinked_harness.search.index import BITMAP_BYTES, SEGMENT_BITS, STAMP, Options, Segment
from interlinked_harness.search.trigrams import BITS, MULTIPLIER

_STRIDE = 1 << 16  # so that the work stays in the processor's cache


def built(root: str, names: Sequence[str], options: Options) -> tuple[Segment, bytes]:
    """Index a batch of files, and return the segment and its postings.

    The caller must fill in the segment's offset in the index file.
    """
    kinds, stamps, keys = bytearray(), bytearray(), []
    seen = np.zeros(1 << BITS, bool)
    for number, name in enumerate(names):
        stamp = stamp_of(f"{root}/{name}")
        stamps += STAMP.pack(*stamp if stamp and stamp.is_older_than(time.time_ns()) else (0, 0, 0))
        kind, text = contents.read(f"{root}/{name}", options.max_file_size)
        kinds.append(kind)
        keys.append(_slots_in(text, seen) << SEGMENT_BITS | number)
    merged = np.concatenate(keys, dtype=np.uint32)
    del keys
    postings = _encoded(merged, options.stop_threshold * len(names))
    return Segment(0, len(postings), os.fsencode("\0".join(names)), bytes(kinds), bytes(stamps)), postings


def slot_sizes(postings: bytes) -> NDArray[np.uint32]:
    return np.diff(np.frombuffer(postings, "<u4", (1 << BITS) + 1))


def _slots_in(text: bytes, seen: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Return the slots of all the trigrams in `text`. `seen` is a scratch array that is all false before and after."""
    windows = np.ndarray(max(len(text) - 2, 0), "<u4", text + b"\0\0\0\0", strides=1)
    for start in range(0, len(windows), _STRIDE):
        slots = windows[start : start + _STRIDE] * np.uint32(MULTIPLIER)
        slots >>= 32 - BITS
        seen[slots.astype(np.intp)] = True
    found = np.flatnonzero(seen)
    seen[found] = False
    return found.astype(np.uint32)


def _encoded(keys: NDArray[np.uint32], stop_count: float) -> bytes:
    keys.sort()
    starts = np.searchsorted(keys, np.arange((1 << BITS) + 1, dtype=np.uint32) << SEGMENT_BITS)
    files = keys.astype("<u2") & ((1 << SEGMENT_BITS) - 1)
    sizes = 2 * np.diff(starts)
    parts, position = [], 0
    for slot in np.flatnonzero(sizes >= BITMAP_BYTES):
        start, end = starts[slot : slot + 2]
        bitmap = np.zeros(1 << SEGMENT_BITS, bool)
        bitmap[files[start:end]] = True
        dense = b"\0" if end - start > stop_count else np.packbits(bitmap, bitorder="little").tobytes()
        parts += [files[position:start].tobytes(), dense]
        sizes[slot], position = len(dense), end
    offsets = np.concatenate(([0], np.cumsum(sizes))).astype("<u4")
    return b"".join((offsets.tobytes(), *parts, files[position:].tobytes()))
