"""Describe one program starting another, and parse the usual command-line forms for doing so."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.options import Options

_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*=")

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish", "csh", "tcsh")

Mounts = tuple[tuple[str, str], ...]  # a path in a container, and the path here that it shows


class Launch(Struct, frozen=True):
    """A command to run, or shell text, in which case `argv` holds its `$0`, `$1` and so on."""

    argv: Sequence[Word] = ()
    script: Word | None = None
    script_file: Word | None = None
    package_script: str | None = None  # an entry of package.json, to which `argv` is appended
    folder: str | None = None
    env: Mapping[str, Word] = {}
    mounts: Mounts = ()
    remote: bool = False
    same_shell: bool = False
    took_stdin: bool = False
    exits_on_error: bool = False
    in_file: bool = False  # `script` comes from a file, so the variables that it does not set come from its caller


Unwrap = Callable[[Command, Sequence[Word]], Iterator[Launch]]


class Wrapper(Struct, frozen=True):
    """Finds the command that a wrapper runs, as in `program [options] [own operands] COMMAND…`.

    Each string field lists options, as in "-n --name".
    """

    valued: str = ""
    own_operands: int = 0
    folder: str = ""
    script: str = ""  # take shell text in place of COMMAND
    inert: str = ""  # with one of these it runs nothing
    joins: bool = False  # hands COMMAND to a shell as one string
    remote: bool = False
    same_shell: bool = False

    def __call__(self, command: Command, args: Sequence[Word]) -> Iterator[Launch]:
        valued = f"{self.valued} {self.folder} {self.script}"
        options = Options(args, valued, in_order=True)
        for _ in range(self.own_operands):
            earlier, options = options, Options(options.operands[1:], valued, in_order=True)
            options.given[:0] = earlier.given
        if options.has("--help", "--version", *self.inert.split()):
            return
        argv = options.operands
        start = next((at for at, arg in enumerate(argv) if not _ASSIGNMENT.match(arg) and arg != "-"), len(argv))
        start = 0 if self.joins else start  # the shell that gets the text reads its assignments
        env, argv = settings_in(argv[:start]), argv[start:]
        folder, texts = options.value(*self.folder.split()), options.values(*self.script.split())
        if texts or (self.joins and argv):
            script = join([*texts, *argv], " ")
            yield Launch(script=script, folder=folder, env=env, remote=self.remote, same_shell=self.same_shell)
        elif argv:
            yield Launch(argv, folder=folder, env=env, remote=self.remote, same_shell=self.same_shell)
        elif self.joins and self.remote and command.stdin:
            yield Launch(script=join(command.stdin), remote=True, took_stdin=True)


def settings_in(assignments: Sequence[Word]) -> dict[str, Word]:
    return {name: Word(value) for name, equals, value in (each.partition("=") for each in assignments) if equals}


def subcommands(table: Mapping[str, Unwrap], valued: str = "") -> Unwrap:
    """Build an unwrapper for `program [global options] SUBCOMMAND …`. A key of `table` may list several names."""
    by_name = {name: unwrap for names, unwrap in table.items() for name in names.split()}

    def unwrap(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
        operands = Options(args, valued, in_order=True).operands if args and args[0].startswith("-") else args
        if operands and operands[0] in by_name:
            yield from by_name[operands[0]](command, operands[1:])

    return unwrap


def after_dashes(*script_options: str, remote: bool = False, otherwise: Unwrap | None = None) -> Unwrap:
    """Build an unwrapper for `program anything… -- COMMAND…`.

    It also finds shell text in any of `script_options`, wherever they appear.
    """

    def unwrap(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
        options = Options(args, " ".join(script_options))
        if options.has("--help", "--dry-run"):
            return
        if texts := options.values(*script_options):
            yield from (Launch(script=text, remote=remote) for text in texts)
        elif options.after_dashes:
            yield Launch(options.after_dashes, remote=remote)
        elif otherwise:
            yield from otherwise(command, args)

    return unwrap
