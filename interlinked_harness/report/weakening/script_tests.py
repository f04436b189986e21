"""Reads the tests of a JavaScript or TypeScript file: those of Jest, Vitest, Mocha, Playwright, Bun and Node."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import descendants, text_of
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.suites import Assertion, Claim, Strength, Test, is_never_entered
from interlinked_harness.report.weakening.syntax import (
    FUNCTIONS,
    arguments_of,
    brief,
    callee_of,
    code_in,
    part,
    tokens_of,
)

_DECLARES = lazy_regex(
    r"(?:[xf]?(?:it|test|describe|context|suite|specify)|Deno\.test)\b(?!\.(?:step|use|before|after|extend|info))"
)
_GROUP = lazy_regex(r"[xf]?(?:describe|context|suite)\b|test\.describe\b")
_OFF = lazy_regex(r"^x|\b(?:skip|todo|fails|failing|fail|fixme|skipIf|runIf|if|todoIf)\b")
_ONLY = lazy_regex(r"^f|\bonly\b")
_OFF_BY_OPTION = lazy_regex(r"\b(?:skip|todo|fails|ignore)\s*:\s*(?!false)")
_SKIPS_ITSELF = lazy_regex(r"(?:\w+\.)?(?:skip|todo|fixme|pending)$|test\.fail$")
_EXPECTS = lazy_regex(r"(?:expect(?:TypeOf|\.soft|\.poll)?)(?:<.*>)?$")
_ASSERTS = lazy_regex(
    r"(?:t\.)?assert\w*(?:\.\w+)*$|t\.(?:is|not|true|false|truthy|falsy|deepEqual|like|throws\w*)$|expect[A-Z]\w*$|.*\.expect$"
)
_WEAK = lazy_regex(r"(?i)(?:truthy|falsy|defined|instanceof|typeof|called|\bok|exist|assert|\ban?|anything)$")
_PARTIAL = lazy_regex(
    r"(?i)contain|include|match(?!\w*snapshot)|greater|less|above|below|least|most|close|length|property|oneof|satisfy|like"
)
_SAME = lazy_regex(
    r"(?:toBe|toEqual|(?:to\.)?(?:deep\.)?(?:equal|eql)|(?:assert\.)?(?:strict|deep|deepStrict)?[eE]qual)$"
)


def tests_in(path: str, tree: Node, *, is_collected: bool) -> Iterator[Test]:
    """The tests of a file, and its named functions as helpers."""
    found = list(_tests_below(Test(path, "", tree, tree, is_helper=not is_collected), tree))
    if focused := next((each for test in found for each in test.switches if each.startswith("only ")), None):
        for test in found:  # `.only` switches off all the others
            own = {each for each in test.switches if each.startswith("only ")}
            test.switches = (
                test.switches - own if own else {*test.switches, f"`{focused.removeprefix('only ')}` elsewhere"}
            )
    return iter(found)


def _tests_below(outer: Test, scope: Node) -> Iterator[Test]:
    """Yield the tests in a file or a `describe` group. `outer` stands for that scope, and holds what they inherit."""
    constants = {**outer.constants, **dict(_declared_in(scope))}
    switches = set(outer.switches)
    pending = [(each, list(outer.tables)) for each in reversed(code_in(scope))]
    while pending:
        node, tables = pending.pop()
        if is_never_entered(node):
            continue
        if node.type == "return_statement" and node.parent == scope and not code_in(node):
            return
        if node.type == "call_expression" and _DECLARES.match(text_of(part(node, "function"))[:40]):
            if declared := _declared_by(node, outer, tables):
                declared.constants, declared.switches = constants, declared.switches | switches
                if _GROUP.match(callee_of(node)):
                    yield from _tests_below(declared, declared.body)
                else:
                    yield declared
            elif _SKIPS_ITSELF.match(callee_of(node)) and not (
                arguments_of(node) and arguments_of(node)[0].type == "string"
            ):
                switches.add(brief(node))
        elif (body := part(node, "body")) and node.type in FUNCTIONS and (name := _name_of(node)):
            yield Test(outer.file, f"{outer.name} > {name}()", node, body, _assertions, set(), [], constants, True)
            if re.search(r"\b(?:it|test)\(", text_of(body)) and text_of(outer.body).count(name) > 1:
                pending.append((body, tables))
        else:
            pending += ((each, [*tables, *_looped_over(node)]) for each in reversed(code_in(node)))


def _declared_by(call: Node, outer: Test, tables: list[Node]) -> Test | None:
    arguments, callee = arguments_of(call), part(call, "function")
    function = next((each for each in arguments[1:] if each.type in FUNCTIONS), None)
    if (
        callee is None
        or not arguments
        or (function is None and (len(arguments) < 2 or arguments[-1].type != "identifier"))
    ):
        return None
    quotes = "" if arguments[0].type == "binary_expression" else "'\"`"
    title = " ".join(text_of(arguments[0]).strip(quotes).replace("\\'", "'").replace('\\"', '"').split())
    body = part(function, "body") or arguments[-1]
    test = Test(
        outer.file, f"{outer.name} > {title}".removeprefix(" > "), call, body, _assertions, is_helper=outer.is_helper
    )
    how = re.split(r"\.(?:each|for)\b", text_of(callee))[0]
    if _OFF.search(how):
        test.switches.add(" ".join(how.split())[:90])
    if _ONLY.search(how):
        test.switches.add(f"only {how[:40]}")
    test.switches.update(
        brief(each) for each in arguments if each.type == "object" and _OFF_BY_OPTION.search(text_of(each))
    )
    test.tables = list(tables)
    if callee.type == "call_expression" and how != text_of(callee) and (given := part(callee, "arguments")):
        test.tables += [given] if given.type == "template_string" else code_in(given)[:1]
    if not _GROUP.match(how) and re.search("skip|todo|fixme|pending|fail", text_of(body)):
        calls = syntax.nodes_of(body, "call_expression")
        test.switches.update(brief(each) for each in calls if _SKIPS_ITSELF.match(callee_of(each)))
    return test


def _declared_in(scope: Node) -> Iterator[tuple[str, Node]]:
    for statement in (each for each in code_in(scope) if each.type == "lexical_declaration"):
        for each in code_in(statement):
            if (value := part(each, "value")) and syntax.is_constant(value):
                yield text_of(part(each, "name")), value


def _name_of(function: Node) -> str:
    parent = function.parent
    return text_of(
        part(function, "name") or (part(parent, "name") if parent and parent.type == "variable_declarator" else None)
    )


def _looped_over(node: Node) -> list[Node]:
    if node.type == "call_expression" and text_of(part(part(node, "function"), "property")) == "forEach":
        return list(filter(None, [part(part(node, "function"), "object")]))
    return list(filter(None, [part(node, "right")])) if node.type == "for_in_statement" else []


def _assertions(test: Test) -> Iterator[Assertion]:
    for call in (each for each in (test.body, *descendants(test.body)) if each.type == "call_expression"):
        callee = callee_of(call)
        if _EXPECTS.match(callee) and (end := _end_of_chain(call)) != call:
            yield test.assertion(end, _expectation(call, end), _defect(end, test))
        elif _ASSERTS.match(callee) and not _EXPECTS.match(callee):
            arguments = arguments_of(call)
            name = "expect" if callee.endswith(".expect") else callee
            subject = arguments[0] if arguments and name != "expect" else None
            expected = tuple(arguments[1:2] if subject else arguments)
            yield test.assertion(
                call, _claim(subject, name, () if _WEAK.search(name) else expected), _defect(call, test)
            )


def _end_of_chain(call: Node) -> Node:
    end = call
    while end.parent and end in (part(end.parent, "object"), part(end.parent, "function")):
        end = end.parent
    return end


def _expectation(start: Node, end: Node) -> Claim:
    words = re.sub(r"\s+", "", text_of(part(end, "function") or end)[len(text_of(start)) :]).removeprefix(".")
    expected = tuple(arguments_of(end) or code_in(part(end, "type_arguments"))) if end.type == "call_expression" else ()
    subject = next(iter(arguments_of(start) or code_in(part(start, "type_arguments"))), None)
    return _claim(subject, re.sub(r"^(?:resolves|rejects)\.", "", words), expected)


def _claim(subject: Node | None, relation: str, expected: tuple[Node, ...]) -> Claim:
    is_bare_throw = "throw" in relation.lower() and not expected
    is_measure = tokens_of(subject)[:1] == ("typeof",) or tokens_of(subject)[-1:] == ("length",)
    if re.search(r"\bnot(?:\b|[A-Z])", relation) or _WEAK.search(relation) or is_bare_throw:
        strength = Strength.WEAK
    elif _PARTIAL.search(relation) or is_measure or relation.endswith("CalledTimes"):
        strength = Strength.PARTIAL
    else:
        strength = Strength.STRICT if relation == "toStrictEqual" else Strength.EXACT
    return Claim(subject, "==" if _SAME.match(relation) else relation, expected, strength)


def _defect(node: Node, test: Test) -> str:
    """Say why an assertion cannot fail, or return "" if it can."""
    inner = node
    for outer in (*syntax.ancestors(node, test.body), test.body):
        if outer.type == "try_statement" and inner == part(outer, "body"):
            handler = part(outer, "handler")
            if handler and {"throw", "expect", "fail", "assert", "done", "reject"}.isdisjoint(tokens_of(handler)):
                return "has its failure caught"
        if outer.type == "call_expression" and inner == part(outer, "function") and callee_of(outer).endswith(".catch"):
            if {"throw", "done", "reject"}.isdisjoint(tokens_of(part(outer, "arguments"))):
                return "has its failure caught"
        elif outer.type == "call_expression" and callee_of(outer) == "expect" and inner.type == "arguments":
            return "has its failure caught"
        inner = outer
    return ""
