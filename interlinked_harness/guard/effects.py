"""From a tool call to its effects."""

import os

from interlinked_harness.model.effects import Effects, Write
from interlinked_harness.model.events import (
    ApplyPatch,
    CreateWorktree,
    EditFile,
    InsertText,
    Intent,
    ReadFile,
    RunShell,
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
                if command.program in ("apply_patch", "applypatch") and not command.remote:
                    add_patch_effects("".join(command.args or command.stdin), command.cwd, pace, effects)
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
