"""Questions about a syntax tree that mean the same in every language."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Finder, SourceFile
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import C_CPP, CUDA, JS, PYTHON, TS
from interlinked_harness.core.syntax.source import line_of, text_of

BRACED = (*TS, *JS, ".go", ".rs", ".java", ".swift", *C_CPP, *CUDA)
PARSED = (*PYTHON, *BRACED)

CALLS = ("call", "call_expression", "new_expression", "method_invocation")
COMMENTS = ("comment", "line_comment", "block_comment", "multiline_comment")
STRINGS = ("string", "template_string", "string_literal", "raw_string_literal", "interpreted_string_literal")
NAMED_FUNCTIONS = (
    *("function_definition", "function_declaration", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration"),
)
FUNCTIONS = (
    *NAMED_FUNCTIONS,
    *("lambda", "arrow_function", "function_expression", "func_literal"),
    *("closure_expression", "lambda_expression", "lambda_literal"),
)
LOOPS = (
    *("for_statement", "for_in_statement", "enhanced_for_statement", "for_range_loop", "for_expression"),
    *("while_statement", "while_expression", "do_statement", "repeat_while_statement", "loop_expression"),
)

_FURTHEST = 32  # tree-sitter finds a parent by descending from the root
_LONGEST_CALLEE = 200
_EXCUSE = lazy_regex(r"(?:#|//|/\*).{0,80}?(?:noqa|nosec|nolint|nosonar|(?:eslint-|swiftlint:)disable)", re.I)
_SIDE_PROGRAM = lazy_regex(
    r"(?:^|/)(?:examples?|samples?|demos?|bench\w*|scripts?|tools|docs?|bin|cmd)/|(?:^|/)(?:main|build)\.rs$", re.I
)


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def field_text(node: Node | None, name: str) -> str:
    return text_of(field(node, name))


def kind_of(node: Node | None) -> str:
    return node.type if node else ""


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def arguments_of(call: Node) -> list[Node]:
    return parts_of(field(call, "arguments"))


def callee_of(call: Node) -> str:
    """Return the text before a call's arguments. Of a long chain of calls, only the end is returned."""
    head = call.children[-1].start_byte - call.start_byte
    return (call.text or b"")[max(0, head - _LONGEST_CALLEE) : head].decode(errors="replace").strip()


def calls(file: SourceFile, callee: str) -> list[Node]:
    """Return the calls whose whole callee matches this regex."""
    matches = re.compile(callee, re.S).fullmatch
    return [call for call in file.nodes(*CALLS) if not call.has_error and matches(callee_of(call))]


def ancestors(node: Node, *, stop_at: Collection[str] = ()) -> Iterator[Node]:
    """Yield the node's nearest few ancestors, ending with the first whose kind is in `stop_at`."""
    for _ in range(_FURTHEST):
        if (parent := node.parent) is None:
            return
        yield (node := parent)
        if node.type in stop_at:
            return


def enclosing(node: Node, kinds: Collection[str]) -> Node | None:
    return next((each for each in ancestors(node) if each.type in kinds), None)


def function_name(node: Node) -> str:
    """Return the name of the function that contains `node`."""
    function = enclosing(node, NAMED_FUNCTIONS)
    return field_text(function, "name") or field_text(function, "declarator").partition("(")[0]


def around(node: Node, kinds: Collection[str]) -> list[Node]:
    """Return the nodes of these kinds that contain `node` within its own function, nearest first."""
    return [each for each in ancestors(node, stop_at=FUNCTIONS) if each.type in kinds]


def preamble(node: Node) -> str:
    """Return the text of the comments and attributes just above an item."""
    found: list[str] = []
    above = node.prev_named_sibling
    while above and above.type in (*COMMENTS, "attribute_item") and len(found) < 4 * _FURTHEST:
        found.append(text_of(above))
        above = above.prev_named_sibling
    return "\n".join(reversed(found))


def mentions(words: str) -> Callable[[Node | None], bool]:
    """Make a test of whether a node's text matches this regex.

    The test caches its answer for each node, so make one per file.
    """
    search = re.compile(words).search
    return cache(lambda node: search(text_of(node)) is not None)


def outside(nodes: Iterable[Node], regions: Iterable[Node]) -> Iterator[Node]:
    pending = sorted(regions, key=lambda region: -region.start_byte)
    covered = 0
    for node in sorted(nodes, key=lambda each: each.start_byte):
        while pending and pending[-1].start_byte <= node.start_byte:
            covered = max(covered, pending.pop().end_byte)
        if node.start_byte >= covered:
            yield node


def is_side_program(file: SourceFile) -> bool:
    """Tell whether the file is an example, a script or an entry point: code that nothing else builds on."""
    return _SIDE_PROGRAM.search(file.name) is not None


def unexcused(*finders: Finder) -> Finder:
    """Combine finders into one that skips the lines where a comment suppresses some linter."""

    def find(file: SourceFile) -> Iterator[int]:
        lines = {each if isinstance(each, int) else line_of(each) for finder in finders for each in finder(file)}
        texts = ["", *file.text.split("\n")] if lines else []
        for line in lines:
            above = texts[line - 1].strip()
            if not _EXCUSE.search(texts[line]) and not _EXCUSE.match(above):
                yield line

    return find
