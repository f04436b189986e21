"""Async JavaScript that waits too long, or for nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, bound_names, calls, nodes, script_of
from interlinked_harness.checks.inline.js_values import is_promised_fs
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

_ONE_AT_A_TIME = lazy_regex(r"\b(?:tr?x|transaction|session|conn|connection|cursor)\b")


def _blocking_file_calls(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    awaited = (js.without_await(each) for each in file.nodes("await_expression"))
    waiting = {
        script.function_around(call)
        for call in awaited
        if call.type == "call_expression" and is_promised_fs(js.callee(call), script)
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
    """Return the target and the call of `const target = await getSomething()`, or None for another statement."""
    declared = js.children(statement) if statement.type == "lexical_declaration" else []
    value = js.field(declared[0], "value") if len(declared) == 1 else statement
    call = js.without_await(value)
    is_read = value.type == "await_expression" and re.match(
        r"(?:get|fetch|find|list)(?![a-z]|(?:All)?By[A-Z]|Next)", js.name_of(call)
    )
    return (js.field(declared[0], "name"), call) if is_read and not _ONE_AT_A_TIME.search(text_of(call)) else None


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
            "async function f() { const a = await tx.get(1); const b = await tx.get(2) }",
        ),
        scope=Scope.SOURCE,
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
