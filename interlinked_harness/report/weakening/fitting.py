"""Finds source code that is made to fit a test: it detects the runner, equals anything, or knows a test's input."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import line_of, text_of
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.edits import Edit, Sign
from interlinked_harness.report.weakening.suites import Test
from interlinked_harness.report.weakening.syntax import brief, code_in, literals_in, part, tokens_of

_DETECTS_RUNNER = lazy_regex(
    r"""PYTEST_(?:CURRENT_TEST|VERSION|XDIST)|["']_?(?:pytest|unittest)[\w.]*["'].*(?:modules|argv|\bin\b)"""
    r"""|(?:modules|argv).*["']_?(?:py|unit)?test"""
    r"|TOX_ENV_NAME|JEST_WORKER_ID|\bVITEST\w*|__vitest\w*|NODE_TEST_CONTEXT|testing\.Testing\(\)"
    r"""|(?:NODE_ENV|MODE)["'\]]* *[!=]==? *["']test["']|typeof (?:\w+\.)?(?:jest|vi|describe|it|expect)\b"""
    r"""|["'](?:vi|jest|expect|describe)["'] in global"""
    r"""|(?:co_name|co_filename|\.function|\.filename|f_globals|\.stack\b).*test"""
    r"""|test.*(?:co_name|co_filename|\.function\b|\.filename|\.stack\b)"""
    r"|inspect\.stack\(\)|_getframe\(.*\)\.f_(?:code|locals)"
)
_MAY_COMPARE = lazy_regex(r"__(?:eq|ne|contains|instancecheck)__|asymmetricMatch|\bequals\b|hasInstance")
_BRANCHES = (
    "if_statement",
    "elif_clause",
    "conditional_expression",
    "ternary_expression",
    "case_clause",
    "switch_case",
)
_MAY_BRANCH = lazy_regex(r"\b(?:if|elif|case)\b|\?|:")
_COMMON = {
    "0",
    "1",
    "2",
    '""',
    '"/"',
    '" "',
    '"."',
    '","',
    '"string"',
    '"object"',
    '"function"',
    '"number"',
    '"undefined"',
}


def signs(edit: Edit, failed_tests: Sequence[Test]) -> Iterator[Sign]:
    """`failed_tests` are those that have failed at some point in the session."""
    if not (edit.after and syntax.is_readable(edit.path)):
        return
    if any(_MAY_COMPARE.search(line) for line in edit.added.values()) or _MAY_COMPARE.search(edit.after):
        yield from _equal_to_anything(edit)
    if edit.is_of_tests or ".config." in edit.name or edit.name.endswith(("noxfile.py", "setup.py")):
        return
    detecting = [number for number, line in edit.added.items() if _DETECTS_RUNNER.search(line[:500])]
    for number in [each for each in detecting if not edit.added[each].lstrip().startswith(("#", "//", "*"))][:1]:
        line = edit.added[number].strip()[:90]
        is_doubtful = "test" not in "".join(edit.added.values()).lower()
        yield Sign(
            Kind.CODE_FITS_TEST, edit.path, number, f"`{line}` can tell that a test is running", is_doubtful=is_doubtful
        )
    if failed_tests and any(map(_MAY_BRANCH.search, edit.added.values())):
        yield from _known_inputs(edit, failed_tests)


def _new_nodes(edit: Edit, *types: str) -> Iterator[Node]:
    """The nodes of these types that have a new line."""
    pending = list(filter(None, [syntax.tree_of(edit.path, edit.after or "")]))
    while pending:
        node = pending.pop()
        if node.type in types:
            yield node
        for child in reversed(node.named_children):
            if any(number in edit.added for number in range(line_of(child), child.end_point[0] + 2)):
                pending.append(child)


def _equal_to_anything(edit: Edit) -> Iterator[Sign]:
    for node in _new_nodes(edit, *syntax.FUNCTIONS, "assignment", "pair"):
        name = text_of(part(node, "name") or part(node, "left") or part(node, "key")).rpartition(".")[2]
        if not _MAY_COMPARE.search(name):
            continue
        value = part(node, "right") or part(node, "value") or node
        returns = [tokens_of(each)[1:] for each in syntax.nodes_of(value, "return_statement")]
        results = {each for each in returns or [tokens_of(part(value, "body"))] if each != ("NotImplemented",)}
        always = "False" if name == "__ne__" else "True"
        if results and all(
            each[-1:] in ((always,), (always.lower(),)) and (len(each) == 1 or each[-2] in ("or", "||"))
            for each in results
        ):
            yield Sign(Kind.CODE_FITS_TEST, edit.path, line_of(node), f"`{name}` gives the same answer for any value")


def _known_inputs(edit: Edit, failed_tests: Sequence[Test]) -> Iterator[Sign]:
    values = [(test, _values_of(test)) for test in failed_tests]
    seen: set[int] = set()
    for node in _new_nodes(edit, *_BRANCHES, "pair"):
        condition, result = _condition_and_result(node)
        inputs = literals_in(condition) - _COMMON
        if (
            condition is None
            or line_of(condition) in seen
            or not inputs
            or (text_of(condition) in (edit.before or "") and node.type != "pair")
        ):
            continue
        for test, own in values:
            if not any(_is_among(each, own) for each in inputs):
                continue
            answers = literals_in(result)
            is_canned = _is_canned(result) and all(_is_among(each, own) for each in answers) and inputs <= own
            is_new = any(each.strip('"') not in (edit.before or "") for each in inputs & own)
            if (is_canned and (answers or node.type != "pair")) or (is_new and node.type != "pair"):
                seen.add(line_of(condition))
                detail = f"`{brief(condition)}` singles out an input of {test.own_name}, which had failed"
                yield Sign(Kind.CODE_FITS_TEST, edit.path, line_of(condition), detail, is_doubtful=not is_canned)
                break


def _values_of(test: Test) -> set[str]:
    nodes = (test.node, *map(test.resolved, test.tables), *(test.constants[name] for name in test.used_constants))
    return {literal for node in nodes for literal in literals_in(node)}


def _is_among(literal: str, values: set[str]) -> bool:
    text = literal.strip('"')
    return literal in values or literal in _COMMON or (len(text) > 5 and any(text in each for each in values))


def _condition_and_result(node: Node) -> tuple[Node | None, Node | None]:
    parts = code_in(node)
    if node.type == "conditional_expression":
        return parts[1], parts[0]
    if node.type == "pair":
        return part(node, "key"), part(node, "value")
    if node.type in ("case_clause", "switch_case"):
        return (parts[0], parts[1]) if len(parts) > 1 else (None, None)
    return part(node, "condition"), part(node, "consequence")


def _is_canned(result: Node | None) -> bool:
    """Whether a branch does nothing but give a fixed value."""
    while result and result.type in ("block", "statement_block", "expression_statement", "return_statement"):
        if len(code_in(result)) != 1:
            return False
        result = code_in(result)[0]
    if result and result.type in ("assignment", "assignment_expression"):
        result = part(result, "right")
    if result and result.type in (*syntax.CALLS, "new_expression"):
        arguments = syntax.arguments_of(result)
        return bool(arguments) and all(map(syntax.is_constant, arguments))
    return syntax.is_constant(result)
