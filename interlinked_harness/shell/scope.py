"""A shell's folder and variables at one point of a script.

After a branch there is more than one possibility, so the interpreter carries a few scopes at once.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from interlinked_harness.model.effects import UNKNOWN, Word

Value = tuple[Word, ...]  # more than one for an array, or for each line that `read` may be given

UNKNOWN_VALUE: Value = (Word(UNKNOWN),)
_MOST_SCOPES = 8
_MOST_VARIABLES = 256


@dataclass(frozen=True, slots=True)
class Scope:
    cwd: str
    variables: Mapping[str, Value]
    exported: frozenset[str]

    @classmethod
    def starting(cls, cwd: str, environment: Mapping[str, str]) -> Self:
        return cls(cwd, {name: (Word(value),) for name, value in environment.items()}, frozenset(environment))

    def get(self, name: str) -> Value | None:
        """None for a variable that the script has not set, which the agent's own shell may have."""
        if name == "PWD":
            return (Word(self.cwd),)
        if name.isdigit() and name != "0" and "@" in self.variables:
            return self.variables["@"][int(name[:9]) - 1 : int(name[:9])] or (Word(""),)
        return self.variables.get("@" if name == "*" else name)

    def setting(self, values: Mapping[str, Value], *, export: bool = False) -> Self:
        variables = {**self.variables, **values}
        if len(variables) > _MOST_VARIABLES:  # keeps each copy cheap; a forgotten variable is merely unknown
            del variables[next(name for name in variables if name != "HOME")]
        exported = frozenset((self.exported | values.keys()) & variables.keys()) if export else self.exported
        return replace(self, variables=variables, exported=exported)

    def in_folder(self, path: str) -> Self:
        return replace(self.setting({"OLDPWD": (Word(self.cwd),)}), cwd=os.path.normpath(absolute(path, self.cwd)))

    def environment(self) -> dict[str, Value]:
        return {name: self.variables[name] for name in self.exported if name in self.variables}

    def inherited(self) -> Self:
        """What a child process is given."""
        return replace(self, variables=self.environment())


def absolute(path: str, cwd: str) -> str:
    """A path that starts with unknown text may itself be absolute, so it stays as it is."""
    return path if path.startswith(("/", UNKNOWN)) else f"{cwd.rstrip('/')}/{path}"


def union(*groups: Iterable[Scope]) -> list[Scope]:
    """The distinct scopes. Too many become one per folder, in which whatever differs is unknown."""
    distinct: list[Scope] = []
    for group in groups:
        distinct += (scope for scope in group if not any(scope is other or scope == other for other in distinct))
    if len(distinct) <= _MOST_SCOPES:
        return distinct
    folders = list(dict.fromkeys(scope.cwd for scope in distinct))
    first = distinct[0]
    shared = {
        name: value if all(scope.variables.get(name) == value for scope in distinct) else UNKNOWN_VALUE
        for name, value in first.variables.items()
    }
    return [Scope(cwd, shared, first.exported) for cwd in (folders if len(folders) <= _MOST_SCOPES else [UNKNOWN])]
