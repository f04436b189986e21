"""The model's tensors, mapped from their safetensors file and widened from BF16 only as they are used."""

import json
import mmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Weights:
    def __init__(self, file: Path) -> None:
        with file.open("rb") as opened:
            self._map = mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ)
        self._start = 8 + int.from_bytes(self._map[:8], "little")
        self._header = json.loads(self._map[8 : min(self._start, 1 << 20)])

    def __getitem__(self, name: str) -> Floats:
        return self._stored(name, "<f4") if self._header[name]["dtype"] == "F32" else widened(self.raw(name))

    def raw(self, name: str) -> NDArray[np.uint16]:
        return self._stored(name, "<u2")

    def release_pages(self) -> None:
        """Release the mapped pages, or the whole file would end up counting towards this process's memory."""
        self._map.madvise(mmap.MADV_DONTNEED)

    def _stored(self, name: str, kind: str) -> NDArray[Any]:
        entry = self._header[name]
        return np.ndarray(entry["shape"], kind, self._map, self._start + entry["data_offsets"][0])


def widened(raw: NDArray[np.uint16]) -> Floats:
    return (raw.astype(np.uint32) << 16).view(np.float32)


def product(rows: Floats, raw: NDArray[np.uint16], scratch: NDArray[np.uint32]) -> Floats:
    """Multiply `rows` by a BF16 matrix without widening all of it first.

    Read as 32-bit integers, two adjacent columns become floats with one shift and one mask, which is faster than a
    cast.
    """
    pairs = raw.view(np.uint32)
    half = scratch[: pairs.size].reshape(pairs.shape)
    result = np.empty((len(rows), raw.shape[1]), np.float32)
    result[:, 0::2] = rows @ np.left_shift(pairs, 16, out=half).view(np.float32)
    result[:, 1::2] = rows @ np.bitwise_and(pairs, 0xFFFF0000, out=half).view(np.float32)
    return result
