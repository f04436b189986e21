"""Split PowerShell into words and operators, nested by their brackets. What is left open is closed at the end."""

import re
from dataclasses import dataclass

from interlinked_harness.core.lazy_regex import lazy_regex


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    is_quoted: bool = False


@dataclass(frozen=True, slots=True)
class Variable:
    name: str  # in lower case, with any members that follow it, as in `_.fullname`


@dataclass(frozen=True, slots=True)
class Group:
    opener: str  # `(` stands for `$(` and `@(` too
    tokens: tuple["Token", ...]


Part = Text | Variable | Group
Term = tuple[Part, ...]  # parts with no space between them
Token = Term | str  # a string is an operator

_GAP = lazy_regex(r"(?:[ \t\r]|`\r?\n|<#.*?(?:#>|\Z)|#[^\n]*+)*+", re.S)
_OPERATOR = lazy_regex(r"&&|\|\||[\d*]?>>?(?:&\d)?|\+?=|[;\n|,&]")
_BARE = lazy_regex(r"""[^\s;|,&(){}'"`$>]++""")
_VARIABLE = lazy_regex(r"\$(?:\{([^}]{1,200})\}|((?:\w++:(?=\w))?\w++))")
_MEMBERS = lazy_regex(r"(?:\.[A-Za-z]\w*+)*+")
_OPENER = lazy_regex(r"[$@]?\(|@\{")
_SINGLE_QUOTED = lazy_regex(r"'((?:[^']++|'')*+)'?")
_HERE_STRING = lazy_regex(r"""@(['"])\r?\n(.*?)(?:\n\1@|\Z)""", re.S)
_IN_QUOTES = lazy_regex(r'[^"`$]++')
_KEYWORD = lazy_regex(r"(?i)(?:if|elseif|foreach|for|while|switch|param)(?=\()")
_ESCAPES = {"n": "\n", "t": "\t", "r": ""}


def tokens_of(source: str) -> tuple[Token, ...]:
    return _Scanner(source).until("")


def bare(token: Token) -> str:
    """Return the text of an unquoted word in lower case, or "" for any other token."""
    match token:
        case (Text(text, is_quoted=False),):
            return text.lower()
        case _:
            return ""


def constant(token: Token) -> str | None:
    """Return the text of a word in which nothing expands."""
    texts = [part.text for part in token if isinstance(part, Text)]
    return "".join(texts) if len(texts) == len(token) else None


def inside(token: Token, opener: str) -> tuple[Token, ...] | None:
    match token:
        case (Group() as group,) if group.opener == opener:
            return group.tokens
        case _:
            return None


def split(tokens: tuple[Token, ...], *operators: str) -> list[tuple[Token, ...]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token in operators:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [tuple(piece) for piece in pieces if piece]


class _Scanner:
    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._at):
            self._at = match.end()
        return match

    def _skip(self, text: str) -> bool:
        is_next = self._source.startswith(text, self._at)
        self._at += len(text) if is_next else 0
        return is_next

    def until(self, closer: str) -> tuple[Token, ...]:
        tokens: list[Token] = []
        while self._take(_GAP) and self._at < len(self._source) and not (closer and self._skip(closer)):
            if operator := self._take(_OPERATOR):
                continues = operator[0] == "\n" and tokens and tokens[-1] in ("|", ",", "&&", "||", "=")
                if not continues:
                    tokens.append(operator[0])
            elif self._skip("{"):
                tokens.append((Group("{", self.until("}")),))
            elif keyword := self._take(_KEYWORD):
                tokens.append((Text(keyword[0]),))
            elif term := self._term():
                tokens.append(term)
            else:
                self._at += 1  # a stray closing bracket
        return tuple(tokens)

    def _term(self) -> Term:
        parts: list[Part] = []
        while self._at < len(self._source):
            if opener := self._take(_OPENER):
                parts.append(Group("@{", self.until("}")) if opener[0] == "@{" else Group("(", self.until(")")))
            elif variable := self._take(_VARIABLE):
                members = self._take(_MEMBERS)
                parts.append(Variable(f"{variable[1] or variable[2]}{members[0] if members else ''}".lower()))
                if self._source.startswith(("=", "+="), self._at):
                    break
            elif quoted := self._take(_SINGLE_QUOTED):
                parts.append(Text(quoted[1].replace("''", "'"), is_quoted=True))
            elif lines := self._take(_HERE_STRING):
                parts.append(Text(lines[2], is_quoted=True))
            elif self._skip('"'):
                parts += self._double_quoted()
            elif self._skip("`"):
                parts.append(self._escaped())
            elif self._skip("$"):
                parts.append(Text("$"))
            elif text := self._take(_BARE):
                parts.append(Text(text[0]))
            else:
                break
        return tuple(parts)

    def _double_quoted(self) -> list[Part]:
        parts: list[Part] = []
        while self._at < len(self._source):
            if text := self._take(_IN_QUOTES):
                parts.append(Text(text[0], is_quoted=True))
            elif self._skip('""'):
                parts.append(Text('"', is_quoted=True))
            elif self._skip('"'):
                break
            elif self._skip("$("):
                parts.append(Group("(", self.until(")")))
            elif variable := self._take(_VARIABLE):
                parts.append(Variable((variable[1] or variable[2]).lower()))
            elif self._skip("`"):
                parts.append(self._escaped())
            elif self._skip("$"):
                parts.append(Text("$", is_quoted=True))
        return parts or [Text("", is_quoted=True)]

    def _escaped(self) -> Text:
        character = self._source[self._at : self._at + 1]
        self._at += 1
        return Text(_ESCAPES.get(character, character), is_quoted=True)
