"""Works out which env files a command loads, and which database they point it at."""

import os
from typing import NamedTuple

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.files import settings_in
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.call_parts import call_text, earlier_commands, option_values

DATABASE_VARIABLE = lazy_regex(
    r"(?:^|_)(?:DATABASE|DB|DATASOURCE|POSTGRES\w{0,16}|PG|MYSQL|MONGO(?:DB)?|DIRECT|SUPABASE|FLYWAY)"
    r"_(?:URL|URI|DSN|HOST|NAME|DATABASE|DB)$|^(?:PGHOST|PGDATABASE|PGSERVICE|GOOSE_DBSTRING)$"
)
# An env file often keeps other databases beside the one in use, as in PROD_DATABASE_URL.
SET_ASIDE = lazy_regex(r"(?:^|_)(?:PROD|PRODUCTION|LIVE|STAGING|DEV|TEST|SHADOW|SOURCE|OLD|REMOTE|REPLICA)_")
STAGE_VARIABLES = ("APP_ENV", "RAILS_ENV", "RACK_ENV", "MIX_ENV", "DJANGO_ENV", "FLASK_ENV", "NODE_ENV")

_LOADERS = ("dotenv", "dotenv-cli", "dotenvx", "env-cmd")
_FILE_VARIABLES = ("DOTENV_CONFIG_PATH", "ENV_FILE", "UV_ENV_FILE", "PIPENV_DOTENV_LOCATION")
_EXPORTED_FILE = lazy_regex(r"\b(?:export|env) +\"?\$\([^)]{0,80}?([\w./-]{0,80}\.env[\w.-]{0,40})")
_REFERENCE = lazy_regex(r"\$\{?(\w+)\}?")
_MOST_FILES = 8


class Setting(NamedTuple):
    name: str
    value: str
    file: str


def stage_named(command: Command) -> str | None:
    """Return the framework environment that a command asks for, such as `test`."""
    named = [value for name, value in option_values(command) if name in ("--env", "--environment", *STAGE_VARIABLES)]
    named += (command.env[name] for name in STAGE_VARIABLES if name in command.env)
    return next(iter(named), None)


def named_env_files(command: Command, situation: Situation) -> list[str]:
    """List the env files that the call explicitly loads for a command, in order of precedence."""
    paths = []
    for each in reversed(earlier_commands(command, situation)):
        if each.program in (".", "source") and each.args and each.remote == command.remote:
            is_env_file = "env" in os.path.basename(each.args[0])
            paths += [os.path.join(each.cwd, each.args[0])] if is_env_file else []
    names = _EXPORTED_FILE.findall(call_text(situation))
    names += (command.env[name] for name in _FILE_VARIABLES if name in command.env)
    paths += (os.path.join(command.cwd, name) for name in names)
    for each in command.lineage():
        options = ("-e", "-f", "--file", "--env-file") if each.program in _LOADERS else ("--env-file", "--envfile")
        paths += (os.path.join(each.cwd, value) for name, value in option_values(each) if name in options)
    return [os.path.normpath(path) for path in paths[:_MOST_FILES] if UNKNOWN not in path]


def usual_env_files(command: Command, *stages: str) -> list[str]:
    """List the env files that a framework loads by default, in order of precedence."""
    names = [*(f".env.{stage}{ending}" for stage in stages for ending in (".local", "")), ".env.local", ".env"]
    if command.program == "prisma":  # it knows no stages, and no `.env.local`
        names = [".env", "prisma/.env"]
    return [f"{command.cwd}/{name}" for name in names if UNKNOWN not in command.cwd + name]


def settings_of(path: str, situation: Situation) -> dict[str, str]:
    """What an env file sets, with references to its own names filled in. Raises CannotRead."""
    known = situation.derived(_files_read)
    if path not in known:
        situation.pace.spend(2)
        settings = settings_in(current_text(path, situation.pace))
        situation.pace.spend(len(settings))
        known[path] = {name: _filled_in(value, settings) for name, value in settings.items()}
    return known[path]


def database_settings(paths: list[str], situation: Situation) -> list[Setting]:
    """The database settings that are in force after loading these files, of which the earliest wins."""
    found: dict[str, Setting] = {}
    for path in paths:
        for name, value in settings_of(path, situation).items():
            if DATABASE_VARIABLE.search(name):
                found.setdefault(name, Setting(name, value, os.path.basename(path)))
    return list(found.values())


def _files_read(situation: Situation) -> dict[str, dict[str, str]]:
    """Make the per-call cache of parsed env files. `Situation.derived` calls this once and keeps the result."""
    return {}


def _filled_in(value: str, settings: dict[str, str]) -> str:
    bare = value.partition(" #")[0].strip("\"' ")
    return _REFERENCE.sub(lambda found: settings.get(found[1], found[0])[:500], bare, count=8) if "$" in bare else bare
