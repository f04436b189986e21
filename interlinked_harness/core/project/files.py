"""Helpers for handling paths and for reading and writing small files."""

import errno
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.core.doubt import CannotReadFile, assuming
from interlinked_harness.core.project.spelling import as_on_disk

_NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_FINE_TICK_NS = 20 * 10**6
_COARSE_TICK_NS = 2 * 10**9
_MOST_LEVELS_TO_A_TEMPLATE = 10


class Stamp(NamedTuple):
    inode: int
    size: int
    changed_ns: int

    def is_older_than(self, moment_ns: int) -> bool:
        """Return whether the file last changed long enough before `moment_ns` for this stamp to be trusted.

        A file system's clock is coarse, so a second change soon after the first may leave the stamp as it was.
        """
        return moment_ns - self.changed_ns > (_FINE_TICK_NS if self.changed_ns % 10**9 else _COARSE_TICK_NS)


class Allowance:
    """A limit on how much file content is read or kept, for each file and in all."""

    def __init__(self, each: int, in_all: int) -> None:
        self._each, self._left = each, in_all

    def take(self, size: int) -> bool:
        """Return whether a file of this size fits, and if so count it."""
        if size > min(self._each, self._left):
            return False
        self._left -= size
        return True


def certain_stamp(path: str) -> Stamp | None:
    """Return a fingerprint for detecting changes to a file, or None if there is no such file. Raises CannotRead.

    It differs after any write, even one that puts the old modification time back.
    """
    status = _status_of(path)
    return None if status is None else Stamp(status.st_ino, status.st_size, status.st_ctime_ns)


def stamp_of(path: str) -> Stamp | None:
    """Like `certain_stamp`, but None after any failure. Use it only where None leads to more work, as in a cache."""
    return assuming(None, certain_stamp, path)


def _status_of(path: str, *, follow_symlinks: bool = True) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow_symlinks)
    except ValueError:  # no file can have such a name
        return None
    except OSError as error:
        if error.errno in _NO_SUCH_FILE:
            return None
        raise CannotReadFile.of(path, error) from error


def may_exist(path: str) -> bool:
    """Like `os.path.lexists`, but True if the disk gives no answer."""
    return assuming(True, _status_of, path, follow_symlinks=False) is not None


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def real_path(path: str) -> str:
    """Resolve the symlinks in an absolute path, and spell its names as the disk does.

    Any other path is returned unchanged, since our own working folder says nothing about where it starts.
    """
    return as_on_disk(os.path.realpath(path)) if path.startswith("/") else path


def real_place(path: str | Path) -> str:
    """Like `real_path`, for a path of our own or from the command line, which may start at the working folder."""
    return as_on_disk(os.path.realpath(path))


def real_target(path: str) -> str:
    """Resolve the path that deleting `path` would act on.

    A final symlink is itself the target, unless a slash follows it.
    """
    folder, name = os.path.split(path)
    return real_path(path) if name in ("", ".", "..") else as_on_disk(os.path.join(real_path(folder), name))


def folders_up(start: Path, top: Path) -> Iterator[Path]:
    """Yield `start`, then each of its parents up to and including `top`."""
    for folder in (start, *start.parents):
        yield folder
        if folder == top:
            return


def regular_size(path: str) -> int | None:
    """Return the size of a regular file, or None if there is no such file. Raises CannotRead.

    Callers check this before opening a path, since opening a pipe or a device could block forever.
    """
    status = _status_of(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) else None


def read_text(path: str | Path) -> str:
    """Read a file as UTF-8 text, which is empty if it is missing or is not a regular file. Raises CannotRead."""
    if regular_size(os.fspath(path)) is None:
        return ""
    try:
        return decoded(Path(path).read_bytes())
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise CannotReadFile.of(path, error) from error


def decoded(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "replace")


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a file atomically, so that readers see the old content or the new, never a part.

    An existing file keeps its mode.
    """
    import tempfile  # it loads shutil and three compression libraries

    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as staged:
        try:
            staged.write(content)
            staged.flush()
            os.chmod(staged.name, target.stat().st_mode if target.exists() else mode)
            os.replace(staged.name, target)
        except OSError:
            os.unlink(staged.name)
            raise


def env_template(file: Path, tree: Path) -> Path | None:
    """Find the nearest `.env.example` or similar file, in the folder of `file` or above it."""
    folders = itertools.islice(folders_up(file.parent, tree), _MOST_LEVELS_TO_A_TEMPLATE)
    templates = (f"{folder}/.env.{ending}" for folder in folders for ending in ("example", "sample", "template"))
    return next((Path(each) for each in templates if os.path.isfile(each)), None)
