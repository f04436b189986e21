"""The SQL that a database client would run, wherever it comes from."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.files import is_within, real_path
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs import sql
from interlinked_harness.guard.programs.sql_tokens import Dialect
from interlinked_harness.guard.programs.tools import after, spells_out
from interlinked_harness.guard.rule import Call
from interlinked_harness.shell.options import Options


class _Client(Struct, frozen=True):
    subcommands: tuple[str, ...] = ("",)
    file_options: tuple[str, ...] = ("-f", "--file")
    dialect: Dialect = Dialect.STANDARD
    opens_a_file: bool = False  # its first operand is the database, which is in memory if there is none


_EMBEDDED = _Client(file_options=("-init", "--init", "-f"), opens_a_file=True)
_CLICKHOUSE = _Client(file_options=("--queries-file",), dialect=Dialect.MYSQL)
_CLIENTS = {
    **dict.fromkeys(("psql", "pgcli", "usql", "ysqlsh", "vsql", "cqlsh", "ycqlsh", "trino", "presto"), _Client()),
    **dict.fromkeys(("beeline", "hive", "spark-sql", "impala-shell", "sqlplus", "sqlcl", "db2", "crash"), _Client()),
    **dict.fromkeys(("mysql", "mariadb", "mycli"), _Client(file_options=(), dialect=Dialect.MYSQL)),
    **dict.fromkeys(("sqlite3", "sqlite", "duckdb", "litecli"), _EMBEDDED),
    **dict.fromkeys(("sqlcmd", "mssql-cli", "osql", "isql"), _Client(file_options=("-i", "--input-file"))),
    **dict.fromkeys(("manage.py", "django", "django-admin"), _Client(("dbshell",))),
    **dict.fromkeys(("fly", "flyctl"), _Client(("postgres|pg|mpg connect",))),
    "mysqlsh": _Client(dialect=Dialect.MYSQL),
    "clickhouse-client": _CLICKHOUSE,
    "clickhouse": _Client(("client",), _CLICKHOUSE.file_options, Dialect.MYSQL),
    "cockroach": _Client(("sql",)),
    "snowsql": _Client(file_options=("-f", "--filename")),
    "snow": _Client(("sql",), ("-f", "--filename")),
    "bq": _Client(("query",), dialect=Dialect.MYSQL),
    "influx": _Client(),
    "turso": _Client(("db shell",)),
    "pscale": _Client(("shell",), dialect=Dialect.MYSQL),
    "dolt": _Client(("sql",), dialect=Dialect.MYSQL),
    "sqlite-utils": _Client(),
    "prisma": _Client(("db execute",)),
    "supabase": _Client(("db query|execute",)),
    "typeorm": _Client(("query",)),
    "rails": _Client(("dbconsole|db",)),
    "artisan": _Client(("db",)),
    "console": _Client(("dbal:run-sql|doctrine:query:sql",)),
    "wp": _Client(("db query|cli",), dialect=Dialect.MYSQL),
    "drush": _Client(("sql:query|sql-query|sqlq|sql:cli|sqlc",), dialect=Dialect.MYSQL),
    "heroku": _Client(("pg:psql|psql",)),
    "railway": _Client(("connect",)),
    "gcloud": _Client(("sql connect", "spanner databases execute-sql", "spanner databases ddl update")),
    "aws": _Client(("rds-data|redshift-data execute-statement", "athena start-query-execution")),
    "wrangler": _Client(("d1 execute",)),
}
PROGRAMS = tuple(_CLIENTS)

_OPTION_BEFORE_SQL = lazy_regex(r"--?[\w-]++=|-[A-Za-z]*?[ceqQ]")
_COULD_BE_SQL = lazy_regex(r"\s|/\*|^(?:begin|commit|rollback);?$", re.I)
_INCLUDE = lazy_regex(
    r"^[ \t]*+(?:(?:\.read|\\ir?|\\include|\\\.|!?source|:r)[ \t]++|@)['\"]?([^\s;'\"]++)", re.I | re.M
)
_TEMPLATE_FILTERS = ("envsubst", "sed", "tr", "iconv")
_EMBEDDED_VALUED = ("-cmd", "-c", "-s", "-e", "-f", "-init", "-separator", "-newline", "-nullvalue", "-vfs")
_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/folders", "/dev/shm")
_MOST_INCLUDES = 16


def runs(harm: sql.Harm, call: Call) -> bool:
    return _runs_any(partial(sql.does, harm), call)


def changes_rows(call: Call) -> bool:
    return _runs_any(sql.changes_rows, call)


def _runs_any(is_harmful: Callable[[str, Pace, Dialect], bool], call: Call) -> bool:
    command, situation = call.command, call.situation
    client = _CLIENTS[command.program]
    if all(after(command.args, each) is None for each in client.subcommands) or call.options.has(
        "--dry_run", "--dry-run"
    ):
        return False
    return any(
        is_harmful(script, situation.pace, client.dialect)
        and not (client.opens_a_file and _has_nothing_to_lose(command, script, situation))
        for script in _scripts(command, client, situation)
    )


def _scripts(command: Command, client: _Client, situation: Situation) -> Iterator[str]:
    given = [_in_arguments(command.args), "".join(command.stdin)]
    yield from given
    files: list[str] = [*Options(command.args, " ".join(client.file_options)).values(*client.file_options)]
    files += [name for flag, name in zip(command.args, command.args[1:], strict=False) if flag in client.file_options]
    for text in (*command.args, *given):
        situation.pace.scan(len(text))
        files += _INCLUDE.findall(text)
    if not command.remote:
        for name in list(dict.fromkeys(files))[:_MOST_INCLUDES]:
            yield situation.text_of(name, command.cwd) or ""
    if not command.stdin:
        return
    for feeder in command.upstream():
        situation.pace.spend()
        if feeder.program in _TEMPLATE_FILTERS:
            yield "".join(feeder.stdin)
        elif feeder.program == command.program:
            yield sql.generated_by(_in_arguments(feeder.args), situation.pace)


def _in_arguments(args: Sequence[Word]) -> str:
    """Join the arguments that may be SQL into one script.

    Any argument of several words may be SQL: a host, user or database name never reads as a statement.
    """
    texts = (arg[option.end() :] if (option := _OPTION_BEFORE_SQL.match(arg)) else arg for arg in args)
    return "\n;\n".join(text for text in texts if _COULD_BE_SQL.search(text))


def _has_nothing_to_lose(command: Command, script: str, situation: Situation) -> bool:
    if spells_out(command.args, "-readonly", "--readonly"):
        return True
    everything = f"{script} {' '.join(command.args)}".lower()
    if "attach" in everything or ".open" in everything:
        return False
    pairs = zip(("", *command.args), command.args, strict=False)
    database = next((arg for flag, arg in pairs if not arg.startswith("-") and flag not in _EMBEDDED_VALUED), "")
    if database in ("", ":memory:"):
        return True
    if command.remote or database.startswith(UNKNOWN):
        return False
    path = real_path(os.path.join(command.cwd, database))
    is_kept = is_within(path, situation.home) or is_within(path, situation.root)
    return not is_kept and any(is_within(path, folder) for folder in _TEMP_FOLDERS)
