"""Puts the proposed files in place, or none of them.

Each folder is opened without following a symlink, and then used through its descriptor. So a folder that is
swapped for a link, at any moment, cannot lead a write elsewhere.
"""

import contextlib
import fcntl
import os
import secrets
import signal
import time
from collections.abc import Iterator, Sequence

from interlinked_harness.core.project.files import real_place
from interlinked_harness.transactions.manifests import Aborted, Code
from interlinked_harness.transactions.proposal import State, Target, state_of

_LOCK_WAIT_S = 30.0
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_ON_THE_WAY = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW  # a parent need not be listable
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def commit(targets: Sequence[Target], root: str) -> None:
    """Write all the changed targets, or roll back and raise Aborted.

    Targets that would not change are compared with the disk too, since the verdict rests on them.
    """
    with _project_lock(root), _uninterrupted(), contextlib.ExitStack() as ending:
        folders = _Folders(ending)
        placed: list[_Staged] = []
        current = targets[0]
        try:
            staged = []
            for current in targets:
                staged.append(_Staged(current, folders, ending))
            for each in staged:
                current = each.target
                if current.is_changed:
                    each.put_in_place()
                    placed.append(each)
        except OSError as error:
            left = [each.target.name for each in reversed(placed) if not each.roll_back()]
            outcome = f"These could not be put back: {', '.join(left)}" if left else "Nothing was written."
            raise Aborted(Code.WRITE_FAILED, f"{error.strerror or error}. {outcome}", current.name) from error
        folders.keep()


class _Folders:
    """The open descriptors of folders, by real path.

    Folders that had to be made are removed again unless `keep` is called.
    """

    def __init__(self, ending: contextlib.ExitStack) -> None:
        self._ending = ending
        self._open: dict[str, int] = {}
        self._is_kept = False

    def descriptor(self, path: str) -> int:
        if path not in self._open:
            above, name = os.path.split(path)
            parent = self.descriptor(above) if name else None
            with contextlib.suppress(FileExistsError):
                if parent is not None and not os.path.lexists(path):
                    os.mkdir(name, dir_fd=parent)
                    self._ending.callback(self._remove, name, parent)
            self._open[path] = os.open(name or "/", _ON_THE_WAY, dir_fd=parent)
            self._ending.callback(os.close, self._open[path])
        return self._open[path]

    def keep(self) -> None:
        self._is_kept = True

    def _remove(self, name: str, parent: int) -> None:
        with contextlib.suppress(OSError):
            if not self._is_kept:
                os.rmdir(name, dir_fd=parent)


class _Staged:
    """One target's new content, in a temporary file beside it, ready to be renamed into place.

    The old content is staged too, so that putting it back needs no room on the disk.
    """

    def __init__(self, target: Target, folders: _Folders, ending: contextlib.ExitStack) -> None:
        self.target, self._ending = target, ending
        self._refuse_other_path()
        self._above, self._name = os.path.split(target.path)
        self._folder = folders.descriptor(self._above)
        self._refuse_unless(target.before)
        if target.is_changed:
            self._new, self._ours = self._stage(target.content)
            self._old = self._stage(target.before.content)[0] if target.before else None

    def put_in_place(self) -> None:
        self._refuse_unless(self.target.before)
        self._rename(self._new)

    def roll_back(self) -> bool:
        """Put the file back as it was, and return whether that worked.

        A file that someone else has changed since we wrote it is left alone.
        """
        try:
            self._refuse_unless(self._ours)
            if self._old:
                self._rename(self._old)
            else:
                os.unlink(self._name, dir_fd=self._folder)
        except OSError:
            return False
        return True

    def _refuse_other_path(self) -> None:
        if real_place(self.target.named) != self.target.path:
            raise OSError("its path now leads somewhere else")

    def _refuse_unless(self, expected: State | None) -> None:
        self._refuse_other_path()
        if not os.path.samestat(os.fstat(self._folder), os.stat(self._above)):
            raise OSError("its folder has been replaced")
        if state_of(self._name, self._folder) != expected:
            raise OSError("it has changed since it was read; read it again")

    def _stage(self, content: bytes) -> tuple[str, State]:
        name, before = f".interlinked-{secrets.token_hex(6)}.tmp", self.target.before
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(name, flags, 0o600 if before else 0o666, dir_fd=self._folder), "wb") as file:
            self._ending.callback(self._discard, name)
            file.write(content)
            file.flush()
            if before:
                os.fchmod(file.fileno(), before.mode)
            os.fsync(file.fileno())
            return name, State(content, os.fstat(file.fileno()).st_mode & 0o7777)

    def _rename(self, staged: str) -> None:
        os.replace(staged, self._name, src_dir_fd=self._folder, dst_dir_fd=self._folder)

    def _discard(self, staged: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(staged, dir_fd=self._folder)


@contextlib.contextmanager
def _project_lock(root: str) -> Iterator[None]:
    """Hold the lock that lets one transaction at a time write to the project.

    It is taken on the project's folder itself, which a writer in a sandbox can reach as well.
    """
    descriptor, deadline = os.open(root, _FOLDER), time.monotonic() + _LOCK_WAIT_S
    try:
        while not _is_taken(descriptor):
            if time.monotonic() > deadline:
                raise Aborted(Code.WRITE_FAILED, f"another writer has held the project lock for {_LOCK_WAIT_S:.0f} s")
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def _is_taken(descriptor: int) -> bool:
    """Try to take the lock, and return whether we got it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
