"""JavaScript tests that do not run, or do not run the real thing."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls, script_of
from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope, SourceFile, When
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

_RUNNERS = ("it", "test", "describe", "suite", "context", "bench", "specify")
_ASSERTS = lazy_regex(r"expect|assert|should|verify|check|ensure|validate|snapshot|equal|throw|reject|fail", re.I)
_IMPLIES_A_CHECK = lazy_regex(r"\b(?:(?:get|find)(?:All)?By|waitFor|cy\.|satisfies\b|test|match)|Type")
_SMOKE_TITLE = lazy_regex(
    r"throw|crash|error|fail|smoke|compil|type|hang|leak|without|\bcan\b|able to|succe|allow", re.I
)
_TEST_SUPPORT = lazy_regex(r"test|spec|helper|util|fixture|support|common|page", re.I)
_NEEDS_SOMETHING = lazy_regex(r"process\.env|exists|available|installed|reachable|\bwhich|\bhas[A-Z]", re.I)
_LAYOUT_FOLDERS = frozenset(("src", "lib", "test", "tests", "__tests__", "spec", "unit"))
_NEGATIVE = frozenset(("not", "toBeNull", "toBeUndefined", "toBeFalsy"))
_SLEEPS = ("sleep", "delay", "wait", "waitForTimeout", "setTimeout")
_SHORTEST_GUESS_MS = 50


def _is_focused(call: Node, script: Script) -> bool:
    names = js.dotted(call).split(".")
    is_only = names[0] in _RUNNERS and "only" in names
    return is_only or (
        names[0] in ("fit", "fdescribe") and any(each.type in js.CALLBACKS for each in js.arguments(call)[1:])
    )


def _focused(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    return (call for call in script.calls("only", "each", "fit", "fdescribe") if _is_focused(call, script))


def _tests(script: Script) -> Iterator[tuple[Node, Node]]:
    """Yield the title and the function of each test."""
    for call in script.calls("it", "test", "only", "concurrent"):
        given = js.arguments(call)
        function = next((each for each in given[1:] if each.type in js.CALLBACKS), None)
        if function and js.dotted(call).partition(".")[0] in ("it", "test"):
            yield given[0], function


def _may_assert(call: Node, script: Script) -> bool:
    """Tell whether this call may make assertions on the test's behalf.

    A helper in this file, or from the tests' own modules, may hold the assertions.
    """
    *_, first = js.chain(call)
    declared = script.declaration(first)
    is_handed_in = declared is not None and declared.type.endswith(("parameter", "arrow_function"))
    value = script.value(first)
    is_helper = value.type in js.FUNCTIONS or (value.type == "call_expression" and not js.receiver(call))
    return is_handed_in or is_helper or bool(_TEST_SUPPORT.search(script.module_of(call)))


def _tests_without_assertions(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    for title, function in _tests(script):
        body = js.field(function, "body")
        text = text_of(body)
        if _ASSERTS.search(text) or _IMPLIES_A_CHECK.search(text) or _SMOKE_TITLE.search(text_of(title)):
            continue
        if js.parameters(function) or re.search(r"test-d\.|types?[./]|bench", file.name, re.I):
            continue
        if not any(_may_assert(call, script) for call in script.spans("call_expression").inside(body)):
            yield title


def _silent_skips(file: SourceFile) -> Iterator[Node]:
    for _, function in _tests(script_of(file)):
        for statement in js.statements(js.field(function, "body")):
            if _ASSERTS.search(text := text_of(statement)):
                break
            last = js.statements(js.field(statement, "consequence"))[-1:] if statement.type == "if_statement" else []
            returns = any(each.type == "return_statement" and not js.children(each) for each in last)
            condition = text_of(js.field(statement, "condition")) if returns else ""
            if _NEEDS_SOMETHING.search(condition) and not re.search(r"\bskip\(", text):
                yield statement


def _place(path: str) -> list[str]:
    """Reduce a path to parts that are the same for a module and its test, in any of the usual layouts."""
    *folders, name = os.path.normpath(path).split("/")
    module = re.sub(r"(?:[._-](?:test|spec))?(?:\.[cm]?[jt]sx?)?$", "", name, count=1)
    return [*(folder for folder in folders if folder not in _LAYOUT_FOLDERS), module]


def _mocks_its_subject(call: Node, script: Script) -> bool:
    given, name = js.arguments(call), script.file.name
    specifier = (js.string_value(given[0]) or "") if given else ""
    return (
        js.dotted(call).startswith(("vi.", "jest."))
        and specifier.startswith(".")
        and _place(os.path.join(os.path.dirname(name), specifier)) == _place(name)
        and not re.search(r"Actual|Original|\bspy\b", text_of(call))
        and not any(map(js.parameters, given[1:]))
    )


def _is_fixed_sleep(statement: Node, script: Script) -> bool:
    waited = js.expression_of(statement)
    call = js.without_await(waited)
    if waited.type != "await_expression" or js.name_of(call) not in ("Promise", *_SLEEPS):
        return False
    if js.name_of(call) == "Promise":
        call = next(script.spans("call_expression").inside(call), call)
    lengths = [text_of(each).replace("_", "") for each in js.arguments(call) if each.type == "number"]
    return js.name_of(call) in _SLEEPS and any(each.isdigit() and float(each) >= _SHORTEST_GUESS_MS for each in lengths)


def _sleeps_before_assertions(file: SourceFile) -> Iterator[Node]:
    if "useFakeTimers" in file.text:
        return
    script = script_of(file)
    for block in file.nodes("statement_block"):
        for first, second in pairwise(js.children(block)):
            if _is_fixed_sleep(first, script) and not js.has_note(first):
                names = js.dotted(js.expression_of(second)).split(".")
                # Showing that nothing happens does take a wait.
                if names[0] in ("expect", "assert") and _NEGATIVE.isdisjoint(names):
                    yield first


PATTERNS = (
    Pattern(
        id="focused_tests",
        file_types=js.SCRIPTS,
        find=_focused,
        message="A focused test keeps the others from running. Remove the focus.",
        flags=(
            "it.only('adds', () => { expect(1 + 1).toBe(2); });",
            "fdescribe('a', () => {})",
            "test.only.each(a)(b)",
        ),
        ignores=("// it.only('a', f)", "Children.only(a); fit(points, 2); it.each(a)('only', f)"),
        when=When.STOP,
        scope=Scope.TESTS,
        is_proven=True,
        clues=(".only", "fit", "fdescribe"),
    ),
    Pattern(
        id="assertion_free_test",
        file_types=js.SCRIPTS,
        find=_tests_without_assertions,
        message="This test asserts nothing. Assert the result, or mark the test as todo.",
        flags=("it('sorts the rows', () => { [2, 1].sort(); });", "test('adds', async () => {})"),
        ignores=(
            "it('adds', () => { expect(add(1)).toBe(1) }); it.todo('sorts'); it.skip('sorts', () => {})",
            "test('adds', (t) => { t.is(add(1), 1) })",
            "function roundTrip(a) { assert(a) }\nit('adds', () => { roundTrip(1) })",
            "import { run } from './helpers'; it('adds', () => run(1))",
            "it('does not throw', () => { add(1) }); it('shows', async () => { await screen.findByText('a') })",
        ),
        when=When.STOP,
        scope=Scope.TESTS,
        weight=0.65,
    ),
    Pattern(
        id="test_silent_dependency_skip",
        file_types=js.SCRIPTS,
        find=_silent_skips,
        message="Without its dependency this test passes, having tested nothing. Use skip or skipIf, so that it shows.",
        flags=(
            "it('connects', () => { if (!process.env.DATABASE_URL) return; expect(connect()).toBe(true); });",
            "test('a', () => { if (!hasDocker()) { console.log('no docker'); return } run() })",
        ),
        ignores=(
            "it('a', (t) => { if (!hasDocker) { t.skip(); return } run() })",
            "it('a', () => { expect(exists).toBe(true); if (!exists) return; run() })",
            "it('a', () => { if (result.kind !== 'b') return; run() })",
        ),
        scope=Scope.TESTS,
        weight=0.65,
        clues=("return",),
    ),
    Pattern(
        id="mocking_the_sut",
        file_types=js.SCRIPTS,
        find=calls("mock", "doMock", where=_mocks_its_subject),
        message="This mocks the module under test, so only the mock is tested. Mock what the module depends on.",
        flags=("vi.mock('../src/sample');", Sample("src/cart.test.ts", "jest.mock('./cart.js', () => ({}))")),
        ignores=(
            "vi.mock('../src/api/sample'); vi.mock('sample'); vi.mock('../src/sample.css')",
            "vi.mock('../src/sample', async (load) => ({ ...(await load()), now: vi.fn() }))",
            "jest.mock('../src/sample', () => ({ ...jest.requireActual('../src/sample') }))",
        ),
        scope=Scope.TESTS,
        weight=0.7,
        clues=(".mock(", ".doMock("),
    ),
    Pattern(
        id="timing_flake",
        file_types=js.SCRIPTS,
        find=_sleeps_before_assertions,
        message="An assertion after a fixed sleep fails on a slow machine. Wait for the condition, or use fake timers.",
        flags=(
            "it('finishes', async () => {\n  await new Promise((done) => setTimeout(done, 500));\n"
            "  expect(job.done).toBe(true);\n});",
            "it('a', async () => { await sleep(1_000); assert.ok(done) })",
        ),
        ignores=(
            "it('a', async () => { await sleep(0); expect(a).toBe(1) })",
            "it('a', async () => { await sleep(100); expect(a).not.toHaveBeenCalled() })",
            "it('a', async () => { await waitFor(ready); expect(a).toBe(1) })",
        ),
        scope=Scope.TESTS,
        weight=0.55,
        clues=("await",),
    ),
)
