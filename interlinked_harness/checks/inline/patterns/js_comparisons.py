"""JavaScript comparisons and conditions that do not test what they seem to."""

import re

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, nodes
from interlinked_harness.checks.inline.pattern import Pattern, Scope, When
from interlinked_harness.core.syntax.source import text_of

_EQUALITY = ("==", "!=", "===", "!==")
_ALWAYS_THE_SAME = ("object", "array", "regex", *js.CALLBACKS)


def _sides(comparison: Node, operators: tuple[str, ...] = _EQUALITY) -> tuple[tuple[Node, Node], ...]:
    """Return the operands in both orders, or nothing if the comparison has none of these operators."""
    if js.operator(comparison) not in operators:
        return ()
    left, right = js.operands(comparison)
    return (left, right), (right, left)


def _is_nan(node: Node) -> bool:
    return node.type in ("identifier", "member_expression") and text_of(node) in ("NaN", "Number.NaN")


def _compares_with_nan(comparison: Node, script: Script) -> bool:
    # With NaN on both sides, it is a demonstration.
    return any(_is_nan(one) and not _is_nan(other) for one, other in _sides(comparison))


def _coerces(comparison: Node, script: Script) -> bool:
    """Tell whether a `==` or `!=` compares with false, an empty string or an empty array.

    Only these literals make `==` surprise, and only beside a value that may have another type.
    """
    return any(
        one.type in ("false", "string", "array")
        and text_of(one) in ("false", "''", '""', "[]")
        and other.type not in ("binary_expression", "unary_expression")
        for one, other in _sides(comparison, ("==", "!="))
    )


def _is_inexact(number: Node) -> bool:
    decimal = re.fullmatch(r"\d*\.(\d{1,30})", text_of(number)) if number.type == "number" else None
    return decimal is not None and int(decimal[1]) % 5 ** len(decimal[1]) != 0


def _compares_computed_float(comparison: Node, script: Script) -> bool:
    """Tell whether the result of arithmetic is tested for equality with an inexact float.

    A stored 0.1 does equal 0.1, and so does 1 / 10. Sums and products drift.
    """
    return any(
        _is_inexact(one) and js.operator(script.value(other)) in ("+", "-", "*", "%")
        for one, other in _sides(comparison)
    )


def _is_constant(branching: Node, script: Script) -> bool:
    condition = js.bare(js.field(branching, "condition"), js.PARENTHESES)
    if condition.type == "assignment_expression":
        return js.is_literal(js.field(condition, "right"))
    if condition.type == "binary_expression":
        left, right = js.operands(condition)
        if js.operator(condition) == "||":
            return right.type in ("string", "true") or (right.type == "number" and js.operator(left) in _EQUALITY)
        if js.operator(condition) == "&&":
            return "false" in (left.type, right.type)
        return js.operator(condition) in ("===", "!==") and not {left.type, right.type}.isdisjoint(_ALWAYS_THE_SAME)
    is_loop = branching.type == "while_statement"
    return condition.type in _ALWAYS_THE_SAME or (js.is_literal(condition) and not is_loop)


PATTERNS = (
    Pattern(
        id="nan_comparison",
        file_types=js.SCRIPTS,
        find=nodes("binary_expression", where=_compares_with_nan),
        message="Nothing equals NaN, not even NaN. Use Number.isNaN(value).",
        flags=("const isMissingNumber = (value) => value === NaN;", "if (Number.NaN != a) b()", "a!==NaN"),
        ignores=("Number.isNaN(a); a = NaN", "// a === NaN", "'a === NaN'", "NaN === NaN", "a === Kind.NaN"),
        when=When.BEFORE,
        weight=0.95,
        clues=("== NaN", "!= NaN", "=NaN", "NaN =", "NaN=", "NaN !", "NaN!", "Number.NaN"),
    ),
    Pattern(
        id="ubs_js_loose_equality",
        file_types=js.SCRIPTS,
        find=nodes("binary_expression", where=_coerces),
        message="Loose equality converts types, so 0, '' and false all match here. Use === or !==.",
        flags=("const isBlankValue = (value) => value == '';", "false != a"),
        ignores=("a == null; a != undefined", "typeof a == 'string'", "a === ''", "a.length == 0"),
        weight=0.55,
    ),
    Pattern(
        id="ubs_float_equality",
        file_types=js.SCRIPTS,
        find=nodes("binary_expression", where=_compares_computed_float),
        message="Rounding errors can make a computed float differ from this decimal. Compare with a tolerance.",
        flags=("const addsUpExactly = (a, b) => a + b === 0.3;", "const tax = a * b; 19.99 !== tax"),
        ignores=("a + b === 0.5; a * b === 1.0", "opacity === 0.3", "a + b > 0.3"),
        weight=0.65,
    ),
    Pattern(
        id="constant_condition",
        file_types=js.SCRIPTS,
        find=nodes("if_statement", "ternary_expression", "while_statement", where=_is_constant),
        message="This condition always gives the same answer. Test what was meant, or remove the dead branch.",
        flags=(
            "function isStaffRole(role) { if (role === 'admin' || 'owner') return 1; return 0; }",
            "if (false) a()",
            "if (a = 1) b()",
            "a === [] ? b : c",
        ),
        ignores=(
            "while (true) a(); do { a() } while (false)",
            "function f() { if (false) a(); const = }",
            "if (DEBUG) a(); if (false as boolean) a()",
            "if ((match = next())) a(); if (a === 'b' || a === 'c') d()",
        ),
        scope=Scope.SOURCE,
        weight=0.8,
    ),
)
