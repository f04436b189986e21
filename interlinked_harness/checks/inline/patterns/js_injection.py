"""JavaScript that lets data become code: script, HTML, shell or SQL."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls, nodes, script_of
from interlinked_harness.checks.inline.js_values import is_from_request, leading_part, varying_parts
from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import JSX
from interlinked_harness.core.syntax.source import text_of

_GLOBALS = ("", "window", "globalThis", "self", "global")
_NAMED_HTML = lazy_regex(r"html|markup|svg|highlight|hljs", re.I)
_SHELLS = ("exec", "execSync", "execAsync", "execPromise")
_SPAWNERS = ("spawn", "spawnSync", "execFile", "execFileSync")
_SQL_BUILDERS = ("sql", "Prisma", "knex", "db", "trx", "tx")


def _evaluates(call: Node, script: Script) -> bool:
    owner = js.dotted(js.callee(call)).rpartition(".")[0]
    if owner not in _GLOBALS or (not owner and js.receiver(call)) or script.declaration(js.callee(call)):
        return False
    return js.name_of(call) == "eval" or any(varying_parts(each, script) for each in js.arguments(call))


def _is_raw_html(value: Node, script: Script) -> bool:
    """Tell whether unescaped run-time data goes into this HTML.

    A value whose name says that it is HTML is taken to be meant, unless it comes from a request.
    """
    unnamed = (part for part in varying_parts(value, script) if not _NAMED_HTML.search(js.dotted(part)))
    return any(unnamed) or is_from_request(value, script)


def _assigns_html(assignment: Node, script: Script) -> bool:
    target = js.field(assignment, "left")
    return (
        target.type == "member_expression"
        and js.name_of(target) in ("innerHTML", "outerHTML")
        and not re.search("style|script|textarea", js.dotted(target), re.I)
        and _is_raw_html(js.field(assignment, "right"), script)
    )


def _raw_html_props(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    for tag in file.nodes("jsx_opening_element", "jsx_self_closing_element"):
        prop = js.attributes(tag).get("dangerouslySetInnerHTML")
        # React has no other way to fill these, and they do not hold HTML.
        if prop and text_of(js.field(tag, "name")).lower() not in ("style", "script"):
            html = (js.properties(script.value(prop)) or {}).get("__html")
            if html and _is_raw_html(html, script):
                yield prop


def _runs_built_command(call: Node, script: Script) -> bool:
    given, runner = js.arguments(call), script.value(js.callee(call))
    wrapped = js.arguments(runner) if js.name_of(runner) == "promisify" else []
    if not given or script.module_of(wrapped[0] if wrapped else js.callee(call)) != "child_process":
        return False
    if is_from_request(given[0], script):
        return True
    shell = (js.properties(given[-1]) or {}).get("shell")
    has_shell = js.name_of(call) in _SHELLS or (shell is not None and shell.type in ("true", "string"))
    program = leading_part(given[0], script)
    return has_shell and any(part != program for part in varying_parts(given[0], script))


def _passes_raw_sql(call: Node, script: Script) -> bool:
    given, owner = js.arguments(call), js.receiver(call)
    builder = js.name_of(owner) if owner else ""
    if not given or not (builder in _SQL_BUILDERS or js.name_of(call).startswith("$")):
        return False
    # A whole statement that is handed on, such as a migration, is what these are for.
    is_piece = js.is_built_text(script.value(given[0])) or script.spans("template_substitution").around(call)
    return is_from_request(given[0], script) or bool(is_piece and varying_parts(given[0], script))


PATTERNS = (
    Pattern(
        id="eval_usage",
        file_types=js.SCRIPTS,
        find=calls("eval", "Function", where=_evaluates),
        message="This runs a string as code. Parse the data, or look the action up in a table.",
        flags=("function runRule(rule) { return new Function(rule)(); }", "eval(code)", "window.eval(code)"),
        ignores=(
            "// eval(code)",
            "redis.eval(lua, 1); page.$eval('a', read); (a || b).eval(x)",
            "const root = Function('return this')()",
            "import * as Function from './Function'; Function(a)",
        ),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("eval", "Function("),
    ),
    Pattern(
        id="inner_html",
        file_types=js.SCRIPTS,
        find=nodes("assignment_expression", "augmented_assignment_expression", where=_assigns_html),
        message="An unescaped value becomes HTML here, which allows script injection. Use textContent, or sanitize it.",
        flags=(
            "function showName(box, name) { box.innerHTML = `<b>${name}</b>`; }",
            "list.innerHTML += row",
            "box.innerHTML = req.body.html",
        ),
        ignores=(
            "box.innerHTML = ''",
            "const icon = '<svg/>'; box.innerHTML = open ? icon : ICONS.shut",
            "box.innerHTML = DOMPurify.sanitize(bio); box.innerHTML = page.html",
            "box.innerHTML = `<b>${escapeHtml(name)}</b> ${rows.length}`",
            "copy.innerHTML = box.innerHTML; styleTag.innerHTML = css",
        ),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("erHTML",),
    ),
    Pattern(
        id="dangerously_set_inner_html",
        file_types=JSX,
        find=_raw_html_props,
        message="A raw value becomes HTML here, which allows script injection. Render it as text, or sanitize it.",
        flags=(
            "const UserBio = (props) => <div dangerouslySetInnerHTML={{ __html: props.bio }} />;",
            "const markup = { __html: bio }; <p dangerouslySetInnerHTML={markup}></p>",
        ),
        ignores=(
            "<p dangerouslySetInnerHTML={{ __html: '&nbsp;' }} />",
            "const text = sanitize(bio); <p dangerouslySetInnerHTML={{ __html: text }} />",
            "<style dangerouslySetInnerHTML={{ __html: css }} />",
        ),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("dangerouslySetInnerHTML",),
    ),
    Pattern(
        id="child_process_exec_user_input",
        file_types=js.SCRIPTS,
        find=calls(*_SHELLS, *_SPAWNERS, where=_runs_built_command),
        message="A run-time value in this command allows shell injection. Use execFile with a list of arguments.",
        flags=(
            "function showCommit(ref) { return require('node:child_process').execSync(`git show ${ref}`); }",
            "import { spawn } from 'child_process'; spawn('ls ' + folder, { shell: true })",
            "import cp from 'child_process'; const execAsync = promisify(cp.exec); execAsync(req.body.command)",
        ),
        ignores=(
            "import { exec } from 'child_process'; exec('ls'); pattern.exec(`a${b}`); db.exec('a' + b)",
            "import { execFile, spawn } from 'child_process'; execFile('git', [ref]); spawn(`${bin}/git`)",
            "const { exec } = require('child_process'); const tool = 'tsc'; exec(`${tool} ${quote(file)}`)",
            "import { exec } from 'child_process'; function run(command) { exec(command); exec(`${git} -v`) }",
        ),
        scope=Scope.SOURCE,
        weight=0.85,
        clues=("child_process",),
    ),
    Pattern(
        id="sql_escape_hatch_non_literal",
        file_types=js.SCRIPTS,
        find=calls("raw", "unsafe", "lit", "$queryRawUnsafe", "$executeRawUnsafe", where=_passes_raw_sql),
        message="A run-time value enters SQL unescaped. Bind it as a parameter, or pick it from a fixed list.",
        flags=(
            "function sortedBy(column) { return sql`order by ${sql.raw(column)}`; }",
            "prisma.$queryRawUnsafe(`select ${column}`)",
            "sql.unsafe(req.query.filter)",
        ),
        ignores=(
            "sql.raw('now()'); String.raw(a + b); sql.raw`a ${b}`",
            "sql`order by a ${sql.raw(up ? 'asc' : 'desc')}`",
            "knex.raw('a = ?', [b]); db.execute(sql.raw(migration))",
        ),
        scope=Scope.SOURCE,
        weight=0.85,
        clues=(".raw(", ".unsafe", ".lit(", "RawUnsafe"),
    ),
)
