"""Paths and small files."""

import itertools
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_FINE_TICK_NS = 20 * 10**6
_COARSE_TICK_NS = 2 * 10**9
_MOST_LEVELS_TO_A_TEMPLATE = 10


class Stamp(NamedTuple):
    inode: int
    size: int
    changed_ns: int

    def is_older_than(self, moment_ns: int) -> bool:
        """A file system's clock is coarse, so a stamp that is any younger may not show a second change."""
        return moment_ns - self.changed_ns > (_FINE_TICK_NS if self.changed_ns % 10**9 else _COARSE_TICK_NS)


def stamp_of(path: str) -> Stamp | None:
    """It differs after any write, even one that puts the old modification time back."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Stamp(status.st_ino, status.st_size, status.st_ctime_ns)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def real_path(path: str) -> str:
    """A path whose start is not known stays as it is: our own working folder says nothing about it."""
    return os.path.realpath(path) if path.startswith("/") else path


def real_target(path: str) -> str:
    """What deleting `path` acts on: a final symlink is itself the target, unless a slash follows it."""
    folder, name = os.path.split(path)
    return real_path(path) if name in ("", ".", "..") else os.path.join(real_path(folder), name)


def folders_up(start: Path, top: Path) -> Iterator[Path]:
    """`start`, then each of its parents as far as `top`."""
    for folder in (start, *start.parents):
        yield folder
        if folder == top:
            return


def regular_size(path: str) -> int | None:
    """None unless this is an ordinary file: opening a pipe or a device could wait forever."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def read_text(path: str | Path) -> str:
    """Empty for a file that is not there."""
    if regular_size(os.fspath(path)) is None:
        return ""
    return decoded(Path(path).read_bytes())


def decoded(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "replace")


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Readers see the old content or the new, never a part. An existing file keeps its mode."""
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
    folders = itertools.islice(folders_up(file.parent, tree), _MOST_LEVELS_TO_A_TEMPLATE)
    templates = (f"{folder}/.env.{ending}" for folder in folders for ending in ("example", "sample", "template"))
    return next((Path(each) for each in templates if os.path.isfile(each)), None)
