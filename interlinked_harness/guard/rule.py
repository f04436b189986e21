"""How a rule is declared."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Command, Construct, Effects, McpCall, Read, Write
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.deletion import Hazard, Loss
from interlinked_harness.guard.touches import Touch
from interlinked_harness.shell.options import Options

WRITE = "<write>"
REMOTE_WRITE = "<remote write>"
TOUCH = "<touch>"
TOUCH_BY_READING = "<read>"
SHOW = "<show>"
FETCH = "<fetch>"
SEND = "<send>"
MCP = "<mcp>"
ANY_COMMAND = "<command>"
WHOLE_CALL = "<call>"
AFTER_CALL = "<after>"

Severity = Literal["critical", "high", "medium", "low"]


class Call(Struct, frozen=True):
    """A command, with the arguments after its subcommand read as options."""

    command: Command
    options: Options
    situation: Situation


class Use(Struct, frozen=True, eq=False):
    """An example that is not a shell command, in Claude Code's terms."""

    tool: str
    arguments: dict[str, object]


def write_of(path: str, content: str) -> Use:
    return Use("Write", {"file_path": path, "content": content})


def edit_of(path: str, old: str, new: str) -> Use:
    return Use("Edit", {"file_path": path, "old_string": old, "new_string": new})


def read_of(path: str) -> Use:
    return Use("Read", {"file_path": path})


class Trigger(Struct, frozen=True):
    """When a rule applies. `find` runs only for effects filed under one of `keys`, and names what matched."""

    keys: tuple[str, ...]
    find: Callable[[Any, Situation], str | None]


class Rule(Struct, frozen=True, eq=False):
    """One rule of the guard. The tests judge `matches`, `ignores` and each command that `instead` quotes."""

    id: str
    action: Action
    severity: Severity
    when: tuple[Trigger, ...]
    reason: str
    instead: str
    matches: tuple[str | Use, ...] = ()
    ignores: tuple[str | Use, ...] = ()
    aliases: tuple[str, ...] = ()
    repeats: bool = False  # its warning is given every time
    ships: bool = False  # it passes in silence, unless `ask_before_shipping` or `rule_actions` gives it an action
    example: Callable[[Situation], str | None] | None = None  # fits the command that `instead` quotes to the project
    advice: Callable[[Any, Situation], str | None] | None = None  # replaces `instead`, given the effect that matched

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)


def command(*names: str, test: Callable[[Call], object] | None = None, valued: str = "") -> Trigger:
    """A trigger for commands. Each name is a program, or each is a program and its subcommand."""
    own_words = names[0].count(" ")

    def find(subject: Command, situation: Situation) -> str | None:
        options = Options(subject.args[own_words:], valued)
        if options.has("--help") or (test and not test(Call(subject, options, situation))):
            return None
        return subject.text

    return Trigger(names, find)


def losing(*names: str, loss: Callable[[Call], str | None], valued: str = "") -> Trigger:
    """Like `command`, for one that may lose something. `loss` says what, if that is known, or None for nothing."""
    own_words = names[0].count(" ")

    def find(subject: Command, situation: Situation) -> str | None:
        options = Options(subject.args[own_words:], valued)
        lost = None if options.has("--help") else loss(Call(subject, options, situation))
        return lost if lost is None else f"{subject.text} ({lost})" if lost else subject.text

    return Trigger(names, find)


def deleting(hazard: Hazard, test: Callable[[Loss, Situation], bool] | None = None) -> Trigger:
    def find(loss: Loss, situation: Situation) -> str | None:
        return loss.description if test is None or test(loss, situation) else None

    return Trigger((hazard.value,), find)


def writing(find: Callable[[Write, Situation], str | None]) -> Trigger:
    return Trigger((WRITE,), find)


def writing_afar(find: Callable[[Write, Situation], str | None]) -> Trigger:
    """A trigger for a write on another host or in a container."""
    return Trigger((REMOTE_WRITE,), find)


def touching(find: Callable[[Touch, Situation], str | None]) -> Trigger:
    return Trigger((TOUCH,), find)


def showing(find: Callable[[Read, Situation], str | None]) -> Trigger:
    """A trigger for a file whose content would reach the model."""
    return Trigger((SHOW,), find)


def fetching(find: Callable[[str, Situation], str | None]) -> Trigger:
    return Trigger((FETCH,), find)


def sending(find: Callable[[Effects, Situation], str | None]) -> Trigger:
    """A trigger for a call in which an agent's own tool uploads files."""
    return Trigger((SEND,), find)


def calling_mcp(find: Callable[[McpCall, Situation], str | None]) -> Trigger:
    return Trigger((MCP,), find)


def construct(kind: str) -> Trigger:
    def find(subject: Construct, situation: Situation) -> str:
        return subject.text

    return Trigger((f"<{kind}>",), find)


def any_command(find: Callable[[Command, Situation], str | None]) -> Trigger:
    """A trigger for every command of every call, so `find` must rule most of them out at a glance."""
    return Trigger((ANY_COMMAND,), find)


def whole_call(find: Callable[[Effects, Situation], str | None]) -> Trigger:
    """A trigger that runs once for every call."""
    return Trigger((WHOLE_CALL,), find)
