"""Classify a file's content as text, binary and so on, as far as search programs treat those differently."""

import codecs
import os
import stat
from enum import IntEnum
from functools import lru_cache, partial

from interlinked_harness.core.project.files import Stamp, stamp_of
from interlinked_harness.search.trigrams import folded

_HEAD_BYTES = 8_000  # every program looks at least this far for a NUL
_LARGEST_LOOKED_THROUGH = 256 << 20
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Kind(IntEnum):
    TEXT = 0
    MIXED = 1  # text, with a NUL further down
    BINARY = 2  # not indexed
    UNINDEXED = 3  # too large, UTF-16, unreadable, or with a hard link through which it could change unseen
    GONE = 4  # or indexed anew in a later segment


def read(path: str, most_bytes: int) -> tuple[Kind, bytes]:
    """Read a file, and return its kind and its case-folded content.

    The content is empty for kinds that are not indexed.
    """
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            return Kind.GONE, b""
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            head = file.read(_HEAD_BYTES)
            is_wide = head.startswith((*_UTF_16, codecs.BOM_UTF32_BE))
            if b"\0" in head and not is_wide and status.st_nlink == 1:
                return Kind.BINARY, b""
            if is_wide or status.st_size > most_bytes or status.st_nlink > 1:
                return Kind.UNINDEXED, b""
            content = head + file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return Kind.GONE, b""
    except OSError:
        return Kind.UNINDEXED, b""
    return Kind.MIXED if b"\0" in content else Kind.TEXT, folded(content)


def has_nul(path: str) -> bool:
    """Return whether a file that is not indexed contains a NUL. It is also True if that cannot be ruled out."""
    stamp = stamp_of(path)
    return stamp is None or stamp.size > _LARGEST_LOOKED_THROUGH or _has_nul(path, stamp)


@lru_cache(maxsize=1024)
def _has_nul(path: str, stamp: Stamp) -> bool:
    try:
        with open(path, "rb") as file:
            if file.peek(2)[:2] in _UTF_16:
                return "\0" in file.read().decode("utf-16", "replace")
            return any(b"\0" in block for block in iter(partial(file.read, 1 << 20), b""))
    except OSError:
        return True
