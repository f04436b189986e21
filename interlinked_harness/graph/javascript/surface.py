"""Extract a TypeScript module's surface, which is what other files can see of it.

That is its declarations, without the bodies that cannot change their types.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from tree_sitter import Node

from interlinked_harness.core.syntax.profiles import TS, grammar_of, has_type
from interlinked_harness.core.syntax.source import captures_in, descendants, parse, text_of
from interlinked_harness.core.syntax.statements import (
    HEADING,
    LOADED,
    is_one_statement,
    pieces_of,
    without_comment_lines,
)

EVERYTHING = "*"

_HIDDEN = """
(comment) @hidden
(function_declaration return_type: (_) body: (_) @hidden)
(function_expression return_type: (_) body: (_) @hidden)
(arrow_function return_type: (_) body: (_) @hidden)
(method_definition return_type: (_) body: (_) @hidden)
"""
_MENTION = re.compile(r"(?:(?<![\w$.])|(?<=\.\.\.))([\w$]+)(?=(?:\s*\.\s*([\w$]+))?)")
_QUOTED = re.compile(r"""(["'])[\w ./@:-]*+\1""")
_BOUND = re.compile(r"(?<![\w$.])([\w$]++)(?:\??:|\)? ?=(?!=))")
_PLAINLY_WHOLE = re.compile(r"(?:typeof |\.\.\.|\? )([\w$]++)(?!\.)|(?<![\w$.])([\w$]++)(?:\[|: \2\b(?!\.))")
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)""")
_DIRECTIVE = re.compile(r"^\s*///\s*<reference.*", re.M)
_INNER_EXPORT = re.compile(r"[\n;}][ \t]*(?:export|import) ")
_AUGMENTS = re.compile(r"""(?:declare\s+(?:global|module\s*["'])|export\s*(?:=|as\s+namespace))""")


@dataclass(frozen=True, slots=True)
class Link:
    """One name that a statement takes from another module."""

    specifier: str
    name: str  # as that module exports it, or EVERYTHING
    local: str = ""  # what it is called here
    exported: str = ""  # what it is passed on as; EVERYTHING if each name keeps its own
    manner: str = ""  # words such as `type`, which change what the name can be used for


@dataclass(frozen=True, slots=True)
class Declaration:
    text: str
    names: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    is_global: bool = False  # it can matter to files that do not import this one
    mentions: frozenset[str] = field(default=frozenset(), compare=False)
    loads: tuple[str, ...] = field(default=(), compare=False)  # specifiers of `import()` and `require()`


@dataclass(frozen=True, slots=True)
class Surface:
    links: tuple[Link, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    mentions: frozenset[str] = frozenset()  # bodies included
    loads: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Piece:
    surface: Surface
    makes_a_module: bool
    parses: bool = True


def specifiers_in(text: str) -> set[str]:
    """Find the import specifiers and reference directives in a text by regex. It may find too many."""
    return {*_SPECIFIER.findall(text), *_DIRECTIVE.findall(text)}


def surface_of(path: str, text: str) -> Surface:
    if not has_type(path, TS):  # JavaScript takes types from comments and assignments, so all of it counts
        loads = tuple(specifiers_in(text))
        return Surface(declarations=(Declaration(text, is_global=True, loads=loads),), loads=loads)
    # A declaration file exports what it does not mark, too.
    read = partial(_read, grammar_of(path) or "", ".d." in path.rpartition("/")[2])
    parts = [read(piece) for piece in pieces_of(text, lambda piece: read(piece).parses)]
    declarations = [Declaration(line, is_global=True) for line in _DIRECTIVE.findall(text)]
    declarations += (each for part in parts for each in part.surface.declarations)
    if not any(part.makes_a_module for part in parts):
        declarations = [replace(each, is_global=True) for each in (Declaration(""), *declarations)]
    return Surface(
        tuple(link for part in parts for link in part.surface.links),
        tuple(declarations),
        frozenset().union(*(part.surface.mentions for part in parts)),
        tuple({specifier for part in parts for specifier in part.surface.loads}),
    )


@lru_cache(maxsize=1 << 14)
def _read(grammar: str, exports_all: bool, text: str) -> _Piece:
    root = parse(grammar, text)
    if root.has_error:
        return _by_its_heading(without_comment_lines(text).strip(), exports_all)
    source = text.encode(errors="replace")
    hidden = [(node.start_byte, node.end_byte) for node in captures_in(root, grammar, _HIDDEN)]
    statements = [node for node in root.named_children if node.type != "comment"]
    links: list[Link] = []
    declarations: list[Declaration] = []
    code = []
    for statement in statements:
        if taken := list(_links(statement)):
            links += taken
        else:
            code.append(text_of(statement))
            declarations += _declarations(statement, _visible(statement, source, hidden), exports_all)
    whole = "\n".join(code)
    surface = Surface(tuple(links), tuple(declarations), _mentions(whole), tuple(LOADED.findall(whole)))
    return _Piece(surface, any(node.type in ("import_statement", "export_statement") for node in statements))


def _by_its_heading(text: str, exports_all: bool) -> _Piece:
    """Describe a statement that the grammar cannot parse, going by its first words."""
    heading = HEADING.match(text)
    has_exports_inside = _INNER_EXPORT.search(text) and not (heading and heading["kind"] == "namespace")
    if heading and is_one_statement(text) and not has_exports_inside:
        exported = "default" if heading["default"] else heading["name"]
        names = (heading["name"],)
        exports: tuple[str, ...] = ()
        if heading["export"] or exports_all:
            exports = (exported,)
        declaration = Declaration(text, names, exports, False, _mentions(text), tuple(LOADED.findall(text)))
    else:
        declaration = Declaration(text, is_global=True, mentions=_mentions(text), loads=tuple(specifiers_in(text)))
    surface = Surface((), (declaration,), declaration.mentions, declaration.loads)
    return _Piece(surface, text.startswith(("import ", "export ")), parses=False)


def _mentions(text: str) -> frozenset[str]:
    """Collect the names that some code mentions.

    `a.b + c` gives `a`, `a.b`, `c` and `c.`, where the last means that `c` is used as a whole.
    """
    pairs = set(_MENTION.findall(text))
    # A bare name that is also a parameter or a key probably means that one, unless it is used as in `typeof a`.
    shadowed = {*map("".join, _BOUND.findall(text))} - {*map("".join, _PLAINLY_WHOLE.findall(text))}
    whole = {name for name, member in _MENTION.findall(_QUOTED.sub('""', text)) if not member} - shadowed
    members = (f"{name}.{member}" for name, member in pairs if member)
    return frozenset((*(name for name, _ in pairs), *members, *(f"{name}." for name in whole)))


def _visible(statement: Node, source: bytes, hidden: list[tuple[int, int]]) -> str:
    pieces, position = [], statement.start_byte
    for start, end in hidden[bisect_left(hidden, (position, 0)) : bisect_left(hidden, (statement.end_byte, 0))]:
        if start >= position:
            pieces.append(source[position:start].strip())
            position = end
    return b" ".join((*pieces, source[position : statement.end_byte].strip())).decode(errors="replace")


def _links(statement: Node) -> Iterator[Link]:
    source = statement.child_by_field_name("source")
    if source is None:
        return
    specifier, is_import = text_of(source)[1:-1], statement.type == "import_statement"
    parts = list(descendants(statement, stop_at=("import_attribute",)))
    manner = ""
    if any(child.type == "type" for child in statement.children):
        manner = " type"
    taken = [pair for node in parts if (pair := _taken(node))]
    if not taken:
        yield Link(specifier, EVERYTHING, exported="" if is_import else EVERYTHING, manner=manner)
    for name, alias, spelled in taken:
        local, exported = (alias, "") if is_import else ("", alias)
        yield Link(specifier, name, local, exported, spelled + manner)


def _taken(node: Node) -> tuple[str, str, str] | None:
    if node.type in ("import_specifier", "export_specifier"):
        return *_renaming(node), text_of(node)
    if node.type in ("namespace_import", "namespace_export"):
        return EVERYTHING, text_of(node.children[-1]).strip("'\""), ""
    is_default = node.type == "identifier" and node.parent and node.parent.type == "import_clause"
    return ("default", text_of(node), "") if is_default else None


def _renaming(specifier: Node) -> tuple[str, str]:
    name = specifier.child_by_field_name("name")
    return text_of(name).strip("'\""), text_of(specifier.child_by_field_name("alias") or name).strip("'\"")


def _declarations(statement: Node, text: str, exports_all: bool) -> Iterator[Declaration]:
    clause = next((child for child in statement.named_children if child.type == "export_clause"), None)
    if clause:
        manner = ""
        if any(child.type == "type" for child in statement.children):
            manner = "type "
        for each in clause.named_children:
            name, alias = _renaming(each)
            yield Declaration(manner + text_of(each), exports=(alias,), mentions=_mentions(name))
        return
    names = tuple(_names(statement))
    is_exported = statement.type == "export_statement"
    is_default = is_exported and any(child.type == "default" for child in statement.children)
    mentions = _mentions(text)
    is_unclear = _AUGMENTS.match(text) or (is_exported and not (names or is_default))
    exports: tuple[str, ...] = ()
    if is_default:
        exports = ("default",)
    elif is_exported or exports_all:
        exports = names
    yield Declaration(
        text,
        names=names,
        exports=exports,
        is_global=bool(is_unclear),
        mentions=mentions,
        loads=tuple(LOADED.findall(text)),
    )


def _names(node: Node) -> Iterator[str]:
    if node.type in ("export_statement", "ambient_declaration", "expression_statement", "import_statement"):
        for child in node.named_children:
            yield from _names(child)
    elif node.type in ("lexical_declaration", "variable_declaration"):
        for declarator in node.named_children:
            yield from re.findall(r"[\w$]+", text_of(declarator.child_by_field_name("name")))
    elif node.type in ("import_require_clause", "import_alias"):
        yield text_of(node.named_children[0])
    elif name := node.child_by_field_name("name"):
        yield text_of(name).partition(".")[0]
