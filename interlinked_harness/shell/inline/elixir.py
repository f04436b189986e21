"""Skim an Elixir program for the Ecto calls that empty tables. Nothing else is followed."""

import re

from interlinked_harness.core.effects import Construct
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.constructs import CONSOLE_SQL
from interlinked_harness.shell.inline.process import Process

_TEXT_OR_COMMENT = lazy_regex(r'"(?:[^"\\]++|\\.)*+"?|#[^\n]*+', re.S)
_SCHEMA = r'(?:[A-Z][\w.]{0,200}+|"")'
_WHOLE_TABLE = rf"(?:{_SCHEMA}|(?:Ecto\.Query\.)?from[( ]\w++ in {_SCHEMA}\)?)"
_WIPE = lazy_regex(
    rf"Repo\.(delete_all)[( ]\s*+{_WHOLE_TABLE}[ \t]*+(?:[);\n]|$)|Repo\.(update_all)\(\s*+{_SCHEMA},"
    rf"|(?<![\w.]){_SCHEMA}\s*+\|>\s*+[\w.]{{0,200}}Repo\.(delete_all)"
    r"|\],\s*+&[\w.]{0,200}Repo\.(delete_all)|\.(storage_down)\(|Migrator\.(run)\([^\n]{0,200}:down,\s*+all: true"
)
_QUERY = lazy_regex(r'(?:Repo|SQL)\.query!?\((?:[\w.]++,\s*+)?"((?:[^"\\]++|\\.)*+)"')
_TASK = lazy_regex(r'Mix\.Task\.(?:re)?run\(\s*+"([\w.]++)"')


def run_elixir(source: str, process: Process) -> None:
    code = _TEXT_OR_COMMENT.sub(lambda found: found[0] if found[0].startswith('"') else "", source)
    for found in _WIPE.finditer(_TEXT_OR_COMMENT.sub('""', code)):
        process.wipe(f"Repo.{found[found.lastindex or 0]}")
    for sql in _QUERY.findall(code):
        process.constructs.append(Construct(CONSOLE_SQL, sql, process.command))
    for task in _TASK.findall(code):
        process.start(["mix", task])
