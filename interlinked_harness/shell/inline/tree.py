"""The little of a program that matters here, in one shape for every language. Everything is an expression."""

from dataclasses import dataclass


class Unparsed(Exception):
    """The program's text cannot be followed."""


@dataclass(frozen=True, slots=True)
class Text:
    """A literal. Numbers and truth values are spelled out."""

    value: str


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Member:
    """`of.key` and `of[key]` alike."""

    of: "Node"
    key: "Node"


@dataclass(frozen=True, slots=True)
class Invoke:
    """Named arguments are a `Mapping` at the end."""

    callee: "Node"
    args: tuple["Node", ...] = ()


@dataclass(frozen=True, slots=True)
class Operation:
    """Besides operators: `list`, `spread`, `import`, `return`, `skip`, and `block`, whose value is its last."""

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
