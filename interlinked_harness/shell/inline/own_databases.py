"""Tell when a program works on an in-memory or temporary database of its own, in which nothing can be lost."""

from collections.abc import Iterable

from interlinked_harness.core.effects import Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import Invocation, Thing, Value, shallow

_THROWAWAY = lazy_regex(r":memory:|mode=memory|^sqlite(?:\+\w++)?:///?$|^(?:(?:sqlite[+\w]*+|file):/{0,3})?/tmp/")
_CONNECTS = lazy_regex(
    r"(?i)(?:engine|sequelize|knex|datasource|connect|connection|client|database|drizzle|create_app|configure|sqlite3?"
    r"|from_mapping|config\.update|environ\.setdefault)$"
)
_CONNECTION = lazy_regex(r"\.(?:sequelize|knex|prisma)\.")
_STAND_IN = lazy_regex(r"(?i)mock|fake|pg-mem|pglite|memory-?server|testcontainers")
_ADDRESS_SETTING = lazy_regex(r"(?i)(?:DATABASE|DB)_(?:UR[LI]|PATH|FILE|DATABASE|STORAGE)$")


def is_set_to_throwaway(settings: Iterable[tuple[str, str]]) -> bool:
    return any(_ADDRESS_SETTING.search(name) and _THROWAWAY.search(value) for name, value in settings)


def note_setting(owner: Value, name: str, value: Value, process: Process) -> None:
    """Follow an assignment such as `os.environ["DATABASE_URL"] = "sqlite://"`.

    Changing the config of an app that the program has imported does not count. That app has made its engine already,
    and goes on using the real database.
    """
    is_in_time = isinstance(owner, Thing) and owner.name.endswith(("environ", "env", "ENV", "Flask.config"))
    if is_in_time and isinstance(value, Word) and is_set_to_throwaway([(name, value)]):
        process.is_pointed_at_throwaway = True


def note_connection(call: Invocation, process: Process) -> None:
    """Follow a call that may open a database. The latest one is taken to be the one that the program then uses."""
    if _STAND_IN.search(call.name) and not call.name.startswith(("unittest", "mock", "faker", "@faker", "Faker")):
        process.has_own_database = True
    elif call.args and _CONNECTS.search(call.name):
        texts = [each for each in shallow(shallow(shallow(call.args))) if isinstance(each, Word)]
        if any(_THROWAWAY.search(text) for text in texts) or (call.method == "create_app" and "testing" in texts):
            process.has_own_database = True
        elif any("://" in text for text in texts):
            process.has_own_database = False


def uses_own_database(call: Invocation, process: Process) -> bool:
    """Tell whether a call is made on the program's own database, and not on a connection that it has imported."""
    if process.is_pointed_at_throwaway:
        return True
    engine = call.arg(0, "bind")
    is_imported = call.name.startswith(("./", "../")) and process.language == "js" and _CONNECTION.search(call.name)
    if is_imported or (isinstance(engine, Thing) and engine.name.endswith(".engine") and not engine.given):
        return False
    return process.has_own_database
