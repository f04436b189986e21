"""Tells which stage's database a client, a framework or a test run would use, from its addresses and env files."""

import os
from collections.abc import Iterator
from itertools import pairwise

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import env_files
from interlinked_harness.guard.call_parts import call_text, option_values
from interlinked_harness.guard.env_files import DATABASE_VARIABLE, SET_ASIDE, Setting
from interlinked_harness.guard.production import (
    MOST_ARGUMENTS,
    SETTING,
    Clue,
    Target,
    decide,
    launcher_clues,
    source_of,
)
from interlinked_harness.guard.production_places import production_database
from interlinked_harness.guard.stage_names import Stage, stage_of

_ADDRESS_OPTIONS = frozenset(
    (
        *("-h", "--host", "-d", "--dbname", "-D", "--db", "--database", "-database", "--url", "-url", "--uri"),
        *("--db-url", "--database-url", "--connection", "--dsn"),
    )
)
_TEST_STAGE_OPTIONS = frozenset(
    ("--env", "--environment", "--stage", "--settings", "--ds", "--base-url", "baseUrl", "-Dspring.profiles.active")
)
_STAGE_OPTIONS = _TEST_STAGE_OPTIONS | {"-e", "--config", "-c", "--target", "-t", "-configFiles"}
_STAGE_VARIABLE = lazy_regex(r"(?:^|_)(?:ENV|ENVIRONMENT|STAGE|SETTINGS_MODULE|PROFILES_ACTIVE)$")
_SERVICE_VARIABLE = lazy_regex(r"(?:^|_)(?:URL|URI|HOST|ENDPOINT|BUCKET)$|^(?:AWS_PROFILE|KUBECONFIG|\w+_PROJECT)$")
# To a test run these choose how the code is built, and not what it talks to.
_BUILD_MODES = ("NODE_ENV", "BABEL_ENV", "BUILD_ENV")
_SOURCE_OF_VALUE = lazy_regex(r"(?<![\w-])([\w-]{1,64})[= ]\"?\$(?:\{?(\w+)|\(([^)]{0,200}))")
_SQL = lazy_regex(r"(?i)\b(?:select|insert|update|delete)\s")
_HOST_LABELS = ("-h", "--host", "PGHOST", "MYSQL_HOST")
_BARE_NAME = lazy_regex(r"\w[\w-]*+")
_SCRIPT_DATABASE = lazy_regex(r'"test": *"[^"]{0,200}?(?:DATABASE_URL=|dotenv|env-file|env-cmd)')
_PHPUNIT_DATABASE = lazy_regex(r'(?m)^[ \t]*<(?:env|server) name="(?:DB_DATABASE|DB_CONNECTION|DATABASE_URL)"')


def database_target(command: Command, situation: Situation) -> Target:
    """Find the stage of the database that a framework or a migration tool would use."""
    addresses = list(_addresses(command, situation, _ADDRESS_OPTIONS))
    target = decide(
        situation,
        addresses,
        launcher_clues(command, situation),
        _stages(command, situation, _STAGE_OPTIONS),
        _databases_in_files(command, situation),
    )
    return _or_by_database(target, addresses, situation)


def client_target(command: Command, situation: Situation) -> Target:
    """Find the stage of the database that a client such as psql connects to.

    Such a client reads no env file, and may be given the database's name as a plain operand.
    """
    operands = [arg for earlier, arg in pairwise(("", *command.args[:MOST_ARGUMENTS])) if earlier[:1] != "-"]
    databases = [Clue("its database", arg) for arg in operands if _BARE_NAME.fullmatch(arg)]
    addresses = list(_addresses(command, situation, _ADDRESS_OPTIONS))
    # The host comes first, since staging often keeps production's database name.
    hosts = [clue for clue in addresses if clue.label in _HOST_LABELS]
    for arg in command.args[:MOST_ARGUMENTS]:
        if arg.startswith("-h") and arg != "-h":  # as in `mysql -hdb.example.com`
            hosts.append(Clue("-h", arg[2:], is_weak=command.remote))
    launchers, files = launcher_clues(command, situation), _files_behind_variables(command, situation)
    target = decide(situation, hosts, addresses, launchers, databases, files)
    is_on_this_machine = not (hosts or command.remote or any("://" in clue.value for clue in addresses))
    return target if is_on_this_machine else _or_by_database(target, addresses + databases, situation)


def tests_target(command: Command, situation: Situation) -> Target:
    """Find the stage that a test run would connect to. The names of its tests and files are not evidence."""
    stages = (clue for clue in _stages(command, situation, _TEST_STAGE_OPTIONS) if clue.label not in _BUILD_MODES)
    addresses = list(_addresses(command, situation, frozenset(("--db-url", "--database-url", "--dsn"))))
    target = decide(
        situation,
        _services(command, situation),
        addresses,
        launcher_clues(command, situation),
        stages,
        _test_databases_in_files(command, situation),
    )
    return _or_by_database(target, addresses, situation)


def _or_by_database(target: Target, clues: list[Clue], situation: Situation) -> Target:
    """Where nothing else names a stage, go by whether the database is the one in production's env file."""
    if target.stage is Stage.UNKNOWN:
        for clue in clues:
            if name := production_database(clue.value, situation):
                return Target(Stage.PRODUCTION, clue.label, name, is_from_env_file=True)
    return target


def _files_behind_variables(client: Command, situation: Situation) -> Iterator[Clue]:
    """The env files that the call loads, if the client is given a variable that may come from them."""
    if any(UNKNOWN in arg and not _SQL.search(arg[:500]) for arg in client.args[:MOST_ARGUMENTS]):
        for path in env_files.named_env_files(client, situation):
            yield Clue("its env file", os.path.basename(path))


def _variables(command: Command, situation: Situation) -> Iterator[tuple[str, str]]:
    """The variables that a command is given, also as `make` and `rake` take them, with a hint for an unknown value."""
    given = (arg.partition("=") for arg in command.args[:MOST_ARGUMENTS] if SETTING.match(arg))
    for name, value in {**command.env, **{name: value for name, _, value in given}}.items():
        if UNKNOWN in value:
            sources = _SOURCE_OF_VALUE.findall(call_text(situation))
            yield from ((name, variable or program) for key, variable, program in sources if key == name)
        yield name, value


def _addresses(command: Command, situation: Situation, options: frozenset[str]) -> Iterator[Clue]:
    """The database addresses that the call spells out. On another machine, `localhost` is that machine."""
    given = [(name, value) for name, value in option_values(command) if name in options]
    if "--url" in options:
        words = [arg for arg in command.args[:MOST_ARGUMENTS] if not _SQL.search(arg[:500])]
        addresses = (arg for arg in words if "://" in arg[:40] or "host=" in arg[:200])
        given += (("its URL", arg) for arg in addresses)
        unknown = [arg for arg in words if UNKNOWN in arg][:1]
        given += (("its URL", source_of(arg, command)) for arg in unknown)
    variables = _variables(command, situation)
    given += (each for each in variables if DATABASE_VARIABLE.search(each[0]) and "SHADOW" not in each[0])
    for label, value in given:
        is_one_of_several = bool(SET_ASIDE.search(label))
        if not is_one_of_several or label.startswith("TEST_"):
            yield Clue(label, value, is_weak=command.remote)


def _services(command: Command, situation: Situation) -> Iterator[Clue]:
    for name, value in _variables(command, situation):
        if _SERVICE_VARIABLE.search(name) and not SET_ASIDE.search(name):
            yield Clue(name, value, is_weak=True)


def _stages(command: Command, situation: Situation, options: frozenset[str]) -> Iterator[Clue]:
    """The stages that a command names. All are weak: a framework that lacks a stage's env file falls back to `.env`."""
    given = [(name, value) for name, value in option_values(command) if name in options]
    given += ((name, value) for name, value in _variables(command, situation) if _STAGE_VARIABLE.search(name))
    given += (("its env file", os.path.basename(path)) for path in env_files.named_env_files(command, situation))
    if command.program == "alembic":
        given += (("its section", value) for name, value in option_values(command) if name in ("-n", "--name", "env"))
    if "-e" in options:
        given += (("the command", arg) for arg in command.args[:MOST_ARGUMENTS] if _is_stage_switch(arg))
    return (Clue(label, value, is_weak=True) for label, value in given)


def _is_stage_switch(arg: str) -> bool:
    """Whether an argument picks a stage by itself, as `--prod`, Drush's `@prod` and the script `db:push:prod` do."""
    return arg in ("--prod", "--production") or arg[:1] == "@" or arg.endswith((":prod", ":production", "-prod"))


def _databases_in_files(command: Command, situation: Situation) -> Iterator[Clue]:
    stage = env_files.stage_named(command)
    yield from _in_use(_settings_from_files(command, situation, [stage] if stage else []), command)


def _test_databases_in_files(command: Command, situation: Situation) -> Iterator[Clue]:
    stage = env_files.stage_named(command)
    settings = _settings_from_files(command, situation, [stage] if stage else ["test", "testing"])
    if for_tests := [each for each in settings if "TEST" in each.name]:
        yield from (Clue(f"{each.name} in {each.file}", each.value) for each in for_tests)
    elif settings and not _runner_chooses_database(command, situation):
        yield from _in_use(settings, command)


def _runner_chooses_database(command: Command, situation: Situation) -> bool:
    """Whether the tests' own config overrides `.env`. What a package's script then runs is judged when it is read."""
    if command.program in ("npm", "pnpm", "yarn", "bun"):
        return bool(_SCRIPT_DATABASE.search(current_text(f"{command.cwd}/package.json", situation.pace)))
    return bool(_PHPUNIT_DATABASE.search(current_text(f"{command.cwd}/phpunit.xml", situation.pace)))


def _settings_from_files(command: Command, situation: Situation, stages: list[str]) -> list[Setting]:
    if command.remote:
        return []
    paths = env_files.named_env_files(command, situation) + env_files.usual_env_files(command, *stages)
    return env_files.database_settings(paths, situation)


def _in_use(settings: list[Setting], command: Command) -> Iterator[Clue]:
    """Yield the database settings in effect, from the env file that takes precedence.

    A local host outranks a database's name.
    """
    usable = [each for each in settings if not SET_ASIDE.search(each.name) and each.name not in command.env]
    winning = [each for each in usable if each.file == usable[0].file]
    hosts = [each for each in usable if each.name.endswith("HOST")]
    if any(stage_of(each.value)[0] is Stage.REHEARSAL for each in hosts):
        winning = [each for each in winning if each.name.endswith(("URL", "URI"))]
    yield from (Clue(f"{each.name} in {each.file}", each.value) for each in (*winning, *hosts))
