"""Decides before which calls a checkpoint is marked: those that could destroy work, and every so many edits."""

import os
from collections.abc import Iterator

from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.events import RunShell
from interlinked_harness.core.project.files import is_within, may_exist
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.touches import touches
from interlinked_harness.shell.options import Options

_EDITS = "edits"  # a tally
_GIT_OVERWRITES = {"--abort", "--skip", "--ours", "--theirs", "--merge", "--keep", "--reverse", "-R", "--"}


def endangered_trees(situation: Situation, *, is_risky: bool) -> list[str]:
    """Return the working trees in which a call could destroy work.

    `is_risky` means that the guard asks about the call, or allows it only as an exception.
    """
    event, effects = situation.event, situation.effects
    folders = [event.cwd, *(each.cwd for each in effects.commands)] if is_risky else []
    folders += (each.cwd for each in effects.commands if _git_may_discard(each) or _unpacks(each))
    if not (folders or effects.writes or effects.deletes):
        return []
    trees = trees_of([*folders, *_endangered(situation)], situation)
    return trees_of([situation.root], situation) if is_risky and not trees else trees


def count_edit(situation: Situation) -> tuple[list[str], int]:
    """Count an ordinary edit. Returns the trees that are due a routine checkpoint, and the number of the edit."""
    trees = trees_of([write.path for write in situation.effects.writes], situation)
    if not trees:
        return [], 0
    situation.new_tallies.append(_EDITS)
    earlier = assuming(0, situation.tally, _EDITS)  # which makes a checkpoint due
    is_due = earlier % situation.config.settings.checkpoints.every_edits == 0
    return trees if is_due else [], earlier + 1


def trees_of(paths: list[str], situation: Situation) -> list[str]:
    """The trees that hold these paths. Without `enable`, that is only a repository, and never the home folder."""
    real = (situation.real(path) for path in dict.fromkeys(paths) if not path.startswith(("/dev/", UNKNOWN)))
    trees = filter(None, dict.fromkeys(map(situation.tree_of, real)))
    if situation.config.enabled:
        return list(trees)
    return [tree for tree in trees if os.path.lexists(f"{tree}/.git") and not is_within(situation.home, tree)]


def _endangered(situation: Situation) -> Iterator[str]:
    """What would be deleted, or overwritten by a shell command."""
    call, effects = situation.event.call, situation.effects
    if any(UNKNOWN in each.path and not is_expendable(each.path, situation) for each in effects.deletes):
        yield situation.event.cwd
    if any(each.mode == "edit" and UNKNOWN in each.path for each in effects.writes):
        yield situation.event.cwd
    copies = (each.path for each in effects.writes if each.origin and UNKNOWN in each.path)
    yield from (path for path in copies if not is_expendable(path, situation))
    for touch in touches(situation):
        write = touch.write
        overwrites = Operation.EDIT in touch.operations and call and isinstance(call.intent, RunShell)
        is_lost = write is None or (overwrites and write.mode != "append")
        if is_lost and may_exist(touch.path) and not is_expendable(touch.path, situation):
            yield touch.path


def _unpacks(command: Command) -> bool:
    if command.remote or not command.args:
        return False
    if command.program in ("tar", "gtar", "bsdtar"):
        return "--extract" in command.args or ("x" in command.args[0] and not command.args[0].startswith("--"))
    return command.program == "unzip" and Options(command.args, "-d").has("-o")


def _git_may_discard(command: Command) -> bool:
    if command.program != "git" or command.remote or not command.args:
        return False
    if command.args[0] in ("restore", "rm"):
        return {"--staged", "-S", "--cached"}.isdisjoint(command.args)
    changes_files = command.args[0] in ("checkout", "merge", "rebase", "cherry-pick", "revert", "am", "reset", "apply")
    return changes_files and not _GIT_OVERWRITES.isdisjoint(command.args)
