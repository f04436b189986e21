"""Parse command lines that are simple enough for one command to be replaced while the rest stays exactly as written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from interlinked_harness.search.trigrams import PassThrough

_PART = r"""'[^']*+' | "(?:\\[^\n] | \$(?=["|)]) | [^"\\$`])*+" | \\[^\n] | [^\s'"\\$`|&;<>()]++"""
_TOKEN = re.compile(
    rf"""[ \t]*+(?: (?P<redirect>2>\ ?/dev/null(?![^\s|&;]) | 2>&1(?![^\s|&;])) | (?P<operator>\|\||&&|[|;\n]|\Z)
    | (?P<word>(?![\#=])(?:{_PART})++) )""",
    re.X,
)
_PARTS = re.compile(_PART, re.X)
_EXPANDS = re.compile(r"[*?[{]|^~")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)")
_FILTER = re.compile(r"--(?:include|exclude|exclude-dir|glob)=")  # matches no file, so the shell leaves it alone


@dataclass(frozen=True, slots=True)
class Word:
    written: str
    value: str


@dataclass(slots=True)
class Plain:
    """One simple command, and its position in the command line."""

    start: int
    end: int
    after: str  # the operator before it
    texts: list[str] = field(default_factory=list)
    redirects: list[str] = field(default_factory=list)

    def words(self) -> Iterator[Word]:
        """Yield the command's words, unquoted and with simple braces expanded.

        Raises PassThrough if a word's value depends on the shell.
        """
        for text in self.texts:
            parts = _PARTS.findall(text)
            bare = "".join(part if part[0] not in "'\"\\" else " " for part in parts)
            if _EXPANDS.search(bare) and not _FILTER.match(text):
                raise PassThrough("the shell would expand a word")
            if "{" not in bare:
                yield Word(text, "".join(map(_unquoted, parts)))
            elif bare == text and (braces := _BRACES.fullmatch(text)):
                yield from (Word(*[braces[1] + each + braces[3]] * 2) for each in braces[2].split(","))
            else:
                raise PassThrough("the shell would expand a word")


def commands_in(line: str) -> list[Plain]:
    """Split a command line into its commands. Raises PassThrough if it uses any but the simplest shell syntax."""
    commands, position = [Plain(0, 0, "")], 0
    while position < len(line):
        if not (token := _TOKEN.match(line, position)):
            raise PassThrough("the command line is not a plain one")
        position, last = token.end(), commands[-1]
        if token["operator"] is None:
            (last.texts if token["word"] else last.redirects).append(token[0].lstrip())
            last.end = position
        elif last.texts or last.redirects:
            commands.append(Plain(position, position, token["operator"]))
    return [each for each in commands if each.texts]


def _unquoted(part: str) -> str:
    if part[0] == '"':
        return re.sub(r'\\([\\"$`])', r"\1", part[1:-1])
    return {"'": part[1:-1], "\\": part[1:]}.get(part[0], part)
