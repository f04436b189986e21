"""Helpers for comparing syntax trees of Python, JavaScript, TypeScript, Go and Rust."""

import itertools
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from interlinked_harness.core.syntax.profiles import grammar_of
from interlinked_harness.core.syntax.source import descendants, parse, text_of

GRAMMARS = ("python", "typescript", "tsx", "go", "rust")
COMMENTS = ("comment", "line_comment", "block_comment")
STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal", "string_literal")
NUMBERS = ("integer", "float", "number", "int_literal", "float_literal", "integer_literal")
CONSTANTS = ("true", "false", "none", "null", "undefined")
FUNCTIONS = (
    "function_definition",
    "function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
)
CALLS = ("call", "call_expression")

_LAYOUT = (",", ";", "(", ")", "line_continuation", *COMMENTS)
_COLLECTIONS = ("list", "tuple", "set", "dictionary", "pair", "array", "object", "unary_operator", "unary_expression")
_WRAPPERS = ("parenthesized_expression", "await_expression", "await", "as_expression", "non_null_expression")

Tokens = tuple[str, ...]


def is_readable(path: str) -> bool:
    return grammar_of(path) in GRAMMARS


@lru_cache(maxsize=256)
def tree_of(path: str, text: str) -> Node | None:
    """Parse a file. Returns None if it is not in one of the supported languages."""
    grammar = grammar_of(path)
    return parse(grammar, text) if grammar in GRAMMARS and grammar else None


def tokens_of(node: Node | None) -> Tokens:
    """The words of a piece of code, without all that a formatter may change: quotes, commas, brackets, comments."""
    return tuple(filter(None, map(_token, _leaves(node)))) if node else ()


def literals_in(node: Node | None) -> set[str]:
    """The strings and numbers in a piece of code, as tokens."""
    return {_token(each) for each in _leaves(node) if each.type in (*STRINGS, *NUMBERS)} if node else set()


def is_literal_token(token: str) -> bool:
    return token[0] == '"' or token[0].isdigit() or token.lower() in CONSTANTS


def is_constant(node: Node | None) -> bool:
    """Whether an expression is made of literals alone."""
    node = unwrapped(node)
    if node is None:
        return False
    if node.type in (*NUMBERS, *CONSTANTS, "property_identifier"):
        return True
    if node.type in STRINGS:
        return not _has_placeholders(node)
    is_composite = node.type in (*_COLLECTIONS, "concatenated_string", "expression_list", "binary_operator")
    return is_composite and all(is_constant(each) for each in code_in(node))


def unwrapped(node: Node | None) -> Node | None:
    while node and node.type in _WRAPPERS and code_in(node):
        node = code_in(node)[0]
    return node


def code_in(node: Node | None) -> list[Node]:
    """A node's named children, without comments."""
    return [each for each in node.named_children if each.type not in COMMENTS] if node else []


def part(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def callee_of(call: Node) -> str:
    return "".join(text_of(part(call, "function")).split())


def arguments_of(call: Node) -> list[Node]:
    return code_in(part(call, "arguments"))


def ancestors(node: Node, up_to: Node | None = None) -> Iterator[Node]:
    while (parent := node.parent) and parent != up_to:
        yield (node := parent)


def nodes_of(node: Node, *types: str) -> Iterator[Node]:
    return (each for each in descendants(node) if each.type in types)


def brief(node: Node | None, limit: int = 90) -> str:
    text = " ".join(text_of(node).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def is_in(kinds: tuple[str, ...], tree: Node, line: int, column: int) -> bool:
    """Whether a place, counted from 0 and in bytes, lies in a node of one of these kinds."""
    node = tree.descendant_for_point_range((line, column), (line, column + 1))
    return node is not None and any(each.type in kinds for each in itertools.islice((node, *ancestors(node)), 3))


def is_same_code(path: str, before: str, after: str) -> bool:
    """Whether two texts differ at most in comments and layout."""
    old, new = tree_of(path, before), tree_of(path, after)
    if old is None or new is None or old.has_error or new.has_error:
        return False
    pending = [(old, new)]
    while pending:
        first, second = map(_without_brackets, pending.pop())
        if first.text == second.text:
            continue
        parts = [[each for each in node.children if each.type not in _LAYOUT] for node in (first, second)]
        if first.type != second.type or len(parts[0]) != len(parts[1]):
            return False
        if first.type in STRINGS or not parts[0]:
            if _token(first) != _token(second):
                return False
        else:
            pending += zip(*parts, strict=True)
    return True


def _without_brackets(node: Node) -> Node:
    while node.type == "parenthesized_expression" and len(code_in(node)) == 1:
        node = code_in(node)[0]
    return node


def _leaves(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        each = pending.pop()
        if each.type in _LAYOUT:
            continue
        if each.child_count == 0 or each.type in (*STRINGS, "regex", "concatenated_string"):
            yield each
        else:
            pending += reversed(each.children)


def _token(node: Node) -> str:
    if node.type == "concatenated_string":
        return '"' + "".join(_token(each)[1:-1] for each in code_in(node)) + '"'
    text = text_of(node)
    if node.type not in STRINGS:
        return text
    body = text.lstrip("rRuUbBfF#").strip("\"'`#").replace("\\'", "'").replace('\\"', '"')
    return f'"{body}"'


def _has_placeholders(string: Node) -> bool:
    return any(each.type in ("interpolation", "template_substitution") for each in string.named_children)
