"""Undoes steps: chooses them, plans, checks, and carries the plan out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.text import listed
from interlinked_harness.timeline import applying, git_undo, planning, selection, steps, telling
from interlinked_harness.timeline.applying import Applied
from interlinked_harness.timeline.opening import Timeline
from interlinked_harness.timeline.planning import Plan
from interlinked_harness.timeline.selection import Request
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.values import UNDO, Change, GitChange, Step, TimelineError

_BY_OTHER_MEANS = -1  # in place of the step that has undone a change


@dataclass
class Undo:
    steps: list[Step]
    plan: Plan
    history: History
    changes: list[Change | GitChange]
    passed_over: dict[str, str] = field(default_factory=dict)
    obstacles: dict[str, str] = field(default_factory=dict)
    applied: Applied = field(default_factory=Applied)

    @property
    def is_possible(self) -> bool:
        return not (self.plan.conflicts or self.obstacles)


def undo(timeline: Timeline, request: Request, caller: Agent | None, *, is_dry_run: bool, is_partial: bool) -> Undo:
    """Reverse the steps that a request names. If anything is in the way, nothing is changed.

    With `is_partial`, files that cannot be brought back or replaced are passed over.
    """
    storage = timeline.storage
    changes = selection.select(History(storage), request, caller)
    trees = _trees_of(changes, storage.root)
    # The look that opened the timeline has not covered other worktrees, or files outside the project.
    timeline.look(trees - {storage.root}, exactly=[each.path for each in changes if isinstance(each, Change)])
    result = _planned(timeline, request, caller)
    obstacles = applying.lost_versions(storage, result.plan, may_be_moved=True) | applying.open_databases(result.plan)
    if not (is_dry_run or result.plan.conflicts) and (is_partial or not obstacles):
        obstacles = applying.secure_the_present(timeline, result.plan)
        result = _planned(timeline, request, caller)  # a file that has now been read is known by another id
        obstacles |= applying.lost_versions(storage, result.plan)
        try:
            obstacles |= git_undo.branches_in_use(result.plan.git)
            result.obstacles = git_undo.obstacles(storage, result.plan.git, result.steps[0].id)
        except CannotRead as error:
            raise TimelineError(f"nothing was changed, because {error}") from error
    plan, history, changes = result.plan, result.history, result.changes
    if is_partial:
        result.passed_over = obstacles
        plan.files = {path: change for path, change in plan.files.items() if path not in obstacles}
        plan.git = [change for change in plan.git if git_undo.label(change) not in obstacles]
    else:
        result.obstacles |= obstacles
    if is_dry_run or not result.is_possible:
        return result

    subject = f"undo {listed([str(step.id) for step in result.steps], 8)}"
    if plan.files or plan.git:
        result.applied = applying.apply(timeline, plan, trees, UNDO, subject, caller)
        if caller is None:
            telling.tell_agents(storage.project, history, plan, result.steps)
    failed = result.applied.failed
    if plan.git and any(name not in plan.files for name in failed):
        return result
    # What --partial has passed over counts as undone, or a plain `undo` could never get past this step.
    reversed_now = (each for each in changes if not (isinstance(each, Change) and each.path in failed))
    steps.mark_undone(storage, reversed_now, result.applied.step or _BY_OTHER_MEANS)
    return result


def _planned(timeline: Timeline, request: Request, caller: Agent | None) -> Undo:
    storage, history = timeline.storage, History(timeline.storage)
    changes = selection.select(history, request, caller)
    plan = planning.plan_files(storage, history, [each for each in changes if isinstance(each, Change)])
    git_undo.add_to_plan(plan, storage, history, [each for each in changes if isinstance(each, GitChange)])
    return Undo([history.steps[each] for each in sorted({change.step for change in changes})], plan, history, changes)


def _trees_of(changes: Sequence[Change | GitChange], root: str) -> set[str]:
    """The project's working trees that these changes lie in."""
    folders = {each.path.rpartition("/")[0] for each in changes if isinstance(each, Change)}
    folders.update(git_undo.checkout_of(each.git_dir) for each in changes if isinstance(each, GitChange))
    return {root, *filter(None, (git.tree_of(folder, root) for folder in folders))}
