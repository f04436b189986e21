"""Finds the timeline of a project that has been moved or renamed.

Nothing in a project says which timeline is its own, since a clone could then claim any. A moved project is known by its
files, which still have the sizes and times that the timeline last saw.
"""

import contextlib
import os
from pathlib import Path

from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import first_checkpoints
from interlinked_harness.timeline.stamps import id_in, status_of, unread_id
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import TimelineError

_SAMPLE = 200
_PATIENCE_S = 2.0


def adopt_history(storage: Storage) -> None:
    """If the project has no timeline, take over the one that it had under an earlier path."""
    if storage.folder.exists():
        return
    for marker in storage.project.state.parent.glob(f"*/{storage.folder.name}/{Project.ROOT_FILE}"):
        with contextlib.suppress(OSError, TimelineError):
            earlier = Storage(Project(Path(os.fsdecode(marker.read_bytes()))))
            if not os.path.isdir(earlier.root) and earlier.exists and _take_over(earlier, storage):
                return


def _take_over(earlier: Storage, storage: Storage) -> bool:
    with contextlib.closing(earlier), earlier.locked(_PATIENCE_S):
        if not _has_the_same_files(earlier, storage):
            return False
        first_checkpoints.take_in(earlier)
        earlier.db.execute("DELETE FROM calls")
        earlier.close()
        storage.project.make_state()
        earlier.folder.rename(storage.folder)
        replace_file(storage.folder / Project.ROOT_FILE, bytes(storage.project.root))
        return True


def _has_the_same_files(earlier: Storage, storage: Storage) -> bool:
    query = "SELECT path, stamp FROM files WHERE content != '' AND path < CAST('/' AS BLOB) ORDER BY random() LIMIT ?"
    same = different = 0
    for key, stamp in earlier.db.execute(query, (_SAMPLE,)).fetchall():
        status = status_of(storage.path(key))
        if status and _without_inode(unread_id(status)) == _without_inode(id_in(stamp)):
            same += 1
        else:
            different += 1
    return same > 0 and same >= different


def _without_inode(unread: str) -> str:
    """Drop the inode from a content id, since a move to another file system changes it."""
    return unread.partition("-")[2]
