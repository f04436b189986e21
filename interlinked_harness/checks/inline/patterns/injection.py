"""Values that end up inside SQL or inside code, in Python and JavaScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.built_strings import HOLE, built, comes_from_outside, is_harmless, varies
from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope, SourceFile
from interlinked_harness.checks.inline.python_calls import argument, calls_to
from interlinked_harness.checks.inline.shapes import (
    FUNCTIONS,
    arguments_of,
    calls,
    enclosing,
    field,
    kind_of,
    outside,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS
from interlinked_harness.core.syntax.source import text_of

_SQL = lazy_regex(
    r"\s*+(?:select\s.{0,2000}?\sfrom\s(?:(?-i:(?<=FROM\s))|.{0,2000}?\swhere\s)|insert\s+(?:or\s+\w+\s+)?into\s"
    r"|update\s+\S+\s+set\s|delete\s+from\s)",
    re.I | re.S,
)
_QUOTED_VALUE = lazy_regex(r"(?:[=<>(,]|\blike)\s*\\?'%?$", re.I)
_BARE_VALUE = lazy_regex(r"(?:\w[\"`\]]?\s*[!<>]?[=<>]|\blike)\s*$", re.I)
_NOT_A_VALUE = lazy_regex(r"placeholder|param|bind|marks|sql|col|field|table|clause|expr|\.join\(|\?", re.I)
_OWN_CODE = lazy_regex(r"\.read(?:_text)?\(|\b(?:compile|repr)\(")


def _splices_a_value(expression: Node) -> bool:
    """Tell whether the expression builds SQL with an unescaped value spliced in.

    A spliced table or column name does not count, since no placeholder can stand for one.
    """
    sql = built(expression)
    if not sql.values or not _SQL.match(sql.template):
        return False
    return any(
        not is_harmless(value)
        and (
            _QUOTED_VALUE.search(before[-40:]) or (_BARE_VALUE.search(before[-40:]) and not _NOT_A_VALUE.search(value))
        )
        for before, value in zip(sql.template.split(HOLE), sql.values, strict=False)
    )


def _assembled_queries(file: SourceFile) -> Iterator[Node]:
    operations = file.nodes("binary_operator", "binary_expression")
    joined = [each for each in operations if kind_of(field(each, "operator")) in ("+", "%")]
    tagged = [each for each in file.nodes("template_string") if kind_of(each.parent) == "call_expression"]
    formatted = calls(file, r".*[\"']\s*\.format")
    candidates = [*joined, *formatted, *file.nodes("concatenated_string", "string", "template_string")]
    covered = 0
    for node in outside(sorted(candidates, key=lambda each: -each.end_byte), tagged):
        if node.start_byte >= covered:  # only the whole of an expression, not each of its parts again
            covered = node.end_byte
            if not node.has_error and _splices_a_value(node):
                yield node


def _evaluates_a_value(call: Node, file: SourceFile) -> bool:
    """Tell whether this call evaluates outside input, or other text that varies at run time.

    Code that a program generates for itself does not count. It is recognised by having a namespace of its own, or
    by running on import.
    """
    code = argument(call)
    is_own = len(arguments_of(call)) > 1 or not enclosing(call, FUNCTIONS) or _OWN_CODE.search(text_of(code))
    return comes_from_outside(code) or (varies(code) and not is_own)


def _javascript_evaluations(file: SourceFile) -> Iterator[Node]:
    """Find the calls to `vm`, setTimeout and setInterval that run a variable string as code.

    `eval` and `Function` are left to eval_usage.
    """
    for call in calls(file, r"(?:vm\.)?runIn(?:New|This)?Context|vm\.compileFunction|new vm\.Script"):
        yield from (call for code in arguments_of(call)[:1] if comes_from_outside(code))
    for call in calls(file, r"(?:window\.|globalThis\.)?set(?:Timeout|Interval)"):
        yield from (call for code in arguments_of(call)[:1] if "(" in built(code).template and varies(code))


PATTERNS = (
    Pattern(
        id="ubs_sql_string_concat",
        file_types=(*PYTHON, *TS, *JS),
        find=unexcused(_assembled_queries),
        message="A value spliced into SQL can change the query. Use a placeholder, and pass the value as a parameter.",
        flags=(
            "cursor.execute(f\"SELECT id FROM users WHERE name = '{user_name}'\")",
            'cursor.execute("DELETE FROM users WHERE id = " + str(user_id))',
            "cursor.execute(\"insert into users (name) values ('%s')\" % name)",
            'cursor.execute("UPDATE {} SET age = {}".format(table, age))',
            Sample("src/users.ts", "db.query(`SELECT id FROM users WHERE id = ${userId}`);\n"),
            Sample("src/users.js", 'db.query("select id from users where name like \'%" + name + "%\'");\n'),
        ),
        ignores=(
            'cursor.execute("SELECT id FROM users WHERE name = %s", (name,))',
            'cursor.execute(f"SELECT id FROM {table} WHERE id IN ({marks})", ids)',
            'cursor.execute("SELECT id FROM %s WHERE id = %%s" % table, [key])',
            'cursor.execute(f"SELECT id FROM users WHERE age > {ADULT} AND id = {int(key)}")',
            'print(f"Select one from the list, size = {size}")',
            Sample("src/users.ts", "sql`SELECT id FROM users WHERE id = ${userId}`;\n"),
            Sample("src/users.js", "db.query(`SELECT id FROM users WHERE id = $${at}`, values);\n"),
        ),
        scope=Scope.SOURCE,
        weight=0.85,
        clues=("SELECT", "select ", "Select ", "INSERT", "insert ", "UPDATE", "update ", "DELETE", "delete from"),
    ),
    Pattern(
        id="ubs_eval_input_tainted",
        file_types=(*PYTHON, *TS, *JS),
        find=unexcused(
            calls_to("eval", "exec", where=_evaluates_a_value),
            calls_to("compile", where=lambda call, file: comes_from_outside(argument(call))),
            _javascript_evaluations,
        ),
        message="This runs a value as code. Parse it as data instead, or look the action up in a table.",
        flags=(
            "answer = eval(user_input)",
            "def calculate(formula):\n    return eval(formula)",
            "exec(request.args['code'], {})",
            Sample("src/run.js", "vm.runInNewContext(req.body.code);\n"),
            Sample("src/run.ts", "setTimeout(`show(${name})`, 10);\n"),
        ),
        ignores=(
            "eval('1 + 1')",
            "model.eval()",
            "def define(source):\n    exec(source, namespace)",
            "for name in NAMES:\n    exec(f'{name} = 1')",
            "def version():\n    exec(version_file.read())",
            "from re import compile\ncompile(request.args['q'])",
            Sample("src/run.js", "eval(req.body.code);\nsetTimeout(() => show(name), 10);\n"),
        ),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("eval(", "exec(", "compile(", "runIn", "vm.", "setTimeout", "setInterval"),
    ),
)
