"""Find a script's exports, in both ES module and CommonJS syntax."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.core.syntax.source import descendants, text_of
from interlinked_harness.graph.javascript.imports import name_and_alias
from interlinked_harness.graph.outline import Kind

_COMMON_JS = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")
_WRAPPERS = ("export_statement", "ambient_declaration", "expression_statement")
_KINDS = {"interface_declaration": Kind.INTERFACE, "type_alias_declaration": Kind.TYPE, "enum_declaration": Kind.TYPE}
_BINDINGS = ("identifier", "shorthand_property_identifier_pattern")


def declarations(root: Node, *, exports_all: bool) -> tuple[dict[str, list[Node]], int]:
    """Map each exported name to the nodes that declare it.

    Also returns how many uses of CommonJS's `exports` those account for.
    """
    declared: dict[str, list[Node]] = defaultdict(list)
    exported: list[tuple[str, Node, str]] = []  # each name, where it stands, and the local name that it means
    explained = 0
    for statement in root.named_children:
        own = list(_declared(statement))
        for name, node in own:
            declared[name].append(node)
        if statement.type == "export_statement" and not statement.child_by_field_name("source"):
            exported += _exported(statement, own)
        elif exports_all:
            exported += ((name, node, "") for name, node in own)
        elif statement.type == "expression_statement":
            node = statement.named_children[0]
            while node.type == "assignment_expression" and (names := _assigned(node)) is not None:
                exported += names
                explained += 1
                node = node.children[-1]
    found: dict[str, list[Node]] = defaultdict(list)
    for name, node, local in exported:
        found[name] += declared.get(local) or [node]
    return found, explained


def kind_of(node: Node) -> Kind:
    kind = (node.child_by_field_name("value") or node).type
    if "function" in kind or kind == "method_definition":
        return Kind.FUNCTION
    if kind == "export_specifier":
        return Kind.BORROWED
    return Kind.CLASS if "class" in kind else _KINDS.get(kind, Kind.VALUE)


def _exported(statement: Node, own: list[tuple[str, Node]]) -> Iterator[tuple[str, Node, str]]:
    if any(child.type == "default" for child in statement.children):
        value = statement.child_by_field_name("declaration") or statement.child_by_field_name("value") or statement
        yield "default", value, text_of(value) if value.type == "identifier" else ""
        return
    yield from ((name, node, "") for name, node in own)
    for clause in (each for each in statement.named_children if each.type == "export_clause"):
        yield from ((pair[1], each, pair[0]) for each in clause.named_children if (pair := name_and_alias(each)))


def _declared(node: Node) -> Iterator[tuple[str, Node]]:
    if node.type in _WRAPPERS:
        for child in node.named_children:
            yield from _declared(child)
    elif node.type in ("lexical_declaration", "variable_declaration"):
        for declarator in node.named_children:
            if pattern := declarator.child_by_field_name("name"):
                parts = (pattern, *descendants(pattern))
                yield from ((text_of(each), declarator) for each in parts if each.type in _BINDINGS)
    elif node.type == "import_alias":
        yield text_of(node.named_children[0]), node
    elif name := node.child_by_field_name("name"):
        yield text_of(name).partition(".")[0], node


def _assigned(assignment: Node) -> list[tuple[str, Node, str]] | None:
    """List the names that a CommonJS assignment exports, each with its node and local name.

    Returns None if it does not assign to `exports`, or if some of the names cannot be read from the text.
    """
    target, value = _COMMON_JS.fullmatch(text_of(assignment.children[0])), assignment.children[-1]
    if target and target[1]:
        return [(target[1], value, text_of(value) if value.type == "identifier" else "")]
    if not target or value.type != "object":
        return None
    names = []
    for part in (each for each in value.named_children if each.type != "comment"):
        key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
        if key.type not in ("property_identifier", "shorthand_property_identifier", "string"):
            return None
        local = part.child_by_field_name("value") or part
        names.append((text_of(key).strip("'\""), part, text_of(local) if "identifier" in local.type else ""))
    return names
