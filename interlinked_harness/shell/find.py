"""What a `find` command selects, and what it does with it."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from interlinked_harness.model.effects import Command, Word

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")


@dataclass(slots=True)
class Find:
    selected: list[Word] = field(default_factory=list)  # may stand for more than find selects, never for less
    deletes: bool = False
    runs: list[list[Word]] = field(default_factory=list)


@dataclass(slots=True)
class _Tests:
    names: list[str] = field(default_factory=list)
    only_empty: bool = False
    shallow: bool = False
    skips_root: bool = False


def read_find(command: Command) -> Find:
    args = [arg for arg in command.args if arg not in ("-H", "-L", "-P", "-E")]
    first_test = next((at for at, arg in enumerate(args) if arg.startswith("-") or arg in ("(", "!")), len(args))
    find = Find()
    tests = _read_expression(args[first_test:], find)
    for root in [] if tests.only_empty else args[:first_test] or [Word(".")]:
        if not tests.names and not tests.skips_root:
            find.selected.append(Word.of(root, root.pattern or glob.escape(root), (command,)))
            continue
        folder = (root.pattern or glob.escape(root)).rstrip("/") + ("" if tests.shallow else "/**")
        find.selected += (Word.of(f"{folder}/{name}", f"{folder}/{name}", (command,)) for name in tests.names or "*")
    return find


def _read_expression(args: Sequence[Word], find: Find) -> _Tests:
    tests = _Tests()
    negated_groups = [False]
    previous = ""
    remaining = iter(args)
    for arg in remaining:
        negated = negated_groups[-1] != (previous in ("!", "-not"))
        if arg in _RUNS:
            find.runs.append(list(takewhile(lambda word: word not in (";", "+"), remaining)))
        elif arg in _NAME_TESTS:
            name = next(remaining, "*")
            if not negated:
                tests.names.append(name.removeprefix("./").removeprefix("*/"))
        elif arg == "-o" and previous == "-prune":
            tests.names.clear()  # the names so far are the ones that it leaves out
        elif arg == "(":
            negated_groups.append(negated)
        elif arg == ")" and len(negated_groups) > 1:
            negated_groups.pop()
        elif arg == "-maxdepth":
            tests.shallow = next(remaining, "") == "1"
        elif arg in ("-type", "-mindepth"):
            tests.skips_root |= next(remaining, "") not in ("d", "0")
        find.deletes |= arg == "-delete"
        tests.only_empty |= arg == "-empty" and not negated and not find.deletes and "-o" not in args
        previous = arg
    return tests
