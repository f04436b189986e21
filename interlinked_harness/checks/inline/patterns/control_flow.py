"""Branches and loops, in every language that has them."""

from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Sample, SourceFile, each
from interlinked_harness.checks.inline.shapes import (
    BRACED,
    FUNCTIONS,
    LOOPS,
    PARSED,
    around,
    enclosing,
    field,
    field_text,
    kind_of,
    parts_of,
    unexcused,
)
from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS
from interlinked_harness.core.syntax.source import text_of

_IFS = ("if_statement", "if_expression")
_BLOCKS = ("block", "statement_block", "compound_statement")
_DECLARATIONS = ("assignment", "variable_declarator", "short_var_declaration", "var_spec")
_APPENDS = ("augmented_assignment", "augmented_assignment_expression", "assignment_expression", "assignment_statement")


def _branches(choice: Node) -> list[Node | None]:
    if swift := [child for child in choice.named_children if child.type == "statements"]:
        return [*swift]
    first = field(choice, "consequence") or field(choice, "if_true")
    second = field(choice, "alternative") or field(choice, "if_false")
    return [first, parts_of(second)[-1] if kind_of(second) == "else_clause" else second]


def _has_twin_branches(choice: Node, file: SourceFile) -> bool:
    """Tell whether both branches of a condition are the same code.

    Branches with different comments, and the end of an else-if chain, do not count: they spell out a case on
    purpose.
    """
    match _branches(choice):
        case [Node() as first, Node() as second] if first.descendant_count == second.descendant_count:
            lines = [[line.strip() for line in text_of(branch).splitlines()] for branch in (first, second)]
            is_empty = first.type in _BLOCKS and not parts_of(first)
            return lines[0] == lines[1] and not is_empty and kind_of(choice.parent) not in ("else_clause", *_IFS)
    return False


def _strings_grown_in_loops(file: SourceFile) -> Iterator[Node]:
    started = {}  # the loops around the place where each string starts out empty
    for node in sorted(file.nodes(*_DECLARATIONS, *_APPENDS), key=lambda each: each.start_byte):
        name = field_text(node, "left") or field_text(node, "name")
        value = field_text(node, "right") or field_text(node, "value")
        if node.type in _DECLARATIONS and (value in ('""', "''", "``") or field_text(node, "type") == "string"):
            started[enclosing(node, FUNCTIONS), name] = len(around(node, LOOPS))
        elif field_text(node, "operator") == "+=":
            depth = started.get((enclosing(node, FUNCTIONS), name))
            if depth is not None and len(around(node, LOOPS)) > depth:
                yield node


_TWINS = "if (ready) { save(); } else { save(); }"
_NESTED = "while (a) { while (b) { while (c) { step(); } } }"


def _in_each_language(body: str) -> tuple[Sample, ...]:
    return (
        Sample("src/flow.ts", f"function flow() {{ {body} }}\n"),
        Sample("src/flow.js", f"function flow() {{ {body} }}\n"),
        Sample("src/flow.go", f"func flow() {{ {body.replace('while', 'for')} }}\n"),
        Sample("src/flow.rs", f"fn flow() {{ {body} }}\n"),
        Sample("src/flow.swift", f"func flow() {{ {body} }}\n"),
        Sample("src/Flow.java", f"class Flow {{ void flow() {{ {body} }} }}\n"),
        *(Sample(f"src/flow.{kind}", f"void flow() {{ {body} }}\n") for kind in ("c", "cpp", "cu")),
    )


PATTERNS = (
    Pattern(
        id="identical_conditional_branches",
        file_types=BRACED,
        find=unexcused(each(*_IFS, "ternary_expression", "conditional_expression", where=_has_twin_branches)),
        message="Both branches are the same, so the condition decides nothing. Correct one, or drop the condition.",
        flags=(*_in_each_language(_TWINS), "const size = large ? 10 : 10;"),
        ignores=(
            *_in_each_language("if (ready) { save(); } else { load(); }"),
            "if (a) { one(); } else if (b) { two(); } else { two(); }",
            "const gap = wide ? '  ' : ' ';",
            "if (a) { /* old clients */ save(); } else { /* new clients */ save(); }",
        ),
        weight=0.7,
    ),
    Pattern(
        id="loop_nesting_depth",
        file_types=PARSED,
        find=each(*LOOPS, where=lambda loop, file: len(around(loop, LOOPS)) == 2),
        message="These loops are three deep. Move the inner ones into a function, or look the items up in an index.",
        flags=("for a in x:\n    for b in y:\n        for c in z:\n            step()", *_in_each_language(_NESTED)),
        ignores=(
            "for a in x:\n    for b in y:\n        step()\n    for c in z:\n        step()",
            "for a in x:\n    for b in y:\n        def later():\n            for c in z:\n                step()",
        ),
        on_by_default=False,  # nested data takes nested loops
    ),
    Pattern(
        id="ubs_string_concat_in_loop",
        file_types=(*PYTHON, ".java", ".go", *TS, *JS),
        find=_strings_grown_in_loops,
        message="Each iteration may copy the whole string. Collect the parts and join them, or use a builder.",
        flags=(
            'report = ""\nfor row in rows:\n    report += row',
            Sample("src/R.java", 'class R { void f() { String s = ""; for (String r : rows) { s += r; } } }\n'),
            Sample("src/r.go", "func f() {\n\tvar s string\n\tfor _, r := range rows {\n\t\ts += r\n\t}\n}\n"),
            Sample("src/r.js", "let s = '';\nfor (const r of rows) s += r;\n"),
        ),
        ignores=("total = 0\nfor n in sizes:\n    total += n", 'for row in rows:\n    line = ""\n    line += row'),
        clues=("+=",),
        on_by_default=False,  # it matters only for long strings, and the syntax does not show their length
    ),
)
