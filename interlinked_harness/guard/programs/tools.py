"""Makes triggers for programs with subcommands, such as `aws s3 rm`, where options may stand between the words."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call, Trigger
from interlinked_harness.shell.options import Options

DELETE = "delete|del|destroy|remove|rm"

Test = Callable[[Call], object]

_OFF = ("false", "False", "0", "none")
_NEVER_VALUED = ("--", "--yes", "-y", "--debug", "--force", "--verbose", "--no-color", "--json", "--prod")
_DRY_RUN_OPTIONS = "-help --version --dry-run --dryrun --pretend"
_Path = list[frozenset[str]]


def is_on(options: Options, *names: str) -> bool:
    """Tell whether one of these switches is given and on.

    `--force=false` and `--dry-run=none` name a switch and leave it off.
    """
    last = [value for given, value in options.given if given in names][-1:]
    return bool(last) and last[0] not in _OFF


def having(*names: str) -> Test:
    return lambda call: is_on(call.options, *names)


def lacking(*names: str) -> Test:
    return lambda call: not is_on(call.options, *names)


def spells_out(args: Iterable[str], *names: str) -> bool:
    """Tell whether one of these switches is on, as `is_on` does, for a tool whose options cannot be bundled."""
    return any(arg.partition("=")[0] in names and not arg.endswith("=false") for arg in args)


def after(args: Sequence[Word], path: str) -> list[Word] | None:
    """Return the operands that follow a path of subcommands, or None if the arguments do not have that path."""
    return _after(_steps(path), args, Options(args), ())


class Tool(Struct, frozen=True, dict=True):
    """Describes the command line of a program with subcommands, to make triggers from.

    The fields that list names or options separate them by spaces. `valued` lists the options that take a value.
    """

    names: str
    valued: str = ""
    dry_run_options: str = "--dry-run"  # with one of these the tool changes nothing
    helps: str = "--help -h"
    uses_colons: bool = False  # `apps:destroy` is `apps destroy`
    uses_one_dash: bool = False  # `-force` is `--force`, as in Go's flag package

    def running(self, *paths: str, test: Test | None = None) -> Trigger:
        """Make a trigger for this tool being run with one of these paths of subcommands.

        In a path, `a|b` is either word and `*` is any. `test` gets the operands that follow the path.
        """
        wanted = [_steps(path) for path in paths or ("",)]

        def find(command: Command, situation: Situation) -> str | None:
            situation.pace.spend(len(command.args) // 8)
            args = self._respelled(command.args)
            possible = [path for path in wanted if all("*" in step or not step.isdisjoint(args) for step in path)]
            if not possible:
                return None
            options = Options(args, self.valued)
            if any(is_on(options, name) for name in self._inert) or options.operands[:1] == ["help"]:
                return None
            for rest in [_after(path, args, options, self.valued.split()) for path in possible]:
                if rest is not None:
                    options.operands = rest
                    if test is None or test(Call(command, options, situation)):
                        return command.text
            return None

        return Trigger(tuple(self.names.split()), find)

    @cached_property
    def _inert(self) -> set[str]:
        return set(f"{self.helps} {self.dry_run_options}".split()).difference(self.valued.split())

    def _respelled(self, args: Sequence[Word]) -> Sequence[Word]:
        if self.uses_one_dash:
            return [Word(f"-{arg}") if len(arg) > 2 and arg[0] == "-" and arg[1] != "-" else arg for arg in args]
        if self.uses_colons:
            words: list[Word] = []
            for arg in args:
                if "/" in arg or "=" in arg:
                    words.append(Word(arg))
                else:
                    words += map(Word, arg.split(":"))
            return words
        return args


def using(*usages: str, test: Test | None = None) -> tuple[Trigger, ...]:
    """Make a trigger for each usage.

    A usage is a program, its subcommands, options that must be given, and `!`options that must not.

    Each word may have alternatives, as in "prisma db push --force-reset|--accept-data-loss !-h". To many database
    tools `-h` is the host, so here it means help only where it is listed.
    """
    return tuple(_using(*usage.split(), test=test) for usage in usages)


def _using(programs: str, *words: str, test: Test | None) -> Trigger:
    required = [word.split("|") for word in words if word[0] == "-"]
    excluded = [*_DRY_RUN_OPTIONS.split(), *(name for word in words if word[0] == "!" for name in word[1:].split("|"))]

    def fits(call: Call) -> object:
        args = call.command.args
        is_used = all(spells_out(args, *names) for names in required) and not spells_out(args, *excluded)
        return is_used and (test is None or test(call))

    path = " ".join(word for word in words if word[0] not in "-!")
    return Tool(programs.replace("|", " "), helps="--help").running(path, test=fits)


def _steps(path: str) -> _Path:
    return [frozenset(step.split("|")) for step in path.split()]


def _after(path: _Path, args: Sequence[Word], options: Options, valued: Sequence[str]) -> list[Word] | None:
    """Match a path of subcommands against the operands, and return those that follow it, or None.

    No list of a tool's options stays complete, so the word after an unlisted option may be skipped as its value.
    """
    listed = (*_NEVER_VALUED, *valued)
    doubtful = {
        arg for before, arg in pairwise(args) if before[:1] == "-" and "=" not in before and before not in listed
    }
    operands, at = options.operands, 0
    for step in path:
        while at < len(operands) and "*" not in step and operands[at] not in step:
            if operands[at] not in doubtful:
                return None
            at += 1
        if at == len(operands):
            return None
        at += 1
    return operands[at:]
