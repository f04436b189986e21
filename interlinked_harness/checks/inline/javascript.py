"""Helpers that read a single JavaScript or TypeScript node. Those that need the rest of the file are in `js_script`."""

from collections.abc import Collection, Iterator

from tree_sitter import Node

from interlinked_harness.core.syntax.profiles import JS, TS
from interlinked_harness.core.syntax.source import text_of

SCRIPTS = (*TS, *JS)
CALLBACKS = ("arrow_function", "function_expression")
FUNCTIONS = (
    *CALLBACKS,
    "function_declaration",
    "method_definition",
    "generator_function",
    "generator_function_declaration",
)
LITERALS = ("string", "number", "true", "false", "null", "undefined")
ACCESSES = ("member_expression", "subscript_expression", "call_expression")
PARENTHESES = ("parenthesized_expression",)
WRAPPERS = (*PARENTHESES, "as_expression", "satisfies_expression", "non_null_expression")
_LONGEST_CHAIN = 32


def field(node: Node, name: str) -> Node:
    """Return a child that the grammar always provides.

    If it is missing, as in a half-written file, the node itself is returned.
    """
    return node.child_by_field_name(name) or node


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def bare(node: Node, wrappers: Collection[str] = WRAPPERS) -> Node:
    """Strip the parentheses and casts around an expression."""
    while node.type in wrappers and (inner := children(node)):
        node = inner[0]
    return node


def without_await(node: Node) -> Node:
    return bare(node, (*WRAPPERS, "await_expression"))


def operator(node: Node) -> str:
    return field(node, "operator").type


def operands(node: Node) -> tuple[Node, Node]:
    return bare(field(node, "left"), PARENTHESES), bare(field(node, "right"), PARENTHESES)


def callee(call: Node) -> Node:
    # The grammar reads `await f<T>()` as a call of `await f`.
    return without_await(call.child_by_field_name("function") or field(call, "constructor"))


def arguments(call: Node) -> list[Node]:
    """Return a call's arguments, without parentheses and casts. A tagged template has none."""
    given = field(call, "arguments")
    return [bare(each) for each in children(given)] if given.type == "arguments" else []


def name_of(node: Node) -> str:
    """Return the last name in `a.b.c` or `a.b.c()`."""
    if node.type in ("call_expression", "new_expression"):
        node = callee(node)
    if node.type == "member_expression":
        return text_of(field(node, "property"))
    return text_of(node) if node.type in ("identifier", "this", "import") else ""


def receiver(call: Node) -> Node | None:
    target = callee(call).child_by_field_name("object")
    return bare(target) if target else None


def chain(node: Node) -> Iterator[Node]:
    """Yield each link of an access chain, from the outside in: `a.b().c`, then `a.b()`, `a.b` and `a`."""
    for _ in range(_LONGEST_CHAIN):
        yield node
        if node.type not in ACCESSES:
            return
        node = node.child_by_field_name("object") or field(node, "function")


def dotted(node: Node) -> str:
    """Reduce an access chain to its dotted names: `a?.b(1)[c].d` gives `a.b.d`."""
    return ".".join(reversed([name_of(link) for link in chain(node) if link.type not in ACCESSES[1:]]))


def is_optional(access: Node) -> bool:
    return any(child.type in ("optional_chain", "?.") for child in access.children)


def string_value(node: Node) -> str | None:
    is_plain = node.type == "string" or (node.type == "template_string" and not substitutions(node))
    return text_of(node)[1:-1] if is_plain else None


def substitutions(template: Node) -> list[Node]:
    return [each for part in template.named_children if part.type == "template_substitution" for each in children(part)]


def is_literal(node: Node) -> bool:
    return node.type in LITERALS or string_value(node) is not None


def is_built_text(node: Node) -> bool:
    return node.type == "template_string" or (node.type == "binary_expression" and operator(node) == "+")


def properties(node: Node) -> dict[str, Node] | None:
    """Map the keys of an object literal to their values.

    Returns None for any other node, and for an object with a spread, which hides some keys.
    """
    members = children(node)
    if node.type != "object" or any(member.type == "spread_element" for member in members):
        return None
    return {text_of(field(member, "key")).strip("'\""): bare(field(member, "value")) for member in members}


def is_async(function: Node) -> bool:
    return function.type in FUNCTIONS and any(child.type == "async" for child in function.children)


def parameters(function: Node) -> list[Node]:
    if only := function.child_by_field_name("parameter"):
        return [only]
    return [field(each, "pattern") for each in children(function.child_by_field_name("parameters"))]


def statements(body: Node) -> list[Node]:
    return children(body) if body.type == "statement_block" else [body]


def expression_of(statement: Node) -> Node:
    return bare(statement, (*WRAPPERS, "expression_statement"))


def has_note(node: Node) -> bool:
    """Whether a comment stands just before the node, or after it on the same line."""
    before, after = node.prev_named_sibling, node.next_named_sibling
    return bool(before and before.type == "comment") or bool(
        after and after.type == "comment" and after.start_point[0] == node.end_point[0]
    )


def attributes(element: Node) -> dict[str, Node]:
    """Map the attributes of a JSX tag to their values. A spread is filed under `...`."""
    found = {}
    for attribute in element.children_by_field_name("attribute"):
        parts = children(attribute) or [attribute]
        name = text_of(parts[0]) if attribute.type == "jsx_attribute" else "..."
        found[name] = bare(parts[-1], (*WRAPPERS, "jsx_expression"))
    return found
