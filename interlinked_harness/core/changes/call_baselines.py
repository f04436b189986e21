"""The files that a call names, as they were just before it. They are kept until its after-event has been answered."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from interlinked_harness.core.changes import baselines
from interlinked_harness.core.changes.values import Baseline, SavedBaseline, Target
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, regular_size
from interlinked_harness.core.store.retention import DAY_S

_LARGEST_BASELINE = 4 << 20
_MOST_BYTES_OF_A_CALL = 8 << 20


def take(db: sqlite3.Connection, agent: Agent, call_id: str, targets: Iterable[Target], root: str, now: float) -> None:
    """Read each target from the disk, and keep it as the call's baseline of that file."""
    taken, allowance = {}, Allowance(_LARGEST_BASELINE, _MOST_BYTES_OF_A_CALL)
    for target in sorted(targets, key=lambda each: regular_size(each.path) or 0):
        # A file that is overwritten is compared with itself; only a new one takes its origin's past.
        origin = target.origin if regular_size(target.path) is None else None
        content, is_known = _read(origin or target.path, allowance)
        head_stamp = git.head_stamp(git.tree_of(target.path, root) or root)
        taken[target.path] = baselines.save(db, Baseline(content, is_known, origin, now, head_stamp))
    keep(db, agent, call_id, taken, now)


def keep(db: sqlite3.Connection, agent: Agent, call_id: str, files: Mapping[str, SavedBaseline], now: float) -> None:
    rows = ((agent.key, call_id, path, now, msgspec.msgpack.encode(each)) for path, each in files.items())
    db.executemany("INSERT OR REPLACE INTO call_baselines VALUES (?, ?, ?, ?, ?)", rows)
    baselines.hold(db, _holder(agent, call_id), of_call(db, agent, call_id).values(), now + DAY_S)


def of_call(db: sqlite3.Connection, agent: Agent, call_id: str) -> dict[str, SavedBaseline]:
    rows = db.execute("SELECT path, baseline FROM call_baselines WHERE agent = ? AND call_id = ?", (agent.key, call_id))
    return {path: msgspec.msgpack.decode(baseline, type=SavedBaseline) for path, baseline in rows}


def discard(db: sqlite3.Connection, agent: Agent, call_id: str) -> None:
    db.execute("DELETE FROM call_baselines WHERE agent = ? AND call_id = ?", (agent.key, call_id))
    baselines.release(db, _holder(agent, call_id))
    baselines.drop_unheld(db)


def has_changed(path: str, baseline: SavedBaseline) -> bool:
    """Whether the file now differs from its baseline. In doubt, it does."""
    if not baseline.known or baseline.origin:
        return True
    content, is_known = _read(path, Allowance(_LARGEST_BASELINE, _LARGEST_BASELINE))
    return not is_known or baseline.digest != (None if content is None else baselines.digest_of(content))


def _read(path: str, allowance: Allowance) -> tuple[bytes | None, bool]:
    """A file's content, and whether that is known. A missing file is known to have none."""
    size = regular_size(path)
    if size is None:
        return None, True
    if not allowance.take(size):
        return None, False
    try:
        return Path(path).read_bytes(), True
    except OSError:
        return None, False


def _holder(agent: Agent, call_id: str) -> str:
    return f"call {agent.key} {call_id}"
