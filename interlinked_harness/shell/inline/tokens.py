"""Splits JavaScript, Ruby, Perl, PHP, Lua and awk into tokens, nested by their brackets."""

import re
from dataclasses import dataclass
from typing import Literal

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.tree import Unparsed


@dataclass(frozen=True, slots=True)
class Token:
    """One token of a program. A `template` holds literals and groups of code, and so does a `shell`, which is run."""

    kind: Literal["name", "literal", "template", "shell", "words", "operator", "group", "end"]
    text: str = ""  # for a group, its opening bracket
    inside: tuple["Token", ...] = ()
    is_spaced: bool = False


_SLASH_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_COMMENTS = {"js": rf"{_SLASH_COMMENT}|\A#![^\n]*", "php": rf"{_SLASH_COMMENT}|#[^\n]*|<\?php", "lua": r"--[^\n]*"}
_NAMES = {
    "perl": r"(?:\$#?|@|%(?=[A-Za-z]))\w+|\$[^\s\w{$]|\w+(?:::\w+)*",
    "php": r"\\?[$\w]++(?:\\\w++)*+",
    "ruby": r"[$@]*\w+(?:[?!](?!=))?|\$\S",
}
_OPERATOR = r"===?|!==?|=>|->|::|\?\.|\.\.\.?|&&|\|\||\?\?|[-+.<>]=|=~|\+\+|--|<<|>>|(?s:.)"
_TOKEN = {
    language: lazy_regex(
        rf"(?P<blank>(?:[ \t\r]|\\\n|{_COMMENTS.get(language, '#.*')})*+)"
        rf"(?:(?P<name>{_NAMES.get(language, '[$A-Za-z0-9_]+')}|{UNKNOWN})|(?P<operator>{_OPERATOR})|\Z)"
    )
    for language in ("js", "ruby", "perl", "php", "lua", "awk")
}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_CODE_IN_TEXT = {"js": "${", "ruby": "#{", "php": "{$"}
_VARIABLE_IN_TEXT = lazy_regex(r"\$(?:\{(\w+)\}|(\w+)(?:[{\[]['\"]?(\w+)['\"]?[}\]])?)")
_PLAIN_TEXT = lazy_regex(r"[\w ]+")
_REGEX = lazy_regex(r"(?:\\.|\[(?:\\.|[^\]\n]){0,200}+\]|[^/\n]){1,1000}+/[a-z]*")
_PERL_GLOB = lazy_regex(r"[^\s<>*]{0,200}+\*[^\s<>]{0,200}+>")
_RUBY_QUOTE = lazy_regex(r"([qQwWxr]?)([(\[{])")
_HEREDOC = lazy_regex(r"<?[~-]?(['\"]?)([A-Z_]+)\1")
_PERL_QUOTES = {"q": "q", "qq": "Q", "qw": "w", "qx": "x", "qr": "r", "m": "r", "s": "s", "tr": "s", "y": "s"}
_BEFORE_A_VALUE = {"return", "if", "unless", "and", "or", "not", "split", "grep", "when", "while", "unlink", "print"}


def tokens_of(source: str, language: str) -> tuple[Token, ...]:
    return _Scanner(source, language).until("")


class _Scanner:
    def __init__(self, source: str, language: str) -> None:
        self._source = source
        self._language = language
        self._at = 0
        self._after_heredoc = 0

    def until(self, closer: str) -> tuple[Token, ...]:
        tokens: list[Token] = []
        while match := _TOKEN[self._language].match(self._source, self._at):
            self._at = match.end()
            text, is_spaced = match["name"] or match["operator"] or "", bool(match["blank"])
            if text == closer:
                return tuple(tokens)
            if text in ("", ")", "]", "}"):
                break
            if text == "\n":
                self._at = max(self._at, self._after_heredoc)
            last = tokens[-1] if tokens else Token("end")
            token = self._name(text, last) if match["name"] else self._symbol(text, last)
            tokens.append(Token(token.kind, token.text, token.inside, is_spaced))
        raise Unparsed

    def _name(self, text: str, last: Token) -> Token:
        opener = self._source[self._at : self._at + 1]
        if self._language == "perl":
            if text in _PERL_QUOTES and opener and opener in "([{</|!#'\":@~" and last.text not in ("-", "->"):
                self._at += 1
                return self._quoted(_PERL_QUOTES[text], opener)
            if text[0] in "@%":
                return Token("name", f"${text[1:]}")
            text = text.replace("::", ".")
        text = text.rpartition("\\")[2]  # a PHP class is known without its namespace
        return Token("literal" if text.isdigit() or text in ("true", "false") else "name", text)

    def _symbol(self, text: str, last: Token) -> Token:
        language = self._language
        if text in ("\n", ";"):
            return Token("end", text)
        if text in ("(", "[", "{"):
            return Token("group", text, self.until(_CLOSERS[text]))
        if text in ("'", '"'):
            return self._quoted("Q" if text == '"' and language in ("ruby", "perl", "php") else "q", text)
        if text == "`":
            return self._quoted("Q" if language == "js" else "x", text)
        if text == "<<" and language in ("ruby", "perl", "php") and (heredoc := self._take(_HEREDOC)):
            return self._heredoc(heredoc[2], is_raw=heredoc[1] == "'")
        expects_value = last.kind in ("operator", "end") or (last.kind == "name" and last.text in _BEFORE_A_VALUE)
        if text == "/" and (expects_value or last.text == "{") and (regex := self._take(_REGEX)):
            return Token("name", f"/{regex[0]}")
        if text == "%" and language == "ruby" and (quote := self._take(_RUBY_QUOTE)):
            return self._quoted(quote[1].replace("W", "w") or "Q", quote[2])
        if text == "<" and language == "perl" and (glob := self._take(_PERL_GLOB)):
            return Token("group", "(", (Token("name", "glob"), Token("literal", glob[0][:-1])))
        return Token("operator", text)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._at):
            self._at = match.end()
        return match

    def _heredoc(self, marker: str, *, is_raw: bool) -> Token:
        start = max(self._source.find("\n", self._at) + 1, self._after_heredoc)
        end = re.compile(rf"^[ \t]*+{marker}\b", re.M).search(self._source, start) if start else None
        if end is None:
            raise Unparsed
        self._after_heredoc = end.end()
        body = self._source[start : end.start()]
        return _Scanner(f"{body}\0", self._language)._quoted("q" if is_raw else "Q", "\0")

    def _quoted(self, style: str, opener: str) -> Token:
        """Read a quoted literal. `style` is a letter as in Ruby's `%q` or `%w`, or `s` for a substitution."""
        parts = self._parts(opener, interpolates=style in "Qx")
        if style == "s":
            if opener in _CLOSERS:
                opener, self._at = self._source[self._at : self._at + 1], self._at + 1
            self._parts(opener, interpolates=False)
        if style in "rs":
            return Token("name", UNKNOWN)
        if style in "qw":
            return Token("literal" if style == "q" else "words", parts[0].text)
        return Token("template" if style == "Q" else "shell", inside=parts)

    def _parts(self, opener: str, *, interpolates: bool) -> tuple[Token, ...]:
        closer, depth = _CLOSERS.get(opener, opener), 1
        parts: list[Token] = []
        text: list[str] = []
        while self._at < len(self._source):
            if interpolates and (code := self._interpolated()):
                parts += (Token("literal", "".join(text)), Token("group", "(", code))
                text = []
                continue
            if plain := self._take(_PLAIN_TEXT):
                text.append(plain[0])
                continue
            letter = self._source[self._at]
            self._at += 1
            if letter == closer:
                depth -= 1
            elif letter == opener:
                depth += 1
            if not depth:
                return (*parts, Token("literal", "".join(text)))
            if letter == "\\":
                letter, self._at = self._source[self._at : self._at + 1], self._at + 1
                letter = _ESCAPES.get(letter, letter)
            text.append(letter)
        raise Unparsed

    def _interpolated(self) -> tuple[Token, ...]:
        opening = _CODE_IN_TEXT.get(self._language)
        if opening and self._source.startswith(opening, self._at):
            self._at += opening.index("{") + 1
            return self.until("}")
        if self._language in ("perl", "php") and (variable := self._take(_VARIABLE_IN_TEXT)):
            key = [Token("group", "[", (Token("literal", variable[3]),))] if variable[3] else []
            return (Token("name", f"${variable[1] or variable[2]}"), *key)
        return ()
