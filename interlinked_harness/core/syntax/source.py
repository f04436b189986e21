"""tree-sitter parsers for source files. A grammar is loaded when it is first needed."""

import importlib
from collections.abc import Collection, Iterable, Iterator
from functools import cache

import tree_sitter

# The module and the function of each grammar that is not simply `tree_sitter_<name>.language`.
_GRAMMARS = {
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "php": ("tree_sitter_php", "language_php"),
}


@cache
def _language(name: str) -> tree_sitter.Language:
    module, function = _GRAMMARS.get(name, (f"tree_sitter_{name}", "language"))
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


@cache
def _query(language: str, query: str) -> tree_sitter.Query:
    return tree_sitter.Query(_language(language), query)


def parse(language: str, source: str) -> tree_sitter.Node:
    return tree_sitter.Parser(_language(language)).parse(source.encode(errors="replace")).root_node


def descendants(node: tree_sitter.Node, *, stop_at: Collection[str] = ()) -> Iterator[tree_sitter.Node]:
    """Yield the named nodes below `node`, in source order.

    A node whose type is in `stop_at` is yielded, but its children are not.
    """
    pending = node.named_children[::-1]
    while pending:
        yield (each := pending.pop())
        if each.type not in stop_at:
            pending += reversed(each.named_children)


def captures(language: str, query: str, source: str) -> list[tree_sitter.Node]:
    """Parse `source` and return every node that the query captures, in source order.

    For a half-written file, it returns those that the parser can still recognise.
    """
    return captures_in(parse(language, source), language, query)


def captures_in(root: tree_sitter.Node, language: str, query: str) -> list[tree_sitter.Node]:
    found = tree_sitter.QueryCursor(_query(language, query)).captures(root)
    return sorted((node for nodes in found.values() for node in nodes), key=lambda node: node.start_byte)


def grouped_by_name(declarations: Iterable[tree_sitter.Node]) -> dict[str, list[tree_sitter.Node]]:
    groups: dict[str, list[tree_sitter.Node]] = {}
    for node in declarations:
        groups.setdefault(text_of(node.child_by_field_name("name")), []).append(node)
    return groups


def text_of(node: tree_sitter.Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: tree_sitter.Node) -> int:
    return node.start_point[0] + 1
