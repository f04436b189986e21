"""Unwrap package managers and language runtimes, which can start a package's program or script."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.launch import Launch, Unwrap, Wrapper
from interlinked_harness.shell.options import Options

NPX = Wrapper("-p --package -w --workspace --registry --cache --prefix", script="-c --call")

_FOLDER_OPTIONS = ("-C", "--dir", "--cwd", "--prefix")
_VALUED = " ".join(_FOLDER_OPTIONS) + " -F --filter --workspace --registry --loglevel --reporter --env-file --package"
_FOREACH_VALUED = "--from --include --exclude -j --jobs"
_NPM_SCRIPTS = {"t": "test", "tst": "test", "test": "test", "start": "start", "stop": "stop", "restart": "restart"}
# The managers' own commands, and system programs, whose names can only mean a script here.
_NOT_PROGRAMS_TEXT = (
    "add remove rm uninstall unlink link update upgrade up publish unpublish pack init create config set cache store "
    "list ls why info outdated audit patch prune env version npm global dedupe import deploy login logout pm "
    "test kill find format reset shutdown reboot halt sync watch"
)
_NOT_PROGRAMS = frozenset(_NOT_PROGRAMS_TEXT.split())
_HOSTED_TOOLS = {
    *("manage.py", "django-admin", "alembic", "flask", "artisan", "console", "yii", "wp", "drush", "rails", "rake"),
    *("ace", "typeorm", "knex", "prisma", "sequelize", "sequelize-cli", "sqlx", "ef", "wrangler"),
}
_MODULE_PROGRAMS = {"awscli": "aws", "azure.cli": "az", "django": "django-admin"}


def hosted_tool(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap a framework's tool that a runtime starts, as in `php artisan`.

    It is recognised by the name of its script or of its package.
    """
    for at, arg in enumerate(args[:6]):
        package = arg.partition("node_modules/")[2].partition("/")[0]
        if name := next((each for each in (arg.rpartition("/")[2], package) if each in _HOSTED_TOOLS), None):
            yield Launch([Word(name), *args[at + 1 :]])
            return


def python(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    yield from list(_python_module(args)) or hosted_tool(command, args)


def with_python_files(runner: Unwrap) -> Unwrap:
    """Extend a runner's unwrapper so that `uv run job.py` is read as `uv run python job.py`."""

    def unwrap(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
        for launch in runner(command, args):
            is_file = launch.argv and launch.argv[0].endswith((".py", ".pyw"))
            yield replace(launch, argv=[Word("python"), *launch.argv]) if is_file else launch

    return unwrap


def _python_module(args: Sequence[Word]) -> Iterator[Launch]:
    remaining = iter(args)
    for arg in remaining:
        flags, found, attached = arg.partition("m")
        if arg in ("-W", "-X"):
            next(remaining, None)
        elif not arg.startswith("-") or arg == "-" or (arg[1] not in "WX-" and "c" in flags):
            return
        elif found and arg[1] not in "WX-":
            if module := attached or next(remaining, None):
                yield Launch([Word(_MODULE_PROGRAMS.get(module, module)), *remaining])
            return


def node_manager(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap the script or program that npm, pnpm, yarn or bun would run."""
    options = Options(args, _valued(command), in_order=True)
    if options.has("-h", "--help", "-v", "--version", "-e", "--eval", "-p", "--print") or not options.operands:
        return
    folder = options.value(*_FOLDER_OPTIONS)
    name, *rest = options.operands
    if name in ("exec", "x", "dlx"):
        launches = _execute(command, rest, as_text=options.has("-c", "--shell-mode"))
    elif command.program == "yarn" and name == "workspace":
        launches = node_manager(command, rest[1:])
    elif command.program == "yarn" and name == "workspaces":
        rest = Options(rest[1:], _FOREACH_VALUED, in_order=True).operands if rest[:1] == ["foreach"] else rest
        launches = node_manager(command, rest if rest[:1] not in (["list"], ["info"], ["focus"]) else ())
    elif name in ("install", "i", "ci"):
        launches = _install(rest)
    elif name in ("run", "run-script"):
        launches = _run(command, rest)
    elif command.program == "npm":
        launches = _run(command, [Word(_NPM_SCRIPTS[name]), *rest]) if name in _NPM_SCRIPTS else iter(())
    else:
        launches = _run(command, options.operands)
    yield from (replace(launch, folder=folder) if folder else launch for launch in launches)


def run_all(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap npm-run-all, whose operands are all package scripts."""
    yield from (Launch(package_script=name) for name in Options(args).operands)


def nix(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    if start := next((at for at, arg in enumerate(args[:-1], 1) if arg in ("-c", "--command")), None):
        yield Launch(args[start:])
    elif args[:1] == ("run",):
        options = Options(args[1:])
        if options.operands:
            yield Launch([Word(options.operands[0].rpartition("#")[2]), *options.operands[1:]])


def dotenv(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap `dotenv`. Node's version takes the command directly, and Python's takes it after `run`."""
    operands = Options(args, "-e -f --file -v -c -p", in_order=True).operands
    if operands[:1] == ["run"]:
        operands = Options(operands[1:], in_order=True).operands
    if operands and operands[0] not in ("get", "set", "unset", "list"):
        yield Launch(operands)


def _valued(command: Command) -> str:
    return f"{_VALUED} -w" if command.program == "npm" else _VALUED


def _execute(command: Command, args: Sequence[Word], *, as_text: bool) -> Iterator[Launch]:
    if command.program == "npm":
        yield from NPX(command, [arg for arg in args if arg != "--"])
        return
    options = Options(args, f"{_VALUED} -p", in_order=True)
    if as_text or options.has("-c", "--shell-mode") or (len(options.operands) == 1 and " " in options.operands[0]):
        yield Launch(script=join(options.operands, " "))
    elif options.operands:
        yield Launch(options.operands)


def _install(args: Sequence[Word]) -> Iterator[Launch]:
    options = Options(args, _VALUED)
    if not options.operands and not options.has("--ignore-scripts", "--dry-run"):
        yield from (Launch(package_script=name) for name in ("install", "prepare"))


def _run(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap `run NAME`. All the managers but npm fall back from a script to a package's program of that name."""
    options = Options(args, _valued(command), in_order=command.program != "npm")
    if not options.operands or UNKNOWN in options.operands[0]:
        return
    name, *rest = options.operands
    folder, rest = options.value(*_FOLDER_OPTIONS), [arg for arg in rest if arg != "--"]
    yield Launch(rest, package_script=name, folder=folder)
    is_source_file = command.program == "bun" and "." in name
    if command.program != "npm" and name not in _NOT_PROGRAMS and not is_source_file:
        yield Launch([name, *rest], folder=folder)
