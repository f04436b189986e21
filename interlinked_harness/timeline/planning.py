"""Works out what each file must become so that some changes are reversed and later work is kept."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from interlinked_harness.timeline import contents, inventory, merging
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import ABSENT, Change, GitChange, Version

_LARGEST_MERGED = 32 << 20


@dataclass
class Plan:
    files: dict[str, Change] = field(default_factory=dict)  # each from its present version to the wanted one
    git: list[GitChange] = field(default_factory=list)  # likewise
    conflicts: dict[str, set[int]] = field(default_factory=dict)  # a file or a part of git, and the steps in the way


class _Conflict(Exception):
    pass


def plan_files(storage: Storage, history: History, changes: Sequence[Change]) -> Plan:
    plan, by_path = Plan(), defaultdict(list)
    for change in sorted(changes, key=lambda each: each.id):
        by_path[change.path].append(change)
    in_conflict: list[str] = []
    gone: dict[str, int] = {}
    for path, own in by_path.items():
        wanted = present = _present(storage, path)
        try:
            for change in reversed(own):
                wanted = _reversed(storage, change, wanted)
        except _Conflict:
            in_conflict.append(path)
        else:
            if wanted != present:
                plan.files[path] = Change(path, present, wanted)
            elif not present.exists and own[-1].after.is_file:
                gone[path] = own[-1].id
    in_conflict += _renamed(storage, history, gone) if gone else ()
    _keep_folders_in_use(storage, plan)

    chosen = {change.id for change in changes}
    others = defaultdict(list)
    for change in (each for own in history.changes.values() for each in own if each.id not in chosen):
        others[change.path].append(change)
    for path, obstacles in (dict.fromkeys(in_conflict, ()) | _in_the_way(storage, plan)).items():
        later = [each for name in (path, *obstacles) for each in others[name] if each.id > by_path[path][0].id]
        # A change and its undo cancel out, so neither is in the way.
        cancelled = {step for each in later if history.is_undone(each) for step in (each.step, each.undone_by)}
        plan.conflicts[path] = {each.step for each in later} - cancelled or {each.step for each in later}
    return plan


def parents_of(path: str) -> Iterable[str]:
    """The folders above a path, innermost first."""
    while (path := os.path.dirname(path)) != "/":
        yield path


def _present(storage: Storage, path: str) -> Version:
    row = inventory.row_of(storage, path)
    return row.version if row else ABSENT


def _renamed(storage: Storage, history: History, gone: Mapping[str, int]) -> Iterator[str]:
    """Yield the paths that a step has moved to a name which still exists. Each is given with its last change's id."""
    for own in history.changes.values():
        removals = [each for each in own if each.id > gone.get(each.path, each.id) and not each.after.exists]
        if removals:
            arrivals = (each for each in own if each.after.is_file and each.after.size and not each.before.exists)
            kept = {each.after for each in arrivals if _present(storage, each.path).exists}
            yield from (each.path for each in removals if each.before in kept)


def _reversed(storage: Storage, change: Change, present: Version) -> Version:
    """The version that is left if one change is taken out of the present one. Raises _Conflict."""
    before, after = change.before, change.after
    if present in (before, after):
        return before
    if present.is_folder and after.is_folder:  # its permissions have changed since
        return present if before.is_folder else before
    if before.is_folder and (present.is_folder or (after.is_folder and not present.exists)):
        return present  # it has been made again, or has been removed since
    if not (before.is_file and after.is_file and present.is_file):
        raise _Conflict
    mode = before.mode if present.mode == after.mode else present.mode
    if before.content in (after.content, present.content):
        return present._replace(mode=mode)
    if present.content == after.content:
        return before._replace(mode=mode)
    return _merged(storage, present, after, before)._replace(mode=mode)


def _merged(storage: Storage, present: Version, base: Version, wanted: Version) -> Version:
    """Merge three texts as git would. Raises _Conflict."""
    versions = (present, base, wanted)
    if any(each.size > _LARGEST_MERGED or not contents.is_sound(storage, each.content) for each in versions):
        raise _Conflict
    ours, common, theirs = (contents.read(storage, each.content) for each in versions)
    merged = merging.reverted(ours, common, theirs, scratch=None if storage.is_full else storage.folder)
    if merged is None:
        raise _Conflict
    contents.store(storage, prepared := contents.prepare(merged))
    return Version(0, prepared.id, prepared.size)


def _keep_folders_in_use(storage: Storage, plan: Plan) -> None:
    """Drop from the plan the removal of any folder that still holds later work."""
    for path in sorted(plan.files, reverse=True):  # inner folders first
        change = plan.files[path]
        if change.before.is_folder and not change.after.exists and _left_in(storage, plan.files, path):
            del plan.files[path]


def _left_in(storage: Storage, planned: Mapping[str, Change], folder: str) -> list[str]:
    rows = inventory.rows_within(storage, folder)
    versions = {path: planned[path].after if path in planned else row.version for path, row in rows.items()}
    return [path for path, version in versions.items() if version.exists and path != folder]


def _in_the_way(storage: Storage, plan: Plan) -> dict[str, Sequence[str]]:
    """Each planned file whose place is taken, with what takes it: a folder's entries, or a file above it."""
    found: dict[str, Sequence[str]] = {}
    for path, change in plan.files.items():
        if not change.after.exists:
            continue
        if change.before.is_folder and not change.after.is_folder and (left := _left_in(storage, plan.files, path)):
            found[path] = left
        for parent in parents_of(path):
            version = plan.files[parent].after if parent in plan.files else _present(storage, parent)
            if version.exists:
                if not version.is_folder:
                    found[path] = [parent]
                break
    return found
