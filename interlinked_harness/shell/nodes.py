"""The syntax tree of a shell script."""

from dataclasses import dataclass, field


class TooComplex(Exception):
    """The text expands to more than can be modelled."""


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    quoted: bool = False


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    quoted: bool
    index: str = ""
    operator: str = ""
    argument: "RawWord" = ()


@dataclass(frozen=True, slots=True)
class Substitution:
    script: "Node"
    quoted: bool
    as_file: bool = False  # `<(…)` or `>(…)`


@dataclass(frozen=True, slots=True)
class Opaque:
    """Arithmetic, a test or an unusual expansion. Its value is unknown, but substitutions in it do run."""

    inner: "RawWord"


@dataclass(frozen=True, slots=True)
class Array:
    items: "tuple[RawWord, ...]"


Part = Text | Parameter | Substitution | Opaque | Array
RawWord = tuple[Part, ...]


@dataclass(slots=True)
class Redirect:
    """A heredoc becomes `<<<` with its body as the target."""

    descriptor: str
    operator: str
    target: RawWord


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    value: RawWord
    appends: bool


@dataclass(slots=True)
class Simple:
    assignments: list[Assignment] = field(default_factory=list)
    words: list[RawWord] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    declares: bool = False  # `export`, `local` and the like, whose arguments are assignments
    text: str = ""


@dataclass(frozen=True, slots=True)
class Sequence:
    items: "tuple[Node, ...]"


@dataclass(frozen=True, slots=True)
class Chain:
    """Commands joined by `&&` and `||`."""

    first: "Node"
    links: "tuple[tuple[str, Node], ...]"


@dataclass(frozen=True, slots=True)
class Pipeline:
    stages: "tuple[Node, ...]"


@dataclass(frozen=True, slots=True)
class Subshell:
    """Also a background job, which keeps its variables and folder to itself in the same way."""

    body: "Node"


@dataclass(frozen=True, slots=True)
class Not:
    body: "Node"


@dataclass(frozen=True, slots=True)
class If:
    branches: "tuple[tuple[Node, Node], ...]"
    otherwise: "Node"


@dataclass(frozen=True, slots=True)
class While:
    condition: "Node"
    body: "Node"


@dataclass(frozen=True, slots=True)
class For:
    name: str
    items: tuple[RawWord, ...]
    body: "Node"


@dataclass(frozen=True, slots=True)
class Case:
    words: tuple[RawWord, ...]  # the subject and the patterns
    arms: "tuple[Node, ...]"


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    body: "Node"


@dataclass(frozen=True, slots=True)
class Redirected:
    body: "Node"
    redirects: tuple[Redirect, ...]


Node = Simple | Sequence | Chain | Pipeline | Subshell | Not | If | While | For | Case | Function | Redirected


def bare_text(word: RawWord) -> str:
    """The word's text if it is plain and unquoted, as a reserved word must be; else empty."""
    return word[0].text if len(word) == 1 and isinstance(word[0], Text) and not word[0].quoted else ""
