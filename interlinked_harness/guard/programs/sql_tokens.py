"""Splits SQL into statements of tokens, so that strings, comments and quoted names are never taken for verbs."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace


class Dialect(Enum):
    STANDARD = auto()
    MYSQL = auto()  # a backslash escapes a quote, `#` starts a comment, and DDL cannot be rolled back


class Token(Struct, frozen=True):
    kind: Literal["word", "name", "string", "symbol", "group"]
    text: str  # a word is in upper case; a name or string has lost its quotes
    inside: "tuple[Token, ...]" = ()  # what a group has between its parentheses

    @property
    def word(self) -> str:
        return self.text if self.kind in ("word", "symbol") else ""


Tokens = tuple[Token, ...]
RUNS_ITS_RESULT = Token("symbol", "\\gexec")

_DEEPEST = 24
_END = Token("symbol", ";")
_DELIMITER = lazy_regex(r"^[ \t]*+delimiter[ \t]++([^;\s]\S*+)", re.I | re.M)
_ROUTINES = {"TRIGGER", "PROCEDURE", "PROC", "FUNCTION", "EVENT"}


def _lexer(comment: str, string: str, name: str) -> re.Pattern[str]:
    # Each closing mark is optional, so that text which lacks one is still read only once.
    return lazy_regex(
        rf"(?P<end>^[ \t]*+(?:\.[a-z][^\n]*+|go[ \t\r]*+$)|\\gexec|\\[^\n\\;]*+)"
        rf"|(?P<blank>\n|[^\S\n]++|{comment}|/\*M?!\d*+|/\*.*?(?:\*/|\Z))"
        rf"|(?P<dollars>\$(?:[a-z_]\w*+)?\$)|(?P<string>{string})|(?P<name>{name}|`[^`]*+`?|\[[\w ]*+\])"
        rf"|(?P<word>[\w@#{UNKNOWN}][\w$#{UNKNOWN}]*+)|(?P<symbol>[<>=!]++|.)",
        re.I | re.M | re.S,
    )


_ESCAPED = r"'(?:[^'\\]++|\\.|'')*+'?"
_LEXERS = {
    Dialect.STANDARD: _lexer(r"--[^\n]*+", rf"[en]{_ESCAPED}|'(?:[^']++|'')*+'?", r'"[^"]*+"?'),
    Dialect.MYSQL: _lexer(r"(?:--(?!\S)|#)[^\n]*+", _ESCAPED, r'"(?:[^"\\]++|\\.)*+"?'),
}


def statements(text: str, pace: Pace, dialect: Dialect) -> Iterator[Tokens]:
    """Split SQL into statements. The body of a trigger or procedure stays in the statement that defines it."""
    if delimiter := _DELIMITER.search(text):
        text = text[: delimiter.start()] + text[delimiter.end() :].replace(delimiter[1], ";")
    current: list[Token] = []
    open_blocks = 0
    is_routine = False
    for token in _tokens(text, pace, dialect):
        if token == _END and open_blocks <= 0:
            if statement := _nested(current):  # which drops a stray `)`, and so may leave nothing
                yield statement
            current, open_blocks, is_routine = [], 0, False
            continue
        if is_routine:
            open_blocks += _blocks_opened(token.word, current[-1].word)
        elif token.word in _ROUTINES and 0 < len(current) < 10 and current[0].word == "CREATE":
            is_routine = all(each.word != "TABLE" for each in current)
        current.append(token)
    if statement := _nested(current):
        yield statement


def _blocks_opened(word: str, previous: str) -> int:
    if previous == "END" and word != "END":
        return word in ("IF", "LOOP", "WHILE", "REPEAT")  # that END closed nothing that we count
    return (word in ("BEGIN", "CASE")) - (word == "END")


def _tokens(text: str, pace: Pace, dialect: Dialect) -> Iterator[Token]:
    at = 0
    while match := _LEXERS[dialect].match(text, at):
        at, piece = match.end(), match[0]
        pace.spend(match.lastgroup != "blank")
        match match.lastgroup:
            case "end":  # a client's own command, such as `\c shop`, `.mode csv` or `GO`
                if piece == RUNS_ITS_RESULT.text:
                    yield RUNS_ITS_RESULT
                yield _END
            case "dollars":
                close = text.find(piece, at)
                close = len(text) if close < 0 else close
                yield Token("string", text[at:close])
                at = close + len(piece)
            case "string":
                yield Token("string", piece.partition("'")[2].removesuffix("'").replace("''", "'"))
            case "name":
                yield Token("name", piece[1:-1].upper())
            case "word":
                yield Token("word", piece.upper())
            case "symbol":
                yield Token("symbol", piece)
            case _:
                pass


def _nested(flat: list[Token]) -> Tokens:
    levels: list[list[Token]] = [[]]
    too_deep = 0

    def close() -> None:
        inside = tuple(levels.pop())
        levels[-1].append(Token("group", "", inside))

    for token in flat:
        if token.word not in ("(", ")"):
            levels[-1].append(token)
        elif too_deep or (token.word == "(" and len(levels) > _DEEPEST):
            too_deep += 1 if token.word == "(" else -1
        elif token.word == "(":
            levels.append([])
        elif len(levels) > 1:
            close()
    while len(levels) > 1:
        close()
    return tuple(levels[0])


def split(tokens: Tokens, *separators: str) -> list[Tokens]:
    cuts = [-1, *(at for at, token in enumerate(tokens) if token.word in separators), len(tokens)]
    return [tokens[cuts[index] + 1 : cut] for index, cut in enumerate(cuts[1:])]


def strings(tokens: Tokens) -> Iterator[str]:
    for token in tokens:
        if token.kind == "string":
            yield token.text
        else:
            yield from strings(token.inside)
