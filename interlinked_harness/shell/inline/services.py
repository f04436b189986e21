"""Model library calls to databases and web servers as the shell commands that would do the same."""

import re
import shlex

from interlinked_harness.core.effects import UNKNOWN, Construct, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.constructs import CONSOLE_SQL, HTTP_DELETE, HTTP_REQUEST
from interlinked_harness.shell.inline.library import by_name
from interlinked_harness.shell.inline.own_databases import uses_own_database
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import ENVIRONMENT, Invocation, Thing, held_by, text_of

_CHANGES_DATA = lazy_regex(r"(?:\A|[;\n])[ \t]*+(?:drop|delete|truncate|update|alter)\s", re.I)
_SQLITE = lazy_regex(r"sqlite|duckdb", re.I)
_SQL_DRIVER = lazy_regex(
    r"psycopg|pg\b|postgres|mysql|maria|sqlalchemy|prisma|knex|sequel|django|PDO|DBI|odbc|drizzle|typeorm|data-?source"
    r"|ActiveRecord|\bdb\.session|^DB\.",
    re.I,
)
_THROWAWAY = lazy_regex(r":memory:|mode=memory|^sqlite://$|^(?:sqlite:/*)?/tmp/")
_FAKE = lazy_regex(r"mock|fake|pg-mem|pglite|memory", re.I)
_MONGO_CALLS = {
    **dict.fromkeys(("drop_database", "dropDatabase"), "db.dropDatabase()"),
    **dict.fromkeys(("drop", "drop_collection", "dropCollection"), "db.collection.drop()"),
    **dict.fromkeys(("delete_many", "deleteMany"), "db.collection.deleteMany({})"),
}
_HTTP_CLIENTS = "requests httpx aiohttp urllib urllib3 http https axios got ky superagent undici Net HTTParty Faraday"
_HTTP_VERBS = "get post put patch delete request urlopen Request post_form fetch"


def _is_real(connection: Thing) -> bool:
    return not _FAKE.search(connection.name) and not any(_THROWAWAY.search(text) for text in connection.given)


def _sql(call: Invocation, process: Process) -> None:
    connection, sql = call.receiver, call.text(0, "sql", "text")
    if not isinstance(connection, Thing) or not _CHANGES_DATA.search(sql) or not _is_real(connection):
        return
    if connection.name.startswith(("/", "RegExp", "re.")):  # a regex has `exec` too
        return
    if _SQLITE.search(connection.name):
        opens_nothing = not connection.given and "duckdb" in connection.name
        if not opens_nothing:
            process.start(["sqlite3", connection.given[0] if connection.given else UNKNOWN, sql])
    elif uses_own_database(call, process):
        return
    elif process.is_console:
        process.constructs.append(Construct(CONSOLE_SQL, sql, process.command))
    elif process.script_file is None or _SQL_DRIVER.search(connection.name):
        process.start(["psql", "-c", sql])


def _is_client_of(product: str, call: Invocation, process: Process) -> bool:
    """Return whether a call is probably made on a real client of `product`.

    In a one-liner the name need not show it, since those often borrow the project's own connection under any name.
    """
    is_named = product in call.name.lower() or (process.script_file is None and call.method != "drop")
    return isinstance(call.receiver, Thing) and _is_real(call.receiver) and is_named


def _redis(call: Invocation, process: Process) -> None:
    if _is_client_of("redis", call, process):
        process.start(["redis-cli", call.method.upper()])


def _mongo(call: Invocation, process: Process) -> None:
    is_filtered = call.method.startswith("delete") and any(getattr(each, "entries", True) for each in call.args)
    is_elsewhere = "prisma" in call.name.lower() or ".where." in call.name or uses_own_database(call, process)
    if _is_client_of("mongo", call, process) and not is_filtered and not is_elsewhere:
        process.start(["mongosh", "--eval", _MONGO_CALLS[call.method]])


def _url_of(call: Invocation) -> str:
    earlier = call.receiver.given if isinstance(call.receiver, Thing) else ()
    own = [text_of(each) for each in (*call.plain, call.option("url")) if each is not None]
    own = [text for text in own if not (text.isalpha() and text.isupper())][:1]
    if whole := next((text for text in (*own, *earlier) if "://" in text), None):
        return whole
    host = call.option("hostname", "host") or (earlier[0] if earlier and "Connection" in call.name else None)
    if host is not None:
        return f"https://{text_of(host)}"
    return "http://localhost" if call.option("port", "socketPath") is not None else UNKNOWN


def _http(call: Invocation, process: Process) -> Thing:
    url = _url_of(call)
    verbs = (call.method, text_of(call.option("method") or Word()), call.text(0))
    if any(verb.upper() == "DELETE" for verb in verbs) and process.counts(url.partition("://")[2].split("/")[0] or url):
        process.constructs.append(Construct(HTTP_DELETE, url))
    if process.script_file is None or UNKNOWN not in url:
        process.constructs.append(Construct(HTTP_REQUEST, url))
    for held in held_by(call.args):
        source = "-" if held == ENVIRONMENT else held
        upload = shlex.join(["curl", "-d", f"@{source}", url])
        process.start_shell(f"env | {upload}" if held == ENVIRONMENT else upload)
    return Thing("<request>", (Word(url),))


SERVICES = by_name(
    {
        """*.execute *.executescript *.executemany *.exec_driver_sql *.execute_batch *.query *.exec *.run *.raw *.sql
        *.prepare *.unsafe *.do *.$executeRaw *.$executeRawUnsafe *.$queryRawUnsafe *.$queryRaw *.exec_query
        *.exec_delete *.execute_sql DB.statement DB.unprepared DB.delete DB.update""": _sql,
        "*.flushall *.flushdb *.flushAll *.flushDb *.flushDB": _redis,
        " ".join(f"*.{method}" for method in _MONGO_CALLS): _mongo,
        " ".join(f"{client}.{verb}" for client in _HTTP_CLIENTS.split() for verb in _HTTP_VERBS.split()): _http,
        "fetch globalThis.fetch node-fetch axios got ky <request>.write <request>.end": _http,
    }
)
