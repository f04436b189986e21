"""The files that a command would read, write or delete, as far as its arguments show."""

import glob
import os
from collections.abc import Callable, Iterator

from interlinked_harness.model.effects import UNKNOWN, Command, Delete, Effects, Word, Write
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.find import read_find
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_READERS = ("cat", "head", "tail", "less", "more", "bat", "nl", "sed", "grep", "rg", "wc", "diff", "jq", "stat", "file")

_Change = Write | Delete


def add_file_effects(command: Command, effects: Effects) -> None:
    for change in _CHANGERS.get(command.program, _nothing)(command):
        if isinstance(change, Delete):
            effects.deletes.append(change)
        elif not command.remote:
            effects.writes.append(change)
    if command.program in _READERS and not command.remote:
        effects.reads += (absolute(name, command.cwd) for name in Options(command.args).operands)


def _nothing(command: Command) -> Iterator[_Change]:
    yield from ()


def _deleting(name: Word, command: Command, *, recursive: bool) -> Delete:
    pattern = name.pattern and absolute(name.pattern, glob.escape(command.cwd))
    return Delete(absolute(name, command.cwd), recursive, pattern, command)


def _rm(command: Command) -> Iterator[_Change]:
    options = Options(command.args)
    if command.args[:1] not in (("--help",), ("--version",)):
        recursive = options.has_abbreviated("-r", "-R", "--recursive") or command.program not in ("rm", "unlink")
        yield from (_deleting(name, command, recursive=recursive) for name in options.operands if name)


def _rimraf(command: Command) -> Iterator[_Change]:
    """Node's deleters expand a quoted glob themselves."""
    for name in Options(command.args).operands:
        yield _deleting(Word.of(name, name.pattern or (name if "*" in name else None)), command, recursive=True)


def _find(command: Command) -> Iterator[_Change]:
    find = read_find(command)
    if find.deletes:
        yield from (_deleting(name, command, recursive=True) for name in find.selected)


def _tee(command: Command) -> Iterator[_Change]:
    yield from (Write(absolute(name, command.cwd), join(command.stdin)) for name in Options(command.args).operands)


def _in_place(command: Command) -> Iterator[_Change]:
    """`sed -i` and `perl -i`. The script is all that is known of the new text."""
    scripted = ("-e", "--expression", "-f", "--file")
    # The letters after `-i` are a backup suffix, not more options.
    args = [Word(arg.partition(".")[0]) if arg.startswith("-") and "i." in arg[:6] else arg for arg in command.args]
    options = Options(args, " ".join(scripted))
    operands = [operand for operand in options.operands if operand]
    if options.has("-i", "--in-place"):
        scripts, names = (
            (options.values(*scripted), operands) if options.has(*scripted) else (operands[:1], operands[1:])
        )
        yield from (Write(absolute(name, command.cwd), "\n".join(scripts)) for name in names)


def _copy_or_move(command: Command) -> Iterator[_Change]:
    options = Options(command.args, "-t --target-directory -S --suffix")
    folder = options.value("-t", "--target-directory")
    if folder is None and len(options.operands) < 2:
        return
    destination = absolute(folder or options.operands[-1], command.cwd)
    into_folder = folder is not None or destination.endswith("/") or os.path.isdir(destination)
    for source in options.operands if folder else options.operands[:-1]:
        name = UNKNOWN if source.pattern else os.path.basename(source.rstrip("/"))
        yield Write(f"{destination}/{name}" if into_folder else destination, origin=absolute(source, command.cwd))


def _dd(command: Command) -> Iterator[_Change]:
    yield from (Write(absolute(arg[3:], command.cwd)) for arg in command.args if arg.startswith("of="))


_CHANGERS: dict[str, Callable[[Command], Iterator[_Change]]] = {
    **dict.fromkeys(("rm", "unlink"), _rm),
    **dict.fromkeys(("rimraf", "del-cli", "premove"), _rimraf),
    **dict.fromkeys(("sed", "gsed", "perl"), _in_place),
    **dict.fromkeys(("cp", "mv"), _copy_or_move),
    "find": _find,
    "tee": _tee,
    "dd": _dd,
}
