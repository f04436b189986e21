"""How a rule is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from interlinked_harness.guard.deletion import Hazard, Loss
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.decisions import Action
from interlinked_harness.model.effects import Command, Write
from interlinked_harness.shell.options import Options

WRITE = "<write>"
WORKTREE_TOOL = "<worktree>"


@dataclass(frozen=True, slots=True)
class Call:
    """A command, with the arguments after its subcommand read as options."""

    command: Command
    options: Options
    situation: Situation


@dataclass(frozen=True, slots=True)
class Trigger:
    """`find` runs only for effects filed under one of `keys`, and names the part that matched."""

    keys: tuple[str, ...]
    find: Callable[[Any, Situation], str | None]


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """The tests judge `matches` and `ignores`, and check that each command quoted in `instead` passes."""

    id: str
    action: Action
    severity: Literal["critical", "high", "medium", "low"]
    when: tuple[Trigger, ...]
    reason: str
    instead: str
    matches: tuple[str, ...]
    ignores: tuple[str, ...]
    aliases: tuple[str, ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)


def command(*names: str, test: Callable[[Call], object] | None = None, valued: str = "") -> Trigger:
    """Each name is a program, or each is a program and its subcommand."""
    own_words = names[0].count(" ")

    def find(subject: Command, situation: Situation) -> str | None:
        options = Options(subject.args[own_words:], valued)
        if options.has("--help") or (test and not test(Call(subject, options, situation))):
            return None
        return subject.text

    return Trigger(names, find)


def deleting(hazard: Hazard, test: Callable[[Loss, Situation], bool] | None = None) -> Trigger:
    def find(loss: Loss, situation: Situation) -> str | None:
        return loss.description if test is None or test(loss, situation) else None

    return Trigger((hazard.value,), find)


def writing(find: Callable[[Write, Situation], str | None]) -> Trigger:
    return Trigger((WRITE,), find)
