"""Describe what other code may rely on in a JavaScript or TypeScript export, to detect breaking changes.

Type annotations count only in a type or an interface.
"""

from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.graph.javascript.exports import declarations
from interlinked_harness.graph.javascript.tree import is_declaration_file, script_of
from interlinked_harness.graph.outline import Promise

_LAYOUT = ("comment", ",", ";", "readonly")


def declarations_in(path: str, text: str) -> dict[str, list[Node]]:
    return declarations(script_of(path, text).root, exports_all=is_declaration_file(path))[0]


def shape_of(declaration: Node) -> Iterator[Promise]:
    node = declaration.child_by_field_name("value") or declaration
    body = node.child_by_field_name("body")
    if declaration.type == "type_alias_declaration" and node.type != "object_type":
        yield from (Promise(_words(each)) for each in _alternatives(node))
    elif node.type in ("interface_declaration", "object_type"):
        for member in _members(body or node):
            yield Promise(_words(member).replace(" ?", "", 1), _name(member))
            if not _has(member, "?"):
                yield Promise(_name(member), is_demand=True)
    elif body and body.type in ("class_body", "enum_body"):
        for member in (each for each in _members(body) if each.type != "class_static_block"):
            modifiers = [text_of(each) for each in member.children if each.type == "accessibility_modifier"]
            if "private" not in modifiers and not (name := _name(member) or text_of(member)).startswith(("#", "_")):
                named = "" if name == "constructor" else name
                yield from (Promise(f"{name} {each}", named) for each in ("", *_calls(member)))
    else:
        yield from map(Promise, _calls(node))


def _alternatives(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        if (each := pending.pop()).type == "union_type":
            pending += _members(each)
        else:
            yield each


def _members(body: Node) -> list[Node]:
    return [each for each in body.named_children if each.type not in ("comment", "decorator")]


def _name(member: Node) -> str:
    return text_of(member.child_by_field_name("name"))


def _has(node: Node, kind: str) -> bool:
    return any(child.type == kind for child in node.children)


def _words(node: Node) -> str:
    """Return a node's tokens joined by spaces, so that the result is the same however the code is formatted."""
    words, pending = [], [node]
    while pending:
        each = pending.pop()
        if each.type not in _LAYOUT:
            pending += reversed(each.children)
            if not each.children:
                words.append(text_of(each).strip("'\""))
    return " ".join(words)


def _calls(function: Node) -> Iterator[str]:
    """Yield a description of each number of arguments with which a function can be called."""
    manner = "async" if _has(function, "async") else "plain"
    if listed := function.child_by_field_name("parameters"):
        parameters = [each for each in _members(listed) if text_of(each.children[0]) != "this"]
        fixed = [each for each in parameters if not _has(each, "rest_pattern")]
        least = sum(each.type == "required_parameter" and not _has(each, "=") for each in fixed)
        yield from (f"{manner} with {number}" for number in range(least, len(fixed) + 1))
        if len(fixed) < len(parameters):
            yield "any more"
    elif function.child_by_field_name("parameter"):
        yield f"{manner} with 1"
