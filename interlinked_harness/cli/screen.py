"""Builds lines for a terminal. Text is never read as markup, and control sequences are removed from it."""

import shutil
import textwrap
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from interlinked_harness.core.text import one_line, printable

GOOD, WARNING, BAD, HEADING, QUIET = "green", "yellow", "bold red", "bold", "dim"

_LONGEST = 2_000


def width() -> int:
    return max(40, min(120, shutil.get_terminal_size().columns))


def plain(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))


def clipped(start: Text, rest: str) -> Text:
    line = start + one_line(rest)
    line.truncate(width(), overflow="ellipsis")
    return line


def hanging(start: Text, rest: str, *, further: int = 0) -> Text:
    """Wrap `rest` after `start`, with a hanging indent. A path or a command is never cut, so that it can be copied."""
    indent = start.cell_len + further
    room = max(20, width() - indent)
    lines = textwrap.wrap(one_line(rest, _LONGEST), room, break_long_words=False, break_on_hyphens=False)
    return start + ("\n" + " " * indent).join(lines)


def draw(lines: Iterable[Text]) -> None:
    Console(highlight=False).print(Text("\n").join(lines), soft_wrap=True)
