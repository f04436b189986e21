"""How an inline check is declared, and what it may look at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from tree_sitter import Node

from interlinked_harness.checks.findings import Finding
from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.profiles import grammar_of, has_type, is_test
from interlinked_harness.core.syntax.source import descendants, line_of, parse

LARGEST_FILE = 1 << 20


class When(StrEnum):
    BEFORE = "refuses the write"
    AFTER = "after the edit"
    STOP = "at Stop"  # a sign of half-done work


class Scope(StrEnum):
    ALL = "all"
    SOURCE = "not tests"
    TESTS = "tests only"


class SourceFile(Struct, dict=True):
    path: str
    name: str  # from the top of the project
    text: str

    @cached_property
    def is_test(self) -> bool:
        return is_test(self.name)

    @cached_property
    def root(self) -> Node | None:
        """The root of the file's syntax tree, or None in a language for which we have no grammar."""
        grammar = grammar_of(self.path)
        return parse(grammar, self.text) if grammar else None

    def nodes(self, *kinds: str) -> list[Node]:
        return [node for kind in kinds for node in self._by_kind.get(kind, ())]

    @cached_property
    def line_at(self) -> Callable[[int], int]:
        return line_finder(self.text)

    @cached_property
    def _by_kind(self) -> dict[str, list[Node]]:
        nodes = defaultdict(list)
        if self.root:
            for node in descendants(self.root):
                nodes[node.type].append(node)
        return nodes


Finder = Callable[[SourceFile], Iterable[Node | int]]


class Sample(Struct, frozen=True):
    """An example that needs a file name of its own, or other files beside it."""

    name: str
    text: str
    beside: tuple[tuple[str, str], ...] = ()


class Pattern(Struct, frozen=True, eq=False):
    """The declaration of one inline check.

    `flags` and `ignores` are examples that it must and must not report, and the tests run them. An example given as
    a plain string is a file of the first of `file_types`.
    """

    id: str
    file_types: tuple[str, ...]
    find: Finder  # gives the nodes, or the line numbers, to report
    message: str  # what is wrong, then what to do
    flags: tuple[str | Sample, ...]
    ignores: tuple[str | Sample, ...]
    when: When = When.AFTER
    scope: Scope = Scope.ALL
    weight: float = 0.5
    is_proven: bool = False  # the syntax alone shows the fault, so it is no guess and its weight is not used
    on_by_default: bool = True
    clues: tuple[str, ...] = ()  # a file with none of these cannot match, and is not parsed for it
    family: str = "inline_checks"  # the check that runs it

    def is_on(self, switches: Mapping[str, bool]) -> bool:
        return switches.get(self.id, self.on_by_default) and switches.get(self.family, True)

    def applies_to(self, file: SourceFile) -> bool:
        return (
            has_type(file.path, self.file_types)
            and (self.scope is Scope.ALL or file.is_test is (self.scope is Scope.TESTS))
            and (not self.clues or any(clue in file.text for clue in self.clues))
        )


def each(*kinds: str, where: Callable[[Node, SourceFile], object]) -> Finder:
    """Make a finder for the nodes of these kinds that pass the test.

    Code that does not parse is skipped, and left for the compiler to report.
    """
    return lambda file: (node for node in file.nodes(*kinds) if not node.has_error and where(node, file))


def findings_in(file: SourceFile, chosen: Iterable[Pattern]) -> Iterator[Finding]:
    for pattern in chosen:
        if pattern.applies_to(file):
            lines = {found if isinstance(found, int) else line_of(found) for found in pattern.find(file)}
            yield from (_finding(pattern, file, line) for line in sorted(lines))


def _finding(pattern: Pattern, file: SourceFile, line: int) -> Finding:
    waits, score = pattern.when is When.STOP, None if pattern.is_proven else pattern.weight
    return Finding(file.path, line, "", pattern.message, score=score, check=pattern.id, waits_for_stop=waits)
