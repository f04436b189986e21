"""Windows programs that a shell under WSL can start, as the POSIX commands that do the same."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.dialects.windows import posix_path
from interlinked_harness.shell.launch import Launch

_SWITCH = lazy_regex(r"//?[A-Za-z]++(?::.*+)?")


def robocopy(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    switches = {arg.lower().lstrip("/") for arg in args if _SWITCH.fullmatch(arg)}
    folders = [Word(posix_path(arg).rstrip("/") + "/") for arg in args if not _SWITCH.fullmatch(arg)][:2]
    if len(folders) == 2 and "l" not in switches:  # with /L it only lists
        options = [Word("--delete")] if switches & {"mir", "purge"} else []
        yield Launch([Word("rsync"), Word("-a"), *options, *folders])


def taskkill(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    for switch, value in pairwise(args):
        if switch.lower().lstrip("/-") == "im":
            yield Launch([Word("killall"), Word(value.removesuffix(".exe"))])
