"""Brace expansion: `a{b,c}` and `{1..3}`."""

import re
from itertools import groupby

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.nodes import Part, RawWord, Text, TooComplex

MOST_WORDS = 10_000
_LONGEST_RANGE = 16
_RANGE = lazy_regex(r"(-?\d{1,18})\.\.(-?\d{1,18})(\.\.-?\d+)?|[A-Za-z]\.\.[A-Za-z]")

_Token = str | Part  # unquoted text is a str, cut so that each brace and comma stands alone


def expand_braces(word: RawWord, pace: Pace) -> list[RawWord]:
    if not any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in word):
        return [word]
    tokens: list[_Token] = []
    for part in word:
        is_plain = isinstance(part, Text) and not part.quoted
        tokens += filter(None, re.split(r"([{},])", part.text)) if is_plain and isinstance(part, Text) else [part]
    words: list[RawWord] = []
    pending = [tokens]
    while pending:
        tokens = pending.pop()
        pace.spend(len(tokens))
        if variants := _expand_one_group(tokens):
            pending += reversed(variants)
        else:
            words.append(_rejoin(tokens))
        if len(words) + len(pending) > MOST_WORDS:
            raise TooComplex
    return words


def _expand_one_group(tokens: list[_Token]) -> list[list[_Token]]:
    """Expand the outermost brace group that opens first, giving one token list per choice.

    Returns an empty list if no group is left.
    """
    open_groups: list[list[int]] = []
    first: tuple[list[int], list[list[_Token]]] | None = None
    for position, token in enumerate(tokens):
        if token == "{":
            open_groups.append([position])
        elif token == "," and open_groups:
            open_groups[-1].append(position)
        elif token == "}" and open_groups:
            marks = [*open_groups.pop(), position]
            if (first is None or marks[0] < first[0][0]) and (choices := _choices(tokens, marks)):
                first = marks, choices
    if first is None:
        return []
    marks, choices = first
    return [[*tokens[: marks[0]], *choice, *tokens[marks[-1] + 1 :]] for choice in choices]


def _choices(tokens: list[_Token], marks: list[int]) -> list[list[_Token]]:
    if len(marks) > 2:
        return [tokens[marks[index] + 1 : end] for index, end in enumerate(marks[1:])]
    inside = tokens[marks[0] + 1]
    bounds = _RANGE.fullmatch(inside) if isinstance(inside, str) and marks[1] == marks[0] + 2 else None
    if bounds is None:
        return []
    if bounds[1] is None or bounds[3] or abs(int(bounds[2]) - int(bounds[1])) >= _LONGEST_RANGE:
        return [[UNKNOWN]]
    low, high = int(bounds[1]), int(bounds[2])
    step = 1 if high >= low else -1
    width = len(bounds[1]) if bounds[1].startswith("0") else 0
    return [[str(number).zfill(width)] for number in range(low, high + step, step)]


def _rejoin(tokens: list[_Token]) -> RawWord:
    parts: list[Part] = []
    for is_plain, run in groupby(tokens, key=lambda token: isinstance(token, str)):
        if is_plain:
            parts.append(Text("".join(token for token in run if isinstance(token, str))))
        else:
            parts += (token for token in run if not isinstance(token, str))
    return tuple(parts)
