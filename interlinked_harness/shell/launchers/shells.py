"""Shells, and programs that hand text to one: now, later or in another terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.options import Options

_TMUX_STARTS = ("new", "new-session", "neww", "new-window", "splitw", "split-window", "respawn-pane", "run-shell")
_TMUX_KEYS = {"Enter": "\n", "C-m": "\n", "C-j": "\n", "C-c": "\n", "Space": " "}


def shell(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    exits_on_error = "+e" not in args
    args = [Word(f"-{arg[1:]}") if arg.startswith("+") else arg for arg in args]
    options = Options(args, "-o -O --rcfile --init-file", in_order=True)
    operands = [operand for operand in options.operands if operand != "-"]
    exits_on_error = exits_on_error and options.has("-e")
    if options.has("-n", "--help", "--version"):
        return
    if options.has("-c", "--command"):
        yield from (Launch(operands[1:], script=script, exits_on_error=exits_on_error) for script in operands[:1])
    elif operands and not options.has("-s") and operands[0] != "/dev/stdin":
        yield Launch(operands, script_file=operands[0], exits_on_error=exits_on_error)
    elif command.stdin:
        argv = [Word(command.program), *operands]
        yield Launch(argv, script=join(command.stdin), took_stdin=True, exits_on_error=exits_on_error)


def source(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    if args and args[0] == "/dev/stdin":
        yield Launch(script=join(command.stdin), same_shell=True, took_stdin=True)
    elif args:
        yield Launch(args, script_file=args[0], same_shell=True)


def evaluate(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    yield Launch(script=join(Options(args, in_order=True).operands, " "), same_shell=True)


def switch_user(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap `su` and `runuser`. Only `runuser -u` takes a command as separate words."""
    valued = "-c --command --session-command -s --shell -g --group -G -u --user"
    leading = Options(args, valued, in_order=True)
    if leading.has("-u", "--user") and leading.operands:
        yield Launch(leading.operands)
    elif texts := Options(args, valued).values("-c", "--command", "--session-command"):
        yield from (Launch(script=text) for text in texts)
    elif command.stdin:
        yield Launch(script=join(command.stdin), took_stdin=True)


def script_program(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap the `script` program: `script -c TEXT FILE` on Linux, and `script FILE COMMAND…` on macOS."""
    operands = Options(args, "-c --command", in_order=True).operands
    if operands[1:] and not operands[1].startswith("-"):
        yield Launch(operands[1:])
    else:
        yield from (Launch(script=text) for text in Options(args, "-c --command").values("-c", "--command"))


def at(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    if file := Options(args, "-f -q -t").value("-f"):
        yield Launch([file], script_file=file)
    elif command.stdin:
        yield Launch(script=join(command.stdin), took_stdin=True)


def tmux(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    leading = Options(args, "-c -f -L -S -T", in_order=True)
    yield from (Launch(script=text) for text in leading.values("-c"))
    for _, words in groupby(leading.operands, key=lambda word: word == ";"):
        name, *rest = words
        options = Options(rest, "-c -e -F -n -s -t -x -y -N" + (" -l -p" if "split" in name else ""), in_order=True)
        if name in ("send", "send-keys"):
            yield Launch(script=Word("".join(_TMUX_KEYS.get(key, key) for key in options.operands)))
        elif name in _TMUX_STARTS and len(options.operands) == 1:
            yield Launch(script=options.operands[0], folder=options.value("-c"))
        elif name in _TMUX_STARTS and options.operands:
            yield Launch(options.operands, folder=options.value("-c"))


def screen(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    args = [Word("-c") if arg == "-Logfile" else arg for arg in args]
    options = Options(args, "-S -c -e -h -p -t -T", in_order=True)
    if options.operands[:1] == ["stuff"]:
        yield Launch(script=Word(join(options.operands[1:]).replace("\\n", "\n").replace("^M", "\n")))
    elif options.operands and not options.has("-X", "-r", "-x", "-l", "-w"):
        yield Launch(options.operands)
