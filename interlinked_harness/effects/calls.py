"""From a tool call to its effects."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from interlinked_harness.core.effects import UNKNOWN, Command, Construct, Delete, Effects, McpCall, Read, Write
from interlinked_harness.core.events import (
    ApplyPatch,
    CreateWorktree,
    DeleteFile,
    Discard,
    EditFile,
    Event,
    Fetch,
    InsertText,
    Intent,
    ReadFile,
    RunShell,
    SendOut,
    Several,
    ToolCall,
    Unreadable,
    WriteFile,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.effects.edits import add_patch_effects, edit_write

if TYPE_CHECKING:
    from interlinked_harness.shell.disk import OwnFile

_TRIAL_RUNS = {"--check", "--stat", "--numstat", "--dry-run"}
_DIFF_HEADER = lazy_regex(r"^\+\+\+ b/([^\t\r\n]+)", re.M)


def effects_of(call: ToolCall | None, cwd: str, pace: Pace, own_file: "OwnFile" = lambda path: None) -> Effects:
    """Work out what a call would do. With no call, the event itself is the creation of a worktree."""
    intent = call.intent if call else CreateWorktree()
    if isinstance(intent, RunShell):
        from interlinked_harness.shell.interpreter import shell_effects  # slow to import, and only a command needs it

        effects = shell_effects(intent.command, cwd, pace, own_file=own_file)
    else:
        effects = Effects()
    _add(intent, cwd, pace, effects)
    if call and call.common_name.startswith("mcp__"):
        effects.mcp_calls.append(McpCall(call.common_name, call.arguments))
    return effects


def effects_of_edit(event: Event) -> Effects:
    """Work out which files a file tool changed from the event after it, for when the call was not recorded."""
    call = event.call
    if call is None or not event.is_file_edit:
        return Effects()
    if isinstance(call.intent, EditFile):  # working out its result would search the file for text that is gone
        call = replace(call, intent=InsertText(call.intent.path, ""))
    return effects_of(call, event.cwd, Pace(Place.KILLABLE))


def _add(intent: Intent | None, cwd: str, pace: Pace, effects: Effects) -> None:
    pace.spend()
    match intent:
        case RunShell():
            for command in effects.commands:
                _add_patches(command, pace, effects)
        case DeleteFile(path):
            effects.deletes.append(Delete(os.path.join(cwd, path), recursive=os.path.isdir(os.path.join(cwd, path))))
        case WriteFile(path, text):
            effects.writes.append(Write(os.path.join(cwd, path), text, is_whole=True))
        case InsertText(path, text):
            effects.writes.append(Write(os.path.join(cwd, path), text, mode="edit"))
        case EditFile():
            effects.writes.append(edit_write(intent, cwd, pace, effects))
        case ApplyPatch(text):
            add_patch_effects(text, cwd, pace, effects)
        case ReadFile(path, is_partial):
            effects.reads.append(Read(os.path.join(cwd, path), is_partial=is_partial))
        case Several(parts):
            for part in parts:
                _add(part, cwd, pace, effects)
        case Fetch() | SendOut() | Discard() | CreateWorktree():
            _add_beyond_files(intent, cwd, effects)
        case None:
            pass


def _add_beyond_files(intent: Fetch | SendOut | Discard | CreateWorktree, cwd: str, effects: Effects) -> None:
    match intent:
        case Fetch(url):
            effects.fetches.append(url)
        case SendOut(paths):
            effects.sends_out = True
            effects.sent_files += (os.path.join(cwd, os.path.expanduser(path)) for path in paths)
        case Discard(what):
            effects.constructs.append(Construct("discard", what))
        case CreateWorktree():
            effects.creates_worktree = True


def _add_patches(command: Command, pace: Pace, effects: Effects) -> None:
    if command.remote or "--help" in command.args:
        return
    if command.program in ("apply_patch", "applypatch"):
        text = "".join(command.args or command.stdin)
        if text.startswith(UNKNOWN):
            raise Unreadable("the patch is not in the command itself, so the files that it changes are unknown")
        add_patch_effects(text, command.cwd, pace, effects)
    elif command.program == "patch" or (command.program == "git" and command.args[:1] == ("apply",)):
        effects.writes += _diff_writes(command) if _TRIAL_RUNS.isdisjoint(command.args) else ()


def _diff_writes(command: Command) -> Iterator[Write]:
    """The writes of a diff on standard input. Only git's own headers say for certain which file is meant."""
    unnamed, *sections = _DIFF_HEADER.split("".join(command.stdin))
    for name, text in ((UNKNOWN, unnamed), *zip(sections[::2], sections[1::2], strict=True)):
        added = (line[1:] for line in text.splitlines() if line.startswith("+"))
        yield Write(f"{command.cwd}/{name}", "\n".join(added), mode="edit", by=command)
