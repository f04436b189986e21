"""tree-sitter parsers for source files. A grammar is loaded when it is first needed."""

import importlib
from functools import cache

import tree_sitter

_GRAMMARS = {
    "python": ("tree_sitter_python", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
}


@cache
def _language(name: str) -> tree_sitter.Language:
    module, function = _GRAMMARS[name]
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


@cache
def _query(language: str, query: str) -> tree_sitter.Query:
    return tree_sitter.Query(_language(language), query)


def captures(language: str, query: str, source: str) -> list[tree_sitter.Node]:
    """Every node that the query captures, in source order. A half-written file gives those that can be made out."""
    tree = tree_sitter.Parser(_language(language)).parse(source.encode())
    found = tree_sitter.QueryCursor(_query(language, query)).captures(tree.root_node)
    return sorted((node for nodes in found.values() for node in nodes), key=lambda node: node.start_byte)


def text_of(node: tree_sitter.Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def line_of(node: tree_sitter.Node) -> int:
    return node.start_point[0] + 1
