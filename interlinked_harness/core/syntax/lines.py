"""Line numbers for places in a text."""

import re
from bisect import bisect_left
from collections.abc import Callable

_NOT_A_NEWLINE = re.compile(r"[^\n]")


def line_finder(text: str) -> Callable[[int], int]:
    """From an offset to its line, without reading the text again for each."""
    ends = [match.start() for match in re.finditer("\n", text)]
    return lambda offset: bisect_left(ends, offset) + 1


def blanked(text: str) -> str:
    """Spaces in its place, so that all after it keeps its offset and its line."""
    return _NOT_A_NEWLINE.sub(" ", text)
