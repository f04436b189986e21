"""The error history: edits that failed a check, and how they were mended."""

import sqlite3
from collections.abc import Collection

import msgspec
from msgspec import Struct

from interlinked_harness.checks.advice.habits import Habit
from interlinked_harness.checks.history.fixes import is_real_fix

_MOST_READ = 200


class Failure(Struct):
    """An edit that failed a check. Files are named from the top of their tree, so that worktrees share a history."""

    at: float  # of the edit, so the same for each check that it failed
    session: str
    file: str
    check: str
    message: str
    line: int  # 0 if the error is in another file
    kind: str  # tells this error from any other
    written: tuple[int, ...] = ()  # digests of the lines that the edit wrote
    habits: int = 0
    co_edited: tuple[str, ...] = ()
    counts: bool = False  # it was a real mistake, and not just a step in the middle of a refactor
    is_fixed: bool = False
    fix: tuple[str, ...] = ()  # as lines of a diff
    id: int | None = None


def save(db: sqlite3.Connection, failure: Failure) -> None:
    columns = (
        failure.at,
        failure.session,
        failure.file,
        failure.check,
        failure.counts,
        failure.is_fixed,
        failure.habits,
    )
    row = (failure.id, *columns, msgspec.msgpack.encode(failure))
    db.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def delete(db: sqlite3.Connection, failure: Failure) -> None:
    db.execute("DELETE FROM failures WHERE id = ?", (failure.id,))


def forget_before(db: sqlite3.Connection, moment: float) -> None:
    db.execute("DELETE FROM failures WHERE at < ?", (moment,))


def drop_false_fixes(db: sqlite3.Connection) -> None:
    """Delete the stored fixes that only silenced an error or deleted code. The failures themselves stay."""
    for number, row in db.execute("SELECT id, failure FROM failures WHERE is_fixed").fetchall():
        if (failure := _decoded(number, row)).fix != msgspec.msgpack.decode(row, type=Failure).fix:
            save(db, failure)


def keep_within(db: sqlite3.Connection, most: int) -> None:
    oldest = "SELECT id FROM failures ORDER BY id DESC LIMIT 1 OFFSET ?"
    db.execute(f"DELETE FROM failures WHERE id <= ({oldest})", (most,))


def of_file(db: sqlite3.Connection, file: str, since: float) -> list[Failure]:
    return _select(db, "file = ? AND counts AND at >= ?", file, since)


def counted(db: sqlite3.Connection, since: float) -> list[Failure]:
    return _select(db, "counts AND at >= ?", since)


def unfixed(db: sqlite3.Connection, check: str, files: Collection[str]) -> list[Failure]:
    return [each for each in _select(db, "check_id = ? AND is_fixed = 0", check) if each.file in files]


def undecided(db: sqlite3.Connection, session: str) -> list[Failure]:
    return _select(db, "session = ? AND NOT counts", session)


def fixed(db: sqlite3.Connection, check: str, since: float) -> list[Failure]:
    return [each for each in _select(db, "check_id = ? AND is_fixed = 1 AND at >= ?", check, since) if each.fix]


def edits_failed_after(db: sqlite3.Connection, habit: Habit, since: float) -> int:
    query = "SELECT count(DISTINCT at) FROM failures WHERE counts AND habits & ? AND at >= ?"
    return int(db.execute(query, (int(habit), since)).fetchone()[0])


def _select(db: sqlite3.Connection, condition: str, *values: str | float) -> list[Failure]:
    """The failures that meet a condition, newest first."""
    rows = db.execute(f"SELECT id, failure FROM failures WHERE {condition} ORDER BY id DESC LIMIT {_MOST_READ}", values)
    return [_decoded(number, row) for number, row in rows]


def _decoded(number: int, row: bytes) -> Failure:
    """Decode a stored failure. Its fix is dropped if it is a suppression or a deletion, as older stores may hold."""
    failure = msgspec.msgpack.decode(row, type=Failure)
    return msgspec.structs.replace(
        failure, id=number, fix=failure.fix if is_real_fix(failure.fix, failure.message) else ()
    )
