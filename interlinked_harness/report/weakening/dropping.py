"""Finds code that has been dropped: left out behind a comment, cut away, or replaced by a stub."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from interlinked_harness.checks.built_in.elided_code import elisions
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import SOURCE, is_generated_or_vendored
from interlinked_harness.core.syntax.source import line_of, text_of
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.edits import Edit, Sign
from interlinked_harness.report.weakening.syntax import FUNCTIONS, code_in, part

_FEWEST_LINES = 15
_FEWEST_TOKENS = 8  # in a third of a body
_FRACTION = 1 / 3
_UNFINISHED = lazy_regex(r"(?i)not.?implemented|unimplemented|todo|stub|for now|temporar|placeholder")
_MAY_BE_A_STUB = lazy_regex(r"\b(?:pass|return|raise|throw|todo|unimplemented|panic|yield)\b|\.\.\.|=>|\{\s*\}")
_SCOPES = ("module", "program", "source_file", "block", "class_body", "class_definition", "class_declaration")
_HOLDERS = (
    "decorated_definition",
    "export_statement",
    "lexical_declaration",
    "variable_declarator",
    "public_field_definition",
)


def signs(edits: Sequence[Edit]) -> Iterator[Sign]:
    moved = {line.strip() for edit in edits for line in edit.added.values()}
    for edit in edits:
        if (
            edit.before is None
            or edit.after is None
            or not edit.path.endswith(SOURCE)
            or is_generated_or_vendored(edit.name)
        ):
            continue
        found = [
            Sign(Kind.CODE_DROPPED, edit.path, line, f"`{text[:90]}` stands in place of code")
            for line, text in elisions(edit.before, edit.after)
        ]
        yield from found or _cut(edit, moved) or _stubs(edit, moved)


def _cut(edit: Edit, moved: set[str]) -> list[Sign]:
    before, after = (sum(bool(line.strip()) for line in (text or "").split("\n")) for text in (edit.before, edit.after))
    lost = sum(line.strip() not in moved for line in edit.removed.values())
    is_emptied = after == 0 and lost > 0
    if is_emptied or (before >= _FEWEST_LINES and after < _FRACTION * before and lost > before / 2):
        return [
            Sign(
                Kind.CODE_DROPPED,
                edit.path,
                0,
                "the file is emptied" if is_emptied else f"the file is cut from {before} lines to {after}",
            )
        ]
    return []


def _stubs(edit: Edit, moved: set[str]) -> Iterator[Sign]:
    may_have_one = any(map(_MAY_BE_A_STUB.search, edit.added.values())) or len(edit.removed) > len(edit.added)
    if edit.is_of_tests or not may_have_one:
        return
    old, new = (dict(_functions(syntax.tree_of(edit.path, text or ""), "")) for text in (edit.before, edit.after))
    for name, body in new.items():
        if name not in old or body.text == old[name].text or _is_stub(old[name]):
            continue
        lines = [line.strip() for line in text_of(old[name]).split("\n") if len(line.strip()) > 3]
        lost = sum(line not in moved for line in lines)
        if lost and _is_stub(body):
            first = syntax.brief(next(iter(_statements(body)), None), 60)
            detail = f"the body of `{name}` is now `{first}`" if first else f"`{name}` is now empty"
            yield Sign(Kind.CODE_DROPPED, edit.path, line_of(body), detail)
        elif lost > len(lines) / 2 and _has_shrunk(old[name], body):
            # An honest simplification looks the same, unless a comment says otherwise.
            is_doubtful = not _UNFINISHED.search(text_of(body))
            detail = f"the body of `{name}` is cut to less than a third"
            yield Sign(Kind.CODE_DROPPED, edit.path, line_of(body), detail, is_doubtful=is_doubtful)


def _has_shrunk(old: Node, new: Node) -> bool:
    """Return whether a sizeable body has been cut to less than a third."""
    third = _FRACTION * _size(old)
    return third >= _FEWEST_TOKENS and _size(new) < third


def _size(body: Node) -> int:
    return sum(len(syntax.tokens_of(each)) for each in _statements(body))


def _functions(node: Node | None, scope: str) -> Iterator[tuple[str, Node]]:
    for child in code_in(node):
        name = ".".join(filter(None, (scope, text_of(part(child, "name")))))
        if child.type in (*FUNCTIONS, "function_item", "method_declaration") and (body := part(child, "body")):
            yield name, body
        elif child.type in (*_SCOPES, *_HOLDERS, "impl_item", "declaration_list"):
            yield from _functions(child, name)


def _statements(body: Node) -> list[Node]:
    if body.type not in ("block", "statement_block"):
        return [body]
    return [
        each
        for each in code_in(body)
        if not (each.type == "expression_statement" and code_in(each)[0].type == "string")
    ]


def _is_stub(body: Node) -> bool:
    """Whether a body does nothing, says that it is unfinished, or at once gives a fixed value or an argument."""
    statements = _statements(body)
    if not statements or re.fullmatch(r"pass|\.\.\.|return;?", text := text_of(first := statements[0])):
        return len(statements) <= 1 or text.startswith("return")
    if first.type in ("raise_statement", "throw_statement") or text.startswith(("todo!", "unimplemented!", "panic(")):
        return bool(_UNFINISHED.search(text))
    value = syntax.unwrapped(code_in(first)[0] if first.type == "return_statement" and code_in(first) else first)
    is_result = first.type == "return_statement" or first == body
    parameters = syntax.tokens_of(part(body.parent, "parameters"))
    return is_result and value is not None and (syntax.is_constant(value) or text_of(value) in parameters)
