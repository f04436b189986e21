"""Programs whose arguments spell a path through a tree of subcommands, with options anywhere along it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from interlinked_harness.guard.rule import Call, Trigger
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.effects import Command, Word
from interlinked_harness.shell.options import Options

DELETE = "delete|del|destroy|remove|rm"

_OFF = ("false", "False", "0", "none")
_Path = list[frozenset[str]]


def is_on(options: Options, *names: str) -> bool:
    """`--force=false` and `--dry-run=none` name a switch and leave it off."""
    last = [value for given, value in options.given if given in names][-1:]
    return bool(last) and last[0] not in _OFF


def having(*names: str) -> Callable[[Call], bool]:
    return lambda call: is_on(call.options, *names)


def lacking(*names: str) -> Callable[[Call], bool]:
    return lambda call: not is_on(call.options, *names)


@dataclass(frozen=True, slots=True)
class Tool:
    """Lists are separated by spaces."""

    names: str
    valued: str = ""
    rehearsals: str = "--dry-run"  # with one of these it changes nothing
    uses_colons: bool = False  # `apps:destroy` is `apps destroy`
    uses_one_dash: bool = False  # `-force` is `--force`, as in Go's flag package

    def running(self, *paths: str, test: Callable[[Call], object] | None = None) -> Trigger:
        """In a path, `a|b` is either word and `*` is any. `test` gets the operands that follow the path."""
        wanted = [[frozenset(step.split("|")) for step in path.split()] for path in paths or ("",)]
        inert = {"--help", "-h", *self.rehearsals.split()}.difference(self.valued.split())

        def find(command: Command, situation: Situation) -> str | None:
            situation.pace.spend(len(command.args) // 8)
            args = self._respelled(command.args)
            possible = [path for path in wanted if all("*" in step or not step.isdisjoint(args) for step in path)]
            if not possible:
                return None
            options = Options(args, self.valued)
            if any(is_on(options, name) for name in inert) or options.operands[:1] == ["help"]:
                return None
            operands, doubtful = options.operands, self._possible_values(args)
            for path in possible:
                if (rest := _after(path, operands, doubtful)) is not None:
                    options.operands = rest
                    if test is None or test(Call(command, options, situation)):
                        return command.text
            return None

        return Trigger(tuple(self.names.split()), find)

    def _respelled(self, args: Sequence[Word]) -> Sequence[Word]:
        if self.uses_one_dash:
            return [Word(f"-{arg}") if len(arg) > 2 and arg[0] == "-" != arg[1] else arg for arg in args]
        if self.uses_colons:
            return [Word(part) for arg in args for part in ([arg] if "/" in arg or "=" in arg else arg.split(":"))]
        return args

    def _possible_values(self, args: Sequence[Word]) -> set[str]:
        """No list of a tool's options stays complete, so the word after an unlisted one may be its value."""
        listed = ("--", *self.valued.split())
        return {
            arg for before, arg in pairwise(args) if before[:1] == "-" and "=" not in before and before not in listed
        }


def _after(path: _Path, operands: list[Word], doubtful: set[str]) -> list[Word] | None:
    at = 0
    for step in path:
        while at < len(operands) and "*" not in step and operands[at] not in step:
            if operands[at] not in doubtful:
                return None
            at += 1
        if at == len(operands):
            return None
        at += 1
    return operands[at:]
