"""Saves the contents of files: in the background for most, and before a call for those that it would destroy."""

import math
import time
from collections.abc import Iterable, Mapping

from interlinked_harness.core.config.schema import TimelineSettings
from interlinked_harness.timeline import contents, copying, inventory
from interlinked_harness.timeline.contents import LARGEST_IN_DATABASE, Kept, Prepared
from interlinked_harness.timeline.copying import NotSaved, Outdated
from interlinked_harness.timeline.inventory import SAVED, Row
from interlinked_harness.timeline.stamps import id_in
from interlinked_harness.timeline.storage import Storage

MB = 1 << 20

_BATCH_FILES, _BATCH_BYTES = 500, 8 * MB
_PATIENCE_S = 60


def save_waiting(storage: Storage, limits: TimelineSettings, deadline: float) -> bool:
    """Save one batch of the waiting files, and return whether there may be more. It takes the lock only briefly."""
    patience_s = min(_PATIENCE_S, max(1.0, deadline - time.monotonic()))
    with storage.locked(patience_s):
        rows = inventory.waiting(storage, _BATCH_FILES)
        room = _room(storage, limits) if rows else 0
    taken = _take_waiting(storage, rows, limits, room, deadline)
    if taken:
        with storage.locked(patience_s):
            keep(storage, rows, taken)
    return bool(taken)


def save_changed(storage: Storage, limits: TimelineSettings) -> None:
    """Save the waiting files that a step has changed, which shows whether they really differ. Call it with the lock
    held.
    """
    while rows := inventory.waiting_after_a_change(storage, _BATCH_FILES):
        keep(storage, rows, _take_waiting(storage, rows, limits, _room(storage, limits), math.inf))


def take_named(
    storage: Storage, rows: Mapping[str, Row], removed: Iterable[str], limits: TimelineSettings, deadline: float
) -> dict[str, Prepared | NotSaved]:
    """Prepare the unsaved files that a call is about to destroy. For those that are `removed`, a link will do."""
    removed, room = set(removed), limits.max_mb * MB // 4
    taken: dict[str, Prepared | NotSaved] = {}
    for path, row in sorted(rows.items(), key=lambda each: each[1].size):
        if not row.content:  # a folder that could not be listed
            taken[path] = NotSaved(row.why_unsaved)
        elif time.monotonic() > deadline:
            taken[path] = NotSaved("there was no time to copy it")
        else:
            why_no_copy = ""
            if row.size > room:
                why_no_copy = f"one call gets copies of at most {limits.max_mb // 4} MB (a quarter of timeline.max_mb)"
            result = taken[path] = _take(storage, path, row, why_no_copy, may_link=path in removed)
            if isinstance(result, Prepared) and result.kept in (Kept.HERE, Kept.COPY):
                room -= row.size
    return taken


def keep(storage: Storage, rows: Mapping[str, Row], taken: Mapping[str, Prepared | NotSaved]) -> None:
    """Store what has been prepared, and note why the rest is not saved. Call it with the lock held."""
    with storage.transaction():
        for path, result in taken.items():
            row, note = rows[path], SAVED
            if isinstance(result, Prepared):
                contents.store(storage, result, replaces=row.size > LARGEST_IN_DATABASE or row.content == result.id)
                contents.rename(storage, row.content, result.id)
                if result.kept is Kept.LINK:  # if the call does not run after all, the file is as unprotected as before
                    continue
            else:
                note = inventory.unsaved(str(result))
            now = inventory.row_of(storage, path)
            if now and now.content and id_in(now.stamp) == id_in(row.stamp):
                # The next scan must look at a file that changed under us, even if no event says so.
                stamp = "" if isinstance(result, Outdated) else now.stamp
                inventory.put(storage, path, now._replace(note=note, stamp=stamp))


def _room(storage: Storage, limits: TimelineSettings) -> int:
    """How much more of the present files may be copied. The other half of the limit is for history."""
    return limits.max_mb * MB // 2 - inventory.saved_bytes(storage)


def _take_waiting(
    storage: Storage, rows: Mapping[str, Row], limits: TimelineSettings, room: int, deadline: float
) -> dict[str, Prepared | NotSaved]:
    taken: dict[str, Prepared | NotSaved] = {}
    copied = 0
    for path, row in rows.items():
        if copied > _BATCH_BYTES or time.monotonic() > deadline:
            break
        why_no_copy = ""
        if row.size > limits.max_file_mb * MB:
            why_no_copy = f"it is larger than {limits.max_file_mb} MB (timeline.max_file_mb)"
        elif row.size > room - copied:
            why_no_copy = f"smaller files have used up the {limits.max_mb // 2} MB for copies (half of timeline.max_mb)"
        taken[path] = _take(storage, path, row, why_no_copy, may_link=False)
        copied += 0 if why_no_copy else row.size
    return taken


def _take(storage: Storage, path: str, row: Row, why_no_copy: str, *, may_link: bool) -> Prepared | NotSaved:
    try:
        return copying.take(storage, path, id_in(row.stamp), why_no_copy=why_no_copy, may_link=may_link)
    except NotSaved as error:
        return error
