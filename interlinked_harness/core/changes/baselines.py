"""Store baselines, which are the contents that files had before an edit.

Each content is stored once, under its digest, for as long as a call or a check holds it.
"""

import hashlib
import sqlite3
from collections.abc import Iterable

from interlinked_harness.core.changes.values import Baseline, SavedBaseline
from interlinked_harness.core.secrets.files import is_env_file


def save(db: sqlite3.Connection, path: str, baseline: Baseline) -> SavedBaseline:
    """Store a baseline's content. Somebody must `hold` it in the same transaction, or it is dropped again."""
    digest = None
    if baseline.content and is_env_file(path):  # only the timeline may keep a copy of an env file
        return SavedBaseline(None, False, baseline.origin, baseline.taken_at, baseline.head_stamp)
    if baseline.content is not None:
        digest = digest_of(baseline.content)
        db.execute("INSERT OR IGNORE INTO baselines VALUES (?, ?)", (digest, baseline.content))
    return SavedBaseline(digest, baseline.known, baseline.origin, baseline.taken_at, baseline.head_stamp)


def load(db: sqlite3.Connection, wanted: Iterable[SavedBaseline]) -> dict[SavedBaseline, Baseline]:
    """These baselines with their content. One whose content is gone counts as unknown."""
    loaded = {}
    for saved in set(wanted):
        row = db.execute("SELECT content FROM baselines WHERE digest = ?", (saved.digest,)).fetchone()
        is_known = saved.known and (row is not None or saved.digest is None)
        loaded[saved] = Baseline(row[0] if row else None, is_known, saved.origin, saved.taken_at, saved.head_stamp)
    return loaded


def hold(db: sqlite3.Connection, holder: str, needed: Iterable[SavedBaseline], until: float) -> None:
    """Keep the content of these baselines for `holder`, in place of whatever it held before."""
    release(db, holder)
    rows = ((holder, digest, until) for digest in {each.digest for each in needed} if digest)
    db.executemany("INSERT INTO baseline_holders VALUES (?, ?, ?)", rows)


def release(db: sqlite3.Connection, holder: str) -> None:
    db.execute("DELETE FROM baseline_holders WHERE holder = ?", (holder,))


def drop_unheld(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM baselines WHERE digest NOT IN (SELECT digest FROM baseline_holders)")


def prune(db: sqlite3.Connection, now: float) -> None:
    db.execute("DELETE FROM baseline_holders WHERE until < ?", (now,))
    drop_unheld(db)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
