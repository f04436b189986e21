"""The common syntax tree for inline programs in every language.

It keeps only the little that matters to the guard, and everything in it is an expression.
"""

from dataclasses import dataclass


class Unparsed(Exception):
    """The program's text cannot be followed."""


@dataclass(frozen=True, slots=True)
class Text:
    """A literal. Numbers and booleans are stored as text."""

    value: str


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Member:
    """A member access, written as either `of.key` or `of[key]`."""

    of: "Node"
    key: "Node"


@dataclass(frozen=True, slots=True)
class Invoke:
    """A call. Named arguments are given as a `Mapping` at the end of `args`."""

    callee: "Node"
    args: tuple["Node", ...] = ()


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator applied to its operands.

    Besides the language's own, there are `list`, `spread`, `import`, `return`, `skip`, `class` and `block`. A block
    has the value of its last operand.
    """

    operator: str
    operands: tuple["Node", ...] = ()


@dataclass(frozen=True, slots=True)
class Mapping:
    entries: tuple[tuple[str, "Node"], ...]


@dataclass(frozen=True, slots=True)
class Assign:
    target: "Node"
    value: "Node"


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    parameters: tuple["Node", ...]  # an `Assign` for one with a default
    body: "Node"


@dataclass(frozen=True, slots=True)
class Each:
    target: "Node"
    over: "Node"
    body: "Node"


@dataclass(frozen=True, slots=True)
class While:
    test: "Node"
    body: "Node"


@dataclass(frozen=True, slots=True)
class When:
    test: "Node"
    then: "Node"
    otherwise: "Node"


Node = Text | Name | Member | Invoke | Operation | Mapping | Assign | Function | Each | While | When

NOTHING = Operation("block")


def imported(name: str) -> Node:
    return Operation("import", (Text(name),))
