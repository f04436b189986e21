"""A shell's folder and variables at one point of a script.

After a branch there is more than one possibility, so the interpreter carries a few scopes at once.
"""

import glob
import os
from collections.abc import Iterable, Mapping

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Word

Value = tuple[Word, ...]  # more than one for an array, or for each line that `read` may be given

UNKNOWN_VALUE: Value = (Word(UNKNOWN),)
_MOST_SCOPES = 8
_MOST_VARIABLES = 256
_LONGEST_PATH = 4096


class Scope(Struct, frozen=True):
    cwd: str
    variables: dict[str, Value]
    environment: dict[str, str]  # the exported variables, as a program gets them
    succeeded: tuple[Command, ...] = ()

    @staticmethod
    def starting(cwd: str, environment: dict[str, str]) -> "Scope":
        return Scope(cwd, {name: (Word(value),) for name, value in environment.items()}, environment)

    def get(self, name: str) -> Value | None:
        """Return a variable's value, or None if the script has not set it. The agent's own shell still may have."""
        if name == "PWD":
            return (Word(self.cwd),)
        if name.isdigit() and name != "0" and "@" in self.variables:
            return self.variables["@"][int(name[:9]) - 1 : int(name[:9])] or (Word(""),)
        return self.variables.get("@" if name == "*" else name)

    def setting(self, values: Mapping[str, Value], *, export: bool = False) -> "Scope":
        if not values:
            return self
        variables, environment = {**self.variables, **values}, self.environment
        if exported := {name: " ".join(value) for name, value in values.items() if export or name in environment}:
            environment = environment | exported
        if len(variables) > _MOST_VARIABLES:  # keeps each copy cheap; a forgotten variable is merely unknown
            forgotten = next(name for name in variables if name != "HOME")
            del variables[forgotten]
            environment = environment.copy()
            environment.pop(forgotten, None)
        return Scope(self.cwd, variables, environment, self.succeeded)

    def in_folder(self, path: str) -> "Scope":
        cwd = os.path.normpath(absolute(path, self.cwd))
        variables = self.variables | {"OLDPWD": (Word(self.cwd),)}
        return Scope(cwd if len(cwd) <= _LONGEST_PATH else UNKNOWN, variables, self.environment, self.succeeded)

    def inherited(self) -> "Scope":
        """Return the scope that a child process starts with, which has only the exported variables."""
        exported = {name: value for name, value in self.variables.items() if name in self.environment}
        return Scope(self.cwd, exported, self.environment, self.succeeded)


def absolute(path: str, cwd: str) -> str:
    """Make a path absolute. One that starts with unknown text may already be absolute, so it is left as it is."""
    return path if path.startswith(("/", UNKNOWN)) else f"{cwd.rstrip('/')}/{path}"


def pattern_of(name: Word, cwd: str) -> str | None:
    return name.pattern and absolute(name.pattern, glob.escape(cwd))


def union(*groups: Iterable[Scope]) -> list[Scope]:
    distinct: list[Scope] = []
    for group in groups:
        for scope in group:
            if scope not in distinct:
                distinct.append(scope)
                if len(distinct) > _MOST_SCOPES**2:
                    distinct = narrowed(distinct, _MOST_SCOPES)
    return narrowed(distinct, _MOST_SCOPES)


def narrowed(scopes: list[Scope], most: int) -> list[Scope]:
    """Merge the scopes if there are more than `most`.

    The result has one scope per folder, in which each variable that differed is unknown.
    """
    if len(scopes) <= most:
        return scopes
    first, *others = scopes
    variables, environment = first.variables.copy(), first.environment.copy()
    for other in others:
        variables |= dict.fromkeys(_differences(variables, other.variables), UNKNOWN_VALUE)
        environment |= dict.fromkeys(_differences(environment, other.environment), UNKNOWN)
    folders = dict.fromkeys(scope.cwd for scope in scopes)
    if len(folders) > _MOST_SCOPES:
        return [Scope(UNKNOWN, variables, environment)]
    return [Scope(cwd, variables, environment) for cwd in folders]


def _differences(one: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    return [*(name for name, value in one.items() if other.get(name) != value), *(other.keys() - one.keys())]
