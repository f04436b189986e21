"""Reads parts of a shell call for the rules: its text, a command's options, and the commands before it."""

from collections.abc import Iterator
from itertools import pairwise

from interlinked_harness.core.effects import Command
from interlinked_harness.core.events import RunShell
from interlinked_harness.core.situation import Situation

_MOST_ARGUMENTS = 60


def call_text(situation: Situation) -> str:
    """Return the shell command as the agent wrote it, which shows where an unknown value would come from."""
    call = situation.event.call
    text = call.intent.command if call and isinstance(call.intent, RunShell) else ""
    situation.pace.scan(len(text))
    return text


def option_values(command: Command) -> Iterator[tuple[str, str]]:
    """Yield each argument paired with the next, so that `--env test` and `--env=test` give the same pair."""
    return pairwise(piece for arg in command.args[:_MOST_ARGUMENTS] for piece in arg.split("=", 1))


def earlier_commands(command: Command, situation: Situation) -> list[Command]:
    """List the commands that come before this one in the same call."""
    commands = situation.effects.commands
    situation.pace.spend(len(commands) // 4)
    return commands[: commands.index(command)] if command in commands else []
