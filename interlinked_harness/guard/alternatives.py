"""Adapts the command that a refusal suggests to the project's own tools and the call's own files.

Each function returns a replacement for the first command quoted in a rule's `instead`, or None to keep that one.
"""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.situation import Situation

Example = Callable[[Situation], str | None]

_PYTHON_RUNNERS = ("uv", "poetry", "pdm", "pipenv", "pixi", "hatch")
_MOST_PATHS = 8
_LONGEST_NAME = 120


class _Manager(NamedTuple):
    program: str
    installs: str  # exactly what the lock file says
    locks: str  # brings the lock file up to date with the manifest
    runs: str = ""  # a program of an installed package


_NODE_MANAGERS = {
    "pnpm-lock.yaml": _Manager("pnpm", "pnpm install --frozen-lockfile", "pnpm install --lockfile-only", "pnpm exec"),
    "yarn.lock": _Manager("yarn", "yarn install", "yarn install", "yarn"),
    "bun.lock": _Manager("bun", "bun install --frozen-lockfile", "bun install", "bunx"),
    "bun.lockb": _Manager("bun", "bun install --frozen-lockfile", "bun install", "bunx"),
    "package-lock.json": _Manager("npm", "npm ci", "npm install --package-lock-only", "npx"),
    "deno.lock": _Manager("deno", "deno install --frozen", "deno install"),
}
MANAGERS = _NODE_MANAGERS | {
    "uv.lock": _Manager("uv", "uv sync --locked", "uv lock"),
    "poetry.lock": _Manager("poetry", "poetry install", "poetry lock"),
    "pdm.lock": _Manager("pdm", "pdm sync", "pdm lock"),
    "Pipfile.lock": _Manager("pipenv", "pipenv sync", "pipenv lock"),
    "pixi.lock": _Manager("pixi", "pixi install --locked", "pixi lock"),
    "Cargo.lock": _Manager("cargo", "cargo fetch --locked", "cargo update --workspace"),
    "go.sum": _Manager("go", "go mod download", "go mod tidy"),
    "Gemfile.lock": _Manager("bundle", "bundle install", "bundle lock"),
    "composer.lock": _Manager("composer", "composer install", "composer update --lock"),
    "Podfile.lock": _Manager("pod", "pod install", "pod install"),
    "mix.lock": _Manager("mix", "mix deps.get", "mix deps.get"),
    "flake.lock": _Manager("nix", "nix develop", "nix flake lock"),
    "pubspec.lock": _Manager("dart", "dart pub get", "dart pub get"),
    "packages.lock.json": _Manager("dotnet", "dotnet restore --locked-mode", "dotnet restore"),
    "Package.resolved": _Manager("swift", "swift package resolve", "swift package resolve"),
    "gradle.lockfile": _Manager("gradle", "gradle build", "gradle dependencies --write-locks"),
}
# The command that migrates forward, keyed by a word of the refused command.
# `{run}` is how the project runs a package's program.
MIGRATIONS = {
    "manage.py": "python manage.py migrate",
    "django-admin": "django-admin migrate",
    "django": "python -m django migrate",
    "alembic": "alembic upgrade head",
    "flask": "flask db upgrade",
    "artisan": "php artisan migrate",
    "rails": "bin/rails db:migrate",
    "rake": "bin/rails db:migrate",
    "mix": "mix ecto.migrate",
    "prisma": "{run} prisma migrate deploy",
    "drizzle-kit": "{run} drizzle-kit migrate",
    "knex": "{run} knex migrate:latest",
    "sequelize": "{run} sequelize db:migrate",
    "sequelize-cli": "{run} sequelize-cli db:migrate",
    "typeorm": "{run} typeorm migration:run",
    "mikro-orm": "{run} mikro-orm migration:up",
    "supabase": "supabase migration up",
    "diesel": "diesel migration run",
    "sqlx": "sqlx migrate run",
    "dbmate": "dbmate up",
    "goose": "goose up",
    "migrate": "migrate up",
    "flyway": "flyway migrate",
    "liquibase": "liquibase update",
    "ef": "dotnet ef database update",
    "dotnet-ef": "dotnet ef database update",
    "ace": "node ace migration:run",
    "db-migrate": "{run} db-migrate up",
    "graphile-migrate": "{run} graphile-migrate migrate",
    "payload": "{run} payload migrate",
    "airflow": "airflow db migrate",
    "doctrine": "vendor/bin/doctrine-migrations migrate",
    "yii": "php yii migrate",
    "phinx": "vendor/bin/phinx migrate",
    "wp": "wp core update-db",
    "drush": "drush updatedb",
    "sea-orm-cli": "sea-orm-cli migrate up",
    "soda": "soda migrate up",
    "atlas": "atlas migrate apply",
    "hasura": "hasura migrate apply",
    "edgedb": "edgedb migrate",
    "gel": "gel migrate",
    "console": "php bin/console doctrine:migrations:migrate",
    "kysely": "{run} kysely migrate:latest",
    "node-pg-migrate": "{run} node-pg-migrate up",
    "migrate-mongo": "{run} migrate-mongo up",
    "sql-migrate": "sql-migrate up",
    "aerich": "aerich upgrade",
    "yoyo": "yoyo apply",
    "spark": "php spark migrate",
    "sqitch": "sqitch deploy",
    "mvn": "mvn flyway:migrate",
    "mvnw": "./mvnw flyway:migrate",
    "gradle": "gradle flywayMigrate",
    "gradlew": "./gradlew flywayMigrate",
}
# The file that shows that a project uses one of those tools.
_MIGRATION_FILES = {
    "manage.py": "manage.py",
    "alembic.ini": "alembic",
    "artisan": "artisan",
    "bin/rails": "rails",
    "prisma/schema.prisma": "prisma",
    "drizzle.config.ts": "drizzle-kit",
    "knexfile.js": "knex",
}
SEEDS = {
    "rails": "bin/rails db:seed",
    "rake": "bin/rails db:seed",
    "artisan": "php artisan db:seed",
    "manage.py": "python manage.py loaddata sample.json",
    "knex": "npx knex seed:run",
    "sequelize": "npx sequelize db:seed:all",
    "sequelize-cli": "npx sequelize-cli db:seed:all",
    "mix": "mix run priv/repo/seeds.exs",
}
NAMED_RECORDS = {
    "manage.py": "python manage.py shell -c 'Cart.objects.filter(id=7).delete()'",
    "django-admin": "django-admin shell -c 'Cart.objects.filter(id=7).delete()'",
    "flask": "echo 'Cart.query.filter_by(id=7).delete()' | flask shell",
    "artisan": "php artisan tinker --execute='Cart::destroy(7);'",
}
SQL_CLIENTS = {
    "mysql": "mysql shop -e",
    "mariadb": "mariadb shop -e",
    "sqlite": "sqlite3 shop.db",
    "sqlite3": "sqlite3 shop.db",
    "duckdb": "duckdb shop.db",
}


def reinstalling_node_modules(situation: Situation) -> str | None:
    manager = _nearest(_NODE_MANAGERS, situation)
    return manager and manager.installs


def installing_as_locked(situation: Situation) -> str | None:
    programs = {command.program for command in situation.effects.commands}
    if "pip" in programs:
        return "pip install -r requirements.txt"
    used = next((each for each in MANAGERS.values() if each.program in programs), None)
    return used and used.installs


def updating_the_lock(situation: Situation) -> str | None:
    names = (os.path.basename(path) for path in (*_paths(situation), *_words(situation)))
    return next((MANAGERS[name].locks for name in names if name in MANAGERS), None)


def adding_without_scripts(situation: Situation) -> str | None:
    return "yarn add --ignore-scripts PACKAGE" if "yarn" in _words(situation) else None


def migrating(situation: Situation) -> str | None:
    """Migrate with the tool that the call runs, or else with the one that the project has."""
    if tool := _tool_in(MIGRATIONS, situation) or _migration_tool_of_project(situation):
        manager = _nearest(_NODE_MANAGERS, situation)
        words = _words(situation)
        in_environment = f"{words[0]} run " if words[:1] and words[0] in _PYTHON_RUNNERS else ""
        return in_environment + MIGRATIONS[tool].format(run=(manager and manager.runs) or "npx")
    runners = (
        each for each in _words(situation) if each in ("pnpm", "yarn", "bun", "composer", "make", "just", "task")
    )
    if runner := next(runners, None):
        return f"{runner} migrate" if runner in ("make", "just", "task") else f"{runner} run db:migrate"
    return None


def _migration_tool_of_project(situation: Situation) -> str | None:
    for folder in _folders(situation):
        for name, tool in _MIGRATION_FILES.items():
            if os.path.exists(folder / name):
                return tool
    return None


def seeding(situation: Situation) -> str | None:
    tool = _tool_in(SEEDS, situation)
    return tool and f"DATABASE_URL=postgres://localhost/shop {SEEDS[tool]}"


def naming_records(situation: Situation) -> str | None:
    return next((NAMED_RECORDS[word] for word in _words(situation) if word in NAMED_RECORDS), None)


def in_its_sql_client(statement: str) -> Example:
    """Suggest this statement, run with the SQL client that the call uses."""
    return lambda situation: next(
        (f"{SQL_CLIENTS[word]} '{statement}'" for word in _words(situation) if word in SQL_CLIENTS), None
    )


def on_its_path(command: str) -> Example:
    """Put the one path that the call deletes or writes in the place of `{}`."""

    def example(situation: Situation) -> str | None:
        paths = set(_paths(situation))
        name = quoted_name(paths.pop(), situation) if len(paths) == 1 else None
        return name and command.replace("{}", name)

    return example


def quoted_name(path: str, situation: Situation) -> str | None:
    """Return a path as the agent would type it, or None if it is too unusual or too far away to suggest."""
    name = os.path.relpath(path, situation.event.cwd)
    is_plain = name.isprintable() and UNKNOWN not in name and not set(name) & set("`*?[")
    is_near = name != "." and not name.startswith(("-", "..")) and len(name) <= _LONGEST_NAME
    return shlex.quote(name) if is_plain and is_near else None


def _tool_in(tools: Mapping[str, str], situation: Situation) -> str | None:
    """The one of these tools that the call runs, or else that it names. `fly ssh console` is not Symfony's console."""
    programs = (each.program for each in situation.effects.commands)
    named = (word for word in _words(situation) if word != "console")
    return next((word for word in (*programs, *named) if word in tools), None)


def _nearest(managers: Mapping[str, _Manager], situation: Situation) -> _Manager | None:
    return next(
        (managers[name] for folder in _folders(situation) for name in managers if os.path.exists(folder / name)), None
    )


def _folders(situation: Situation) -> Iterator[Path]:
    """From where the call does its work up to the top of the project."""
    places = (*map(os.path.dirname, _paths(situation)), *(each.cwd for each in situation.effects.commands[-1:]))
    start = situation.real(next((each for each in places if UNKNOWN not in each), situation.root))
    return iter(folders_up(Path(start), Path(situation.tree_of(start) or start)))


def _paths(situation: Situation) -> list[str]:
    effects = situation.effects
    return [each.path for each in effects.deletes[:_MOST_PATHS]] + [each.path for each in effects.writes[:_MOST_PATHS]]


def _words(situation: Situation) -> list[str]:
    """The programs of the call, with the first few of their arguments, which may name a script or a file."""
    commands = situation.effects.commands[:_MOST_PATHS]
    return [os.path.basename(word) for each in commands for word in (each.program, *each.args[:3])]
