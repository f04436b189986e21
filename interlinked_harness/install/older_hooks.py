"""Recognises the hook commands of the TypeScript Interlinked CLI, by what they run and not by what they mention."""

import os

from interlinked_harness.core.effects import Command
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.shell.nodes import TooComplex

OLDER_BRIDGE = "// interlinked-provider-bridge:"

_NAMES = ("interlinked-hook", "interlinked-activity.mjs", "hook-entry.js")
# Its commands look for their script, and say so if it is gone.
_PLUMBING = {
    *("[", "[[", "test", "true", "false", ":", "break", "exit", "exec", "command", "env", "sh", "bash", "cd", "pwd"),
    *("dirname", "git", "echo", "printf", "cat", "grep", "export", "set"),
}


def mentions_older_hook(text: str) -> bool:
    return any(name in text for name in (*_NAMES, OLDER_BRIDGE))


def runs_older_hook(text: str) -> bool:
    return any(map(_is_older_hook, _commands(text)))


def is_only_older_hook(text: str) -> bool:
    """Return True if a command runs the older hook and nothing else of substance.

    One that also runs something of the person's is theirs to change.
    """
    others = (each for each in _commands(text) if not _is_older_hook(each))
    return runs_older_hook(text) and all(each.program in _PLUMBING for each in others)


def _commands(text: str) -> list[Command]:
    if not mentions_older_hook(text):
        return []
    from interlinked_harness.shell.interpreter import shell_effects

    try:
        return shell_effects(text, "/", Pace(Place.KILLABLE)).commands
    except TooComplex:
        return []


def _is_older_hook(command: Command) -> bool:
    script = next((arg for arg in command.args if not arg.startswith("-")), "")
    name = os.path.basename(script if command.program == "node" else command.spelled)
    return name in _NAMES[:2] or (name == _NAMES[2] and "--runner" in command.args)
