"""Python that does not do what it seems to."""

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, SourceFile, When, each
from interlinked_harness.syntax.profiles import PYTHON


def _asserts_a_tuple(statement: Node, file: SourceFile) -> bool:
    tested = statement.named_children[0]
    return tested.type == "tuple" and any(
        child.type not in ("comment", "list_splat") for child in tested.named_children
    )


PATTERNS = (
    Pattern(
        id="ubs_python_assert_tautology",
        file_types=PYTHON,
        find=each("assert_statement", where=_asserts_a_tuple),
        message="An assert on a tuple always passes. Drop the parentheses.",
        flags=('assert (total > 0, "empty")', "assert (\n    total > 0,\n)"),
        ignores=('assert total > 0, "empty"', "assert (total > 0)", "assert (1, 2) == pair", "# assert (a, b)"),
        when=When.BEFORE,
        weight=0.9,
        clues=("assert (", "assert("),
    ),
)
