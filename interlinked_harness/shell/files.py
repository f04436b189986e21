"""The files that a command would read, write or delete, as far as its arguments show."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from interlinked_harness.model.effects import UNKNOWN, Command, Delete, Effects, Read, Word, Write
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.find import read_find
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_READERS = ("cat", "head", "tail", "less", "more", "bat", "nl", "sed", "grep", "rg", "wc", "diff", "jq", "stat", "file")

_LISTERS = ("grep", "rg", "git", "fd", "xargs")
_TRANSFORMERS = ("sed", "awk", "jq", "yq", "tr", "sort", "envsubst")
# What a sed or perl script looks for, as opposed to what it puts there.
_SEARCHED_FOR = re.compile(r"(?:^|;)\s*+(?:s([/|#,@]).{0,1024}?\1|/[^/]{0,1024}/)")

_Change = Write | Delete


def add_file_effects(command: Command, effects: Effects) -> None:
    for change in _CHANGERS.get(command.program, _nothing)(command):
        if isinstance(change, Delete):
            effects.deletes.append(change)
        elif not command.remote:
            effects.writes.append(replace(change, by=command))
    if command.program in _READERS and not command.remote:
        for name in Options(command.args).operands:
            pattern = name.pattern and absolute(name.pattern, glob.escape(command.cwd))
            effects.reads.append(
                Read(absolute(name, command.cwd), pattern, command, is_partial=command.program != "cat")
            )


def written_text(output: Iterable[Word]) -> str:
    """The known text of some output, and the text that went into a program which only reshapes it."""
    whole = join(output)
    reshaped = (source for source in whole.sources if source.program in _TRANSFORMERS)
    return "\n".join((whole, *(f"{join(each.stdin)}\n{_without_patterns(each.args)}" for each in reshaped)))


def _without_patterns(scripts: Iterable[str]) -> str:
    return "\n".join(_SEARCHED_FOR.sub(" ", script) for script in scripts)


def _nothing(command: Command) -> Iterator[_Change]:
    yield from ()


def _deleting(name: Word, command: Command, *, recursive: bool) -> Delete:
    pattern = name.pattern and absolute(name.pattern, glob.escape(command.cwd))
    is_list = name == UNKNOWN and (
        "xargs" in command.wrappers or any(each.program in _LISTERS for each in name.sources)
    )
    return Delete(absolute(name, command.cwd), recursive or is_list, pattern, command)


def _is_fresh(name: Word) -> bool:
    return ".." not in name and [source.program for source in name.sources] == ["mktemp"] and UNKNOWN in name


def _rm(command: Command) -> Iterator[_Change]:
    options = Options(command.args)
    if command.args[:1] not in (("--help",), ("--version",)):
        recursive = options.has_abbreviated("-r", "-R", "--recursive") or command.program not in ("rm", "unlink")
        yield from (
            _deleting(name, command, recursive=recursive) for name in options.operands if name and not _is_fresh(name)
        )


def _rimraf(command: Command) -> Iterator[_Change]:
    """Node's deleters expand a quoted glob themselves."""
    for name in Options(command.args).operands:
        yield _deleting(Word.of(name, name.pattern or (name if "*" in name else None)), command, recursive=True)


def _find(command: Command) -> Iterator[_Change]:
    yield from (_deleting(name, command, recursive=True) for name in read_find(command).deleted)


def _tee(command: Command) -> Iterator[_Change]:
    options = Options(command.args)
    text, appends = written_text(command.stdin), options.has("-a", "--append")
    for name in options.operands:
        is_whole = not appends and bool(command.stdin) and UNKNOWN not in text
        yield Write(absolute(name, command.cwd), text, mode="append" if appends else "replace", is_whole=is_whole)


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
        yield from (Write(absolute(name, command.cwd), _without_patterns(scripts), mode="edit") for name in names)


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
