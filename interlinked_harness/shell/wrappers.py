"""Programs that run other programs, and what they would run."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from interlinked_harness.model.effects import UNKNOWN, Command, Word
from interlinked_harness.shell.expand import join, split
from interlinked_harness.shell.find import read_find
from interlinked_harness.shell.options import Options

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")

_LINES = re.compile(r"\n")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


@dataclass(frozen=True, slots=True)
class Launch:
    """A command to run, or shell text, in which case `argv` holds its `$0`, `$1` and so on."""

    argv: Sequence[Word] = ()
    script: Word | None = None
    script_file: Word | None = None
    folder: str | None = None
    env: Mapping[str, Word] = field(default_factory=dict)
    remote: bool = False
    same_shell: bool = False
    took_stdin: bool = False


@dataclass(frozen=True, slots=True)
class _Wrapper:
    """`program [options] [own operands] COMMAND…`."""

    valued: str = ""
    own_operands: int = 0
    folder_options: tuple[str, ...] = ()
    script_options: tuple[str, ...] = ()  # take shell text in place of COMMAND
    inert_options: tuple[str, ...] = ()  # with one of these it runs nothing
    joins: bool = False  # hands COMMAND to a shell as one string
    remote: bool = False
    same_shell: bool = False

    def __call__(self, command: Command, args: Sequence[Word]) -> Iterator[Launch]:
        valued = " ".join((self.valued, *self.folder_options, *self.script_options))
        parts = [Options(args, valued, in_order=True)]
        for _ in range(self.own_operands):
            parts.append(Options(parts[-1].operands[1:], valued, in_order=True))
        if any(part.has("--help", "--version", *self.inert_options) for part in parts):
            return
        argv = parts[-1].operands
        start = next((at for at, arg in enumerate(argv) if not _ASSIGNMENT.match(arg) and arg != "-"), len(argv))
        env = {name: Word(value) for name, _, value in (arg.partition("=") for arg in argv[:start])}
        argv = argv[start:]
        folder = next((value for part in parts for value in part.values(*self.folder_options)), None)
        texts = [value for part in parts for value in part.values(*self.script_options)]
        if texts or (self.joins and argv):
            script = join([*texts, *argv], " ")
            yield Launch(script=script, folder=folder, env=env, remote=self.remote, same_shell=self.same_shell)
        elif argv:
            yield Launch(argv, folder=folder, env=env, remote=self.remote, same_shell=self.same_shell)
        elif self.remote and command.stdin:
            yield Launch(script=join(command.stdin), remote=True, took_stdin=True)


def _shell(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    args = [Word(f"-{arg[1:]}") if arg.startswith("+") else arg for arg in args]
    options = Options(args, "-o -O --rcfile --init-file", in_order=True)
    operands = [operand for operand in options.operands if operand != "-"]
    if options.has("-n", "--help", "--version"):
        return
    if options.has("-c", "--command"):
        yield from (Launch(operands[1:], script=script) for script in operands[:1])
    elif operands and not options.has("-s") and operands[0] != "/dev/stdin":
        yield Launch(operands, script_file=operands[0])
    elif command.stdin:
        yield Launch([Word(command.program), *operands], script=join(command.stdin), took_stdin=True)


def _source(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    if args and args[0] == "/dev/stdin":
        yield Launch(script=join(command.stdin), same_shell=True, took_stdin=True)
    elif args:
        yield Launch(script_file=args[0], same_shell=True)


def _eval(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    yield Launch(script=join(Options(args, in_order=True).operands, " "), same_shell=True)


def _su(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    yield from (Launch(script=text) for text in Options(args, "-c --command -s -g").values("-c", "--command"))


def _xargs(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    valued = "-I -J -j -n -P -L -d -s -E -a --max-args --max-procs --delimiter --arg-file"
    options = Options([Word("-I{}") if arg in ("-i", "--replace") else arg for arg in args], valued, in_order=True)
    marker = options.value("-I", "-J", "--replace")
    by_line = marker or options.has("-0", "--null", "-d", "--delimiter")
    stream = command.stdin or (Word(UNKNOWN),)
    items = split(stream, _LINES) if by_line else split(stream)
    if not options.operands:
        return
    if marker:
        yield from (Launch(_filled(options.operands, marker, item), took_stdin=True) for item in items)
    elif options.value("-n", "--max-args") == "1":
        yield from (Launch([*options.operands, item], took_stdin=True) for item in items)
    else:
        yield Launch([*options.operands, *items], took_stdin=True)


def _find(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    for argv, selected in read_find(command).runs:
        yield from (Launch(_filled(argv, "{}", item)) for item in selected if argv)


def _submodules(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    operands = Options(args, in_order=True).operands
    if operands[:1] == ["foreach"]:
        yield Launch(script=join(Options(operands[1:], in_order=True).operands, " "), folder=UNKNOWN)


def _package_manager(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """`pnpm rimraf x` runs a package's program, unless the name is one of the manager's own commands."""
    if args and args[0] not in ("rm", "remove", "unlink", "kill", "env", "find"):
        yield Launch(args)


def _compose(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    operands = Options(args, "-f --file -p --project-name --profile --env-file", in_order=True).operands
    if operands[:1] in (["exec"], ["run"]):
        yield from _IN_CONTAINER(command, operands[1:])


def _filled(argv: Sequence[Word], marker: str, item: Word) -> list[Word]:
    def fill(arg: Word) -> Word:
        pattern = item.pattern and item.pattern.join(glob.escape(piece) for piece in arg.split(marker))
        return Word.of(arg.replace(marker, item), pattern, (*arg.sources, *item.sources))

    return [fill(arg) if marker in arg else arg for arg in argv]


def _git(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Run again without its global options, so that rules find the subcommand first."""
    options = Options(args, "-C -c --git-dir --work-tree --namespace --config-env", in_order=True)
    if not options.given or not options.operands or options.has("--help", "--version"):
        return
    settings = {key.lower(): Word(value) for key, _, value in (each.partition("=") for each in options.values("-c"))}
    folder = None
    for step in options.values("-C", "--work-tree"):
        folder = step if folder is None or step.startswith("/") else Word(f"{folder}/{step}")
    subcommand, *rest = options.operands
    alias = settings.pop(f"alias.{subcommand}", None)
    if alias and alias.startswith("!"):
        yield Launch(script=join([Word(alias[1:]), *rest], " "), folder=folder)
    else:
        yield Launch([Word("git"), *(split([alias]) if alias else [subcommand]), *rest], folder=folder, env=settings)


_Unwrap = Callable[[Command, Sequence[Word]], Iterator[Launch]]
_PLAIN = _Wrapper()
_NPX = _Wrapper("-p --package", script_options=("-c", "--call"))
_UV = _Wrapper(
    "--with --with-requirements --from --python -p --project --package --extra --group --env-file",
    folder_options=("--directory",),
)
_IN_CONTAINER = _Wrapper("-e --env --env-file -u --user -w --workdir --index", own_operands=1, remote=True)

# A key of two words is a subcommand.
_WRAPPERS: dict[str, _Unwrap] = {
    **dict.fromkeys(SHELLS, _shell),
    **dict.fromkeys(("nohup", "setsid", "busybox", "unbuffer", "noglob", "chronic", "shx", "cross-env"), _PLAIN),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "pipx run", "bundle exec"), _PLAIN),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _NPX),
    **dict.fromkeys(("docker exec", "podman exec"), _IN_CONTAINER),
    **dict.fromkeys(("uv run", "uvx"), _UV),
    **dict.fromkeys((".", "source"), _source),
    **dict.fromkeys(("pnpm", "yarn"), _package_manager),
    **dict.fromkeys(("docker compose", "docker-compose"), _compose),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _Wrapper("-n --name -p --prefix")),
    UNKNOWN: _PLAIN,  # `$SUDO rm …`
    "git submodule": _submodules,
    "parallel": _xargs,
    "eval": _eval,
    "su": _su,
    "xargs": _xargs,
    "find": _find,
    "git": _git,
    "builtin": _Wrapper(same_shell=True),
    "command": _Wrapper(inert_options=("-v", "-V"), same_shell=True),
    "exec": _Wrapper("-a"),
    "sudo": _Wrapper("-u -g -h -p -C -T -R --user --group", folder_options=("-D", "--chdir"), inert_options=("-l",)),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u --unset -P", folder_options=("-C", "--chdir"), script_options=("-S", "--split-string")),
    "time": _Wrapper("-f -o --format --output"),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n --class --classdata"),
    "stdbuf": _Wrapper("-i -o -e"),
    "caffeinate": _Wrapper("-t -w"),
    "timeout": _Wrapper("-s -k --signal --kill-after", own_operands=1),
    "flock": _Wrapper("-w -E --timeout", own_operands=1, script_options=("-c", "--command")),
    "watch": _Wrapper("-n --interval", joins=True),
    "direnv exec": _Wrapper(own_operands=1),
    "ssh": _Wrapper("-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w", 1, joins=True, remote=True),
    "kubectl exec": _Wrapper("-n -c --namespace --container --context", own_operands=1, remote=True),
}


def launched_by(command: Command) -> list[Launch]:
    if command.args and (unwrap := _WRAPPERS.get(f"{command.program} {command.args[0][:32]}")):
        return list(unwrap(command, command.args[1:]))
    unwrap = _WRAPPERS.get(command.program)
    return list(unwrap(command, command.args)) if unwrap else []
