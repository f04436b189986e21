"""Translate a regex into an index query, which may select too many files but never too few.

Syntax on which the search programs disagree is read as "any text", or else the search is not narrowed.
"""

import re
import unicodedata
from enum import Enum, auto
from typing import NamedTuple

from interlinked_harness.search.query import EVERY_FILE, Query, containing, either
from interlinked_harness.search.trigrams import PassThrough, folded

_LONGEST_PATTERN = 1_000
_MOST_SPELLINGS = 16
_MOST_NESTING = 30


class Syntax(Enum):
    FIXED = auto()
    BASIC = auto()
    EXTENDED = auto()
    PERL = auto()  # what ripgrep's own syntax and PCRE have in common


def _tokens(escape: str, group_starts: str = "") -> re.Pattern[str]:
    """Build the tokeniser for one regex syntax. `escape` is the backslash that basic syntax puts before operators."""
    return re.compile(
        rf"""(?P<open>{escape}\({group_starts}) | (?P<close>{escape}\)) | (?P<bar>{escape}\|)
        | (?P<repeat>\*|{escape}[+?]|{escape}\{{(?P<least>\d{{1,4}})(?:,\d{{0,4}})?{escape}\}})
        | (?P<unknown>{escape}\{{)
        | \[(?P<few>[A-Za-z0-9_]{{1,4}})\]
        | (?P<any>[.^$] | \\[bBdDsSwWAzZnrt<>`'] | \[\^?+(?:\[:\w+:\]|\\[sSdDwWnt.-]|[^][\\])++\])
        | \\(?P<escaped>[ -/:-@\[-`{{-~]) | (?P<plain>[^\\\[])""",
        re.X,
    )


_TOKENS = {
    Syntax.BASIC: _tokens(r"\\"),
    Syntax.EXTENDED: _tokens(""),
    Syntax.PERL: _tokens("", r"(?:\?(?:[imsU-]*:|P?<\w+>|[imsU-]+(?=\))))?"),
}


class _Piece(NamedTuple):
    spellings: frozenset[bytes] | None  # all that it can match, if those are few
    needs: Query = EVERY_FILE  # what a file must contain, if `spellings` is None

    @property
    def query(self) -> Query:
        return self.needs if self.spellings is None else either(map(containing, self.spellings))


_ANY_TEXT, _NOTHING = _Piece(None), _Piece(frozenset([b""]))


def query_for(pattern: str, syntax: Syntax) -> Query:
    """Translate a search pattern into an index query. Raises PassThrough if the pattern is not understood."""
    if len(pattern) > _LONGEST_PATTERN or "\n" in pattern:
        raise PassThrough("the pattern is too long, or has several lines")
    if syntax is Syntax.FIXED:
        return _in_a_row(list(map(_literal, pattern))).query
    groups: list[list[list[_Piece]]] = [[[]]]  # each open group's branches
    position, was_wide = 0, False
    while position < len(pattern):
        token = _TOKENS[syntax].match(pattern, position)
        if not token or token["unknown"] or len(groups) > _MOST_NESTING:
            raise PassThrough(f"the syntax at character {position + 1} is not understood")
        position, row = token.end(), groups[-1][-1]
        if token["open"]:
            groups.append([[]])
        elif token["bar"]:
            groups[-1].append([])
        elif token["close"] and groups[1:]:
            group = _one_of(groups.pop())
            groups[-1][-1].append(group)
        elif token["repeat"] and row:
            # Outside a UTF-8 locale it would repeat only a character's last byte.
            row[-1] = _ANY_TEXT if was_wide else _repeated(row[-1], token)
        elif token["close"] or token["repeat"]:
            raise PassThrough(f"the bracket or repeat at character {position} has nothing to apply to")
        else:
            row.append(_atom(token))
        was_wide = not token[0].isascii()
    if groups[1:]:
        raise PassThrough("a group is never closed")
    return _one_of(groups[0]).query


def _atom(token: re.Match[str]) -> _Piece:
    if token["few"]:
        return _Piece(frozenset(each.lower().encode() for each in token["few"]))
    return _ANY_TEXT if token["any"] else _literal(token["escaped"] or token["plain"])


def _literal(character: str) -> _Piece:
    """Translate one literal character.

    One that our Unicode version lacks matches any text, since a search program may know it and its other cases.
    """
    is_known = unicodedata.category(character) not in ("Cn", "Cs") and character not in "\u0130\ufffd"
    return _Piece(frozenset([folded(character.encode())])) if is_known else _ANY_TEXT


def _repeated(piece: _Piece, repeat: re.Match[str]) -> _Piece:
    if repeat[0].endswith("?"):
        return _one_of([[piece], []])
    return _Piece(None, piece.query) if repeat[0].endswith("+") or int(repeat["least"] or 0) else _ANY_TEXT


def _one_of(branches: list[list[_Piece]]) -> _Piece:
    pieces = list(map(_in_a_row, branches))
    spellings = frozenset(each for piece in pieces for each in piece.spellings or ())
    if all(piece.spellings for piece in pieces) and len(spellings) <= _MOST_SPELLINGS:
        return _Piece(spellings)
    return _Piece(None, either(piece.query for piece in pieces))


def _in_a_row(pieces: list[_Piece]) -> _Piece:
    run, needs, is_whole = _NOTHING, EVERY_FILE, True
    for piece in pieces:
        if run.spellings and piece.spellings and len(run.spellings) * len(piece.spellings) <= _MOST_SPELLINGS:
            run = _Piece(frozenset(start + end for start in run.spellings for end in piece.spellings))
        else:
            run, needs, is_whole = piece, needs & run.query, False
    return run if is_whole else _Piece(None, needs & run.query)
