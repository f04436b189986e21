"""Recognises production's hosts and databases: those named in its env file, and in no other stage's env file."""

from collections.abc import Iterator
from typing import NamedTuple

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.env_files import DATABASE_VARIABLE, SET_ASIDE, settings_of
from interlinked_harness.guard.programs.hosts import is_loopback, read_address

_FOR_PRODUCTION = (".env.production", ".env.production.local", ".env.prod")
_FOR_OTHER_STAGES = (".env", ".env.local", ".env.development", ".env.development.local", ".env.dev", ".env.staging")
_MOST_FOLDERS = 3
_LONGEST_VALUE = 500
# A name without a dot, such as `db`, is a container's, and means another machine at each stage.
_HOST = lazy_regex(r"[\w-]++(?:\.[\w-]++)++")
_IN_A_CONNECTION_STRING = lazy_regex(r"\b(?:host|server)=([\w.-]++)")
# Any server may have a database of one of these names.
_COMMON_DATABASES = frozenset(
    ("postgres", "mysql", "app", "db", "main", "default", "defaultdb", "neondb", "verceldb", "railway", "admin")
)


class _Place(NamedTuple):
    kind: str
    name: str


def production_host(value: str, situation: Situation) -> str | None:
    """Return the host in an address if it is one of production's. Raises CannotRead."""
    host = _host_in(value)
    return host if host and _Place("host", host) in situation.derived(_places) else None


def production_database(value: str, situation: Situation) -> str | None:
    """Return the database that a URL or a bare name gives, if it is one of production's. Raises CannotRead."""
    name = _database_in(value)
    return name if name and _Place("database", name) in situation.derived(_places) else None


def _places(situation: Situation) -> set[_Place]:
    commands = situation.effects.commands
    situation.pace.spend(len(commands) // 8)
    here = (each.cwd for each in commands if not each.remote and UNKNOWN not in each.cwd)
    folders = list(dict.fromkeys((situation.root, *here)))[:_MOST_FOLDERS]

    def named_by(files: tuple[str, ...]) -> set[_Place]:
        paths = (f"{folder}/{name}" for folder in folders for name in files)
        return {place for path in paths for place in _named_in(settings_of(path, situation), files is _FOR_PRODUCTION)}

    places = named_by(_FOR_PRODUCTION)
    return places - named_by(_FOR_OTHER_STAGES) if places else places


def _named_in(settings: dict[str, str], only_elsewhere: bool) -> Iterator[_Place]:
    """The places in one file. With `only_elsewhere`, a database on this machine is left out."""
    in_use = {name: value for name, value in settings.items() if not SET_ASIDE.search(name)}
    servers = [value for name, value in in_use.items() if name.endswith("HOST") and DATABASE_VARIABLE.search(name)]
    for name, value in in_use.items():
        is_url = "://" in value
        host = _host_in(value) if is_url or name.endswith(("HOST", "HOSTNAME", "SERVER")) else ""
        if host:
            yield _Place("host", host)
        if DATABASE_VARIABLE.search(name) and not name.endswith("HOST"):
            is_elsewhere = bool(host) if is_url else any(map(_host_in, servers))
            if is_elsewhere or not only_elsewhere:
                yield _Place("database", _database_in(value))


def _host_in(value: str) -> str:
    """The host in a URL, a connection string or `user@host:port`. It is empty unless that is another machine."""
    value = value[:_LONGEST_VALUE].lower()
    if "://" not in value and (found := _IN_A_CONNECTION_STRING.search(value)):
        host = found[1]
    else:
        host = read_address(_after_the_login(value)).host
    is_this_machine = is_loopback(host) or host.endswith((".docker.internal", ".containers.internal"))
    return host if _HOST.fullmatch(host) and not is_this_machine else ""


def _database_in(value: str) -> str:
    name = value[:_LONGEST_VALUE].lower()
    if "://" in name:
        name = read_address(_after_the_login(name)).path[1:].partition("/")[0].partition(";")[0]
    return "" if name in _COMMON_DATABASES else name


def _after_the_login(address: str) -> str:
    """Drop the scheme, the user and the password, which may hold any character."""
    return address.split("://", 1)[-1].rpartition("@")[2]
