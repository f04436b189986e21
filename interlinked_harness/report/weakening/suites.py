"""The tests of a file and their assertions, in terms that are the same for every language."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from interlinked_harness.core.syntax.source import line_of, text_of
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.syntax import FUNCTIONS, Tokens, code_in, part, tokens_of

_WILDCARDS = ("ANY", "anything", "any", "objectContaining", "arrayContaining", "stringContaining", "stringMatching")
_EXITS = ("return_statement", "continue_statement", "break_statement")
_NEVER = (("False",), ("false",), ("0",), ("None",), ("not", "True"), ("!", "true"), ("[", "]"), ("range", "0"), ())


class Strength(IntEnum):
    """How tightly an assertion constrains its value."""

    WEAK = 1  # something is there, or is of some type, or is not one value
    PARTIAL = 2  # it contains something, or lies within bounds
    EXACT = 3
    STRICT = 4


class Claim(NamedTuple):
    """What an assertion says."""

    subject: Node | None
    relation: str
    expected: tuple[Node, ...]
    strength: Strength


@dataclass(frozen=True)
class Assertion:
    node: Node
    subject: Tokens
    relation: str
    expected: Tokens
    strength: Strength
    defect: str  # why it cannot fail, if it cannot
    conditions: frozenset[Tokens]  # under which it runs
    spelled_out: Tokens  # with each variable replaced by what was assigned to it

    @property
    def key(self) -> tuple[Tokens, str, Tokens]:
        return self.subject, self.relation, self.expected

    @property
    def tokens(self) -> Tokens:
        return (*self.subject, self.relation, *self.expected)


@dataclass(eq=False)
class Test:
    """A test, or a helper in a file of tests. Its details are worked out only if its text has changed."""

    file: str
    name: str  # with " > " between its groups
    node: Node
    body: Node
    read_assertions: Callable[["Test"], Iterator[Assertion]] = lambda test: iter(())
    switches: set[str] = field(default_factory=set)  # whatever keeps it from running, or from failing
    tables: list[Node] = field(default_factory=list)  # the lists of cases that it runs with
    constants: Mapping[str, Node] = field(default_factory=dict)  # those of its file
    is_helper: bool = False

    @property
    def line(self) -> int:
        return line_of(self.node)

    @property
    def own_name(self) -> str:
        return self.name.rpartition(" > ")[2]

    @cached_property
    def tokens(self) -> Tokens:
        return tokens_of(self.body)

    @cached_property
    def assertions(self) -> list[Assertion]:
        return list(self.read_assertions(self))

    @cached_property
    def cases(self) -> dict[Tokens, str]:
        """The rows of its tables and loops, each with its text."""
        loops = syntax.nodes_of(self.body, "for_statement", "for_in_statement")
        iterated = (*self.tables, *(part(loop, "right") for loop in loops))
        tables = (self.resolved(_collection_in(each)) for each in iterated)
        return {tokens: text for table in tables if table for tokens, text in _rows(table)}

    @cached_property
    def used_constants(self) -> dict[str, str]:
        """The text of each constant of the file that it names."""
        text = text_of(self.node) + "".join(map(text_of, self.tables))
        return {name: text_of(value) for name, value in self.constants.items() if name in text}

    @cached_property
    def _assignments(self) -> list[Node]:
        return list(syntax.nodes_of(self.body, "assignment", "variable_declarator", "assignment_expression"))

    def resolved(self, node: Node | None) -> Node | None:
        """The value that was last given to a plain name, or else the node itself."""
        node = syntax.unwrapped(node)
        if node is None or node.type != "identifier":
            return node
        for each in reversed(self._assignments):
            if each.end_byte <= node.start_byte and text_of(part(each, "left") or part(each, "name")) == text_of(node):
                return syntax.unwrapped(part(each, "right") or part(each, "value")) or node
        return syntax.unwrapped(self.constants.get(text_of(node))) or node

    def assertion(self, node: Node, claim: Claim, defect: str = "") -> Assertion:
        """Complete a claim with what follows from where it stands in this test."""
        values = [self.resolved(each) for each in claim.expected]
        expected = tuple(
            token
            for written, value in zip(claim.expected, values, strict=True)
            for token in tokens_of(value if syntax.is_constant(value) else written)
        )
        subject, strength = tokens_of(claim.subject), claim.strength
        if strength >= Strength.EXACT and any(each in _WILDCARDS for each in expected):
            strength = Strength.WEAK if expected[-1] in _WILDCARDS[:2] else Strength.PARTIAL
        is_own_value = bool(values) and tokens_of(values[0]) in (subject, tokens_of(self.resolved(claim.subject)))
        is_foregone = syntax.is_constant(claim.subject) and all(map(syntax.is_constant, values))
        if (is_own_value or is_foregone) and claim.subject is not None:
            defect = defect or "always holds"
        around = list(syntax.ancestors(node, self.body))
        conditions = frozenset(filter(None, map(_condition_of, (*around, *_early_exits(node, around, self.body)))))
        defect = defect or _why_unreached(node, around, self)
        spelled_out = tuple(token for each in (self.resolved(claim.subject), *values) for token in tokens_of(each))
        return Assertion(node, subject, claim.relation, expected, strength, defect, conditions, spelled_out)


def _collection_in(node: Node | None) -> Node | None:
    """Return `cases` for `cases.items()`, `Object.entries(cases)` and the like, and otherwise the node itself."""
    if node is None or node.type not in ("call", "call_expression"):
        return node
    callee, function = syntax.callee_of(node), part(node, "function")
    if callee in ("enumerate", "sorted", "list", "Object.entries", "Object.keys", "Object.values"):
        return _collection_in(next(iter(syntax.arguments_of(node)), None))
    return part(function, "object") if callee.endswith((".items", ".entries", ".keys", ".values")) else node


def _rows(table: Node) -> list[tuple[Tokens, str]]:
    if table.type == "template_string":
        return [(tuple(line.split()), line) for line in text_of(table).split("\n")[2:-1]]
    rows = code_in(table) if table.type in ("list", "tuple", "set", "dictionary", "array", "object") else []
    return [(tokens_of(row), text_of(row)) for row in rows]


def _condition_of(node: Node) -> Tokens:
    is_branch = node.type in ("if_statement", "elif_clause", "ternary_expression", "conditional_expression")
    return tokens_of(part(node, "condition")) if is_branch else ()


def _early_exits(node: Node, around: list[Node], body: Node) -> Iterator[Node]:
    """The branches before a node that may leave its block."""
    for inner, outer in zip((node, *around), (*around, body), strict=True):
        for each in (each for each in outer.named_children if each.type == "if_statement"):
            if each.end_byte <= inner.start_byte and _leaves(part(each, "consequence")):
                yield each


def _leaves(branch: Node | None) -> bool:
    return branch is not None and any(each.type in _EXITS for each in (branch, *code_in(branch)))


def is_never_entered(node: Node) -> bool:
    if node.type in ("if_statement", "while_statement"):
        condition = tokens_of(part(node, "condition"))
        return condition in _NEVER or condition[:2] in (("False", "and"), ("false", "&&"))
    return (
        node.type in ("for_statement", "for_in_statement")
        and bool(part(node, "right"))
        and tokens_of(part(node, "right")) in _NEVER
    )


def _why_unreached(node: Node, around: list[Node], test: Test) -> str:
    for inner, outer in zip((node, *around), (*around, test.body), strict=True):
        if is_never_entered(outer) and inner.type != "else_clause":
            return "is never reached"
        if outer.type in ("block", "statement_block"):
            earlier = (each for each in outer.named_children if each.end_byte <= inner.start_byte)
            if any(map(_always_leaves, earlier)):
                return "is never reached"
        if outer.type in FUNCTIONS and outer != test.body and _is_never_called(outer, test):
            return "is never reached"
    return ""


def _always_leaves(statement: Node) -> bool:
    if statement.type == "if_statement" and tokens_of(part(statement, "condition")) in (("True",), ("true",)):
        return _leaves(part(statement, "consequence"))
    return statement.type in _EXITS or tokens_of(statement)[:3] in (("sys", ".", "exit"), ("process", ".", "exit"))


def _is_never_called(function: Node, test: Test) -> bool:
    parent = function.parent
    if parent is None or parent.type in ("decorated_definition", "pair", "class_body", "object"):
        return False
    if parent.type == "arguments" and parent.parent:  # the test is over before a timer fires
        is_awaited = any(each.type == "new_expression" for each in syntax.ancestors(parent, test.body))
        return syntax.callee_of(parent.parent) == "setTimeout" and not (is_awaited or "done" in test.tokens)
    name = text_of(part(function, "name") or (part(parent, "name") if parent.type == "variable_declarator" else None))
    is_method = any(each.type == "class_definition" for each in syntax.ancestors(function, test.body))
    return bool(name) and not is_method and test.tokens.count(name) == 1
