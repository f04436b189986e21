"""From a tool call to its effects."""

import os

from interlinked_harness.model.effects import UNKNOWN, Command, Effects, Write
from interlinked_harness.model.events import (
    ApplyPatch,
    CreateWorktree,
    EditFile,
    InsertText,
    Intent,
    ReadFile,
    RunShell,
    Unreadable,
    WriteFile,
)
from interlinked_harness.model.pace import Pace
from interlinked_harness.shell.interpreter import shell_effects
from interlinked_harness.writes.proposed import add_patch_effects, edit_write


def effects_of(intent: Intent | None, cwd: str, pace: Pace) -> Effects:
    effects = Effects()
    match intent:
        case RunShell(text):
            effects = shell_effects(text, cwd, pace)
            for command in effects.commands:
                _add_patches(command, pace, effects)
        case WriteFile(path, text) | InsertText(path, text):
            effects.writes.append(Write(os.path.join(cwd, path), text))
        case EditFile():
            effects.writes.append(edit_write(intent, cwd, pace))
        case ApplyPatch(text):
            add_patch_effects(text, cwd, pace, effects)
        case ReadFile(path):
            effects.reads.append(os.path.join(cwd, path))
        case CreateWorktree():
            effects.creates_worktree = True
        case None:
            pass
    return effects


def _add_patches(command: Command, pace: Pace, effects: Effects) -> None:
    if command.remote or "--help" in command.args:
        return
    if command.program in ("apply_patch", "applypatch"):
        text = "".join(command.args or command.stdin)
        if text.startswith(UNKNOWN):
            raise Unreadable("the patch is not in the command itself, so the files that it changes are unknown")
        add_patch_effects(text, command.cwd, pace, effects)
    elif command.program == "patch" or (command.program == "git" and command.args[:1] == ("apply",)):
        added = [line[1:] for line in "".join(command.stdin).splitlines() if line.startswith("+")]
        effects.writes.append(Write(f"{command.cwd}/{UNKNOWN}", "\n".join(added)))
