"""JavaScript expressions that throw, lose precision or run slowly."""

import re

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls, nodes
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, When, each
from interlinked_harness.core.syntax.source import text_of

_SAFE_DIGITS = len(str(2**53)) - 1
_LARGEST_DIGITS = 250


def _breaks_the_chain(access: Node, script: Script) -> bool:
    head = access.child(0)
    return (
        head is not None
        and head.type in js.PARENTHESES
        and not js.is_optional(access)
        and any(map(js.is_optional, js.chain(js.bare(head, js.PARENTHESES))))
    )


def _is_rounded(number: Node, file: SourceFile) -> bool:
    text = text_of(number).replace("_", "").lower()
    if not _SAFE_DIGITS < len(text) < _LARGEST_DIGITS or not re.fullmatch(
        r"[1-9]\d*|0x[\da-f]+|0b[01]+|0o[0-7]+", text
    ):
        return False
    value = int(text, 0)
    # JavaScript prints 2 ** 64 as 18446744073709552000, so that spelling loses nothing.
    shortest = repr(float(value)).partition("e")[0].replace(".", "")
    return float(value) != value and shortest.rstrip("0") != text.rstrip("0")


def _copies_accumulator(call: Node, script: Script) -> bool:
    callback = next(iter(js.arguments(call)), call)
    if callback.type not in js.CALLBACKS or not (taken := js.parameters(callback)):
        return False
    returned = [js.field(callback, "body"), *script.own(callback, "return_statement")]
    results = (js.bare(each, (*js.WRAPPERS, "return_statement")) for each in returned)
    return any(
        f"...{text_of(taken[0])}" in map(text_of, result.named_children)
        for result in results
        if result.type == "array" or (result.type == "object" and any(map(_has_computed_key, result.named_children)))
    )


def _has_computed_key(member: Node) -> bool:
    """Tell whether an object member has a computed key. With fixed keys only, the object does not grow."""
    return js.field(member, "key").type == "computed_property_name"


def _passes_index_as_radix(call: Node, script: Script) -> bool:
    at = 1 if js.dotted(call) == "Array.from" else 0
    given = js.arguments(call)[at : at + 1]
    return js.receiver(call) is not None and any(
        each.type != "call_expression" and js.dotted(each) in ("parseInt", "Number.parseInt") for each in given
    )


def _nests_a_ternary(ternary: Node, file: SourceFile) -> bool:
    """Tell whether a ternary has another in its condition or first branch.

    A chain in the last branch is fine, since it reads like else-if.
    """
    return any(js.bare(js.field(ternary, part)).type == ternary.type for part in ("condition", "consequence"))


PATTERNS = (
    Pattern(
        id="unsafe_optional_chaining",
        file_types=js.SCRIPTS,
        find=nodes(*js.ACCESSES, where=_breaks_the_chain),
        message="The parentheses end the optional chain, so this throws on undefined. Drop them, or use ?. after them.",
        flags=("const cityOfUser = (user) => (user?.address).city;", "(a?.b)()", "(a?.b.c())[0]", "(a?.()).b"),
        ignores=(
            "a?.b.c; (a?.b)?.c; (a?.b)?.(); (a?.b)?.[0]",
            "(a?.b ?? c).d; (a?.b as C).d; (a?.b)!.c; (a?.b!).c",
            "f(a?.b).c; a[(b?.c)]; (f(a?.b)).c",
            "// (a?.b).c",
        ),
        when=When.BEFORE,
        weight=0.9,
        clues=("?.",),
    ),
    Pattern(
        id="number_precision_loss",
        file_types=js.SCRIPTS,
        find=each("number", where=_is_rounded),
        message="A number cannot hold this integer, so it is rounded. Use a bigint or a string.",
        flags=("const lastSeenPostId = 9007199254740993;", "a = 0xffff_ffff_ffff_ffff"),
        ignores=(
            "9007199254740991; 9007199254740993n; '9007199254740993'",
            "1000000000000000000; 18446744073709552000",
        ),
        weight=0.8,
    ),
    Pattern(
        id="accumulating_spread",
        file_types=js.SCRIPTS,
        find=calls("reduce", "reduceRight", where=_copies_accumulator),
        message="Each step copies the accumulator, so the cost is quadratic. Add to it in place.",
        flags=(
            "const indexRowsById = (rows) => rows.reduce((all, row) => ({ ...all, [row.id]: row }), {});",
            "rows.reduce(function (all, row) { return [...all, row] }, [])",
        ),
        ignores=(
            "rows.reduce((all, row) => { all.push({ ...row }); return all }, [])",
            "rows.reduce((all, row) => ({ ...all, total: all.total + row }), start)",
        ),
        scope=Scope.SOURCE,
        clues=(".reduce",),
    ),
    Pattern(
        id="array_iteratee_variadic_builtin",
        file_types=js.SCRIPTS,
        find=calls("map", "flatMap", "from", where=_passes_index_as_radix),
        message="parseInt takes each index as its radix here. Use Number, or (text) => parseInt(text, 10).",
        flags=("const parseAllNumbers = (texts) => texts.map(parseInt);", "Array.from(a, Number.parseInt)"),
        ignores=("a.map(Number); a.map(parseFloat)", "a.map((b) => parseInt(b, 10))", "Buffer.from(parseInt(a))"),
        weight=0.9,
        clues=("parseInt",),
    ),
    Pattern(
        id="nested_ternaries",
        file_types=js.SCRIPTS,
        find=each("ternary_expression", where=_nests_a_ternary),
        message="A ternary inside a ternary is hard to follow. Use if statements.",
        flags=("const pickOfThree = (a, b) => (a ? (b ? 1 : 2) : 3);", "(a ? b : c) ? 1 : 2"),
        ignores=("a ? 1 : b ? 2 : 3", "a ? f(b ? 1 : 2) : 3", "type A = B extends C ? (D extends E ? 1 : 2) : 3"),
        on_by_default=False,  # taste
    ),
)
