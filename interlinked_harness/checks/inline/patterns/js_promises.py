"""JavaScript promises that nothing waits for."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, bound_names, calls, nodes, script_of
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile
from interlinked_harness.syntax.source import text_of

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
    """Outside an async function, starting work and leaving it is how it is done."""
    script = script_of(file)
    risky = {each for each in file.nodes(*js.FUNCTIONS) if js.is_async(each) and _can_reject(each, script)}
    classes = script.spans("class_body")
    methods = {
        (classes.around(each), text_of(js.field(each, "name"))) for each in risky if each.type == "method_definition"
    }
    for statement in file.nodes("expression_statement"):
        call = js.expression_of(statement)
        if call.type != "call_expression" or call.has_error or text_of(call).startswith("await"):
            continue
        function = script.function_around(call)
        if function is None or not js.is_async(function):
            continue
        target, owner = js.callee(call), js.receiver(call)
        is_own_method = owner and owner.type == "this" and (classes.around(call), js.name_of(call)) in methods
        is_known = is_own_method or script.value(target) in risky or _is_promised_by_platform(target, script)
        if is_known and not js.has_note(statement):
            yield call


def _is_promised_by_platform(target: Node, script: Script) -> bool:
    name = js.dotted(target)
    is_chained = js.name_of(target) in ("then", "catch", "finally")
    return name == "fetch" or (not is_chained and _is_promised_fs(target, script))


def _is_promised_fs(target: Node, script: Script) -> bool:
    module = script.module_of(target)
    return module == "fs/promises" or (module == "fs" and ".promises." in js.dotted(target))


def _blocking_file_calls(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    awaited = (js.without_await(each) for each in file.nodes("await_expression"))
    waiting = {
        script.function_around(call)
        for call in awaited
        if call.type == "call_expression" and _is_promised_fs(js.callee(call), script)
    }
    for call in script.calls("readFileSync", "writeFileSync", "appendFileSync", "readdirSync", "copyFileSync"):
        if (function := script.function_around(call)) and function in waiting:
            yield call


def _never_awaits(function: Node, script: Script) -> bool:
    body = js.field(function, "body")
    # Returning a value or throwing gives `async` a meaning: the result becomes a promise.
    results = [each for each in script.own(function, "return_statement") if js.children(each)]
    return (
        js.is_async(function)
        and body.type == "statement_block"
        and bool(js.children(body))
        and not (script.awaits(function) or results or script.own(function, "throw_statement"))
    )


def _awaited_read(statement: Node) -> tuple[Node, Node] | None:
    """The target and the call of `const target = await getSomething()`."""
    declared = js.children(statement) if statement.type == "lexical_declaration" else []
    value = js.field(declared[0], "value") if len(declared) == 1 else statement
    call = js.without_await(value)
    is_read = value.type == "await_expression" and re.match(
        r"(?:get|fetch|load|find|list|read)(?![a-z])", js.name_of(call)
    )
    return (js.field(declared[0], "name"), call) if is_read else None


def _independent_reads(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    for block in file.nodes("statement_block"):
        for first, second in pairwise(map(_awaited_read, js.children(block))):
            if first and second and not any(any(script.uses(name, second[1])) for name in bound_names(first[0])):
                yield second[1]


def _cannot_time_out(call: Node, script: Script) -> bool:
    given = js.arguments(call)
    options = js.properties(script.value(given[1])) if given[1:] else {}
    return (
        js.dotted(call) in ("fetch", "window.fetch", "globalThis.fetch")
        and not script.declaration(js.callee(call))
        and any(js.is_built_text(url) or url.type == "string" or "url" in js.dotted(url).lower() for url in given[:1])
        and options is not None
        and "signal" not in options
    )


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
    Pattern(
        id="mixed_sync_async_file_api",
        file_types=js.SCRIPTS,
        find=_blocking_file_calls,
        message="This blocks the event loop in a function that awaits its other file calls. Await this one too.",
        flags=(
            "async function copyText(from, to) {\n  const fs = require('node:fs');\n"
            "  await fs.promises.writeFile(to, fs.readFileSync(from));\n}",
            "import { rm } from 'fs/promises'; async function f() { await rm(a); writeFileSync(a, b) }",
        ),
        ignores=(
            "import { rm } from 'fs/promises'; async function f() { if (existsSync(a)) await rm(a) }",
            "async function f() { await send(readFileSync(a)) }",
            "import { rm } from 'fs/promises'; async function f() { await rm(a); onExit(() => writeFileSync(a, b)) }",
        ),
        scope=Scope.SOURCE,
        clues=("Sync(",),
    ),
    Pattern(
        id="require_await",
        file_types=js.SCRIPTS,
        find=nodes("function_declaration", where=_never_awaits),
        message="This async function never awaits. Add the missing await, or drop async.",
        flags=("async function storeRow(row) { row.save(); }", "async function f() { run(async () => { await a }) }"),
        ignores=(
            "async function f() { await a }",
            "async function f() { for await (const a of b) use(a) }",
            "async function f() { return a }\nasync function g() {}",
        ),
        scope=Scope.SOURCE,
        on_by_default=False,  # an interface often asks for a promise
        clues=("async",),
    ),
    Pattern(
        id="sequential_awaits",
        file_types=js.SCRIPTS,
        find=_independent_reads,
        message="This read waits for the one before it without needing its result. Run both with Promise.all.",
        flags=(
            "async function loadBoth(api) {\n  const users = await api.getUsers();\n"
            "  const teams = await api.getTeams();\n  return [users, teams];\n}",
            "async function f() { const { a } = await fetch(x); const b = await fetch(y) }",
        ),
        ignores=(
            "async function f() { const { id } = await getUser(); const team = await getTeam({ id }) }",
            "async function f() { const row = await insert(); const rows = await list() }",
        ),
        scope=Scope.SOURCE,
        on_by_default=False,  # a shared cursor or transaction makes the order matter, and the tree cannot show it
        clues=("await",),
    ),
    Pattern(
        id="fetch_without_abort_signal",
        file_types=js.SCRIPTS,
        find=calls("fetch", where=_cannot_time_out),
        message="This fetch has no time limit of its own. Pass signal: AbortSignal.timeout(ms).",
        flags=("const fetchHealth = () => globalThis.fetch('/health');", "fetch(url, { method: 'POST' })"),
        ignores=(
            "fetch(url, { signal })",
            "fetch(url, init); fetch(url, { ...init })",
            "fetch(request); db.fetch(url)",
        ),
        scope=Scope.SOURCE,
        on_by_default=False,  # true of nearly every fetch, and seldom a fault
        clues=("fetch(",),
    ),
)
