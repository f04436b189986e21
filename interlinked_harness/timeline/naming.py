"""Works out from a call's effects what the timeline must save before the call, and where to look afterwards."""

import os

from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.project.files import may_exist
from interlinked_harness.core.situation import Situation
from interlinked_harness.effects.planned_writes import may_change_unnamed
from interlinked_harness.guard.credential_files import holds_credentials
from interlinked_harness.guard.deletion import is_cache_or_temporary
from interlinked_harness.guard.touches import Touch, touches
from interlinked_harness.timeline import triggers
from interlinked_harness.timeline.git_use import git_use_of
from interlinked_harness.timeline.plans import CallPlan

_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_GIT_PRUNERS = ("gc", "prune", "repack", "reflog", "filter-branch", "filter-repo", "maintenance")


def fill_in(plan: CallPlan, situation: Situation, *, is_risky: bool) -> None:
    """Fill in the plan for a call. `is_risky` means that the guard asks about it, or allows it only as an exception."""
    for touch in touches(situation):
        if _is_followed(touch, situation):
            _add(plan, touch, situation)
    commands = [each for each in situation.effects.commands if not each.remote]
    if may_change_unnamed(situation):
        trees = triggers.trees_of([situation.event.cwd, *(each.cwd for each in commands)], situation)
        plan.trees = _encoded(trees or triggers.trees_of([situation.root], situation))
    plan.own_commands = [_encoded(list(each.args)) for each in commands if each.program == "interlinked"]
    plan.git_use = int(git_use_of(situation.effects))
    plan.prunes_git = any(map(_prunes_git, commands))

    due = triggers.endangered_trees(situation, is_risky=is_risky)
    if not due:
        due, plan.routine_edit = triggers.count_edit(situation)
    plan.checkpoint_trees = _encoded(due)
    plan.is_followed = bool(plan.named or plan.trees or due)


def _is_followed(touch: Touch, situation: Situation) -> bool:
    path = touch.path
    if UNKNOWN in path or "\0" in path or not path.startswith("/") or path.startswith(_NOT_FILES):
        return False
    if Operation.DELETE not in touch.operations and os.path.isdir(path):
        return False  # which of its files are written shows only afterwards
    if situation.tree_of(path):
        return bool(triggers.trees_of([os.path.dirname(path)], situation))
    if not situation.config.enabled:
        return False
    if is_cache_or_temporary(path, situation.home) and not situation.event.is_file_edit:
        # A command's own scratch files would bury the steps that matter.
        return os.path.isfile(path) and not situation.knows(f"wrote {path}")
    return True


def _add(plan: CallPlan, touch: Touch, situation: Situation) -> None:
    path = os.fsencode(touch.path)
    plan.named.append(path)
    if touch.write and touch.write.text and holds_credentials(touch.path):
        plan.writes_credentials = True
    if not may_exist(touch.path):
        return
    is_removed = Operation.DELETE in touch.operations
    (plan.removed if is_removed else plan.overwritten).append(path)
    if is_removed and touch.write and not touch.is_folder and _may_be_saved(touch.path, situation):
        plan.moved.append(path)
    keeps_content = touch.write is not None and (is_removed or touch.write.mode == "append")
    is_temporary = situation.tree_of(touch.path) is None and is_cache_or_temporary(touch.path, situation.home)
    if keeps_content or is_temporary:
        plan.harmless.append(path)


def _may_be_saved(path: str, situation: Situation) -> bool:
    config = situation.config
    return config.enabled and not any(
        matches_any(config.settings.timeline.exclude, each) for each in _names(path, situation)
    )


def _names(path: str, situation: Situation) -> list[str]:
    """A path as globs see it, and each folder above it."""
    parts = situation.name_of(path).split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _prunes_git(command: Command) -> bool:
    return command.program == "git" and bool(command.args) and command.args[0] in _GIT_PRUNERS


def _encoded(texts: list[str]) -> list[bytes]:
    return [text.encode(errors="surrogateescape") for text in texts]
