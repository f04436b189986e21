"""Convert offsets in a text to line numbers."""

import re
from bisect import bisect_left
from collections.abc import Callable

from interlinked_harness.core.lazy_regex import lazy_regex

_NOT_A_NEWLINE = lazy_regex(r"[^\n]")


def line_finder(text: str) -> Callable[[int], int]:
    """Build a function that maps an offset to its line number, without rescanning the text for each lookup."""
    ends = [match.start() for match in re.finditer("\n", text)]
    return lambda offset: bisect_left(ends, offset) + 1


def blanked(text: str) -> str:
    """Replace everything but newlines with spaces, so that the text after it keeps its offsets and line numbers."""
    return _NOT_A_NEWLINE.sub(" ", text)
