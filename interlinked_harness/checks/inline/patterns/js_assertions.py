"""JavaScript assertions that cannot fail."""

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls, nodes
from interlinked_harness.checks.inline.pattern import Pattern, Scope
from interlinked_harness.core.syntax.source import text_of

_MATCHERS = ("toBe", "toEqual", "toStrictEqual")
_COMPARERS = ("equal", "strictEqual", "deepEqual", "deepStrictEqual")


def _compares_with_itself(call: Node, script: Script) -> bool:
    compared, subject = js.arguments(call), js.receiver(call)
    if subject and subject.type == "call_expression" and js.name_of(subject) == "expect":
        compared = js.arguments(subject)[:1] + compared
    elif subject is None or js.name_of(subject) not in ("assert", "t"):
        return False
    # A call or a getter may be compared with itself to show that it is cached.
    plain = [text_of(each) for each in compared[:2] if each.type == "identifier" or js.is_literal(each)]
    return len(plain) == 2 and plain[0] == plain[1]


def _is_left_floating(statement: Node, script: Script) -> bool:
    call = js.expression_of(statement)
    names = js.dotted(call).split(".")
    is_promised = names[0] in ("expect", "assert") and not {"resolves", "rejects"}.isdisjoint(names)
    return (
        is_promised
        and call.type == "call_expression"
        and names[-1] not in ("then", "catch")
        and script.module_of(call) != "bun:test"  # Bun's matchers wait by themselves
    )


PATTERNS = (
    Pattern(
        id="tautological_assertion",
        file_types=js.SCRIPTS,
        find=calls(*_MATCHERS, *_COMPARERS, where=_compares_with_itself),
        message="This compares a value with itself, so it cannot fail. Compare the result with the expected value.",
        flags=("it('works', () => { expect(true).toBe(true); });", "assert.deepEqual(rows, rows)"),
        ignores=(
            "expect(a).toBe(b); expect(true).toBe(false); expect(a).not.toBe(a)",
            "expect(load()).toBe(load()); expect(a.b).toBe(a.b)",
            "expect(Eq.equal(a, a)).toBe(true)",
        ),
        scope=Scope.TESTS,
        weight=0.8,
    ),
    Pattern(
        id="unawaited_async_assertion",
        file_types=js.SCRIPTS,
        find=nodes("expression_statement", where=_is_left_floating),
        message="The test can end before this assertion runs. Await it.",
        flags=(
            "it('refuses', () => { expect(Promise.reject(new Error('no'))).rejects.toThrow(); });",
            "assert.rejects(load())",
        ),
        ignores=(
            "await expect(a).resolves.toBe(1); await expect(a).resolves.toEqual<A>(b)",
            "it('a', () => expect(a).rejects.toThrow()); function f() { return expect(a).resolves.toBe(1) }",
            "const pending = expect(a).rejects.toThrow(); stub.resolves(1)",
            "import { expect } from 'bun:test'; expect(a).rejects.toThrow()",
        ),
        scope=Scope.TESTS,
        weight=0.85,
        clues=(".resolves", ".rejects"),
    ),
)
