"""TypeScript that switches the type checker off."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import script_of
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, When, each
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import TS
from interlinked_harness.core.syntax.source import line_of, text_of

_UNEXPLAINED = lazy_regex(r"(?://+|/\*+)\s*+@ts-(?:ignore|nocheck|expect-error)[\s:*/-]*+")
# In these, `any` means "whatever it is", and `unknown` often does not compile.
_BOUNDS = ("constraint", "default_type", "conditional_type")


def _is_any(kind: Node) -> bool:
    return kind.type == "predefined_type" and kind.text == b"any"


def _exported_anys(file: SourceFile) -> Iterator[Node]:
    """Find each `any` in the signature of an exported function.

    Inside a function, `any` is a local matter. In an exported signature, it spreads to every caller.
    """
    waivers = [each for each in file.nodes("comment") if re.search("no-explicit-any|noExplicitAny", text_of(each))]
    if any(re.search(r"eslint-disable\s|biome-ignore-all", text_of(each)) for each in waivers):
        return
    waived = {line_of(each) + after for each in waivers for after in (0, 1)}
    for export in file.nodes("export_statement"):
        declared = js.field(export, "declaration")
        values = [js.field(each, "value") for each in js.children(declared) if each.type == "variable_declarator"]
        for function in values or [declared]:
            if function.type in js.FUNCTIONS and not function.has_error:
                yield from (each for each in _anys_in_signature(function) if line_of(each) not in waived)


def _anys_in_signature(function: Node) -> Iterator[Node]:
    result = function.child_by_field_name("return_type")
    # A type guard takes anything, by design.
    if result and result.type != "type_annotation":
        return
    taken = js.children(function.child_by_field_name("parameters"))
    annotations = [
        each.child_by_field_name("type") for each in taken if js.field(each, "pattern").type != "rest_pattern"
    ]
    for annotation in filter(None, (*annotations, result)):
        if re.fullmatch(r":\s*(?:any|any\[\]|(?:Promise|Array)<any(?:\[\])?>)", text_of(annotation)):
            yield annotation


def _escapes_from_typing(file: SourceFile) -> Iterator[Node]:
    bounds = script_of(file).spans(*_BOUNDS)
    yield from (kind for kind in file.nodes("predefined_type") if _is_any(kind) and not bounds.around(kind))
    yield from (comment for comment in file.nodes("comment") if _UNEXPLAINED.fullmatch(text_of(comment)))
    for cast in file.nodes("as_expression"):
        inner = js.bare(cast.named_children[0], js.PARENTHESES)
        if inner.type == "as_expression" and text_of(inner.children[-1]) in ("unknown", "never"):
            yield cast.children[-1]


def _asserts_an_optional_chain(assertion: Node, file: SourceFile) -> bool:
    """Tell whether a `!` asserts that an optional chain is defined, as in `a?.b!`."""
    asserted = js.bare(assertion.named_children[0], js.PARENTHESES)
    if not any(map(js.is_optional, js.chain(asserted))):
        return False
    # In `a?.b!.c` the chain goes on, and only `b` is asserted.
    parent = assertion.parent
    return not (parent and parent.type in js.ACCESSES and asserted == assertion.named_children[0])


PATTERNS = (
    Pattern(
        id="strong_typing",
        family="strong_typing",
        file_types=TS,
        find=_exported_anys,
        message="This `any` switches off type checking for every caller. Name the type, or use `unknown`.",
        flags=(
            "export function readLoosely(input: any) { return input.value; }",
            "export const f = (): Promise<any> => g()",
        ),
        ignores=(
            "export function f(a: unknown, ...rest: any[]) {}",
            "export function f<T extends Box<any>>(a: T) { return a as any }",
            "export function isBox(a: any): a is Box { return a.box }",
            "// eslint-disable-next-line @typescript-eslint/no-explicit-any\nexport function f(a: any) {}",
        ),
        scope=Scope.SOURCE,
        weight=0.65,
        clues=("any",),
    ),
    Pattern(
        id="strict_typing_block",
        family="strict_typing_block",
        file_types=TS,
        find=_escapes_from_typing,
        message="This project allows no new `any`, double cast or unexplained @ts-ignore. Give the real type.",
        flags=(
            "const looseValue: any = 1;",
            "a as any",
            "(a as unknown) as B",
            "// @ts-ignore\na()",
            "/* @ts-nocheck */",
        ),
        ignores=(
            "const any = 'as any'; // any",
            "a as unknown; a as const as B",
            "// @ts-expect-error: the types lack this option\na()",
            "function f<T extends (...a: any[]) => any>(a: T) {}",
        ),
        when=When.BEFORE,
        weight=0.9,
        on_by_default=False,
        clues=("any", "as unknown", "as never", "@ts-"),
    ),
    Pattern(
        id="non_null_assertion",
        file_types=TS,
        find=each("non_null_expression", where=_asserts_an_optional_chain),
        message="The ?. says that this may be undefined, and the ! hides that. Handle the missing case.",
        flags=("const nameOfOwner = (pet?: { owner: string }) => pet?.owner!;", "(a?.b)!.c"),
        ignores=("a!.b; map.get(a)!", "a?.b!.c", "!a?.b"),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("?.",),
    ),
)
