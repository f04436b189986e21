"""JavaScript promises that nothing waits for."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls, script_of
from interlinked_harness.checks.inline.js_values import is_promised_fs
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile
from interlinked_harness.core.syntax.source import text_of

_ARRAY_TESTS = ("filter", "some", "every", "find", "findIndex", "findLast", "sort", "toSorted")


def _drops_its_promises(call: Node, script: Script) -> bool:
    given = js.arguments(call)
    if not given or not js.receiver(call) or not js.is_async(callback := script.value(given[0])):
        return False
    if js.name_of(call) in _ARRAY_TESTS:
        # An array gives no promise here, so an awaited call is on a stream or the like.
        return not (call.parent and call.parent.type == "await_expression")
    if js.name_of(call) == "forEach":
        return any(not script.is_in_try(each) for each in script.awaits(callback))
    total = next(map(text_of, js.parameters(callback)), "")
    return total.isidentifier() and not re.search(rf"await \(?{total}\b|\b{total}\s*\.then|\.all\(", text_of(callback))


def _can_reject(function: Node, script: Script) -> bool:
    risks = script.awaits(function) + script.own(function, "throw_statement")
    return js.is_async(function) and any(not script.is_in_try(each) for each in risks)


def _has_async_executor(call: Node, script: Script) -> bool:
    return any(_can_reject(executor, script) for executor in js.arguments(call)[:1])


def _floating_calls(file: SourceFile) -> Iterator[Node]:
    """Find the calls in async functions whose promise can reject and is not awaited.

    Outside an async function, it is normal to start work and not wait for it.
    """
    script = script_of(file)
    risky = {each for each in file.nodes(*js.FUNCTIONS) if js.is_async(each) and _can_reject(each, script)}
    classes = script.spans("class_body")
    methods = {
        (classes.around(each), text_of(js.field(each, "name"))) for each in risky if each.type == "method_definition"
    }
    for statement in file.nodes("expression_statement"):
        call = js.expression_of(statement)
        if call.type != "call_expression" or call.has_error or js.field(call, "function").type == "await_expression":
            continue
        function = script.function_around(call)
        if function is None or not js.is_async(function):
            continue
        target, owner = js.callee(call), js.receiver(call)
        is_own_method = owner and owner.type == "this" and (classes.around(call), js.name_of(call)) in methods
        # A function that starts itself again, or is started where it is written, is meant to run on its own.
        is_local = script.value(target) in risky and script.value(target) not in (function, target)
        is_known = is_own_method or is_local or _is_promised_by_platform(target, script)
        if is_known and not js.has_note(statement):
            yield call


def _is_promised_by_platform(target: Node, script: Script) -> bool:
    name = js.dotted(target)
    is_chained = js.name_of(target) in ("then", "catch", "finally")
    return name == "fetch" or (not is_chained and is_promised_fs(target, script))


PATTERNS = (
    Pattern(
        id="misused_promises",
        file_types=js.SCRIPTS,
        find=calls("forEach", "reduce", "reduceRight", *_ARRAY_TESTS, where=_drops_its_promises),
        message="This method does not wait for an async callback. Use for...of with await, or Promise.all over map.",
        flags=(
            "function saveEvery(rows) { rows.forEach(async (row) => { await row.save(); }); }",
            "const live = hosts.filter(async (host) => ping(host))",
            "rows.reduce(async (sum, row) => sum + (await size(row)), 0)",
        ),
        ignores=(
            "await Promise.all(rows.map(async (row) => { await row.save() }))",
            "rows.reduce(async (sum, row) => (await sum) + row, 0)",
            "rows.forEach(async (row) => { try { await row.save() } catch (error) { report(error) } })",
            "await stream.some(async (chunk) => test(chunk))",
        ),
        weight=0.85,
        clues=("async",),
    ),
    Pattern(
        id="async_promise_executor",
        file_types=js.SCRIPTS,
        find=calls("Promise", where=_has_async_executor),
        message="If this async executor throws, the promise never settles. Use a plain async function instead.",
        flags=(
            "const loadLater = (load) => new Promise(async (resolve) => { resolve(await load()); });",
            "new Promise<void>(async function (done) { await load(); done() })",
        ),
        ignores=(
            "new Promise((resolve) => setTimeout(async () => resolve(await load())))",
            "new Promise(async (resolve, reject) => { try { resolve(await load()) } catch (e) { reject(e) } })",
        ),
        scope=Scope.SOURCE,
        weight=0.75,
        clues=("new Promise",),
    ),
    Pattern(
        id="floating_promises",
        file_types=js.SCRIPTS,
        find=_floating_calls,
        message="Nothing waits for this promise or sees it fail. Await it, or handle the failure with .catch.",
        flags=(
            "async function flushRows(db) { await db.flush(); }\nasync function endRows(db) { flushRows(db); }",
            "class A { async save() { await put() } async stop() { this.save() } }",
            "import { rm } from 'node:fs/promises'; async function f() { rm(path) }",
        ),
        ignores=(
            "async function a() { await put() }\nasync function f() { await a(); void a(); a().catch(log) }",
            "async function poll() { await wait(); poll() }\nasync function f() { (async () => { await a })() }",
            "async function main() { await put() }\nmain(); useEffect(() => { main() })",
            "async function save() { await put() }\nasync function f(save) { save() }",
            "async function save() { try { await put() } catch { log() } }\nasync function f() { save() }",
            "async function f() {\n  // the answer does not matter\n  fetch(url)\n}",
            "async function save() { await put() }\nasync function f() { await save<Row>() }",
        ),
        scope=Scope.SOURCE,
        weight=0.75,
        clues=("async",),
    ),
)
