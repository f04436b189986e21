"""Tells whether a command that asks for the test environment would really get a database of its own."""

import os

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import env_files
from interlinked_harness.guard.call_parts import option_values
from interlinked_harness.guard.database_targets import database_target
from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.guard.stage_names import Stage

TEST_NAME = lazy_regex(r"(?:^|[._:-])test(?:s|ing)?$")

_VARIABLES = (*env_files.STAGE_VARIABLES, "DJANGO_SETTINGS_MODULE")
_OPTIONS = ("--env", "--environment", "-e", "--settings", *_VARIABLES)
_IGNORE_ENVIRONMENTS = ("prisma", "supabase", "drizzle-kit")  # they connect to the same place under any NODE_ENV
# These have no section for tests in their config. Without the environment's env file, they use `.env` and say nothing.
_NEED_AN_ENV_FILE = ("artisan", "console", "ace", "payload", "mikro-orm", "typeorm", "flask", "alembic", "dbmate")
_READ_DATABASE_URL = ("prisma", "rails", "rake", "diesel", "sqlx", "dbmate")
_LOCAL_CONTAINERS = ("docker", "docker-compose", "podman", "podman-compose")


def uses_test_database(command: Command, situation: Situation) -> bool:
    """Whether the command acts on the database that tests rebuild on every run. Raises CannotRead."""
    if "DATABASE_URL" in command.env:
        return _is_given_a_local_test_database(command, situation)
    named = [value for option, value in option_values(command) if option in _OPTIONS]
    named = named or [command.env[name] for name in _VARIABLES if name in command.env]
    loaded = [] if command.remote else env_files.named_env_files(command, situation)
    if loaded and TEST_NAME.search(os.path.basename(loaded[0]).removesuffix(".local")):
        is_separate = _has_its_own_database(loaded[:1], command.cwd, situation)
    elif named and all(map(TEST_NAME.search, named)) and command.program not in _IGNORE_ENVIRONMENTS:
        is_separate = _environment_is_separate(named[0], command, situation)
    else:
        return False
    return is_separate and database_target(command, situation).stage is not Stage.PRODUCTION


def _is_given_a_local_test_database(command: Command, situation: Situation) -> bool:
    """Only the tools that are sure to take DATABASE_URL from the environment count."""
    address = read_address(command.env["DATABASE_URL"])
    is_for_tests = is_loopback(address.host, command) and bool(TEST_NAME.search(address.path[1:]))
    if not is_for_tests or command.program not in _READ_DATABASE_URL or any("://" in arg for arg in command.args):
        return False
    # Prisma's migrations connect to DIRECT_URL where there is one.
    if "DIRECT_URL" in command.env or "DIRECT_URL" in env_files.settings_of(f"{command.cwd}/.env", situation):
        return False
    is_in_tests = env_files.stage_named(command) == "test" or command.program not in ("rails", "rake")
    return is_in_tests and database_target(command, situation).stage is not Stage.PRODUCTION


def _environment_is_separate(name: str, command: Command, situation: Situation) -> bool:
    here = next(each for each in command.lineage() if not each.remote)
    # A container on this machine is taken to hold the project's own files.
    can_see_files = UNKNOWN not in here.cwd and (here is command or here.program in _LOCAL_CONTAINERS)
    needs_a_file = command.program.startswith(_NEED_AN_ENV_FILE)
    if not can_see_files:
        return not needs_a_file
    files = [f"{here.cwd}/.env.{name}.local", f"{here.cwd}/.env.{name}"]
    if command.program == "artisan":
        return _laravel_is_separate(files[1], command, situation)
    if needs_a_file:
        has_file = any(regular_size(path) is not None for path in files)
        # Symfony's own config adds `_test` to the database's name.
        return has_file and (command.program == "console" or _has_its_own_database(files, here.cwd, situation))
    # Rails prefers DATABASE_URL to the test section of its config, and dotenv gives it the one in `.env`.
    is_overridden = "DATABASE_URL" in env_files.settings_of(f"{here.cwd}/.env", situation)
    is_rails = command.program in ("rails", "rake")
    return not (is_rails and is_overridden) or _has_its_own_database(files, here.cwd, situation)


def _laravel_is_separate(file: str, command: Command, situation: Situation) -> bool:
    """Tell whether Laravel would use a separate database for the environment whose env file is `file`.

    Laravel loads that file in place of `.env`, and loads neither once its config is cached.
    """
    folder = os.path.dirname(file)
    if regular_size(f"{folder}/bootstrap/cache/config.php") is not None:
        return False
    if database := command.env.get("DB_DATABASE"):
        return database == ":memory:" or bool(TEST_NAME.search(database.removesuffix(".sqlite")))
    if regular_size(file) is None:
        return False
    return not env_files.database_settings([file], situation) or _has_its_own_database([file], folder, situation)


def _has_its_own_database(files: list[str], folder: str, situation: Situation) -> bool:
    usual = env_files.settings_of(f"{folder}/.env", situation)
    return any(usual.get(each.name) != each.value for each in env_files.database_settings(files, situation))
