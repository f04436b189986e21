"""Triggers written like a tool's usage line, for the many tools whose hazards are a subcommand and a flag."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from interlinked_harness.guard.rule import Trigger
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.effects import Command, Word

Test = Callable[[Command, Situation], object]

_INTERPRETERS = (
    *("python", "python2", "python3", *(f"python3.{minor}" for minor in range(6, 17)), "py", "php", "ruby"),
    *("node", "ts-node", "tsx", "sail", "symfony", "spring", "ddev", "lando", "cargo", "dotnet"),
)
# Tools that an interpreter may start, by the name of their script or of their package's folder.
_SCRIPTS = {
    "manage.py", "django", "django-admin", "alembic", "flask", "artisan", "console", "yii", "wp", "drush", "rails",
    "rake", "ace", "typeorm", "knex", "prisma", "sequelize", "sequelize-cli", "sqlx", "ef", "wrangler",
}  # fmt: skip
_INERT = {"--help", "-help", "--version", "--dry-run", "--dryrun", "--dry-run=true", "--pretend"}
_TAKE_NO_VALUE = {"--yes", "-y", "--debug", "--force", "--verbose", "--no-color", "--json", "--prod"}


def has_option(args: Iterable[str], *names: str) -> bool:
    return any(arg.partition("=")[0] in names and not arg.endswith("=false") for arg in args)


def after(args: Sequence[Word], subcommand: str) -> Sequence[Word] | None:
    """The arguments after a subcommand such as "kv key delete|rm", where `*` is any one word.

    A word that follows an option and is not the one we expect is taken for that option's value.
    """
    expected = subcommand.split()[::-1]
    for at, arg in enumerate(args):
        if not expected:
            return args[at:]
        if arg.startswith("-"):
            continue
        previous = args[at - 1] if at else ""
        if expected[-1] == "*" or arg in expected[-1].split("|"):
            expected.pop()
        elif not previous.startswith("-") or "=" in previous or previous in _TAKE_NO_VALUE:
            return None
    return None if expected else ()


def using(*usages: str, test: Test | None = None) -> tuple[Trigger, ...]:
    """A usage is a program, its subcommand, options that must be given, and `!`options that must not.

    Each word may have alternatives, as in "prisma db push --force-reset|--accept-data-loss !-h".
    """
    by_program: dict[str, list[_Usage]] = defaultdict(list)
    for usage in usages:
        programs, *words = usage.split()
        for program in programs.split("|"):
            by_program[program].append(_Usage(words))

    def matches(command: Command, situation: Situation) -> bool:
        situation.pace.spend(len(command.args) // 4)
        is_used = any(usage.fits(command.args) for usage in by_program[command.program])
        return is_used and (test is None or bool(test(command, situation)))

    return (tool(*by_program, test=matches),)


def tool(*programs: str, test: Test) -> Trigger:
    """Also finds a tool that its interpreter starts, as in `php artisan`. Help and dry runs never match."""
    names = frozenset(programs)

    def find(command: Command, situation: Situation) -> str | None:
        subject = command if command.program in names else _script_run_by(command)
        if subject is None or subject.program not in names or not _INERT.isdisjoint(subject.args):
            return None
        return command.text if test(subject, situation) else None

    return Trigger(tuple(sorted(names.union(_INTERPRETERS if names & _SCRIPTS else ()))), find)


def _script_run_by(command: Command) -> Command | None:
    for at, arg in enumerate(command.args[:6]):
        package = arg.partition("node_modules/")[2].partition("/")[0]
        for name in (arg.rpartition("/")[2], package):
            if name in _SCRIPTS:
                return replace(command, program=name, args=command.args[at + 1 :])
    return None


class _Usage:
    def __init__(self, words: list[str]) -> None:
        self._subcommand = " ".join(word for word in words if word[0] not in "-!")
        self._required = [word.split("|") for word in words if word[0] == "-"]
        self._excluded = [name for word in words if word[0] == "!" for name in word[1:].split("|")]

    def fits(self, args: Sequence[Word]) -> bool:
        return (
            after(args, self._subcommand) is not None
            and all(has_option(args, *names) for names in self._required)
            and not has_option(args, *self._excluded)
        )
