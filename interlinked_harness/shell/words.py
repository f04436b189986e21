"""Reading one shell word: its quotes, parameters and substitutions."""

import re
from abc import ABC, abstractmethod
from typing import Self

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.nodes import Array, Node, Opaque, Parameter, Part, RawWord, Substitution, Text

_UNQUOTED = lazy_regex(r"[^ \t\r\n;&|<>()'\"\\$`]+")
_IN_QUOTES = lazy_regex(r'[^"\\$`]+')
_ENCLOSED = lazy_regex(r"[^(){}\[\]'\"\\$`]+")
_NAME = lazy_regex(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
# zsh's `=` and `^` before a name ask for the splitting and the joining that we do anyway.
_BRACED = lazy_regex(
    r"[=^]?(\w+|[@*?$-]|[!#](?=\}))(?:\[([@*]|\d+)\])?(:?[-=?+]|##?|%%?|(?:,,|\^\^|:[htr])?(?=\}))", re.ASCII
)
_CHOICES = lazy_regex(r"\(([\w.*-]++(?:\|[\w.*-]++)++)\)")
_BRACED_COMMANDS = lazy_regex(r"\{[\s|]")  # bash 5.3's `${ command; }`
_ANSI_C = lazy_regex(r"((?:[^'\\]|\\.)*+)'?", re.S)
_BACKTICKS = lazy_regex(r"((?:[^`\\]|\\.)*+)`", re.S)
_ARRAY_GAP = lazy_regex(r"(?:\s|\\\n|#[^\n]*)*+")
_EMPTY_PARENTHESES = lazy_regex(r"\([ \t]*\)")
_ESCAPE = lazy_regex(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|0?[0-7]{1,3}|.)", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "e": "\x1b", "\\": "\\", "'": "'", '"': '"'}


def unescape(text: str) -> str:
    """Expand backslash escapes as `$'…'`, `printf` and `echo -e` do.

    A NUL becomes a newline, since it is only ever used to separate items.
    """

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "xu" and len(code) > 1:
            return chr(int(code[1:], 16) or 10).encode(errors="replace").decode()
        return chr(int(code, 8) or 10) if code[0] in "01234567" else _ESCAPES.get(code, match[0])

    return _ESCAPE.sub(character, text)


class WordReader(ABC):
    """Reads shell words from a text. It never fails: whatever is still open at the end of the text is closed there."""

    def __init__(self, text: str, pace: Pace, *, is_zsh: bool = False) -> None:
        self.text = text
        self.is_zsh = is_zsh
        self.position = 0
        self.pace = pace
        self._not_arithmetic: set[int] = set()  # or nested attempts would double at each level
        self.unclosed_at: int | None = None  # the innermost quote that was never closed

    @abstractmethod
    def script(self, closer: str = "") -> Node:
        """Read commands to the end of the text, or through the `closer` of a substitution."""

    def reader_of(self, text: str) -> Self:
        return type(self)(text, self.pace, is_zsh=self.is_zsh)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def skip(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.position)
        if found:
            self.position += len(literal)
        return found

    def word(self) -> RawWord:
        """Read the next word. It is empty if an operator or the end of the text comes next."""
        parts: list[Part] = []
        while self.position < len(self.text):
            self.pace.spend()
            if plain := self.take(_UNQUOTED):
                _add_plain(parts, plain[0])
            elif self.skip("<(") or self.skip(">("):
                parts.append(Substitution(self.script(")"), quoted=True, as_file=True))
            elif self.text[self.position] == "(":
                if not self._parenthesis_in_word(parts):
                    break
            elif not self._special(parts, quoted=False):
                break
        return tuple(parts)

    def quoted_text(self, *, heredoc: bool = False) -> RawWord:
        """Read the rest of a double-quoted string, or a whole heredoc body, in which `"` is an ordinary character."""
        opened_at = self.position - 1
        parts: list[Part] = [Text("", quoted=True)]
        while self.position < len(self.text):
            self.pace.spend()
            if plain := self.take(_IN_QUOTES):
                parts.append(Text(plain[0], quoted=True))
            elif heredoc and (self.skip('\\"') or self.skip('"')):
                escaped = self.text[self.position - 2 : self.position] == '\\"'
                parts.append(Text('\\"' if escaped else '"', quoted=True))
            elif self.skip('"'):
                return tuple(parts)
            else:
                self._special(parts, quoted=True)
        if not heredoc:
            self._note_unclosed(opened_at)
        return tuple(parts)

    def arithmetic(self) -> Opaque | None:
        """Read `((…))`. Bash takes `((a) | b)` for two subshells instead, and so do we."""
        start = self.position
        if start not in self._not_arithmetic and self.skip("(("):
            inner = self.enclosed("(", ")", quoted=True)
            if self.skip(")"):
                return Opaque(inner)
            self._not_arithmetic.add(start)
        self.position = start
        return None

    def _special(self, parts: list[Part], *, quoted: bool) -> bool:
        character = self.text[self.position]
        if character not in "\\$`'\"":
            return False
        self.position += 1
        if character == "\\":
            escaped = self.text[self.position : self.position + 1]
            self.position += len(escaped)
            if escaped != "\n":
                parts.append(Text(escaped if not quoted or escaped in '$`"\\' else f"\\{escaped}", quoted=True))
        elif character == "$":
            parts += self._dollar(quoted)
        elif character == "`":
            parts.append(self._backticks(quoted))
        elif character == '"':
            parts += self.quoted_text()
        else:
            parts.append(Text("'" if quoted else self._single_quoted(), quoted=True))
        return True

    def _single_quoted(self) -> str:
        start, end = self.position, self.text.find("'", self.position)
        if end < 0:
            self._note_unclosed(start - 1)
            end = len(self.text)
        self.position = min(end + 1, len(self.text))
        return self.text[start:end]

    def _dollar(self, quoted: bool) -> RawWord:
        if name := self.take(_NAME):
            return (Parameter(name[0], quoted),)
        if arithmetic := self.arithmetic():
            return (arithmetic,)
        if self.skip("("):
            return (Substitution(self.script(")"), quoted),)
        if self.take(_BRACED_COMMANDS):
            return (Substitution(self.script("}"), quoted),)
        if self.skip("["):
            return (Opaque(self.enclosed("[", "]", quoted=True)),)
        if self.skip("{"):
            head = self.take(_BRACED)
            rest = self.enclosed("", "}", quoted=quoted)
            return (Parameter(head[1], quoted, head[2] or "", head[3], rest) if head else Opaque(rest),)
        if not quoted and self.skip("'") and (body := self.take(_ANSI_C)):
            return (Text(unescape(body[1]), quoted=True),)
        if not quoted and self.skip('"'):
            return self.quoted_text()
        return (Text("$", quoted=True),)

    def _backticks(self, quoted: bool) -> Part:
        body = self.take(_BACKTICKS)
        if body is None:
            return Text("`", quoted=True)
        source = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", body[1])
        self.pace.scan(len(source))
        return Substitution(self.reader_of(source).script(), quoted)

    def enclosed(self, opener: str, closer: str, *, quoted: bool) -> RawWord:
        parts: list[Part] = []
        depth = 0
        while self.position < len(self.text):
            self.pace.spend()
            if plain := self.take(_ENCLOSED):
                parts.append(Text(plain[0], quoted))
            elif not self._special(parts, quoted=quoted):
                bracket = self.text[self.position]
                self.position += 1
                depth += (bracket == opener) - (bracket == closer)
                if depth < 0:
                    break
                parts.append(Text(bracket, quoted))
        return tuple(parts)

    def _parenthesis_in_word(self, parts: list[Part]) -> bool:
        """Read an array, or a group in an extended or zsh glob.

        Returns False for any other parenthesis, which ends the word.
        """
        before = parts[-1].text if parts and isinstance(parts[-1], Text) else ""
        if parts == [Text("=")]:  # zsh's `=(command)`
            self.position += 1
            parts[0] = Substitution(self.script(")"), quoted=True, as_file=True)
            return True
        if before.endswith("="):
            self.position += 1
            parts.append(self.array())
            return True
        if not before or _EMPTY_PARENTHESES.match(self.text, self.position):
            return False
        if not before.endswith("!") and (choices := self.choices()):
            # The star or the question mark before the bracket is a wildcard in zsh, so it is kept.
            parts[-1] = Text(before.rstrip("@+") + choices)
            return True
        self.position += 1
        inner = self.enclosed("(", ")", quoted=False)
        parts[-1] = Text(before.rstrip("@!+?*") + "*")
        parts += (part for part in inner if not isinstance(part, Text))
        return True

    def choices(self) -> str:
        """Read a glob's plain alternatives, as in `(log|tmp)`, and return the braces that stand for the same."""
        found = self.take(_CHOICES)
        return f"{{{found[1].replace('|', ',')}}}" if found else ""

    def array(self) -> Array:
        items: list[RawWord] = []
        while self.take(_ARRAY_GAP) and (item := self.word()):
            items.append(item)
        self.skip(")")
        return Array(tuple(items))

    def _note_unclosed(self, position: int) -> None:
        if self.unclosed_at is None:
            self.unclosed_at = position


def _add_plain(parts: list[Part], text: str) -> None:
    """Append unquoted text to a word's parts, joining it to a short unquoted part before it.

    A line continuation can cut a keyword or a name in two.
    """
    last = parts[-1] if parts else None
    if isinstance(last, Text) and not last.quoted and len(last.text) < 256:
        parts[-1] = Text(last.text + text)
    else:
        parts.append(Text(text))
