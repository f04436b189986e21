"""From words as written to the arguments that a program would get.

Globs are not matched here: a word keeps its pattern, and only a rule that cares reads the disk.
"""

import fnmatch
import glob
import os
import re
import sys
from collections.abc import Callable, Container, Iterable

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.braces import MOST_WORDS, expand_braces
from interlinked_harness.shell.inherited import sources_of_expansion, sources_of_variable
from interlinked_harness.shell.nodes import (
    Array,
    Node,
    Opaque,
    Parameter,
    Part,
    RawWord,
    Substitution,
    Text,
    TooComplex,
)
from interlinked_harness.shell.scope import UNKNOWN_VALUE, Scope, Value

OWN_JOB = "%+"  # what `$!` expands to: the shell's own name for its latest background job

_GLOB = lazy_regex(r"[*?]|\[[^][]+\]")
_EXPANDS = lazy_regex(r"[~{*?[]")
_SEPARATOR = lazy_regex(r"[ \t\n]+")
_TILDE = lazy_regex(r"~([\w.-]*|\+)(?=/|$)")
# Bash's changes of case, and zsh's parts of a path.
_MODIFIERS: dict[str, Callable[[str], str]] = {
    ",,": str.lower,
    "^^": str.upper,
    ":h": lambda path: os.path.dirname(path.rstrip("/") or "/") or ".",
    ":t": lambda path: os.path.basename(path.rstrip("/")),
    ":r": lambda path: os.path.splitext(path)[0],
}
_LONGEST_WORD = 64 << 20
_LONGEST_TRIMMED = 512


def join(words: Iterable[Word], separator: str = "") -> Word:
    words = list(words)
    if len(words) == 1:
        return words[0]
    return Word.of(separator.join(words), sources=_sources_of(words))


def split(stream: Iterable[Word], separator: re.Pattern[str] = _SEPARATOR) -> Value:
    """Split a command's output into items. A word that stands for many paths is kept whole."""
    items: list[Word] = []
    for piece in stream:
        if piece.pattern is None:
            items += (Word.of(text, sources=piece.sources) for text in separator.split(piece) if text)
        else:
            items.append(piece)
    return tuple(items)


def _literal(word: RawWord) -> str | None:
    """Return a word's text if nothing in it expands, and otherwise None."""
    texts = []
    for part in word:
        if not isinstance(part, Text) or (not part.quoted and _EXPANDS.search(part.text)):
            return None
        texts.append(part.text)
    return "".join(texts) if texts else None


def _sources_of(words: Iterable[Word]) -> tuple[Command, ...]:
    return tuple(dict.fromkeys(source for word in words for source in word.sources))


class _Field(Struct):
    """An argument under construction: its pieces, and whether each was quoted."""

    pieces: list[tuple[Word, bool]] = []

    def finish(self) -> Word:
        words = [word for word, _ in self.pieces]
        if isinstance(words[0], ProcessFile):
            return words[0]
        if sum(map(len, words)) > _LONGEST_WORD:
            raise TooComplex
        pattern = None
        if any(word.pattern or (not quoted and _GLOB.search(word)) for word, quoted in self.pieces):
            pattern = "".join(word.pattern or (glob.escape(word) if quoted else word) for word, quoted in self.pieces)
        return Word.of("".join(words), pattern, _sources_of(words))


class Expander:
    """Expands words as the shell would in one scope. Text that is known only at run time becomes UNKNOWN."""

    def __init__(self, scope: Scope, capture: Callable[[Node], list[Word]], own: Container[str], pace: Pace) -> None:
        """Prepare to expand words in `scope`.

        `own` names the variables that the script sets somewhere. Until it has set them, they are empty rather than
        unknown.
        """
        self._own = own
        self._scope = scope
        self._capture = capture
        self._pace = pace

    def arguments(self, words: Iterable[RawWord]) -> list[Word]:
        arguments: list[Word] = []
        for word in words:
            if (literal := _literal(word)) is not None:
                arguments.append(Word(literal))
            else:
                for variant in expand_braces(word, self._pace):
                    arguments += self._fields(variant, splits=True)
        self._pace.spend(len(arguments))
        return arguments

    def value(self, word: RawWord) -> Value:
        """Expand a word as on the right of an assignment, with no brace expansion or word splitting."""
        if (literal := _literal(word)) is not None:
            self._pace.scan(len(literal))
            return (Word(literal),)
        if word and isinstance(word[-1], Array):
            return tuple(self.arguments(word[-1].items))
        return tuple(self._fields(word, splits=False)) or (Word(""),)

    def _fields(self, word: RawWord, *, splits: bool) -> list[Word]:
        finished: list[_Field] = []
        growing = [_Field()]
        for part in self._with_home(word):
            values = self._values(part)
            quoted = not splits or isinstance(part, Opaque | Array) or part.quoted
            if not quoted and not isinstance(part, Text):
                self._pace.spend(sum(map(len, values)) // 2)
                if len(values) == 1 and values[0].pattern is None:
                    growing = _add_split(values[0], growing, finished)
                    continue
                values = split(values)
            if len(values) > 1:
                if len(values) * len(growing) > MOST_WORDS:
                    raise TooComplex
                self._pace.spend(len(values) * len(growing))
                growing = [_Field([*each.pieces, (value, quoted)]) for each in growing for value in values]
            elif values:
                for each in growing:
                    each.pieces.append((values[0], quoted))
            elif len(word) == 2 and word[0] == Text("", quoted=True):
                return []  # "$@" with no arguments
        fields = [each.finish() for each in (*finished, *growing) if each.pieces]
        self._pace.scan(sum(map(len, fields)))
        return fields

    def _with_home(self, word: RawWord) -> RawWord:
        first = word[0] if word else None
        if not isinstance(first, Text) or first.quoted or not (tilde := _TILDE.match(first.text)):
            return word
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(tilde[1])
        home = Parameter(variable, quoted=True) if variable else Text(_home_of(tilde[1]))
        return (home, Text(first.text[tilde.end() :]), *word[1:])

    def _values(self, part: Part) -> Value:
        match part:
            case Text(text):
                return (Word(text),)
            case Parameter():
                return self._parameter(part)
            case Substitution(script, _, as_file):
                output = self._capture(script)
                if as_file:
                    return (ProcessFile.holding(output),)
                if any(piece.pattern for piece in output):
                    return split(output)
                whole = join(output)
                return (Word.of(whole.rstrip("\n"), sources=whole.sources),)
            case Opaque(inner):
                words = self.value(inner)
                inherited = sources_of_expansion(words[0], self._scope) if words else ()
                return (Word.of(UNKNOWN, sources=(*_sources_of(words), *inherited)),)
            case Array(items):
                return tuple(self.arguments(items))

    def _parameter(self, parameter: Parameter) -> Value:
        value = (Word(OWN_JOB),) if parameter.name == "!" else self._scope.get(parameter.name)
        if value is None and parameter.name == "IFS":
            value = (Word(" \t\n"),)
        if value is None and parameter.name in self._own:
            value = (Word(""),)
        if value is not None and parameter.index.isdigit():
            value = value[int(parameter.index[:9]) :][:1]
        if value and parameter.quoted and "*" in (parameter.name, parameter.index):
            value = (join(value, " "),)
        inherited = sources_of_variable(parameter.name) if value is None else ()
        unknown = (Word.of(UNKNOWN, sources=inherited),) if inherited else UNKNOWN_VALUE
        if not parameter.operator:
            return unknown if value is None else value
        argument = self.value(parameter.argument)
        if modify := _MODIFIERS.get(parameter.operator):
            if value is None or any(word.pattern or UNKNOWN in word for word in value):
                return (Word.of(UNKNOWN, sources=_sources_of(value or ())),)
            return tuple(Word.of(modify(word), sources=word.sources) for word in value)
        operator = parameter.operator.lstrip(":")
        is_unset = value is None or (parameter.operator.startswith(":") and not any(value))
        if operator in ("-", "=") and inherited:
            return tuple(Word.of(word, word.pattern, (*word.sources, *inherited)) for word in argument)
        if operator in ("-", "="):
            return argument if is_unset or value is None else value
        if operator == "+":
            return (Word(""),) if is_unset and value is not None else argument
        if value is None:
            return unknown if operator == "?" else UNKNOWN_VALUE
        return value if operator == "?" else tuple(self._trim(word, operator, argument[0]) for word in value)

    def _trim(self, word: Word, operator: str, pattern: str) -> Word:
        """Remove a prefix or suffix, as `${word#pattern}` and its `##`, `%` and `%%` forms do."""
        if word.pattern or UNKNOWN in word + pattern or len(word) + 8 * len(pattern) > _LONGEST_TRIMMED:
            leaves_only_a_name = (operator, pattern) == ("%%", "=*")
            return Word.of(UNKNOWN, sources=() if leaves_only_a_name else word.sources)
        self._pace.spend(len(word) // 4)
        lengths = range(len(word), -1, -1) if len(operator) == 2 else range(len(word) + 1)
        for length in lengths:
            cut = length if operator[0] == "#" else len(word) - length
            removed, kept = (word[:cut], word[cut:]) if operator[0] == "#" else (word[cut:], word[:cut])
            if fnmatch.fnmatchcase(removed, pattern):
                return Word.of(kept, sources=word.sources)
        return word


class ProcessFile(Word):
    """The name that `<(…)` expands to, with what reading it would give."""

    content: Value = ()

    @classmethod
    def holding(cls, output: list[Word]) -> "ProcessFile":
        name = cls("/dev/fd/63")
        name.content, name.sources = tuple(output), _sources_of(output)
        return name


def _add_split(value: Word, growing: list[_Field], finished: list[_Field]) -> list[_Field]:
    for number, text in enumerate(_SEPARATOR.split(value)):
        if number:
            finished += growing
            growing = [_Field()]
        if text:
            for each in growing:
                each.pieces.append((Word.of(text, sources=value.sources), False))
    return growing


def _home_of(user: str) -> str:
    """What `~user` stands for. The account database is not asked, since that may go over the network."""
    if user == os.environ.get("USER"):
        return os.path.expanduser("~")
    return f"/Users/{user}" if sys.platform == "darwin" else f"/home/{user}"
