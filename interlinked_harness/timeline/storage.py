"""The timeline's folder, its database, and the lock that keeps the daemon, hooks and commands apart.

It is not the project's store, because it outlives an uninstall and follows a project that is moved.
"""

import contextlib
import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.core.project.files import is_within, stamp_of
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline.values import TimelineError

DATABASE = "timeline.sqlite"

_FORMAT = 1
_SCHEMA = """
CREATE TABLE contents (id TEXT PRIMARY KEY, size INTEGER, at REAL, kept TEXT, modified_ns INTEGER, data BLOB);
CREATE INDEX contents_in_files ON contents (kept, size) WHERE kept != 'here';
CREATE TABLE files (
    path BLOB PRIMARY KEY, mode INTEGER, content TEXT, size INTEGER, stamp TEXT, note TEXT
) WITHOUT ROWID;
CREATE INDEX files_with_notes ON files (note, size) WHERE note > 'listed';
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, provider TEXT, session TEXT, agent_id TEXT, turn INTEGER,
    tool TEXT, subject TEXT, is_certain INTEGER, git_use INTEGER
);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, step INTEGER, undone_by INTEGER, path BLOB,
    old_mode INTEGER, old_content TEXT, old_size INTEGER, mode INTEGER, content TEXT, size INTEGER
);
CREATE INDEX changes_by_step ON changes (step);
CREATE INDEX changes_from_unread ON changes (old_content) WHERE old_content >= '~';
CREATE INDEX changes_to_unread ON changes (content) WHERE content >= '~';
CREATE INDEX files_unread ON files (content) WHERE content >= '~';
CREATE TABLE checkouts (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE git_states (git_dir BLOB PRIMARY KEY, stamp INTEGER, parts BLOB, staged BLOB);
CREATE TABLE git_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, step INTEGER, undone_by INTEGER, git_dir BLOB, name BLOB, old BLOB, new BLOB
);
CREATE INDEX git_changes_by_step ON git_changes (step);
CREATE TABLE packs (step INTEGER, git_dir BLOB, content TEXT);
CREATE TABLE calls (key TEXT PRIMARY KEY, call TEXT) WITHOUT ROWID;
CREATE TABLE turns (session TEXT PRIMARY KEY, number INTEGER, at REAL) WITHOUT ROWID;
CREATE TABLE checkpoints (
    id TEXT UNIQUE, number INTEGER, tree BLOB, at REAL, used_at REAL, reason TEXT, position INTEGER, details TEXT
);
CREATE TABLE imported_files (
    tree BLOB, first INTEGER, last INTEGER, path BLOB, mode INTEGER, content TEXT, size INTEGER
)
"""
_LOCK_POLL_S = 0.002
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


class Storage:
    """A connection to a project's timeline, for use on one thread."""

    def __init__(self, project: Project) -> None:
        self.project, self.root, self.folder = project, str(project.root), project.timeline
        self.is_full = False  # nothing can be written, so all changes stay in a transaction that is never committed
        self._db: sqlite3.Connection | None = None
        self._inode = 0

    @property
    def exists(self) -> bool:
        return (self.folder / DATABASE).exists()

    @property
    def db(self) -> sqlite3.Connection:
        assert self._db, "the storage has not been opened"
        return self._db

    def key(self, path: str) -> bytes:
        """How a path is stored. One inside the project is relative, so that it still holds after a move."""
        return os.fsencode(f".{path[len(self.root) :]}" if is_within(path, self.root) else path)

    def path(self, key: bytes) -> str:
        name = os.fsdecode(key)
        return self.root + name[1:] if name.startswith(".") else name

    @contextlib.contextmanager
    def locked(self, patience_s: float) -> Iterator[None]:
        """Hold the lock, with the database open. A failure of the disk or of SQLite is raised as a TimelineError."""
        with failures_explained():
            if not self.folder.is_dir():
                self.project.make_state()
                self.folder.mkdir(0o700, exist_ok=True)
                (self.folder / Project.ROOT_FILE).write_bytes(bytes(self.project.root))
            with open(self.folder / "lock", "ab", buffering=0) as lock:
                _wait_for(lock.fileno(), patience_s)
                self.open()
                yield

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the changes in the block all or nothing. Transactions may nest."""
        db = self.db
        db.execute("SAVEPOINT work")
        try:
            yield
            db.execute("RELEASE work")
        except BaseException:
            if db.in_transaction:
                db.execute("ROLLBACK TO work")
                db.execute("RELEASE work")
            raise

    def sync(self) -> None:
        """Make sure that all that has been committed would survive a loss of power."""
        if not self.is_full:
            # In WAL mode a commit reaches the disk only with this setting, and takes the earlier ones along.
            self.db.execute("PRAGMA synchronous = FULL")
            self.db.execute(f"PRAGMA user_version = {_FORMAT}")
            self.db.execute("PRAGMA synchronous = NORMAL")

    def open(self) -> None:
        """Open the database, or open it again if the file has been replaced."""
        stamp = stamp_of(str(self.folder / DATABASE))
        if self._db and stamp and stamp.inode == self._inode:
            return
        self.close()
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self.folder / DATABASE, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            self._db = self._connect(is_alone=False)
        except sqlite3.Error as error:
            if not (self.is_full and is_out_of_room(error)):
                raise
            self._db = self._connect(is_alone=True)  # which needs no file for shared memory
        self._inode = (self.folder / DATABASE).stat().st_ino

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connect(self, *, is_alone: bool) -> sqlite3.Connection:
        db = sqlite3.connect(self.folder / DATABASE, isolation_level=None, check_same_thread=False)
        try:
            db.execute(f"PRAGMA locking_mode = {'EXCLUSIVE' if is_alone else 'NORMAL'}")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > _FORMAT:
                raise sqlite3.DatabaseError(f"a newer release wrote this timeline (format {version})")
            if version == 0:
                # An empty database has nothing to lose, and each flush would hold up the first call.
                db.executescript(
                    "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
                )
                db.executescript(f"BEGIN; {_SCHEMA}; PRAGMA user_version = {_FORMAT}; COMMIT")
            db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304")
            if self.is_full:
                db.executescript("PRAGMA cache_spill = OFF; PRAGMA temp_store = MEMORY")
                db.execute("BEGIN")
        except sqlite3.Error:
            db.close()
            raise
        return db


def is_out_of_room(error: BaseException | None) -> bool:
    return isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorname", "").startswith(_NO_ROOM)


def is_damage(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextlib.contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        advice = ". Run: interlinked doctor --fix" if is_damage(error) else ""
        raise TimelineError(f"the timeline's storage cannot be used ({error}){advice}") from error


def sync_file(path: str | Path) -> None:
    """Flush a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _wait_for(lock: int, patience_s: float) -> None:
    # Unlike a POSIX record lock, flock also keeps the threads of one process apart.
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise TimelineError(f"the timeline was still busy after {patience_s:g} s") from None
            time.sleep(_LOCK_POLL_S)
