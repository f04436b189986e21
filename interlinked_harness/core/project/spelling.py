"""Spell a path as the disk does, on volumes where several spellings name one file.

On a Mac, `~/Code/shop/.GIT` and `~/code/shop/.git` are the same folder, and so are the composed and the decomposed
form of `é`. Resolving symlinks leaves those differences in, and the guard compares paths as text.
"""

import os
import re
import sys
import time
import unicodedata
from functools import lru_cache

# The Linux file systems that may fold names: a Windows drive in WSL, a Mac's folder in a container, a USB stick.
_MAY_FOLD = (
    *(b"9p", b"drvfs", b"virtiofs", b"fakeowner", b"vboxsf", b"prl_fs", b"fuse", b"cifs", b"smb3"),
    *(b"vfat", b"exfat", b"ntfs", b"hfsplus"),
)
_MOUNTS_KEPT_S = 10
_DATA_VOLUME = "/System/Volumes/Data"  # where macOS shows `/Users`, `/private` and others for a second time


def as_on_disk(real: str) -> str:
    """Respell an absolute path that has no symlinks among its folders. Names that do not exist stay as they are."""
    if not real.startswith(_folding_places(int(time.monotonic() // _MOUNTS_KEPT_S))):
        return real
    names = real.split("/")[1:]
    folder = ""
    for at, name in enumerate(names):
        try:
            os.lstat(f"{folder}/{name}")
        except (OSError, ValueError):
            folder = "/".join((folder, *names[at:]))
            break
        folder = f"{folder}/{_stored_name(folder or '/', name)}"
    return _without_data_volume(folder)


def _stored_name(folder: str, name: str) -> str:
    """Return the name under which a folder lists an entry that is known to exist."""
    try:
        status = os.stat(folder)
        version = (status.st_ino, status.st_mtime_ns)
        if _folded(name) not in _listing(folder, version):
            _listing.cache_clear()  # the entry was made within one tick of the folder's clock
        spellings = _listing(folder, version).get(_folded(name), [name])
    except OSError:
        return name
    return name if name in spellings else spellings[0]


@lru_cache(maxsize=256)
def _listing(folder: str, version: tuple[int, int]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        spellings.setdefault(_folded(name), []).append(name)
    return spellings


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def _without_data_volume(path: str) -> str:
    if not path.startswith(f"{_DATA_VOLUME}/"):
        return path
    short = path.removeprefix(_DATA_VOLUME)
    top = "/" + short.split("/")[1]
    try:
        return short if os.path.samefile(top, _DATA_VOLUME + top) else path
    except (OSError, ValueError):
        return path


@lru_cache(maxsize=1)
def _folding_places(period: int) -> tuple[str, ...]:
    """List the starts of the paths that may need respelling. On most Linux machines there are none."""
    if sys.platform != "linux":
        return ("/",)
    try:
        with open("/proc/self/mounts", "rb") as file:
            mounts = [line.split(b" ") for line in file]
    except OSError:
        return ("/",)
    places = (place for _, place, kind, *_ in mounts if kind.startswith(_MAY_FOLD))
    return tuple(_unescaped(place).rstrip("/") + "/" for place in places)


def _unescaped(place: bytes) -> str:
    """The list of mounts has octal escapes for spaces and backslashes."""
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), place))
