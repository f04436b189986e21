"""Where a shell or an interpreter gets the program that it runs."""

from collections.abc import Iterator, Sequence

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.guard.programs.http import STDIN_NAMES
from interlinked_harness.shell.launch import SHELLS
from interlinked_harness.shell.options import Options

# The options that give the program inline, and the other options that take a value.
_INTERPRETERS = {
    **dict.fromkeys(SHELLS, ("-c", "-o -O --rcfile")),
    "python": ("-c -m", "-W -X"),
    "node": ("-e -p --eval --print", "-r --require --input-type"),
    **dict.fromkeys(("ruby", "perl", "lua", "osascript"), ("-e -E", "-I -r -M")),
    **dict.fromkeys(("source", "."), ("", "")),
    "php": ("-r -R", "-d"),
    "pwsh": ("-c", ""),
}
INTERPRETERS = (*_INTERPRETERS, "eval")


def program_of(command: Command) -> Sequence[Word]:
    """Return the program that an interpreter would run: its inline text, the name of its file, or else its input."""
    if command.program == "eval":
        return command.args
    if command.program not in _INTERPRETERS:
        return ()
    inline, valued = _INTERPRETERS[command.program]
    options = Options(command.args, f"{inline} {valued}", in_order=True)
    is_shell = command.program in SHELLS
    if is_shell and options.has("-n"):
        return ()
    if texts := options.values(*inline.split()):
        return texts[:1]
    # In `php -- --quiet` and `sh -s stable`, the operands are the program's own arguments.
    takes_input = (is_shell and options.has("-s")) or (command.program == "php" and options.after_dashes is not None)
    if takes_input or not options.operands or options.operands[0] in STDIN_NAMES:
        return command.stdin
    return options.operands[:1]


def code_sources(command: Command) -> Iterator[Command]:
    """Yield the commands whose output this one runs as code.

    A value that is substituted into a written-out program is only data.
    """
    for word in program_of(command):
        if word.lstrip().startswith((UNKNOWN, "/dev/fd/")):
            for source in word.sources:
                yield source
                yield from source.upstream()
