"""Tells which commands run tests, and which tests they select."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_place
from interlinked_harness.core.syntax.profiles import is_runnable_test
from interlinked_harness.shell.options import Options


class _Runner(NamedTuple):
    """A test runner's options, by what they do. Each field is a list separated by spaces."""

    valued: str = ""  # the options that take a value
    filters: str = ""  # those that leave some tests out
    inert: str = ""  # those with which no test runs


_PYTEST = _Runner(
    "-k -m -p -c -o -W -n -r --deselect --ignore --ignore-glob --rootdir --maxfail --tb --cov --cov-report --junitxml "
    "--timeout --durations --basetemp --color --dist --log-level --override-ini --ds",
    "-k -m --deselect --ignore --ignore-glob --lf --last-failed --sw --stepwise --testmon --splits",
    "--co --collect-only --fixtures --markers --setup-plan",
)
_SCRIPT = _Runner(
    "-t --testNamePattern -g --grep -f --fgrep -c --config --reporter --project --root --dir --timeout -r --require "
    "--testPathIgnorePatterns --exclude --ignore --maxWorkers --workers --shard --import --test-name-pattern "
    "--test-reporter --environment --pool --coverageDirectory --outputFile --cacheDirectory --grep-invert",
    "-t --testNamePattern -g --grep -f --fgrep --grep-invert --testPathIgnorePatterns --exclude --ignore --shard -o "
    "--onlyChanged --onlyFailures --changed --last-failed --test-name-pattern --test-skip-pattern --test-only",
    "--listTests --list --showConfig",
)
_RUNNERS = {
    "pytest": _PYTEST,
    "unittest": _Runner("-k -s -p -t --pattern --start-directory", "-k -p --pattern"),
    "django": _Runner("-k -v -p --verbosity --settings --parallel --tag --exclude-tag", "-k -p --tag --exclude-tag"),
    **dict.fromkeys(("jest", "vitest", "mocha", "node", "bun", "playwright"), _SCRIPT),
    "go": _Runner(
        "--run --skip --count --timeout --tags --coverprofile --p --parallel", "--run --skip --short", "--list --c"
    ),
    "cargo": _Runner(
        "-p --package --features -F --target --test --bin --manifest-path -j --skip --test-threads",
        "--test --bin --doc --skip --ignored",
        "--no-run --list",
    ),
}
_SUBCOMMANDS = {"bun": "test", "playwright": "test", "go": "test", "cargo": "test"}
_MATCH_FILE_NAMES = ("jest", "vitest", "bun", "playwright")  # as in `vitest run cart`
_PLAIN_NAME = lazy_regex(r"[\w./-]+")
_MOST_MATCHED = 50
_NOT_SELECTIONS = ("run", "related", "discover", "nextest")
_LAUNCHERS = (
    "make",
    "gmake",
    "just",
    "task",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "turbo",
    "nx",
    "lerna",
    "hatch",
    "pdm",
    "poe",
)
_ALWAYS_TESTS = ("tox", "nox")
_ABOUT_TESTS = lazy_regex(r"(?i)(?<![a-z])(?:run)?tests?(?![a-z])|^t$")
_CHOOSING_KEYS = ("testpaths", "python_", "norecursedirs")
_PYTHON_MODULES = ("pytest", "unittest", "django", "tox", "nox")


class Invocation(NamedTuple):
    """A command that runs tests, and the tests that it selects."""

    command: Command
    runner: str  # empty for a script or a task, which chooses its own
    paths: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()


def invocation_of(command: Command) -> Invocation | None:
    """The test run that a command is, or None. A task counts if its name says that it runs tests."""
    runner, args = _runner_and_arguments(command)
    if runner in _ALWAYS_TESTS or (not runner and _is_a_test_task(command)):
        passed_on = Options(command.args).after_dashes or ()
        return _selecting(command, "", _PYTEST if runner else _SCRIPT, passed_on)
    if runner == "pytest":
        args = [*map(Word, command.env.get("PYTEST_ADDOPTS", "").split()), *args]
    if runner == "go":  # whose long options have one dash
        args = [Word(f"-{each}") if each.startswith("-") and not each.startswith("--") else each for each in args]
    return _selecting(command, runner, _RUNNERS[runner], args) if runner else None


def invocations_within(commands: Sequence[Command]) -> list[Invocation]:
    """The runners that a script starts. An argument that it takes from an unset variable is taken to be empty."""
    known = (structs.replace(each, args=tuple(arg for arg in each.args if UNKNOWN not in arg)) for each in commands)
    return [each for each in map(invocation_of, known) if each and each.runner]


def may_launch_tests(command: Command) -> bool:
    """Whether a command runs a script or a task, of which only the output shows what it does."""
    if command.program in _LAUNCHERS or "/" in command.spelled or command.program.endswith((".sh", ".py")):
        return not Options(command.args).has("-c", "-e")
    is_interpreter = command.program in ("python", "node", "sh", "bash", "zsh", "tsx", "docker", "coverage")
    return is_interpreter and bool(command.args) and not Options(command.args, in_order=True).has("-c", "-e", "-")


def is_git(command: Command, *subcommands: str) -> bool:
    return command.program == "git" and bool(command.args) and command.args[0] in subcommands


def _runner_and_arguments(command: Command) -> tuple[str, Sequence[Word]]:
    program, args = command.program, command.args
    if program in ("python", "coverage") and "-m" in args[:-1]:
        at = args.index("-m")
        if args[at + 1] in _PYTHON_MODULES:
            program, args = str(args[at + 1]), args[at + 2 :]  # a `Word` could not be stored
    elif program in ("python", "coverage") and (scripts := [each for each in args[:3] if each.endswith("manage.py")]):
        program, args = "django", args[args.index(scripts[0]) + 1 :]
    program = {"py.test": "pytest", "manage.py": "django", "django-admin": "django", "_mocha": "mocha"}.get(
        program, program
    )
    if program == "node":
        return ("node", args) if "--test" in args else ("", ())
    if program == "django" or program in _SUBCOMMANDS:
        return (program, args[1:]) if args[:1] in (("test",), ("nextest",)) else ("", ())
    return (program, args) if program in _RUNNERS or program in _ALWAYS_TESTS else ("", ())


def _is_a_test_task(command: Command) -> bool:
    if command.program in _LAUNCHERS:
        operands = Options(command.args).operands[:3]
        return any(map(_ABOUT_TESTS.search, operands)) and {"install", "add", "i", "remove", "exec"}.isdisjoint(
            operands
        )
    is_script = "/" in command.spelled and command.program not in ("python", "node", "test")
    return is_script and bool(_ABOUT_TESTS.search(os.path.basename(command.spelled)))


def _selecting(command: Command, name: str, runner: _Runner, args: Sequence[Word]) -> Invocation | None:
    """Read from a runner's arguments which tests it selects. Returns None if it would run none, as with `--help`."""
    options = Options([each for each in args if each != "--"], runner.valued)
    if options.has("--help", "-h", "--version", *runner.inert.split()) or options.operands[:1] in (["list"], ["bench"]):
        return None
    paths: list[str] = []
    names = [str(each) for each in options.values("-k", "-t", "--testNamePattern", "-g", "--grep", "--run")]
    for operand in (each for each in options.operands if each not in _NOT_SELECTIONS):
        path, test = _path_and_test(operand, command.cwd)
        if not path and name in _MATCH_FILE_NAMES and (files := _test_files_like(operand, command.cwd)):
            paths += files
            continue
        paths += filter(None, [path])
        names += filter(None, [test])
    filters = (f"{option} {value or ''}".strip() for option, value in options.given if option in runner.filters.split())
    overrides = (f"-o {each}" for each in options.values("-o", "--override-ini") if each.startswith(_CHOOSING_KEYS))
    return Invocation(command, name, tuple(paths), tuple(names), (*filters, *overrides))


def _test_files_like(text: str, cwd: str) -> list[str]:
    """Return the test files that have this text in their path, or none if they are too many to record."""
    if UNKNOWN in cwd or not _PLAIN_NAME.fullmatch(text):
        return []
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f"*{text}*")
    paths = (os.path.join(cwd, name) for name in assuming([], git.paths, cwd, *listing))
    files = [real_place(path) for path in paths if is_runnable_test(path)]
    return files if len(files) <= _MOST_MATCHED else []


def _path_and_test(operand: str, cwd: str) -> tuple[str, str]:
    """Split an operand into the file or folder that it names and the test within it. Either may be empty."""
    name, _, test = operand.partition("::")
    if UNKNOWN in name or UNKNOWN in cwd:
        return "", operand
    if "*" in name:
        name = os.path.dirname(name.partition("*")[0]) or "."
    path = os.path.normpath(os.path.join(cwd, name.removesuffix("...").partition(":")[0]))
    if os.path.exists(path) and name:
        return real_place(path), test or name.partition(":")[2]
    parts = name.split(".")
    for end in range(len(parts), 0, -1):  # a dotted name, as unittest and Django take
        for module in (os.path.join(cwd, *parts[:end]) + ending for ending in (".py", "")):
            if all(parts[:end]) and os.path.exists(module):
                return real_place(module), ".".join(parts[end:])
    return "", operand
