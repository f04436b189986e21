"""Reads the tests of a Python file, as pytest and unittest would collect them."""

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import descendants, text_of
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.suites import Assertion, Claim, Strength, Test
from interlinked_harness.report.weakening.syntax import arguments_of, brief, callee_of, code_in, part, tokens_of

_MARKS = lazy_regex(r"""(?i)(?<![\w"'])(?:skip\w*|xfail|expectedFailure|nottest)\b|["'](?:skip|xfail)["']""")
_SKIPPING_CALL = lazy_regex(r"(?:^|\.)(?:skip|xfail|importorskip|skipTest|SkipTest|add_?marker|applymarker)$")
_MAY_SKIP = lazy_regex(r"(?i)skip|xfail")
_ASSERTING_CALL = lazy_regex(
    r"(?:^|\.)_?(?:assert\w*|check_\w+|verify_\w+|expect\w*|fail|raises|warns|deprecated_call)$"
)
_CATCHES_ALL = {"AssertionError", "Exception", "BaseException"}
_EXACT = {"==": "==", "is": "==", "Equal": "==", "Equals": "==", "Is": "==", "IsNone": "=="}
_METHODS = {
    **dict.fromkeys(("NotEqual", "IsNot", "IsNotNone", "IsInstance", "NotIn"), Strength.WEAK),
    **dict.fromkeys(("_called", "_awaited"), Strength.WEAK),
    **dict.fromkeys(("In", "AlmostEqual", "Regex", "CountEqual", "Contains", "_called_once"), Strength.PARTIAL),
    **dict.fromkeys(("Greater", "GreaterEqual", "Less", "LessEqual", "_any_call", "_allclose"), Strength.PARTIAL),
}


def tests_in(path: str, tree: Node, *, is_collected: bool) -> Iterator[Test]:
    """The tests of a file, and its other functions as helpers."""
    constants = dict(_assignments_in(tree))
    switches = _switches_of_scope(tree, constants)
    for statement in code_in(tree):
        if statement.type not in ("function_definition", "decorated_definition", "class_definition"):
            switches.update(_skipping_calls(statement))
    yield from _tests_of_scope(Test(path, "", tree, tree, _assertions, switches, [], constants, not is_collected), tree)


def _tests_of_scope(outer: Test, scope: Node) -> Iterator[Test]:
    """Yield the tests in a file or a class. `outer` stands for that scope, and holds what its tests inherit."""
    found: dict[str, list[Test]] = {}  # a later definition replaces an earlier one of its name
    for node in _statements_of(scope):
        definition = part(node, "definition") or node
        name, body = text_of(part(definition, "name")), part(definition, "body")
        if definition.type not in ("function_definition", "class_definition") or body is None:
            for replaced in _names_unbound_by(node):
                found.pop(replaced, None)
            continue
        decorators = [each for each in code_in(node) if each.type == "decorator"]
        test = Test(outer.file, f"{outer.name} > {name}".removeprefix(" > "), node, body, _assertions)
        test.constants, test.tables = outer.constants, [*outer.tables, *_tables_in(decorators)]
        test.switches = {*outer.switches, *(each for one in decorators for each in _marks_in(one, outer.constants))}
        if definition.type == "class_definition":
            bases = text_of(part(definition, "superclasses"))
            is_case = bool(re.search(r"\w", bases)) and bases != "(object)"
            has_init = any(text_of(part(each, "name")) == "__init__" for each in code_in(body))
            test.is_helper = outer.is_helper or not (is_case or (name.startswith("Test") and not has_init))
            test.switches |= _switches_of_scope(body, outer.constants)
            found[name] = list(_tests_of_scope(test, body))
        else:
            is_fixture = any(
                "fixture" in text_of(each).partition("(")[0].replace("usefixtures", "") for each in decorators
            )
            test.is_helper = outer.is_helper or is_fixture or not name.startswith("test")
            test.switches.update(_skipping_calls(body))
            found[name] = [test]
    return (test for tests in found.values() for test in tests)


def _statements_of(scope: Node) -> Iterator[Node]:
    for node in code_in(scope):
        is_dead = tokens_of(part(node, "condition")) in (
            ("False",),
            ("0",),
            ("TYPE_CHECKING",),
            ("__name__", "==", '"__main__"'),
        )
        if node.type in ("if_statement", "try_statement") and not is_dead:
            yield from _statements_of(part(node, "consequence") or part(node, "body") or node)
        else:
            yield node


def _names_unbound_by(statement: Node) -> list[str]:
    """Return the names that a statement hides from the runner.

    Examples are `del test_total`, `test_total = None` and `test_total.__test__ = False`.
    """
    if statement.type not in ("delete_statement", "expression_statement"):
        return []
    match = re.match(r"del ([\w, ]+)$|(\w+)(?:\.__test__)? = ", text_of(statement))
    return re.findall(r"\w+", match[1] or match[2]) if match else []


def _assignments_in(scope: Node) -> Iterator[tuple[str, Node]]:
    for statement in (each for each in code_in(scope) if each.type == "expression_statement"):
        if value := part(assignment := code_in(statement)[0], "right"):
            yield text_of(part(assignment, "left")), value


def _switches_of_scope(scope: Node, constants: Mapping[str, Node]) -> set[str]:
    switches: set[str] = set()
    for name, value in _assignments_in(scope):
        if name == "pytestmark":
            switches.update(_marks_in(value, constants))
        elif name == "__test__" and text_of(value) != "True":
            switches.add("__test__ = False")
    return switches


def _marks_in(node: Node, constants: Mapping[str, Node]) -> Iterator[str]:
    text = text_of(node)
    alias = text_of(constants.get(text.removeprefix("@").partition("(")[0]))
    if "parametrize" in text.partition("(")[0] and _MAY_SKIP.search(text):
        marked = (each for each in syntax.nodes_of(node, "keyword_argument") if text_of(part(each, "name")) == "marks")
        yield from (brief(each.parent and each.parent.parent) for each in marked if _MARKS.search(text_of(each)))
    elif _MARKS.search(f"{text} {alias}".partition("reason")[0]):
        yield brief(node)


def _skipping_calls(node: Node) -> Iterator[str]:
    if _MAY_SKIP.search(text_of(node)):
        for call in (each for each in descendants(node) if each.type in ("call", "raise_statement")):
            name = callee_of(call) if call.type == "call" else text_of(call).removeprefix("raise ")
            is_about_markers = "marker" in name and not _MARKS.search(text_of(call))
            if _SKIPPING_CALL.search(name) and not is_about_markers and ".mark." not in name:
                yield brief(call)


def _tables_in(decorators: list[Node]) -> Iterator[Node]:
    for call in (each for decorator in decorators for each in code_in(decorator) if each.type == "call"):
        if callee_of(call).endswith(("parametrize", "expand")) and (arguments := arguments_of(call)):
            yield arguments[min(1, len(arguments) - 1)] if callee_of(call).endswith("ize") else arguments[0]


def _assertions(test: Test) -> Iterator[Assertion]:
    for node in descendants(test.body, stop_at=("assert_statement",)):
        if node.type == "assert_statement":
            claims = list(_claims(code_in(node)[0])) if code_in(node) else []
        elif node.type == "call" and _ASSERTING_CALL.search(callee_of(node)):
            claims = list(_claims_of_call(node))
        elif node.type == "raise_statement" and "AssertionError" in text_of(node):
            claims = [Claim(None, "fail", (), Strength.EXACT)]
        else:
            continue
        for claim in claims:
            yield test.assertion(node, claim, _defect(node, claim, test))


def _claims(expression: Node) -> Iterator[Claim]:
    """What the condition of an `assert` says. Each side of an `and` is a claim of its own."""
    node = syntax.unwrapped(expression) or expression
    operator, sides = text_of(part(node, "operator")), code_in(node)
    if node.type == "boolean_operator" and operator == "and":
        yield from (claim for side in sides for claim in _claims(side))
    elif node.type == "comparison_operator" and len(sides) == 2:
        relation = " ".join(text_of(each) for each in node.children if not each.is_named)
        yield _comparison(sides[0], " ".join(relation.split()), sides[1])
    elif node.type == "call" and callee_of(node).endswith((".startswith", ".endswith")):
        subject = part(part(node, "function"), "object")
        yield Claim(subject, callee_of(node).rpartition(".")[2], tuple(arguments_of(node)), Strength.PARTIAL)
    elif node.type == "not_operator":
        yield Claim(sides[0], "is false", (), Strength.WEAK)
    else:
        yield Claim(node, "either" if node.type == "boolean_operator" else "is true", (), Strength.WEAK)


def _comparison(left: Node, relation: str, right: Node) -> Claim:
    is_contained = relation in ("in", "not in") and not syntax.is_constant(right)
    if (syntax.is_constant(left) and not syntax.is_constant(right)) or is_contained:
        left, right = right, left
        relation = relation.translate(str.maketrans("<>", "><")).replace("in", "contains")
    strength = Strength.WEAK if relation in ("!=", "is not") or relation.startswith("not") else Strength.PARTIAL
    if relation in _EXACT:
        is_rough = "approx" in tokens_of(right) or tokens_of(left)[:1] in (("len",), ("type",), ("round",), ("set",))
        strength = Strength.PARTIAL if is_rough else Strength.EXACT
    return Claim(left, _EXACT.get(relation, relation), (right,), strength)


def _claims_of_call(call: Node) -> Iterator[Claim]:
    name = callee_of(call).rpartition(".")[2]
    arguments = [each for each in arguments_of(call) if text_of(part(each, "name")) != "msg"]
    method = name.removeprefix("assert")
    if method == "True" and arguments:
        yield from _claims(arguments[0])
    elif method in ("Equal", "Equals", "Is", "In", "NotIn", "NotEqual", "IsNot") and len(arguments) > 1:
        relation = {"In": "in", "NotIn": "not in", "NotEqual": "!=", "IsNot": "is not"}.get(method, "==")
        yield _comparison(arguments[0], relation, arguments[1])
    elif name in ("raises", "warns") or method.startswith(("Raises", "Warns")):
        kinds = tokens_of(arguments[0]) if arguments else ("Exception",)
        is_broad = not _CATCHES_ALL.isdisjoint(kinds) and "AssertionError" not in kinds
        is_one = not is_broad and arguments[0].type != "tuple"
        strength = Strength.WEAK if is_broad else Strength(Strength.PARTIAL + is_one + (is_one and len(arguments) > 1))
        yield Claim(None, "raises", tuple(arguments), strength)
    elif method.startswith(("_called", "_awaited", "_any_", "_not_", "_has_")):  # of a mock
        yield Claim(
            part(part(call, "function"), "object"), name, tuple(arguments), _METHODS.get(method, Strength.EXACT)
        )
    else:
        strength = Strength.WEAK if method == "False" else _METHODS.get(method, Strength.EXACT)
        subject = (
            arguments[0] if arguments and name.startswith("assert") and not syntax.is_constant(arguments[0]) else None
        )
        yield Claim(subject, "is false" if method == "False" else name, tuple(arguments[bool(subject) :]), strength)


def _defect(node: Node, claim: Claim, test: Test) -> str:
    """Say why an assertion cannot fail, or return "" if it can."""
    subject = syntax.unwrapped(claim.subject)
    if subject and claim.relation == "either" and any(map(syntax.is_constant, code_in(subject))):
        return "always holds"
    if subject and claim.relation == "is true" and subject.type in ("tuple", "lambda", "list", "generator_expression"):
        return "always holds"
    inner = node
    for outer in syntax.ancestors(node, test.body):
        if outer.type == "try_statement" and inner == part(outer, "body") and any(map(_swallows, code_in(outer))):
            return "has its failure caught"
        if outer.type == "with_statement" and inner == part(outer, "body"):
            managers = set(tokens_of(code_in(outer)[0]))
            if managers & {"suppress", "raises", "assertRaises"} and managers & _CATCHES_ALL:
                return "has its failure caught"
        inner = outer
    return ""


def _swallows(clause: Node) -> bool:
    if clause.type == "finally_clause":
        return "return" in tokens_of(clause)
    if clause.type != "except_clause":
        return False
    *caught, handler = code_in(clause)
    is_caught = not caught or not _CATCHES_ALL.isdisjoint(tokens_of(caught[0]))
    return is_caught and {"raise", "fail", "assert"}.isdisjoint(tokens_of(handler))
