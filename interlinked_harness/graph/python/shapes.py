"""Describe what other code may rely on in a Python name, to detect breaking changes.

Type annotations count only in a type definition.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.graph.outline import Kind, Promise
from interlinked_harness.graph.python.outline import declarations, kind_of, tree_of


def declarations_in(path: str, text: str) -> dict[str, list[Node]]:
    return declarations(tree_of(text))


def shape_of(node: Node) -> Iterator[Promise]:
    if node.type == "function_definition":
        yield from _calls(node)
    elif node.type == "class_definition" and (body := node.child_by_field_name("body")):
        has_fields = kind_of(node) is Kind.TYPE and "total=False" not in text_of(
            node.child_by_field_name("superclasses")
        )
        for name, members in declarations(body).items():
            if not name.startswith("_") or name == "__init__":
                yield from (each for member in members for each in _of_member(name, member, has_fields))
    elif kind_of(node) is Kind.TYPE:
        yield from (Promise("".join(each.split())) for each in text_of(node.named_children[-1]).strip("()").split("|"))


def _of_member(name: str, member: Node, has_fields: bool) -> Iterator[Promise]:
    named = "" if name == "__init__" else name
    yield Promise(name, named)
    if member.type == "function_definition":
        yield from (Promise(f"{name} {each.what}", each.member or named) for each in _calls(member))
    elif (
        has_fields
        and not member.child_by_field_name("right")
        and not re.search("ClassVar|NotRequired", text_of(member))
    ):
        yield Promise(name, is_demand=True)


def _calls(function: Node) -> Iterator[Promise]:
    """Yield a promise for each way in which a function can be called."""
    listed = function.child_by_field_name("parameters")
    positions = least = 0
    by_name, required, is_keyword_only = list[str](), list[str](), False
    parameters = listed.named_children if listed else []
    for parameter in (each for each in parameters if each.type != "comment"):
        name = text_of(parameter).partition("=")[0].partition(":")[0].strip()
        if name == "/":
            by_name.clear()
        elif name.startswith("*"):
            is_keyword_only = True
            if name != "*":
                yield Promise("*" * name.count("*"))
        else:
            by_name.append(name)
            is_required = "default" not in parameter.type
            if is_required and is_keyword_only:
                required.append(name)
            positions += not is_keyword_only
            least += is_required and not is_keyword_only
    manner = "async" if function.children[0].type == "async" else "plain"
    yield from (Promise(f"{manner} with {number} and {sorted(required)}") for number in range(least, positions + 1))
    yield from (
        Promise(f"takes {name}", f"{name}=")
        for name in by_name
        if not name.startswith("_") and name not in ("self", "cls")
    )
