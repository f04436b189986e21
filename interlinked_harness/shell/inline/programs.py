"""Recognise the commands that run an inline program, and work out what that program would do."""

from collections.abc import Sequence

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import ReadFile
from interlinked_harness.shell.wrappers import Launch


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
    **dict.fromkeys(("pwsh", "powershell"), _Interpreter("powershell", "-c")),
    "deno": _Interpreter("js", "", "-c --config --import-map --ext", subcommands=("run", "eval")),
    "ruby": _Interpreter("ruby", "-e", "-r -I -C -E -F", "-c"),
    "perl": _Interpreter("perl", "-e -E", "-I -M -m", "-c"),
    "php": _Interpreter("php", "-r -B -R -E", "-d -c -f -S -t", "-l -S"),
    "osascript": _Interpreter("applescript", "-e", "-l -s"),
    "cmd": _Interpreter("cmd", "-c"),
    **dict.fromkeys(("rscript", "r", "julia"), _Interpreter("scientific", "-e -E --eval")),
}
_ATTACHED_VALUE = lazy_regex(r"-[a-z]{0,4}i[.~_]|-F")  # what follows in the word is not more options
_CHARACTERS_PER_STEP = 2
_DEEPEST_SELF_START = 2


def run_inline(command: Command, read_file: ReadFile, effects: Effects, pace: Pace) -> list[Launch]:
    """Add the effects of the program that `command` runs, if any, and return the commands that it would start."""
    interpreter = _INTERPRETERS.get(command.program.rstrip("0123456789."))
    if interpreter is None:
        return []
    source, script_file, arguments = _program_of(command, interpreter, read_file)
    language = interpreter.language
    if not source.strip(f"{UNKNOWN}\n") or (language == "awk" and "system" not in source and "|" not in source):
        return []
    pace.spend(len(source) // _CHARACTERS_PER_STEP)
    from interlinked_harness.shell.inline.following import follow  # slow to import, and few commands get this far

    return follow(source, command, language, script_file, arguments, effects, pace)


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
    if language in ("powershell", "cmd"):
        start = next((at for at, arg in enumerate(args) if arg.lower() in ("-c", "-command", "/c", "//c")), None)
        return args if start is None else [Word("-c"), Word(" ".join(args[start + 1 :]))]
    return [arg for arg in args if not _ATTACHED_VALUE.match(arg)] if language in ("perl", "ruby") else args
