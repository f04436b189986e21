"""The languages that the graph supports, and the linker that resolves a file's outline to links."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from msgspec import Struct
from tree_sitter import Node

from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.graph import documents, go, rust
from interlinked_harness.graph.files import Files
from interlinked_harness.graph.javascript import outline as javascript
from interlinked_harness.graph.javascript import shapes as javascript_shapes
from interlinked_harness.graph.javascript.resolver import JavaScriptResolver
from interlinked_harness.graph.naming import FILE_TYPES, language_name_of
from interlinked_harness.graph.outline import Import, Link, Outline, Promise, Resolution
from interlinked_harness.graph.python import outline as python
from interlinked_harness.graph.python import shapes as python_shapes
from interlinked_harness.graph.python.resolver import MANIFESTS, PythonResolver

LARGEST_FILE = 2 << 20

_PARAMETER_NAME = re.compile(r"(?<=[(,])\s*+(?:mut )?\w++(?::(?!:)| (?=[\w*\[.]))")


class Resolver(Protocol):
    def resolve(self, importer: str, via: Import) -> Resolution: ...


@dataclass(frozen=True, eq=False)
class Language:
    name: str  # its key in `FILE_TYPES`
    outline_of: Callable[[str, str], Outline]
    resolver: Callable[[Files], Resolver] | None = None
    manifests: tuple[str, ...] = ()  # each marks a package
    declarations_in: Callable[[str, str], dict[str, list[Node]]] = lambda path, text: {}
    shape_of: Callable[[Node], Iterable[Promise]] = lambda node: ()

    @property
    def file_types(self) -> tuple[str, ...]:
        return FILE_TYPES[self.name]


def _heading(declaration: Node) -> list[Promise]:
    """Describe a declaration by its signature: all that comes before its body, without the parameter names."""
    heading = "".join(_PARAMETER_NAME.sub("", text_of(declaration).partition("{")[0]).split())
    return [Promise(heading, text_of(declaration.child_by_field_name("name")))]


JAVASCRIPT = Language(
    "javascript",
    javascript.outline_of,
    JavaScriptResolver,
    ("package.json",),
    javascript_shapes.declarations_in,
    javascript_shapes.shape_of,
)
LANGUAGES = (
    JAVASCRIPT,
    Language(
        "python",
        python.outline_of,
        PythonResolver,
        MANIFESTS,
        python_shapes.declarations_in,
        python_shapes.shape_of,
    ),
    Language("go", go.outline_of, go.GoResolver, ("go.mod",), go.declarations_in, _heading),
    Language("rust", rust.outline_of, rust.RustResolver, ("Cargo.toml",), rust.declarations_in, _heading),
    Language("documents", documents.outline_of),
)
_BY_NAME = {language.name: language for language in LANGUAGES}


def language_of(path: str) -> Language | None:
    return _BY_NAME.get(language_name_of(path))


@lru_cache(maxsize=8)
def outline_of(path: str, text: str) -> Outline:
    language = language_of(path)
    if language is None or len(text) > LARGEST_FILE:
        return Outline(is_open=True, is_partial=True)
    if not text.strip() and "/__init__." not in path:  # as a file is between being opened and being written
        return Outline(is_partial=True)
    return language.outline_of(path, text)


class Module(Struct, frozen=True, gc=False):
    """A file's outline, with each of its imports resolved to a file, to a missing module or to an outside package."""

    outline: Outline
    links: tuple[Link, ...] = ()
    missing: tuple[tuple[Import, str], ...] = ()
    packages: tuple[tuple[Import, str], ...] = ()
    probes: tuple[str, ...] = ()  # adding or removing a file with one of these keys can change the result


class Linker:
    """Resolves the imports in a file's outline.

    It reads each manifest only once, so a new linker is needed after a manifest changes.
    """

    def __init__(self, files: Files) -> None:
        self.files = files
        self._resolvers = {each: each.resolver(files) for each in LANGUAGES if each.resolver}

    def link(self, path: str, outline: Outline) -> Module:
        language = language_of(path)
        if language not in self._resolvers:
            return Module(outline)
        self.files.probes = set()
        resolutions = [(via, self._resolvers[language].resolve(path, via)) for via in outline.imports]
        return Module(
            outline,
            tuple(link for _, each in resolutions for link in each.links),
            tuple((via, name) for via, each in resolutions for name in each.missing),
            tuple((via, each.package) for via, each in resolutions if each.package),
            tuple(self.files.probes),
        )
