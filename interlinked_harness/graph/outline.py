"""What the graph knows of one file. An outline depends only on the file's name and text, so it can be cached."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

from msgspec import Struct

WHOLE = "*"  # in place of a name: the module itself


class Kind(IntEnum):
    VALUE = 0
    FUNCTION = 1
    CLASS = 2
    TYPE = 3  # an alias, or a class that only describes data
    INTERFACE = 4
    BORROWED = 5  # it comes from an import

    @property
    def is_type(self) -> bool:
        return self in (Kind.TYPE, Kind.INTERFACE)


class Export(Struct, frozen=True, array_like=True, gc=False):
    kind: Kind
    line: int
    is_decorated: bool = False  # a framework may find it without an import


OWN_DEFAULT = Export(Kind.BORROWED, 0)  # of CommonJS and declaration files


class Taken(Struct, frozen=True, array_like=True, gc=False):
    """One name that an import asks for."""

    name: str
    line: int
    local: str = ""  # what it is called here
    passed_as: str = ""  # what it is exported as; WHOLE if each name keeps its own
    members: tuple[str, ...] = ()  # each x of `local.x`, and WHOLE if `local` is used alone; empty if it is unused

    @property
    def uses(self) -> tuple[str, ...]:
        """Return the names that this uses from the imported module.

        A default import's members are included, since they may be the module's exports, as in CommonJS.
        """
        if self.name == "default":
            return (self.name, *(each for each in self.members if each != WHOLE))
        return self.members if self.name == WHOLE else (self.name,)


class Import(Struct, frozen=True, array_like=True, gc=False):
    specifier: str
    line: int
    taken: tuple[Taken, ...] = ()
    is_type_only: bool = False
    is_lazy: bool = False  # it may run later than the module does, or never
    is_guarded: bool = False  # the code expects that it may fail
    is_call: bool = False  # `require()` or `import()`


class Topic(StrEnum):
    """What the graph can look files up by."""

    DEFINES = "defines"
    IMPLEMENTS = "implements"
    CASE = "case"  # as `kind=circle`
    ROUTE = "route"
    MENTIONS = "mentions"  # a file that a document names
    PACKAGE = "package"  # an import that leads outside the project
    SUBJECT = "subject"  # the same for a source file and its tests
    TESTS = "tests"  # by language
    IN_FOLDER = "in folder"  # only for Go, whose packages are folders


class Mark(Struct, frozen=True, array_like=True, gc=False):
    topic: Topic
    key: str
    line: int = 0


class Outline(Struct, frozen=True, array_like=True, gc=False):
    """A file's imports, exports and other facts, before any import has been resolved."""

    imports: tuple[Import, ...] = ()
    exports: dict[str, Export] = {}
    marks: tuple[Mark, ...] = ()
    is_open: bool = False  # it can supply names that its text does not show
    is_partial: bool = False  # it does not parse, so it may have more than was found
    public: tuple[str, ...] | None = None  # Python's `__all__`, if it is a plain list
    makes_only_names: bool = False  # it is open, but cannot supply a submodule, as a `__getattr__` cannot

    @property
    def is_own_default(self) -> bool:
        return self.exports.get("default") == OWN_DEFAULT


class Promise(NamedTuple):
    """One thing about an export that its users may rely on, such as being able to pass two arguments."""

    what: str
    member: str = ""  # if set, it matters only to code that names this member, or as `name=` this keyword argument
    is_demand: bool = False  # it is instead something that users must supply, such as a required field


class Link(Struct, frozen=True, gc=False):
    """An import, and the file that it leads to. In Go that is a package's folder."""

    target: str
    via: Import
    taken: tuple[Taken, ...] = ()

    @property
    def passes_all(self) -> bool:
        return any(each.passed_as == WHOLE for each in self.taken)


class Resolution(NamedTuple):
    links: tuple[Link, ...] = ()
    missing: tuple[str, ...] = ()  # modules that can only be the project's own, and are not there
    package: str = ""  # the outside package that it must mean
