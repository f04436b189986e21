"""The syntax tree of a shell script. Structs, because they are several times quicker to build than dataclasses."""

from msgspec import Struct


class TooComplex(Exception):
    """The text expands to more than can be modelled."""


class Text(Struct, frozen=True):
    text: str
    quoted: bool = False


class Parameter(Struct, frozen=True):
    name: str
    quoted: bool
    index: str = ""
    operator: str = ""
    argument: "RawWord" = ()


class Substitution(Struct, frozen=True):
    script: "Node"
    quoted: bool
    as_file: bool = False  # `<(…)` or `>(…)`


class Opaque(Struct, frozen=True):
    """Arithmetic, a test or an unusual expansion. Its value is unknown, but substitutions in it do run."""

    inner: "RawWord"


class Array(Struct, frozen=True):
    items: "tuple[RawWord, ...]"


Part = Text | Parameter | Substitution | Opaque | Array
RawWord = tuple[Part, ...]


class Redirect(Struct):
    """A redirection. A heredoc is represented as `<<<`, with its body as the target."""

    descriptor: str
    operator: str
    target: RawWord


class Assignment(Struct, frozen=True):
    name: str
    value: RawWord
    appends: bool


class Simple(Struct):
    assignments: list[Assignment] = []
    words: list[RawWord] = []
    redirects: list[Redirect] = []
    declares: bool = False  # `export`, `local` and the like, whose arguments are assignments
    text: str = ""


class Sequence(Struct, frozen=True):
    items: "tuple[Node, ...]"


class Chain(Struct, frozen=True):
    """Commands joined by `&&` and `||`."""

    first: "Node"
    links: "tuple[tuple[str, Node], ...]"


class Pipeline(Struct, frozen=True):
    stages: "tuple[Node, ...]"


class Subshell(Struct, frozen=True):
    """A subshell or a background job. Both keep changes to their variables and folder to themselves."""

    body: "Node"
    background: bool = False


class Not(Struct, frozen=True):
    body: "Node"


class If(Struct, frozen=True):
    branches: "tuple[tuple[Node, Node], ...]"
    otherwise: "Node"


class While(Struct, frozen=True):
    condition: "Node"
    body: "Node"


class For(Struct, frozen=True):
    name: str
    items: tuple[RawWord, ...]
    body: "Node"


class Case(Struct, frozen=True):
    subject: RawWord
    patterns: tuple[tuple[RawWord, ...], ...]  # those of each arm
    arms: "tuple[Node, ...]"


class Function(Struct, frozen=True):
    name: str
    body: "Node"


class Redirected(Struct, frozen=True):
    body: "Node"
    redirects: tuple[Redirect, ...]


Node = Simple | Sequence | Chain | Pipeline | Subshell | Not | If | While | For | Case | Function | Redirected


def bare_text(word: RawWord) -> str:
    """Return a word's text if it is plain and unquoted, as a reserved word must be, and otherwise an empty string."""
    return word[0].text if len(word) == 1 and isinstance(word[0], Text) and not word[0].quoted else ""
