"""Compares a checkpoint with its working tree, and restores it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from interlinked_harness.core.project.files import is_within
from interlinked_harness.timeline import applying, checkpoints, contents, inventory, telling
from interlinked_harness.timeline.checkpoints import Checkpoint
from interlinked_harness.timeline.opening import Timeline
from interlinked_harness.timeline.planning import Plan, parents_of
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.values import ABSENT, RESTORE, Change, TimelineError, Version

State = Mapping[str, Version]


@dataclass
class Differences:
    """How a working tree differs from a checkpoint. Paths are relative to that tree."""

    changed: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # created since
    surplus: list[str] = field(default_factory=list)  # created since an undo point
    blocked: dict[str, str] = field(default_factory=dict)


@dataclass
class Restored:
    undo_id: str | None = None  # None if there was nothing to do
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    not_restored: dict[str, str] = field(default_factory=dict)
    kept_aside: list[str] = field(default_factory=list)


class Comparison:
    """Compares a checkpoint with the present, and plans its restore. `paths` limits it to some files or folders."""

    def __init__(self, timeline: Timeline, checkpoint: Checkpoint, present: State, paths: Sequence[str] = ()) -> None:
        self._timeline, self._checkpoint, self._present = timeline, checkpoint, present
        self._saved = checkpoints.state_of(timeline.storage, checkpoint, dict(present))
        self.differences, self.plan = Differences(), Plan()
        self.left_out = dict(checkpoint.left_out)
        for path, version in self._saved.items():
            if version.content.startswith(contents.UNREAD) and not contents.how_kept(timeline.storage, version.content):
                row = inventory.row_of(timeline.storage, path)
                self.left_out[self._name(path)] = (row and row.why_unsaved) or "it was not saved"
        self.file_count = sum(bool(each.content) for each in self._saved.values())
        differing = {path for path, _ in self._saved.items() ^ present.items()}
        self._compare(sorted(path for path in differing if not paths or any(is_within(path, top) for top in paths)))
        for path in paths:
            if path != checkpoint.tree and path not in self._saved and path not in present:
                note = "If it was gone by then, name an earlier one from: interlinked checkpoint list"
                if cause := checkpoint.left_out.get(self._name(path)):
                    note = f"It was left out ({cause})"
                raise TimelineError(f"{self._name(path)} is not in checkpoint {checkpoint.id}. {note}")

    def _name(self, path: str) -> str:
        return path[len(self._checkpoint.tree) + 1 :]

    def _compare(self, differing: list[str]) -> None:
        found, planned = self.differences, self.plan.files
        changes = [Change(path, self._present.get(path, ABSENT), self._saved.get(path, ABSENT)) for path in differing]
        for change in changes:
            if change.before.content and not change.after.content:
                is_surplus = self._is_surplus(change.path)
                (found.surplus if is_surplus else found.kept).append(self._name(change.path))
                if is_surplus:
                    planned[change.path] = change
        for change in (each for each in changes if each.after.content):
            if obstacle := self._obstacle(change):
                found.blocked[self._name(change.path)] = obstacle
            else:
                (found.changed if change.before.content else found.missing).append(self._name(change.path))
                planned[change.path] = change

        above = {parent for path in planned for parent in parents_of(path)}
        for change in (each for each in changes if each.is_of_a_folder):
            is_exact = self._checkpoint.is_undo_point and (self._checkpoint.number is None or change.path in above)
            if is_exact or (change.path in above and not change.before.exists):
                planned[change.path] = change
        for parent in (above & self._saved.keys()) - self._present.keys() - planned.keys():  # above the named paths
            planned[parent] = Change(parent, ABSENT, self._saved[parent])

    def _is_surplus(self, path: str) -> bool:
        """Return whether a restore removes a file that the checkpoint lacks. Only undoing a restore does that.

        The first release saved no ignored files, so its undo points remove only what their restore touched.
        """
        checkpoint = self._checkpoint
        return checkpoint.is_undo_point and (checkpoint.number is None or self._name(path) in checkpoint.touched)

    def _obstacle(self, change: Change) -> str:
        if self._name(change.path) in self.left_out:
            return "it was not saved"
        if change.before.is_folder and not self._checkpoint.is_undo_point:
            return "a folder is in its place"
        for parent in parents_of(change.path):
            version = self._present.get(parent, ABSENT)
            if version.content and parent not in self.plan.files:
                return f"{self._name(parent)} is now a {'symlink' if version.is_link else 'file'}"
        return ""


def present_state(timeline: Timeline, tree: str, checkpoint: Checkpoint | None = None) -> State:
    """Look at a working tree, and at any file of the checkpoint that is no longer followed."""
    storage = timeline.storage
    if os.path.realpath(tree) != tree:
        raise TimelineError(f"{tree} now leads through a symlink")
    if not is_within(tree, storage.root):
        timeline.look([tree])
    present = checkpoints.present_state(storage, tree)
    if checkpoint:
        known = {change.path for change in checkpoints.changes_since(storage, checkpoint)}
        known.update(checkpoints.state_of(storage, checkpoint, present))
        timeline.look(exactly=known - present.keys())
        present = checkpoints.present_state(storage, tree)
    return present


def restore(timeline: Timeline, checkpoint: Checkpoint, comparison: Comparison) -> Restored:
    """Carry out a comparison's plan. A checkpoint is marked first, so that the restore can be undone."""
    storage, plan, found, top = timeline.storage, comparison.plan, comparison.differences, f"{checkpoint.tree}/"
    for path, cause in applying.lost_versions(storage, plan).items():
        raise TimelineError(f"{path.removeprefix(top)} cannot be restored, as {cause}; name the other paths to restore")
    failed = applying.secure_the_present(timeline, plan)
    plan.files = {path: change for path, change in plan.files.items() if path not in failed}
    result = Restored(kept=found.kept)
    if plan.files:
        undo_point = checkpoints.mark(storage, checkpoint.tree, f"before restoring {checkpoint.id}", is_undo_point=True)
        subject = f"checkpoint restore {checkpoint.id}"
        applied = applying.apply(timeline, plan, [checkpoint.tree], RESTORE, subject, None)
        telling.tell_agents(storage.project, History(storage), plan)
        failed |= applied.failed
        result.undo_id, result.kept_aside = None if storage.is_full else undo_point.id, applied.kept_aside
    result.not_restored = found.blocked | {path.removeprefix(top): cause for path, cause in failed.items()}
    result.restored = sorted({*found.changed, *found.missing} - result.not_restored.keys())
    result.removed = [name for name in found.surplus if name not in result.not_restored]
    return result
