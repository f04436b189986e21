"""JavaScript that loses an error, or raises a poor one."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls, nodes, script_of
from interlinked_harness.checks.inline.js_values import is_from_request, parts
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, each
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

# Work whose failure leaves nothing to do.
_BEST_EFFORT = lazy_regex(
    r"close|destroy|dispose|clean|clear|cancel|abort|kill|stop|^end$|unlink|^rm|remove|delete|release|disconnect"
    r"|rollback|unsubscribe|terminate|prefetch|preload|^play|focus|mkdir|setItem",
    re.I,
)
_OUTSIDE_TEXT = lazy_regex(r"^(?:e|ev|evt|event)\.(?:data|body)$")
_PLAIN_ERRORS = ("Error", "TypeError", "RangeError", "SyntaxError")


def _is_no_error(value: Node) -> bool:
    return js.is_built_text(value) or value.type in ("string", "number", "true", "false")


def _rejects_with_literal(call: Node, script: Script) -> bool:
    declared = script.declaration(js.callee(call))
    executor = script.function_around(declared) if declared and declared.type.endswith("parameter") else None
    promise = executor.parent.parent if executor and executor.parent else None
    is_rejection = js.dotted(call) == "Promise.reject" or (promise and js.name_of(promise) == "Promise")
    return bool(is_rejection) and any(map(_is_no_error, js.arguments(call)[:1]))


def _is_best_effort(work: Node) -> bool:
    return any(_BEST_EFFORT.search(name) for name in js.dotted(js.without_await(work)).split(".")[-2:])


def _swallows(attempt: Node, script: Script) -> Node | None:
    handler, body = attempt.child_by_field_name("handler"), js.field(attempt, "body")
    if handler is None or js.field(handler, "body").named_children or js.has_note(attempt):
        return None
    is_declined = text_of(handler.child_by_field_name("parameter")).startswith(("_", "ignore"))
    # A try that returns or assigns is a probe: the code after it, or the earlier value, is the fallback.
    is_probe = any(script.spans("return_statement", "assignment_expression", "break_statement").inside(body))
    work = [js.expression_of(each) for each in js.children(body)]
    return None if is_declined or is_probe or all(map(_is_best_effort, work)) else handler


def _empty_catches(file: SourceFile) -> Iterator[Node]:
    attempts = (each for each in file.nodes("try_statement") if not each.has_error)
    return filter(None, (_swallows(attempt, script_of(file)) for attempt in attempts))


def _silences(call: Node, script: Script) -> bool:
    given, promise = js.arguments(call), js.receiver(call)
    # On a promise held in a variable, this marks it as handled while someone else awaits it.
    if not given or promise is None or promise.type != "call_expression" or _is_best_effort(promise):
        return False
    body, statement = js.field(given[0], "body"), script.spans("expression_statement").around(call)
    return (
        body.type == "statement_block"
        and not body.named_children
        and statement is not None
        and js.without_await(js.expression_of(statement)) == call
        and not js.has_note(statement)
    )


def _logs_and_returns_nothing(handler: Node, script: Script) -> bool:
    work = js.field(handler, "body").named_children
    if not work or not all(js.dotted(js.expression_of(each)).startswith("console.") for each in work):
        return False
    attempt, function = script.spans("try_statement").around(handler), script.function_around(handler)
    if attempt is None or function is None or attempt.end_byte < _last_statement_end(function):
        return False
    is_declared = re.search(r"undefined|void", text_of(function.child_by_field_name("return_type")))
    last = js.children(js.field(attempt, "body"))[-1:]
    results = [value for each in last if each.type == "return_statement" for value in js.children(each)]
    return not is_declared and any(value.type not in js.CALLBACKS for value in results)


def _last_statement_end(function: Node) -> int:
    body = js.field(function, "body")
    last = body.named_child(body.named_child_count - 1) if body.named_child_count else None
    return (last or body).end_byte


def _drops_the_cause(throw: Node, script: Script) -> bool:
    handler, error = script.spans("catch_clause").around(throw), js.bare(throw, ("throw_statement",))
    if handler is None or error.type != "new_expression" or js.name_of(error) not in _PLAIN_ERRORS:
        return False
    caught = text_of(handler.child_by_field_name("parameter"))
    return (
        caught[:1].isalpha()
        and script.function_around(handler) == script.function_around(throw)
        and not any(script.uses(caught, js.field(handler, "body")))
    )


def _parses_outside_text(call: Node, script: Script) -> bool:
    if js.dotted(call) != "JSON.parse" or script.is_in_try(call):
        return False
    return any(
        is_from_request(text, script) or any(_OUTSIDE_TEXT.search(js.dotted(part)) for part in parts(text, script))
        for text in js.arguments(call)[:1]
    )


PATTERNS = (
    Pattern(
        id="throw_literal",
        file_types=js.SCRIPTS,
        find=each("throw_statement", where=lambda throw, _: _is_no_error(js.bare(js.children(throw)[0]))),
        message="A thrown literal has no stack and no message property. Throw new Error(...).",
        flags=("function refuseInput() { throw 'bad input'; }", "throw `no ${name}`", "throw 'no ' + name"),
        ignores=("throw new Error('bad')", "throw error", "throw redirect('/')", "// throw 'bad'"),
        scope=Scope.SOURCE,
        weight=0.7,
        clues=("throw",),
    ),
    Pattern(
        id="promise_reject_non_error",
        file_types=js.SCRIPTS,
        find=calls("reject", "rej", where=_rejects_with_literal),
        message="A literal rejection has no stack and no message property. Reject with new Error(...).",
        flags=("const refuseLater = () => Promise.reject('bad');", "new Promise((_, reject) => reject(`no ${a}`))"),
        ignores=("Promise.reject(new Error('bad')); Promise.reject(error)", "review.reject('spam'); reject('spam')"),
        scope=Scope.SOURCE,
        weight=0.65,
        clues=("rej",),
    ),
    Pattern(
        id="empty_catch",
        file_types=js.SCRIPTS,
        find=_empty_catches,
        message="This catch hides every failure. Handle the error, or say in a comment why it does not matter.",
        flags=("function trySaving(row) { try { row.save(); } catch (error) {} }", "try { await send() } catch {\n}"),
        ignores=(
            "try { save() } catch { /* retried later */ }",
            "try { save() } catch (_) {}",
            "try { socket.close() } catch {}",
            "function f() { try { return parse(a) } catch {} return null }",
        ),
        scope=Scope.SOURCE,
        weight=0.55,
        clues=("catch",),
    ),
    Pattern(
        id="silent_promise_catch",
        file_types=js.SCRIPTS,
        find=calls("catch", where=_silences),
        message="This .catch hides every failure. Handle the error, or say in a comment why it does not matter.",
        flags=("function saveQuietly(row) { row.save().catch(() => {}); }", "await send().catch(function () {})"),
        ignores=(
            "save().catch(() => { /* retried later */ }); save().catch(report)",
            "pending.catch(() => {}); await socket.close().catch(() => {})",
            "const cached = await read().catch(() => {})",
            "// only a hint\nsave().catch(() => {})",
        ),
        scope=Scope.SOURCE,
        weight=0.7,
        clues=(".catch(",),
    ),
    Pattern(
        id="catch_and_log",
        file_types=js.SCRIPTS,
        find=nodes("catch_clause", where=_logs_and_returns_nothing),
        message="After logging, the caller gets undefined in place of a result. Rethrow, or return a fallback.",
        flags=(
            "function readRow(db) { try { return db.read(); } catch (error) { console.error(error); } }",
            "const f = async () => { try { const a = await b(); return a } catch { console.log('failed') } }",
        ),
        ignores=(
            "function f() { try { notify() } catch (e) { console.error(e) } }",
            "function f() { try { return a() } catch (e) { console.error(e); throw e } }",
            "function f() { try { return a() } catch (e) { console.error(e) } return b }",
            "function f(): A | undefined { try { return a() } catch (e) { console.error(e) } }",
        ),
        scope=Scope.SOURCE,
        weight=0.55,
        clues=("console.",),
    ),
    Pattern(
        id="lossy_error_rethrow",
        file_types=js.SCRIPTS,
        find=nodes("throw_statement", where=_drops_the_cause),
        message="The caught error is lost here. Pass it to the new error as { cause: error }.",
        flags=(
            "function openStore(db) { try { db.open(); } catch (error) { throw new Error('no store'); } }",
            "try { a() } catch (e) { undo(); throw new TypeError(`bad ${name}`) }",
        ),
        ignores=(
            "try { a() } catch (cause) { throw new Error('bad', { cause }) }",
            "try { a() } catch (e) { log(e); throw new Error('bad') }",
            "try { new URL(a) } catch { throw new Error('not a URL') }",
            "try { a() } catch (e) { throw new Unauthorized() }",
        ),
        scope=Scope.SOURCE,
        weight=0.55,
        clues=("catch",),
    ),
    Pattern(
        id="json_parse_unsafe",
        file_types=js.SCRIPTS,
        find=calls("parse", where=_parses_outside_text),
        message="This text comes from outside, and JSON.parse throws if it is malformed. Catch that.",
        flags=(
            "function readFilter(req) { return JSON.parse(req.query.filter); }",
            "const text = event.data; JSON.parse(text ?? '{}')",
        ),
        ignores=("try { JSON.parse(event.data) } catch { drop() }", "JSON.parse(JSON.stringify(a)); JSON.parse(text)"),
        scope=Scope.SOURCE,
        weight=0.55,
        clues=("JSON.parse",),
    ),
)
