"""Carries out an undo or a restore, and records it as a step of its own.

No file is touched until its current content is saved on disk, so that the undo can itself be undone.
"""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.events import Agent
from interlinked_harness.timeline import calls, contents, databases, git_undo, inventory, saving, steps
from interlinked_harness.timeline.calls import Call
from interlinked_harness.timeline.contents import Damaged
from interlinked_harness.timeline.copying import NotSaved
from interlinked_harness.timeline.inventory import Row
from interlinked_harness.timeline.opening import Timeline
from interlinked_harness.timeline.placing import Placer
from interlinked_harness.timeline.planning import Plan
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change


@dataclass
class Applied:
    step: int = 0  # 0 if nothing was changed, or the disk had no room for the step
    failed: dict[str, str] = field(default_factory=dict)
    kept_aside: list[str] = field(default_factory=list)  # files that could not be saved for want of room


def lost_versions(storage: Storage, plan: Plan, *, may_be_moved: bool = False) -> dict[str, str]:
    """Return the files whose wanted content is not saved or is damaged, each with the cause.

    With `may_be_moved`, a content that the plan takes away from another path does not count as lost, because
    `secure_the_present` will save it.
    """
    lost, moved = {}, {change.before.content for change in plan.files.values()} if may_be_moved else set()
    for path, change in plan.files.items():
        if change.after.content and _replaces_content(change) and change.after.content not in moved:
            try:
                contents.opened(storage, change.after.content).close()
            except Damaged as error:
                lost[path] = str(error)
    return lost


def open_databases(plan: Plan) -> dict[str, str]:
    replaced = {path for path, each in plan.files.items() if _replaces_content(each) and databases.is_database(path)}
    in_use = databases.programs_using(replaced)
    return {path: f"{program} has this database open; stop it first" for path, program in in_use.items()}


def secure_the_present(timeline: Timeline, plan: Plan) -> dict[str, str]:
    """Make sure that all that the plan replaces is saved. Returns the files that must be left alone, with the cause."""
    storage = timeline.storage
    replaced = [change for change in plan.files.values() if change.before.content and _replaces_content(change)]
    obstacles = open_databases(plan)
    if storage.is_full:
        return obstacles
    unsaved = [each.path for each in replaced if not contents.is_sound(storage, each.before.content)]
    rows = _rows(storage, [path for path in unsaved if path not in obstacles])
    taken = saving.take_named(storage, rows, rows, timeline.config.settings.timeline, math.inf)
    saving.keep(storage, rows, taken)
    for path, result in taken.items():
        if isinstance(result, NotSaved):
            obstacles[path] = f"what it holds now cannot be saved, because {result}"
        else:  # it may be known by another id, now that it has been read
            plan.files[path] = plan.files[path]._replace(before=_rows(storage, [path])[path].version)
    return obstacles


def apply(
    timeline: Timeline, plan: Plan, trees: Collection[str], tool: str, subject: str, agent: Agent | None
) -> Applied:
    """Change the files and git's state as the plan says. Call `secure_the_present` first.

    If this is killed halfway, the next look records what it has done.
    """
    storage, now = timeline.storage, time.time()
    call = Call(agent, calls.OUR_OWN, tool, subject, now, list(plan.files))
    call.git_dirs = sorted({change.git_dir for change in plan.git})
    call.turn = steps.turn_of(storage, agent, now) if agent else 0
    calls.save(storage, call)
    for change in plan.files.values():
        contents.sync(storage, change.before.content)
    storage.sync()

    placer = Placer(storage, _rows(storage, plan.files), _without_a_way_back(storage, plan))
    try:
        git_undo.apply(plan.git)
    except (CannotRead, OSError) as error:
        placer.failed["git's state, and so the files too"] = str(error)
    else:
        placer.place(plan.files)

    with storage.transaction():
        timeline.look(trees, exactly=plan.files, ending=call)
        for path, row in _rows(storage, plan.files.keys() - placer.failed.keys()).items():
            contents.rename(storage, row.content, plan.files[path].after.content)  # a large file need not be read
        calls.end(storage, call)
    return Applied(0 if storage.is_full else call.step, placer.failed, placer.kept_aside)


def _replaces_content(change: Change) -> bool:
    return not (change.before.is_file and change.after.is_file and change.before.content == change.after.content)


def _rows(storage: Storage, paths: Collection[str]) -> dict[str, Row]:
    return {path: inventory.row_of(storage, path) or Row() for path in paths}


def _without_a_way_back(storage: Storage, plan: Plan) -> frozenset[str]:
    """Return the files to keep beside their replacements, because a full disk leaves no other way to save them."""
    if not storage.is_full:
        return frozenset()
    return frozenset(path for path, each in plan.files.items() if each.before.content and _replaces_content(each))
