"""Keep the files that a call names as they were just before it, until the event after the call has been answered."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from interlinked_harness.core.changes import baselines
from interlinked_harness.core.changes.values import Baseline, SavedBaseline, Target
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, regular_size
from interlinked_harness.core.store.retention import DAY_S

_LARGEST_BASELINE = 4 << 20
_MOST_BYTES_OF_A_CALL = 8 << 20


def read(targets: Iterable[Target], root: str, now: float) -> dict[str, Baseline]:
    """Read each target from the disk. Use it on a thread, and outside any transaction."""
    found, allowance = {}, Allowance(_LARGEST_BASELINE, _MOST_BYTES_OF_A_CALL)
    for target in sorted(targets, key=lambda each: assuming(0, regular_size, each.path) or 0):
        # A file that is overwritten is compared with itself; a new one is compared with its source.
        origin = target.origin if assuming(0, regular_size, target.path) is None else None
        content, is_known = _read(origin or target.path, allowance)
        head_stamp = git.head_stamp(git.tree_of(target.path, root) or root)
        found[target.path] = Baseline(content, is_known, origin, now, head_stamp)
    return found


def save(db: sqlite3.Connection, agent: Agent, call_id: str, files: Mapping[str, Baseline], now: float) -> None:
    keep(db, agent, call_id, {path: baselines.save(db, path, each) for path, each in files.items()}, now)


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
    try:
        if (size := regular_size(path)) is None:
            return None, True
        return (Path(path).read_bytes(), True) if allowance.take(size) else (None, False)
    except OSError:
        return None, False


def _holder(agent: Agent, call_id: str) -> str:
    return f"call {agent.key} {call_id}"
