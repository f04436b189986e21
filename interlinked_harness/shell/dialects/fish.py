"""Translate fish into the POSIX script that would have the same effects."""

import re
import shlex

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex

_GAP = lazy_regex(r"(?:[ \t\r]|\\\n|#[^\n]*+)*+")
_OPERATOR = lazy_regex(r"&&|\|\||&?\||&(?!>)|[;\n]")
_PIECE = lazy_regex(r"""(?:[^\s;|&()'"\\$`]|(?<=>)&|&(?=>))++|"(?:[^"\\]++|\\.)*+"?|\\.|\$(?!\()|`""", re.S)
_SINGLE_QUOTED = lazy_regex(r"'((?:[^'\\]++|\\.)*+)'?", re.S)
_ESCAPED_QUOTE = lazy_regex(r"\\(['\\])")
_SUBSTITUTION = lazy_regex(r"\$?\(")
_ARGUMENTS = lazy_regex(r"\$argv\b(?:\[(\d)\])?")
_ELEMENT = lazy_regex(r"\$(\w++)\[([1-9])\]")
_ANY_DEPTH = lazy_regex(r"\*\*(?=[.\w])")
_CONNECTIVES = {"and": "&&", "or": "||"}


def from_fish(source: str) -> str:
    return _Translator(source).script()


class _Translator:
    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._at):
            self._at = match.end()
        return match

    def script(self) -> str:
        """Translate up to the end of the text, or through the bracket that closes a substitution."""
        parts: list[str] = []
        closers: list[str] = []  # what each `end` that is still to come stands for
        before = ""
        while True:
            words = self._words()
            if words and words[0] in _CONNECTIVES and parts:
                before = _CONNECTIVES[words.pop(0)]
            if words:
                parts += (before, _command(words, closers))
            operator = self._take(_OPERATOR)
            if operator is None:
                self._at += 1
                return " ".join((*parts, *(f"\n{each}" for each in reversed(closers))))
            if words:
                before = {";": "\n", "&|": "|"}.get(operator[0], operator[0])

    def _words(self) -> list[str]:
        words: list[str] = []
        while self._take(_GAP) and (word := self._word()):
            words.append(word)
        return words

    def _word(self) -> str:
        pieces: list[str] = []
        while True:
            if self._take(_SUBSTITUTION):
                pieces.append(f"$( {self.script()}\n)")
            elif quoted := self._take(_SINGLE_QUOTED):
                pieces.append(shlex.quote(_ESCAPED_QUOTE.sub(r"\1", quoted[1])))
            elif piece := self._take(_PIECE):
                pieces.append(_ANY_DEPTH.sub("**/*", piece[0].replace("`", "\\`")))  # a backtick is only text
            else:
                word = _ARGUMENTS.sub(lambda found: f"${found[1] or '@'}", "".join(pieces))
                return _ELEMENT.sub(lambda found: f"${{{found[1]}[{int(found[2]) - 1}]}}", word)


def _command(words: list[str], closers: list[str]) -> str:
    keyword, *rest = words
    if keyword == "end":
        return " ".join((closers.pop() if closers else ":", *rest))
    if keyword == "else":
        return f"elif {_command(rest[1:], closers)}; then :" if rest[1:] else "else :"
    if keyword == "set":
        return _assignment(rest)
    if keyword == "not" and rest:
        return f"! {_command(rest, closers)}"
    if keyword == "case":
        return f"elif test {UNKNOWN}; then :"
    blocks = {
        "for": ("for {}; do :", "done"),
        "while": ("while {}; do :", "done"),
        "if": ("if {}; then :", "fi"),
        "switch": ("if test {}; then :", "fi"),
        "begin": ("{{ :; {}", "}"),
        "function": ("{}() {{ :", "}"),
    }
    if keyword not in blocks:
        return " ".join(words)
    opening, closer = blocks[keyword]
    closers.append(closer)
    return opening.format(" ".join(rest[:1] if keyword == "function" else rest) or ":")


def _assignment(words: list[str]) -> str:
    start = next((at for at, word in enumerate(words) if not word.startswith("-")), len(words))
    letters = "".join(each[2:3] if each.startswith("--") else each for each in words[:start])
    if start == len(words):
        return "env"
    name, *values = words[start:]
    if "q" in letters:
        return f"test {UNKNOWN}"
    if ("x" in letters or "--export" in words) and len(values) == 1:
        return f"export {name}={values[0]}"
    return f"{name}{'+=' if 'a' in letters or 'p' in letters else '='}({' '.join(values)})"
