"""How a rule is declared: the `Rule` class, and the functions that make its triggers.

The guard breaks a call into effects, such as a command, a write or a delete, and gives each effect a key. A command's
keys are its program (`git`) and its program with its first argument (`git push`). The keys of the other effects are the
constants below. A trigger lists the keys that it wants, and runs only for those effects.
"""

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
    """One command as a rule's test sees it, with the arguments after its subcommand parsed as options."""

    command: Command
    options: Options
    situation: Situation


class Use(Struct, frozen=True, eq=False):
    """An example call to a tool other than the shell, written with Claude Code's tool and argument names."""

    tool: str
    arguments: dict[str, object]


def write_of(path: str, content: str) -> Use:
    return Use("Write", {"file_path": path, "content": content})


def edit_of(path: str, old: str, new: str) -> Use:
    return Use("Edit", {"file_path": path, "old_string": old, "new_string": new})


def read_of(path: str) -> Use:
    return Use("Read", {"file_path": path})


class Trigger(Struct, frozen=True):
    """A condition under which a rule applies.

    `find` is called for each effect that has one of `keys`. It returns the text to show after "Matched:", or None if
    the rule does not apply.
    """

    keys: tuple[str, ...]
    find: Callable[[Any, Situation], str | None]


class Rule(Struct, frozen=True, eq=False):
    """One rule of the guard.

    `reason` says what the harm is, and `instead` says what to do. The tests check that the rule matches each example in
    `matches`, and that the guard passes each one in `ignores` and each command that `instead` quotes.
    """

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
    ships: bool = False  # it is about deploying, and is off unless `ask_before_shipping` or `rule_actions` is set
    example: Callable[[Situation], str | None] | None = None  # fits the command that `instead` quotes to the project
    advice: Callable[[Any, Situation], str | None] | None = None  # replaces `instead`, given the effect that matched

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)


def command(*names: str, test: Callable[[Call], object] | None = None, valued: str = "") -> Trigger:
    """Make a trigger for commands that pass `test`.

    The names are either all programs (`rm`), or all programs with a subcommand (`git push`). `valued` lists the options
    that take a value, separated by spaces.
    """
    own_words = names[0].count(" ")

    def find(subject: Command, situation: Situation) -> str | None:
        options = Options(subject.args[own_words:], valued)
        if options.has("--help") or (test and not test(Call(subject, options, situation))):
            return None
        return subject.text

    return Trigger(names, find)


def losing(*names: str, loss: Callable[[Call], str | None], valued: str = "") -> Trigger:
    """Make a trigger like `command` does, for a command that may destroy work.

    `loss` returns None if nothing would be lost, a description of what would, or an empty string if that is unknown.
    """
    own_words = names[0].count(" ")

    def find(subject: Command, situation: Situation) -> str | None:
        options = Options(subject.args[own_words:], valued)
        lost = None if options.has("--help") else loss(Call(subject, options, situation))
        if lost is None:
            return None
        return f"{subject.text} ({lost})" if lost else subject.text

    return Trigger(names, find)


def deleting(hazard: Hazard, test: Callable[[Loss, Situation], bool] | None = None) -> Trigger:
    """Make a trigger for a delete whose target is of this kind."""

    def find(loss: Loss, situation: Situation) -> str | None:
        return loss.description if test is None or test(loss, situation) else None

    return Trigger((hazard.value,), find)


def writing(find: Callable[[Write, Situation], str | None]) -> Trigger:
    """Make a trigger for a write to a file on this machine."""
    return Trigger((WRITE,), find)


def writing_afar(find: Callable[[Write, Situation], str | None]) -> Trigger:
    """A trigger for a write on another host or in a container."""
    return Trigger((REMOTE_WRITE,), find)


def touching(find: Callable[[Touch, Situation], str | None]) -> Trigger:
    """Make a trigger for each file that a call would write, move or delete, with globs expanded."""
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
    """Make a trigger for a pattern that was found in a script or a call, such as a fork bomb."""

    def find(subject: Construct, situation: Situation) -> str:
        return subject.text

    return Trigger((f"<{kind}>",), find)


def any_command(find: Callable[[Command, Situation], str | None]) -> Trigger:
    """Make a trigger that runs for every command of every call, so `find` must reject most of them cheaply."""
    return Trigger((ANY_COMMAND,), find)


def whole_call(find: Callable[[Effects, Situation], str | None]) -> Trigger:
    """A trigger that runs once for every call."""
    return Trigger((WHOLE_CALL,), find)
