"""What `status` and `doctor` say about the timeline's storage."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import contents, inventory
from interlinked_harness.timeline.storage import Storage, failures_explained, is_damage
from interlinked_harness.timeline.values import TimelineError

_MOST_LISTED = 100
_LEAST_FREE = 1 << 20
_PATIENCE_S = 30.0


def summary(project: Project) -> dict[str, Any] | None:
    """The storage's size and the files that it does not protect, or None if there is no timeline. It needs no lock."""
    with failures_explained(), contextlib.closing(Storage(project)) as storage:
        if not storage.exists:
            return None
        storage.open()
        unsaved = inventory.all_unsaved(storage)
        # A step that changed nothing is not listed in the timeline either.
        with_changes = "SELECT count(*) FROM (SELECT step FROM changes UNION SELECT step FROM git_changes)"
        return {
            "folder": str(storage.folder),
            "steps": storage.db.execute(with_changes).fetchone()[0],
            "disk_mb": round(contents.disk_bytes(storage) / 2**20, 1),
            "is_disk_full": contents.free_bytes(storage) < _LEAST_FREE,
            "unsaved_count": len(unsaved),
            "unsaved": [
                {"path": path.removeprefix(f"{storage.root}/"), "size": row.size, "cause": row.why_unsaved}
                for path, row in list(unsaved.items())[:_MOST_LISTED]
            ],
        }


def is_database_sound(project: Project) -> bool:
    """Raises TimelineError for any trouble other than damage."""
    try:
        with failures_explained(), contextlib.closing(Storage(project)) as storage:
            storage.open()
            return bool(storage.db.execute("PRAGMA quick_check").fetchone()[0] == "ok")
    except TimelineError as error:
        if is_damage(error.__cause__):
            return False
        raise


def damaged_contents(project: Project) -> list[str]:
    """Read every saved content, and return the ids of those that do not match their hash."""
    with failures_explained(), contextlib.closing(Storage(project)) as storage:
        storage.open()
        hashed = storage.db.execute("SELECT id FROM contents WHERE id < ?", (contents.UNREAD,)).fetchall()
        return [content for (content,) in hashed if not contents.is_sound(storage, content)]


def mend(project: Project) -> None:
    """Drop damaged copies, so that files which still hold them are saved again. A damaged database is set aside."""
    if not is_database_sound(project):
        project.timeline.rename(Path(f"{project.timeline}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"))
        return
    damaged = [(content,) for content in damaged_contents(project)]
    with contextlib.closing(Storage(project)) as storage, storage.locked(_PATIENCE_S), storage.transaction():
        storage.db.executemany("DELETE FROM contents WHERE id = ?", damaged)
        storage.db.executemany(f"UPDATE files SET note = '{inventory.WAITING}' WHERE content = ?", damaged)
