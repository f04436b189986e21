"""Recognise the commands that run an inline program, and work out what that program would do."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.inline.consoles import CONSOLES, TEST_RUNNERS, Program, console_programs, loaded_tests
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import ReadFile


class _Interpreter(Struct, frozen=True):
    language: str
    code_options: str
    valued: str = ""
    inert: str = ""  # with one of these it runs no program that we are given
    subcommands: tuple[str, ...] = ()


_NODE = _Interpreter(
    "js",
    "-e --eval -p --print",
    "-r --require --import --loader --input-type --env-file -C --conditions --tsconfig -P --project",
    "-c --check -v --version --test",
    ("run", "watch"),
)
_PYTHON = _Interpreter("python", "-c", "-W -X -m", "-V --version -h")
_INTERPRETERS = {
    **dict.fromkeys(("python", "ipython"), _PYTHON),
    **dict.fromkeys(("node", "bun", "tsx", "ts-node", "zx"), _NODE),
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), _Interpreter("awk", "-e --source", "-F -v -f")),
    **dict.fromkeys(("lua", "luajit"), _Interpreter("lua", "-e", "-l")),
    "deno": _Interpreter("js", "", "-c --config --import-map --ext", subcommands=("run", "eval")),
    "ruby": _Interpreter("ruby", "-e", "-r -I -C -E -F", "-c"),
    "perl": _Interpreter("perl", "-e -E", "-I -M -m", "-c"),
    "php": _Interpreter("php", "-r -B -R -E", "-d -c -f -S -t", "-l -S"),
    "osascript": _Interpreter("applescript", "-e", "-l -s"),
    **dict.fromkeys(("rscript", "r", "julia"), _Interpreter("scientific", "-e -E --eval")),
}
_OTHER_SHELLS = ("pwsh", "powershell", "cmd", "fish")
_ATTACHED_VALUE = lazy_regex(r"-[a-z]{0,4}i[.~_]|-F")  # what follows in the word is not more options
_CHARACTERS_PER_STEP = 2
_DEEPEST_SELF_START = 2


def run_inline(command: Command, read_file: ReadFile, effects: Effects, pace: Pace) -> list[Launch]:
    """Add the effects of the program that `command` runs, if any, and return the commands that it would start."""
    if command.program in _OTHER_SHELLS:
        from interlinked_harness.shell.dialects.scripts import translated  # few commands need it

        return translated(command, read_file, pace)
    launches: list[Launch] = []
    for program in _programs(command, read_file, effects, pace):
        source = program.source
        starts_nothing = program.language == "awk" and "system" not in source and "|" not in source
        if starts_nothing or not source.strip(f"{UNKNOWN}\n"):
            continue
        pace.spend(len(source) // _CHARACTERS_PER_STEP)
        from interlinked_harness.shell.inline.following import follow  # slow to import, and few commands get this far

        launches += follow(program, command, effects, pace)
    return launches


def _programs(command: Command, read_file: ReadFile, effects: Effects, pace: Pace) -> Iterator[Program]:
    if command.program in CONSOLES:
        yield from console_programs(command, read_file)
    if command.program in TEST_RUNNERS:
        yield from loaded_tests(command, read_file, effects.writes, pace)
    if interpreter := _INTERPRETERS.get(command.program.rstrip("0123456789.")):
        source, script_file, arguments = _program_of(command, interpreter, read_file)
        yield Program(source, interpreter.language, script_file, arguments)


def _program_of(
    command: Command, interpreter: _Interpreter, read_file: ReadFile
) -> tuple[str, Word | None, Sequence[Word]]:
    """Return the text of the program that a command runs, the file that it comes from (if any), and its arguments."""
    valued = f"{interpreter.code_options} {interpreter.valued}"
    options = Options(_normalized(command.args, interpreter.language), valued, in_order=True)
    subcommand = options.operands[0] if options.operands and options.operands[0] in interpreter.subcommands else ""
    if subcommand:
        options = Options(options.operands[1:], valued, in_order=True)
    operands = options.operands
    if code := options.values(*interpreter.code_options.split()):
        return "\n".join(code), None, operands
    if options.has("--help", *interpreter.inert.split()):
        return "", None, ()
    if interpreter is _PYTHON and (module := options.value("-m")):
        operands = [Word(f"{module.replace('.', '/')}.py"), *operands]
    elif named := options.value("-f"):
        operands = [named, *operands]
    elif operands and (subcommand == "eval" or interpreter.language == "awk"):
        return operands[0], None, operands[1:]
    if not operands or operands[0] in ("-", "/dev/stdin"):
        return "".join(command.stdin), None, operands[1:]
    if command.remote or command.wrappers.count(command.program) >= _DEEPEST_SELF_START:
        return "", None, ()
    return "".join(read_file(operands[0]) or ()), operands[0], operands[1:]


def _normalized(args: Sequence[Word], language: str) -> Sequence[Word]:
    """Rewrite an interpreter's unusual options into a form that getopt-style parsing understands."""
    if language == "js":
        pairs = zip(args, (*args[1:], ""), strict=False)
        kept = (arg for arg, following in pairs if (arg, following) != ("-p", "-e"))
        return [Word("-e") if arg == "-pe" else arg for arg in kept]
    return [arg for arg in args if not _ATTACHED_VALUE.match(arg)] if language in ("perl", "ruby") else args
