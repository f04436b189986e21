"""Programs that run a command for each of many items, or several commands at once."""

import glob
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from math import prod

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.braces import MOST_WORDS
from interlinked_harness.shell.expand import join, split
from interlinked_harness.shell.find import read_find
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.nodes import TooComplex
from interlinked_harness.shell.options import Options

XARGS_VALUED = "-I -J -n -P -L -d -s -E -a --max-args --max-procs --max-chars --delimiter --arg-file"
PARALLEL_VALUED = (
    "-j -P -I -n -N -L -d -a -S -C --jobs --max-procs --max-args --delimiter --arg-file --sshlogin --colsep --halt "
    "--joblog --results --timeout --delay --retries --load --memfree --tagstring --workdir --wd --env --block"
)

_LINES = lazy_regex(r"\n")
_SHELL_SYNTAX = lazy_regex(r"[\s;|&<>$`]")
_PARALLEL_SLOT = lazy_regex(r"\{(\d?)([./#%]{0,2})\}")
_CONCURRENTLY_VALUED = (
    "-n --names -c --prefix-colors -p --prefix -m --max-processes -s --success -l --prefix-length -t "
    "--timestamp-format --name-separator --restart-tries --restart-after --kill-signal --hide"
)


def xargs(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    options = Options(args, XARGS_VALUED, in_order=True)
    marker = options.value("-I", "-J", "--replace") or ("{}" if options.has("-i", "--replace") else None)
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


def zargs(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap zsh's `zargs [options --] ITEM… -- COMMAND…`."""
    groups = [list(words) for is_mark, words in groupby(args, lambda arg: arg == "--") if not is_mark]
    if len(groups) > 1:
        yield Launch([*groups[-1], *groups[-2]])


def find(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    for argv, selected in read_find(command).runs:
        yield from (Launch(_filled(argv, "{}", item)) for item in selected if argv)


def parallel(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap GNU parallel, which joins its command into shell text. With no command, each item is run as one."""
    first_list = next((at for at, arg in enumerate(args) if arg.startswith(":::")), len(args))
    options = Options(args[:first_list], PARALLEL_VALUED, in_order=True)
    if options.has("--dry-run", "--dryrun", "--help", "--version"):
        return
    lists = _item_lists(args[first_list:]) or [split(command.stdin or (Word(UNKNOWN),), _LINES)]
    if prod(map(len, lists)) > MOST_WORDS:
        raise TooComplex
    marker, remote = options.value("-I") or "{}", options.has("-S", "--sshlogin")
    template = [Word(word.replace(marker, "{}")) for word in options.operands]
    if not any(_PARALLEL_SLOT.search(word) for word in template):
        template += (Word(f"{{{number}}}") for number in range(1, min(len(lists), 9) + 1))
    is_text = not options.has("-q", "--quote") and any(_SHELL_SYNTAX.search(word) for word in template)
    for items in product(*lists):
        if not options.operands:
            yield Launch(script=join(items, " "), remote=remote, took_stdin=True)
        elif is_text:
            # As arguments, the items keep their globs and where they came from.
            text = _PARALLEL_SLOT.sub(lambda slot: UNKNOWN if slot[2] else f'"${slot[1] or 1}"', " ".join(template))
            yield Launch([Word("sh"), *items], script=Word(text), remote=remote, took_stdin=True)
        else:
            yield Launch(_with_items(template, items), remote=remote, took_stdin=True)


def concurrently(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    for text in Options(args, _CONCURRENTLY_VALUED).operands:
        manager, colon, name = text.partition(":")
        is_shorthand = colon and manager in ("npm", "pnpm", "yarn", "bun")
        yield Launch(script=Word(f"{manager} run {name}") if is_shorthand else text)


def _item_lists(args: Sequence[Word]) -> list[Sequence[Word]]:
    """Collect GNU parallel's input lists. Items follow `:::`, and files of unknown items follow `::::`."""
    lists: list[list[Word]] = []
    from_files = False
    for arg in args:
        if arg.startswith(":::"):
            from_files = arg.startswith("::::")
            lists.append([])
        else:
            lists[-1].append(Word(UNKNOWN) if from_files else arg)
    return [items for items in lists if items]


def _with_items(template: Sequence[Word], items: Sequence[Word]) -> list[Word]:
    argv = _filled(template, "{}", items[0])
    for number, item in enumerate(items[:9], 1):
        argv = _filled(argv, f"{{{number}}}", item)
    return [Word(_PARALLEL_SLOT.sub(UNKNOWN, arg)) if _PARALLEL_SLOT.search(arg) else arg for arg in argv]


def _filled(argv: Sequence[Word], marker: str, item: Word) -> list[Word]:
    def fill(arg: Word) -> Word:
        pattern = item.pattern and item.pattern.join(glob.escape(piece) for piece in arg.split(marker))
        return Word.of(arg.replace(marker, item), pattern, (*arg.sources, *item.sources))

    return [fill(arg) if marker in arg else arg for arg in argv]
