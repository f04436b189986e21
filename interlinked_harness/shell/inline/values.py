"""The values that an expression may have, as far as can be told without running it."""

import glob
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.shell.inline.tree import Function

ENVIRONMENT = "<environment>"
_MOST_REMEMBERED = 8


@dataclass(frozen=True, slots=True)
class Thing:
    """A module, object or result that is known only by how it was reached, as in `sqlite3.connect.cursor`."""

    name: str = ""
    given: tuple[Word, ...] = ()  # the texts passed along the way
    holds: frozenset[str] = frozenset()  # the files whose content it holds, and ENVIRONMENT if it holds every variable


@dataclass(frozen=True, slots=True)
class OpenFile:
    path: Word


@dataclass(frozen=True, slots=True)
class NameTest:
    """A condition that picks, among the paths that `subject` matches, those whose name fits one of `globs`."""

    subject: str
    globs: tuple[str, ...]
    is_negated: bool = False


@dataclass(frozen=True, slots=True)
class Items:
    values: tuple["Value", ...]


@dataclass(frozen=True, slots=True)
class Table:
    entries: dict[str, "Value"] = field(default_factory=dict)


Value = Word | Thing | OpenFile | NameTest | Items | Table | Function

OPAQUE = Thing()


@dataclass(frozen=True, slots=True)
class Invocation:
    name: str  # dotted; for a method of a value that is not a `Thing`, only `.method`
    receiver: Value
    args: tuple[Value, ...]

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def plain(self) -> list[Value]:
        """Return the arguments that are neither options nor callbacks."""
        return [each for each in self.args if not isinstance(each, Table | Function)]

    def option(self, *names: str) -> Value | None:
        tables = (each.entries for each in self.args if isinstance(each, Table))
        return next((table[name] for table in tables for name in names if name in table), None)

    def arg(self, position: int, *names: str) -> Value:
        plain = self.plain
        return plain[position] if position < len(plain) else self.option(*names) or OPAQUE

    def text(self, position: int, *names: str) -> Word:
        return text_of(self.arg(position, *names))

    def keys(self, language: str) -> tuple[str, ...]:
        """Return the names under which a table of models may list this call, the most exact first."""
        root, dot, _ = self.name.partition(".")
        if not dot:
            return f"{language}:{self.name}", self.name, f"*.{self.name}"
        return self.name, f"{root}.{self.method}", f"*.{self.method}"

    def result(self) -> Thing:
        """Build the result of a call that has no model, keeping the strings and file contents that went into it."""
        before = self.receiver.given if isinstance(self.receiver, Thing) else ()
        texts = (each for each in shallow(self.args) if isinstance(each, Word))
        return Thing(self.name, (*before, *texts)[:_MOST_REMEMBERED], held_by((self.receiver, *self.args)))


def text_of(value: Value) -> Word:
    return value if isinstance(value, Word) else Word(UNKNOWN)


def elements(value: Value) -> tuple[Value, ...]:
    return value.values if isinstance(value, Items) else (value,)


def flattened(values: Iterable[Value]) -> list[Word]:
    return [text_of(each) for value in values for each in elements(value)]


def shallow(values: Iterable[Value]) -> Iterator[Value]:
    """Yield the values, replacing each list or table with its members, one level deep."""
    for value in values:
        if isinstance(value, Table):
            yield from value.entries.values()
        else:
            yield from elements(value)


def held_by(values: Iterable[Value]) -> frozenset[str]:
    held: set[str] = set()
    for value in shallow(shallow(values)):
        if isinstance(value, Thing):
            held |= value.holds
        elif isinstance(value, OpenFile):
            held.add(value.path)
    return frozenset(sorted(held)[:_MOST_REMEMBERED])


def matching(pattern: str) -> Word:
    return Word.of(pattern, pattern)


def concatenated(words: Iterable[str]) -> Word:
    parts = [(word, word.pattern if isinstance(word, Word) else None) for word in words]
    has_pattern = any(pattern for _, pattern in parts)
    whole = "".join(pattern or glob.escape(word) for word, pattern in parts) if has_pattern else None
    return Word.of("".join(word for word, _ in parts), whole)


def joined_path(words: Iterable[Word], *, restarts: bool = True) -> Word:
    """Join path components.

    With `restarts`, an absolute component discards those before it, as in Python but not in Node's `join`.
    """
    parts: list[str] = []
    for word in words:
        parts = [word] if not parts or (restarts and word.startswith("/")) else [*parts, "/", word]
    return concatenated(parts or ["."])
