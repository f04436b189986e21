"""Model which paths a `find` command selects, and what it does with them.

The model may select more than find does, but never less.
"""

import glob
import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.nodes import TooComplex

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_MOST_BRANCHES = 64
_PLAIN_REGEX = lazy_regex(r"(?:\^?\.\*)?/?((?:[\w-]|\\\.)+)(\$?)")


class Find(Struct):
    printed: list[Word] = []
    deleted: list[Word] = []
    runs: list[tuple[list[Word], list[Word]]] = []  # a command, and what it is run on


class _Tests(Struct, frozen=True):
    """The tests that one branch of a find expression has applied so far."""

    name: str = ""
    path: str = ""
    skips_root: bool = False
    holds_nothing: bool = False  # only empty files or symlinks

    def pattern(self) -> str:
        if self.name and self.path.endswith("/*"):
            return f"{self.path}*/{self.name}"
        return self.name or self.path or "*"


def names_matching(regex: str) -> list[str] | None:
    """Translate a simple regex such as `\\.pyc$|__pycache__` into globs for the paths in which it is found.

    Returns None if the regex is not that simple.
    """
    choices = [_PLAIN_REGEX.fullmatch(each) for each in re.split(r"\\?\|", regex.removeprefix("(").removesuffix(")"))]
    names: list[str] = []
    for choice in choices:
        if choice is None:
            return None
        name = "*" + choice[1].replace("\\", "")
        names += [name] if choice[2] else [f"{name}*", f"{name}*/**/*"]
    return names


def read_find(command: Command) -> Find:
    return _Reader(command).read()


class _Reader:
    def __init__(self, command: Command) -> None:
        args = [arg for arg in command.args if arg not in ("-H", "-L", "-P", "-E")]
        first_test = next((at for at, arg in enumerate(args) if arg.startswith("-") or arg in ("(", "!")), len(args))
        self._command = command
        self._roots = args[:first_test] or [Word(".")]
        self._remaining: Iterator[Word] = iter(args[first_test:])
        self._is_shallow = "-maxdepth 1 " in " ".join((*args, ""))
        self._find = Find()
        self._has_action = False

    def read(self) -> Find:
        branches = self._expression([_Tests()])
        if not self._has_action:
            self._find.printed = self._selected(branches) or [Word("")]
        return self._find

    def _expression(self, start: list[_Tests]) -> list[_Tests]:
        """Read an expression up to its closing parenthesis, recording its actions, and return its branches.

        An action applies only to the tests before it in its own branch, so `-delete -name x` deletes everything.
        """
        finished: list[_Tests] = []
        branches, negated = start, False
        for arg in takewhile(lambda word: word != ")", self._remaining):
            if arg in ("-o", "-or", ","):
                finished, branches = finished + branches, start
            elif not self._act(arg, branches):
                narrowed = self._expression(branches) if arg == "(" else self._test(arg, branches)
                branches = branches if negated else narrowed
            negated = arg in ("!", "-not")
            if len(finished) + len(branches) > _MOST_BRANCHES:
                raise TooComplex
        return finished + branches

    def _act(self, arg: str, branches: list[_Tests]) -> bool:
        if arg in _RUNS:
            argv = list(takewhile(lambda word: word not in (";", "+"), self._remaining))
            self._find.runs.append((argv, self._selected(branches)))
        elif arg == "-delete":
            self._find.deleted += self._selected(branches)
        elif arg in ("-print", "-print0"):
            self._find.printed += self._selected(branches)
        else:
            return False
        self._has_action = True
        return True

    def _test(self, test: str, branches: list[_Tests]) -> list[_Tests]:
        if test == "-empty":
            return [replace(each, holds_nothing=True) for each in branches]
        if test not in ("-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-type", "-xtype", "-mindepth"):
            return branches
        value = next(self._remaining, "*")
        spellings = dict.fromkeys((value, value.lower()) if test.startswith("-i") else (value,))
        if test.endswith("name") and test != "-wholename":
            return [replace(each, name=name) for each in branches for name in spellings]
        if test == "-regex":
            return [
                replace(each, name=name) for each in branches for name in names_matching(f"{value}$") or [each.name]
            ]
        if test.endswith(("path", "name")):
            paths = [path.removeprefix("./").removeprefix("*/") for path in spellings]
            return [replace(each, path=path) for each in branches for path in paths]
        skips_root, only_links = value not in ("d", "0"), value == "l"
        return [
            replace(each, skips_root=each.skips_root or skips_root, holds_nothing=each.holds_nothing or only_links)
            for each in branches
        ]

    def _selected(self, branches: list[_Tests]) -> list[Word]:
        selected: list[Word] = []
        for root in self._roots:
            start = root.pattern or glob.escape(root)
            for tests in (each for each in branches if not each.holds_nothing):
                pattern = f"{start.rstrip('/')}/{'' if self._is_shallow else '**/'}{tests.pattern()}"
                is_whole = tests == _Tests()
                selected.append(
                    Word.of(root if is_whole else pattern, start if is_whole else pattern, (self._command,))
                )
        return selected
