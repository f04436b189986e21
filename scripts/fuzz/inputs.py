"""Make the fuzzer's inputs: valid samples with random damage, and shapes that make a careless parser slow."""

import random
import re
from collections.abc import Iterator, Sequence

LONGEST = 100_000  # characters, at which quadratic work takes seconds and linear work does not

_TOKEN = re.compile(r"\w+|\s+|.", re.S)
_AWKWARD = (
    *"\0\r\n\t \\'\"`$#%@*-+=,;:./<>|&!?~()[]{}\x1b\x85\xa0\xff\ufeff\u2028\u0130\u00b2\u0663\U0001f600",
    *("\r\n", "0", "-1", "256", "1e999", "9" * 20, "9" * 5000, "\\x", "\\0", "\\ud800", "\\U99999999", "\\u{110000}"),
)
_BRACKETS = ("( )", "[ ]", "{ }", "$( )", "${a:- }", "$(( ))", '"$( )"', "{a, }", '{"a": }', "f( )", "/* */", "< >")


def inputs(seeds: Sequence[str], chance: random.Random) -> Iterator[str]:
    """Yield inputs without end. The same seeds and the same state of `chance` give the same inputs."""
    while True:
        tokens = _TOKEN.findall(chance.choice(seeds))
        for _ in range(chance.choice((0, 1, 1, 1, 2, 3, 6))):
            _damage(tokens, _TOKEN.findall(chance.choice(seeds)), chance)
        if chance.random() < 0.1:
            yield _blown_up(tokens, chance)
        else:
            yield "".join(tokens)[:LONGEST]


def _span(tokens: Sequence[str], chance: random.Random) -> slice:
    start = chance.randint(0, len(tokens))
    return slice(start, start + chance.choice((1, 1, 1, 2, 3, 5, 12)))


def _damage(tokens: list[str], other: list[str], chance: random.Random) -> None:
    """Make one random change, which may bring in a piece of another sample."""
    span = _span(tokens, chance)
    match chance.randrange(6):
        case 0:
            del tokens[span]
        case 1:
            tokens.insert(span.start, chance.choice(_AWKWARD))
        case 2:
            tokens[span] = [chance.choice(_AWKWARD)]
        case 3:
            tokens[span] = other[_span(other, chance)]
        case 4:
            tokens[span.start : span.start] = other[_span(other, chance)]
        case _:
            tokens[span.start :] = chance.choice(([], other[_span(other, chance).start :]))


def _blown_up(tokens: list[str], chance: random.Random) -> str:
    """Repeat one piece many times, or nest it deeply. What follows is sometimes cut, so that a match fails late."""
    span = _span(tokens, chance)
    before, piece, after = ("".join(each) for each in (tokens[: span.start], tokens[span], tokens[span.stop :]))
    match chance.randrange(4):
        case 0:
            opening, closing = chance.choice(_BRACKETS).split()
        case 1:
            opening, closing = piece, "".join(tokens[_span(tokens, chance)])
        case _:
            opening, closing = piece, ""
    most = LONGEST // max(1, len(opening + closing))
    times = min(most, chance.choice((30, 300, 3000, most)))
    return before + opening * times + piece + closing * times + chance.choice((after, after, "", "\0"))
