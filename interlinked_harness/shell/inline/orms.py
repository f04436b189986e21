"""Recognise the calls with which an ORM drops tables, or deletes or overwrites every record of a model.

A call is known by the chain of names that led to it, as in `shop.models.Order.objects.all.delete`.
"""

from collections.abc import Callable

from interlinked_harness.core.effects import Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.library import by_name
from interlinked_harness.shell.inline.own_databases import note_connection, uses_own_database
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import Invocation, Items, Table, Thing, Value, elements, flattened

_Test = Callable[[Invocation], object]

_ROW = "<row>"
_NOTHING = ("undefined", "null", "None", "nil")
_EVERY_RECORD = {
    "python": lazy_regex(
        r"(?:\.objects|_manager|_objects|\.query|\.[A-Z]\w*+\.all)"
        r"(?:\.(?:all|using|order_by|iterator|\w++_related|execution_options))*+$"
    ),
    "ruby": lazy_regex(
        r"(?:(?:^|\.)[A-Z]\w*+|constantize|(?:descendants|subclasses)\.each)"
        r"(?:\.(?:all|unscoped|in_batches|with_deleted|each|find_each|map))*+$"
    ),
    "php": lazy_regex(r"(?:^[A-Z]\w*+|\.table)(?:\.(?:query|newQuery|all|get|each|withTrashed|without\w++))*+$"),
}
_QUERY_BUILDER = lazy_regex(
    r"(?i)(?:^|[./])(?:knex\w*+|db|trx|tx|database|connection|drizzle|table|from|query|createQueryBuilder)"
    r"(?:/index)?(?:\.[cm]?[jt]s)?$"
)
_NARROWED = lazy_regex(r"\.(?:where|andWhere|findById|modify|for\b)")
_REPOSITORY = lazy_regex(r"(?i)repo(?:sitory)?$|\.manager$")
_FILE_HANDLE = lazy_regex(r"^(?:fs|Deno|File)\b|Spl")
# After one of these a statement is still about every row. Any other method may narrow it, or only show it.
_KEEPS_ITS_REACH = {
    *("then", "catch", "finally", "exec", "execute", "executeTakeFirst", "run"),
    *("returning", "from", "set", "transacting"),
}


def observe(call: Invocation, process: Process) -> None:
    """Record on the process what one call of a program means for a database."""
    if process.language not in _WIPES:
        return
    note_connection(call, process)
    if process.language == "js" and call.method not in _KEEPS_ITS_REACH:
        process.narrow_last_wipe(call.name)
    test = _WIPES[process.language].get(call.method)
    wipes = (test and test(call)) or (_deletes_each_row(call) and not process.conditions)
    if wipes and not uses_own_database(call, process):
        process.wipe(call.name)


def row_of(records: Value, process: Process) -> Thing | None:
    """Return what a loop over `records` gets each time, if they are all the records of a model."""
    if process.language == "python" and isinstance(records, Thing) and _EVERY_RECORD["python"].search(records.name):
        return Thing(_ROW)
    return None


def _deletes_each_row(call: Invocation) -> bool:
    if call.method == "delete" and Thing(_ROW) in (call.receiver, *call.args):
        return True
    owner = _owner(call)
    is_in_a_loop = call.method in ("destroy", "destroy!", "delete") and owner.endswith((".each", ".find_each"))
    return is_in_a_loop and bool(_EVERY_RECORD["ruby"].search(owner))


def _owner(call: Invocation) -> str:
    return call.name.rpartition(".")[0]


def _is_no_filter(value: Value) -> bool:
    """Tell whether a filter matches everything. Prisma leaves out a condition whose value is undefined."""
    if isinstance(value, Table):
        return all(each in (Table(), Thing("undefined")) for each in value.entries.values())
    return isinstance(value, Thing) and value.name in _NOTHING


def _always(call: Invocation) -> bool:
    return True


def _takes_nothing(call: Invocation) -> bool:
    return isinstance(call.receiver, Thing) and not call.plain and not _FILE_HANDLE.search(call.name)


def _has_no_filter(call: Invocation) -> bool:
    """For `deleteMany` and `updateMany`. Prisma takes the filter under `where`, and Mongoose as the first argument."""
    if _NARROWED.search(call.name) or ".find." in call.name:
        return False
    first = call.args[0] if call.args else Table()
    if isinstance(first, Table) and len(call.args) == 1 and first.entries.keys() <= {"where", "data"}:
        return _is_no_filter(first.entries.get("where", Table()))
    return _is_no_filter(first)


def _has_empty_where(call: Invocation) -> bool:
    options = call.args[-1] if call.args else None
    return isinstance(options, Table) and options.entries.get("where") == Table()


def _is_whole_table(call: Invocation) -> bool:
    return bool(_QUERY_BUILDER.search(_owner(call))) and not _NARROWED.search(call.name)


def _deletes_in_js(call: Invocation) -> bool:
    if not call.args:
        names_a_table = call.method == "del" and isinstance(call.receiver, Thing) and bool(call.receiver.given)
        return _is_whole_table(call) or (names_a_table and not _NARROWED.search(call.name))
    if _REPOSITORY.search(_owner(call)):
        return call.args[-1] == Table()
    # Drizzle takes a table of the project's schema.
    table = call.args[0]
    is_a_table = isinstance(table, Thing) and ("/" in table.name or table.name.endswith("Table"))
    return is_a_table and len(call.args) == 1 and _is_whole_table(call)


def _updates_in_js(call: Invocation) -> bool:
    is_knex = len(call.args) == 1 and isinstance(call.args[0], Table) and _is_whole_table(call)
    return is_knex or _has_empty_where(call) or (bool(call.plain) and _deletes_in_js(call))


def _changes_every_record(language: str) -> _Test:
    return lambda call: _EVERY_RECORD[language].search(_owner(call))


def _changes_a_query_set(call: Invocation) -> bool:
    # With an argument, `client.objects.delete(id)` belongs to some other kind of library.
    return (call.method == "_raw_delete" or not call.plain) and bool(_EVERY_RECORD["python"].search(_owner(call)))


def _executes_bare_statement(call: Invocation) -> bool:
    """For SQLAlchemy's `execute(delete(User))`, and for peewee's `User.delete().execute()`."""
    statement = call.args[0] if call.args else call.receiver
    if not isinstance(statement, Thing) or statement.given:
        return False
    names = statement.name.split(".")
    if not call.args:  # Google's clients also end with `.delete(…).execute()`, but on something in lower case
        return names[-1] == "delete" and len(names) > 1 and names[-2][:1].isupper()
    return names[-1] == "delete" or names[-2:] == ["update", "values"]


def _applies_to_each(call: Invocation) -> bool:
    """For Ruby's `User.find_each(&:destroy)` and `[User, Order].each(&:delete_all)`."""
    if call.text(0) not in ("destroy", "destroy!", "delete", "delete_all", "destroy_all"):
        return False
    if isinstance(call.receiver, Items):
        return call.text(0).endswith("_all") and all(isinstance(each, Thing) for each in call.receiver.values)
    return bool(_EVERY_RECORD["ruby"].search(call.name))


def _on(*owners: str) -> _Test:
    return lambda call: any(name in owners for name in call.name.split("."))


def _by_method(tests: dict[str, _Test]) -> dict[str, _Test]:
    return {method: test for methods, test in tests.items() for method in methods.split()}


_WIPES = {
    "python": _by_method(
        {
            "drop_all drop_tables drop_table truncate_table drop_all_tables drop_database": _always,
            "delete_collection recreate_collection delete_index delete_table delete_dataset": _always,
            "drop": _on("__table__", "tables"),
            "delete_model": _on("schema_editor"),
            "run_sync": lambda call: any(getattr(each, "name", "").endswith(".drop_all") for each in call.args),
            "delete adelete update aupdate _raw_delete": _changes_a_query_set,
            "execute exec": _executes_bare_statement,
        }
    ),
    "js": _by_method(
        {
            """dropDatabase clearDatabase refreshDatabase dropSchema dropSchemaIfExists dropAllSchemas dropAllTables
            dropTable dropTableIfExists dropCollection deleteCollection deleteIndex clearTable deleteFrom""": _always,
            "drop truncate": _takes_nothing,
            "sync": lambda call: call.option("force") == "true" and not call.plain and call.option("match") is None,
            "synchronize": lambda call: call.arg(0) == "true",
            "DataSource createConnection": lambda call: call.option("dropSchema") == "true",
            "destroy": lambda call: call.option("truncate") == "true" or _has_empty_where(call),
            "deleteMany updateMany": _has_no_filter,
            "remove": lambda call: call.args == (Table(),),
            "bulkDelete nativeDelete": lambda call: all(map(_is_no_filter, call.args[1:2])),
            "del delete": _deletes_in_js,
            "update": _updates_in_js,
            "clear deleteAll": lambda call: _REPOSITORY.search(_owner(call)),
            "rollback": lambda call: _owner(call).endswith(".migrate") and call.args[1:] == ("true",),
            "reset": _on("drizzle-seed"),
        }
    ),
    "ruby": _by_method(
        {
            "delete_all destroy_all update_all": _changes_every_record("ruby"),
            "each find_each map": _applies_to_each,
            "drop_table truncate_tables drop_database recreate_database": _always,
            "truncate": _on("connection", "lease_connection", "with_connection", "DB"),
            """drop drop_all drop_current purge purge_all purge_current truncate_all load_schema
            load_schema_current""": _on("DatabaseTasks"),
            "clean_with": _on("DatabaseCleaner"),
            "purge!": _on("Mongoid"),
        }
    ),
    "php": _by_method(
        {
            "truncate": _takes_nothing,
            "delete forceDelete update": lambda call: "." in _owner(call) and _EVERY_RECORD["php"].search(_owner(call)),
            "drop dropIfExists dropDatabaseIfExists": _on("Schema", "schema", "getSchemaBuilder"),
            "dropAllTables": _always,
        }
    ),
}


def _without_empty_filter(call: Invocation, process: Process) -> Value | None:
    """Model a filter with no condition, which leaves a query as it was."""
    return call.receiver if isinstance(call.receiver, Thing) and call.args in ((), (Table(),)) else None


def _run_task(words: list[str], process: Process) -> None:
    if not (process.has_own_database or process.is_pointed_at_throwaway):
        process.start([*words, *process.environment_options])


def _rake_task(call: Invocation, process: Process) -> None:
    _run_task(["rake", _owner(call).rpartition(".")[2]], process)


def _django_command(call: Invocation, process: Process) -> None:
    words = flattened(call.plain)
    is_whole_command_line = call.method == "execute_from_command_line"
    _run_task(["django-admin", *(words[1:] if is_whole_command_line else words)], process)


def _artisan_command(call: Invocation, process: Process) -> None:
    is_pretending = any(isinstance(each, Table) and "--pretend" in each.entries for each in elements(call.arg(1)))
    if not is_pretending:
        _run_task(["artisan", *call.text(0).split()], process)


def _downgrade(call: Invocation, process: Process) -> None:
    if Word("base") in (*call.plain, call.option("revision")):
        _run_task(["alembic", "downgrade", "base"], process)


# A framework's task that a program starts is judged as the command that would start it.
ORM_MODELS = by_name(
    {
        "*.filter *.filter_by *.exclude *.where": _without_empty_filter,
        "Rake.invoke Rake.execute": _rake_task,
        "*.call_command *.execute_from_command_line": _django_command,
        "Artisan.call Artisan.queue": _artisan_command,
        "alembic.downgrade flask_migrate.downgrade": _downgrade,
    }
)
