"""Puts saved versions in place on the disk. Each file is checked just before it is replaced."""

import contextlib
import io
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from interlinked_harness.timeline import contents, copying, databases
from interlinked_harness.timeline.contents import LARGEST_IN_DATABASE, UNREAD, Kept
from interlinked_harness.timeline.inventory import Row
from interlinked_harness.timeline.scanning import STAGED
from interlinked_harness.timeline.stamps import id_in, status_of, unread_id
from interlinked_harness.timeline.storage import Storage, sync_file
from interlinked_harness.timeline.values import Change, Version

KEPT_ASIDE = ".before-undo"


class _Changed(OSError):
    def __init__(self) -> None:
        super().__init__("it was changed a moment ago, so it is left as it is")


class Placer:
    """Writes and deletes the files of a plan.

    `rows` says what each path held at the last look. A file in `keep_aside` is kept beside its replacement, under
    another name.
    """

    def __init__(self, storage: Storage, rows: Mapping[str, Row], keep_aside: frozenset[str]) -> None:
        self.failed: dict[str, str] = {}
        self.kept_aside: list[str] = []
        self._storage, self._rows, self._keep_aside = storage, rows, keep_aside

    def place(self, changes: Mapping[str, Change]) -> None:
        """Make the changes. One that fails is noted, and does not stop the others."""
        outer_first = [changes[path] for path in sorted(changes)]
        for change in outer_first:
            if change.before.is_folder:
                self._attempt(_make_writable, change)
        for change in reversed(outer_first):
            if change.before.exists and (not change.after.exists or change.before.is_folder != change.after.is_folder):
                self._attempt(self._remove, change)
        for change in outer_first:
            if change.after.exists:
                self._attempt(self._write, change)
        for change in reversed(outer_first):
            if change.after.is_folder:
                self._attempt(_set_mode, change)
        for folder in {os.path.dirname(path) for path in changes}:
            with contextlib.suppress(OSError):
                sync_file(folder)

    def _attempt(self, work: Callable[[Change], None], change: Change) -> None:
        path, folder = change.path, os.path.dirname(change.path)
        if path in self.failed:
            return
        if os.path.realpath(folder) != folder:
            self.failed[path] = "its path leads through a symlink"
            return
        try:
            work(change)
        except OSError as error:
            self.failed[path] = error.strerror or str(error)

    def _remove(self, change: Change) -> None:
        if not change.before.is_folder:
            with self._while_unchanged(change.path, change.before):
                os.unlink(change.path)
        elif change.after.exists or not os.listdir(change.path):
            os.rmdir(change.path)
        else:  # it holds what the timeline does not follow, such as caches
            os.chmod(change.path, change.before.mode)

    def _write(self, change: Change) -> None:
        path, before, after = change.path, change.before, change.after
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if after.is_folder:
            if not before.is_folder:
                os.mkdir(path, 0o700)
        elif before.is_file and after.is_file and before.content == after.content and not os.path.islink(path):
            os.chmod(path, after.mode)
        else:
            # A rename replaces a symlink or a hard link instead of writing through it, and leaves no half-written file.
            with _staged_beside(path) as staged:
                self._stage(staged, after)
                with self._while_unchanged(path, Version() if before.is_folder else before):
                    os.replace(staged, path)

    def _stage(self, staged: str, version: Version) -> None:
        storage = self._storage
        if version.is_link:
            os.symlink(contents.read(storage, version.content), staged)
            return
        is_large = contents.how_kept(storage, version.content) is not Kept.HERE
        if not (is_large and copying.clone(contents.object_file(storage, version.content), staged)):
            with contents.opened(storage, version.content) as source:
                _copy_to(staged, source)
        sync_file(staged)
        os.chmod(staged, version.mode)

    @contextlib.contextmanager
    def _while_unchanged(self, path: str, expected: Version) -> Iterator[None]:
        """Let the block replace a file that is still as expected. If it is written meanwhile, put it back."""
        with open(path, "rb") if expected.is_file and os.path.isfile(path) else io.BytesIO() as held:
            status = status_of(path)
            if not self._is_as_expected(path, status, expected):
                raise _Changed
            if path in self._keep_aside:
                self._set_aside(path)
            for side_file in databases.side_files(path):  # SQLite would play an old log into the new database
                os.unlink(side_file)
            yield
            if status and expected.is_file and unread_id(os.fstat(held.fileno())) != unread_id(status):
                with _staged_beside(path) as staged:
                    _copy_to(staged, held)
                    os.chmod(staged, status.st_mode)
                    os.replace(staged, path)
                raise _Changed

    def _is_as_expected(self, path: str, status: os.stat_result | None, expected: Version) -> bool:
        if status is None or not expected.exists:
            return status is None and not expected.exists
        logs = databases.logs_of(path)
        if status.st_mode != expected.mode or unread_id(status, logs) != id_in(self._rows[path].stamp):
            return False
        if logs or status.st_size > LARGEST_IN_DATABASE or expected.content.startswith(UNREAD):
            return True
        return contents.prepare(copying.read_small(path, status.st_mode)).id == expected.content

    def _set_aside(self, path: str) -> None:
        aside = path + KEPT_ASIDE
        while os.path.lexists(aside):
            aside += "~"
        for name in (path, *databases.side_files(path)):
            os.link(name, aside + name.removeprefix(path), follow_symlinks=False)
        self.kept_aside.append(aside)


def _make_writable(folder: Change) -> None:
    os.chmod(folder.path, folder.before.mode | stat.S_IRWXU)


def _set_mode(folder: Change) -> None:
    os.chmod(folder.path, folder.after.mode)


@contextlib.contextmanager
def _staged_beside(path: str) -> Iterator[str]:
    staged = os.path.join(os.path.dirname(path), STAGED + os.urandom(8).hex())
    try:
        yield staged
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(staged)


def _copy_to(path: str, source: IO[bytes]) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        shutil.copyfileobj(source, file)
