"""Strings that Python and JavaScript put together at run time, and where their parts seem to come from."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from interlinked_harness.checks.inline.shapes import callee_of, field, field_text, kind_of, parts_of
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

HOLE = "\0"

_STRINGS = ("string", "template_string")
_GROUPS = ("concatenated_string", "parenthesized_expression")
_PERCENT_FIELD = lazy_regex(r"%%|(%(?:\(\w*+\))?[sr])")
_BRACE_FIELD = lazy_regex(r"\{\{|(\{[^{}]*+\})")
_CONSTANT = lazy_regex(r"(?:\w+\.)*_*[A-Z][A-Z\d_]*|\d+|sys\.executable|__file__")
_MADE_SAFE = lazy_regex(r"quote|escape|sanitiz|list2cmdline|shlex\.join|\b(?:int|float|len|Number|parseInt)\(", re.I)
_FROM_OUTSIDE = lazy_regex(
    r"\b(?:req|request|resp|response|sock|socket|upload\w*|payload|body|cookies?|untrusted\w*|user_?(?:input|data|code)"
    r"|argv|stdin|recv|urlopen|requests|httpx)\b|\binput\(",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Built:
    template: str  # with a HOLE for each value
    values: list[str]  # the code that fills each


def built(expression: Node) -> Built:
    pieces: list[str] = []
    values: list[str] = []
    pending = [expression]
    while pending:
        node = pending.pop()
        if node.type in (*_STRINGS, *_GROUPS) or (kind_of(field(node, "operator")) == "+" and field(node, "left")):
            pending += reversed(parts_of(node))
        elif node.type in ("string_content", "string_fragment", "escape_sequence"):
            pieces.append(text_of(node).replace(HOLE, ""))
        elif formatted := _formatted(node):
            pieces.append(formatted.template)
            values += formatted.values
        elif node.type not in ("string_start", "string_end"):
            pieces.append(HOLE)
            is_field = node.type in ("interpolation", "template_substitution")
            values.append(text_of(node.named_child(0) if is_field and node.named_child_count else node))
    return Built("".join(pieces), values)


def _formatted(node: Node) -> Built | None:
    """Split `"…" % values` or `"…".format(values)` into template and values. Returns None for any other node."""
    if node.type == "binary_operator" and field_text(node, "operator") == "%":
        template, given, fields = field(node, "left"), field(node, "right"), _PERCENT_FIELD
    elif node.type == "call" and callee_of(node).endswith(".format"):
        template, given, fields = field(field(node, "function"), "object"), field(node, "arguments"), _BRACE_FIELD
    else:
        return None
    if template is None or template.type not in ("string", "concatenated_string"):
        return None
    strings = [template] if template.type == "string" else parts_of(template)
    text = "".join(text_of(part) for string in strings for part in parts_of(string)[1:-1]).replace(HOLE, "")
    text = fields.sub(lambda match: HOLE if match[1] else match[0], text)
    values = [text_of(each) for each in parts_of(given)] if kind_of(given) in ("tuple", "argument_list") else []
    hole_count = text.count(HOLE)
    return Built(text, values if len(values) == hole_count else [text_of(given)[:200]] * hole_count)


def is_harmless(value: str) -> bool:
    """Tell whether this expression is a constant, a number or something quoted, and so is safe to splice in."""
    return bool(_CONSTANT.fullmatch(value) or _MADE_SAFE.search(value))


def varies(expression: Node | None) -> bool:
    return expression is not None and not all(map(is_harmless, built(expression).values))


def comes_from_outside(expression: Node | None) -> bool:
    """Guess, from the names in the expression, whether it holds outside input."""
    return expression is not None and any(map(_FROM_OUTSIDE.search, built(expression).values))
