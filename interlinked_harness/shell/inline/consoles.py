"""Find the programs that a framework's console or a test runner is given to run."""

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from interlinked_harness.core.effects import Command, Word, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.syntax.profiles import is_runnable_test
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import ReadFile
from interlinked_harness.shell.scope import absolute


class Program(Struct, frozen=True):
    source: str
    language: str
    file: Word | None = None
    arguments: Sequence[Word] = ()
    is_console: bool = False
    environment_options: Sequence[str] = ()  # those of the console's options that choose its database


class _Console(Struct, frozen=True):
    language: str
    subcommands: str
    code_options: str = ""
    environment_options: str = ""
    valued: str = ""
    inert: str = ""


_DJANGO = _Console("python", "shell shell_plus", "-c --command", "--settings", "-i --interface -v --pythonpath")
CONSOLES = {
    **dict.fromkeys(("manage.py", "django-admin", "django"), _DJANGO),
    "flask": _Console("python", "shell", valued="-A --app -e --env-file"),
    # A sandbox rolls back whatever was done in it.
    "rails": _Console("ruby", "runner r console c", environment_options="-e --environment", inert="-s --sandbox"),
    "artisan": _Console("php", "tinker", "--execute", "--env"),
    "mix": _Console("elixir", "run eval", "-e --eval", valued="-r --require"),
    "iex": _Console("elixir", "mix", "-e --eval"),
}
_TAKES_CODE_AS_OPERAND = ("runner", "r", "eval")
_SCRIPT_ENDINGS = (".rb", ".php", ".exs")

_PYTHON_TESTS, _JS_TESTS = ("python", (".py",)), ("js", (".js", ".mjs", ".cjs", ".ts", ".mts", ".tsx", ".jsx"))
# For each runner, the argument that makes it run tests, if it needs one.
TEST_RUNNERS = {
    **dict.fromkeys(("pytest", "py.test", "unittest"), ("", _PYTHON_TESTS)),
    **dict.fromkeys(("jest", "vitest", "mocha", "ava", "tap"), ("", _JS_TESTS)),
    **dict.fromkeys(("node", "tsx"), ("--test", _JS_TESTS)),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "deno", "playwright"), ("test", _JS_TESTS)),
    "rspec": ("", ("ruby", (".rb",))),
}
_MAY_WIPE = lazy_regex(r"drop|\.del(?:ete\w{0,4})?\b|destroy|truncate|force: ?true|synchronize\(|call_command")
_MOST_TEST_FILES = 8


def console_programs(command: Command, read_file: ReadFile) -> Iterator[Program]:
    console = CONSOLES[command.program]
    options = Options(command.args, f"{console.code_options} {console.environment_options} {console.valued}")
    subcommand, *operands = options.operands or [Word("")]
    if subcommand not in console.subcommands.split() or options.has("--help", *console.inert.split()):
        return
    chosen = [f"--env={name}" for name in options.values(*console.environment_options.split())]
    file = operands[0] if operands and operands[0].endswith(_SCRIPT_ENDINGS) and " " not in operands[0] else None
    texts: list[str] = [*options.values(*console.code_options.split())]
    if file and not command.remote:
        yield Program("".join(read_file(file) or ()), console.language, file, operands[1:], True, chosen)
    elif subcommand in _TAKES_CODE_AS_OPERAND and not file and operands[:1] != ["-"]:
        texts += operands[:1]
    yield Program("\n".join(texts) or "".join(command.stdin), console.language, None, (), True, chosen)


def loaded_tests(command: Command, read_file: ReadFile, writes: Sequence[Write], pace: Pace) -> Iterator[Program]:
    """Yield the test files of the agent's that a runner would load, if they may wipe a database.

    Loading a file runs its top level, before any fixture has had the chance to choose another database.
    """
    needed, (language, endings) = TEST_RUNNERS[command.program]
    if command.remote or (needed and needed not in command.args):
        return
    names = [arg.partition("::")[0] for arg in command.args if not arg.startswith("-")]
    files = [name for name in names if name.endswith(endings) and "*" not in name]
    if not files:
        pace.spend(len(writes) // 4)
        written = (each.path for each in writes if each.path.endswith(endings) and is_runnable_test(each.path))
        folders = [os.path.normpath(absolute(name, command.cwd)) for name in names if "/" in name] or [command.cwd]
        files = [path for path in written if any(is_within(path, folder) for folder in folders[:_MOST_TEST_FILES])]
    for file in map(Word, files[:_MOST_TEST_FILES]):
        source = "".join(read_file(file) or ())
        pace.scan(len(source))
        if _MAY_WIPE.search(source):
            yield Program(source, language, file)
