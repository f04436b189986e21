"""Tests, schema pushes, rollbacks, seeds and restores that are aimed at production."""

import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard import alternatives, env_files
from interlinked_harness.guard.call_parts import call_text, option_values
from interlinked_harness.guard.database_targets import client_target, database_target, tests_target
from interlinked_harness.guard.production import at_production, names_production, service_target
from interlinked_harness.guard.programs.running_tests import INTERPRETERS, TASK_RUNNERS, TEST_RUNS, script_of, tasks_of
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Call, Rule, command

_DJANGO = "manage.py|django|django-admin"
_TYPEORM = "typeorm|typeorm-ts-node-commonjs|typeorm-ts-node-esm"
_SCHEMA_CHANGES = (
    "prisma db push !-h",
    "prisma migrate dev !-h",
    "drizzle-kit push|push:pg|push:mysql|push:sqlite !-h",
    "knex migrate:rollback|migrate:down",
    "kysely migrate:rollback|migrate:down",
    "sequelize|sequelize-cli db:migrate:undo|db:seed:undo",
    f"{_TYPEORM} schema:sync|migration:revert",
    "mikro-orm migration:down",
    "mikro-orm schema:update --run|-r",
    "ace migration:rollback",
    "db-migrate|node-pg-migrate|migrate-mongo|migrate|sql-migrate down|redo",
    "alembic downgrade !--sql",
    "flask db downgrade !--sql",
    "aerich downgrade",
    "yoyo rollback|reapply",
    "artisan|spark migrate:rollback",
    "console doctrine:schema:update|d:s:u --force|-f",
    "console doctrine:migrations:migrate|d:m:m prev",
    "console doctrine:migrations:execute --down",
    "yii migrate/down|migrate/redo",
    "phinx rollback",
    "mix ecto.rollback|ecto.load",
    "flyway undo",
    "liquibase rollback|rollback-count|rollbackCount|rollback-to-date|rollbackToDate|update-testing-rollback",
    "diesel|sqlx migration|migrate revert|redo",
    "sea-orm-cli migrate down",
    "dbmate rollback|down|load",
    "sqitch revert|rebase",
    "atlas schema apply",
    "atlas migrate down",
    "supabase db push --db-url",
    "supabase migration down !--local",
    "hasura migrate apply --down",
)
_SEEDS = (
    "prisma db seed",
    "knex|kysely seed:run",
    "sequelize|sequelize-cli db:seed|db:seed:all",
    "mikro-orm seeder:run",
    "artisan|ace|spark db:seed",
    "artisan migrate --seed",
    f"{_DJANGO} loaddata|seed|seed_db|seed_data",
    "flask seed|seed-db",
    "console doctrine:fixtures:load|d:f:l",
    "phinx seed:run",
    "dbt seed --full-refresh",
    "hasura seed|seeds apply",
    "supabase db push --include-seed",
    "wp db import",
    "wp search-replace",
)
_SCHEMA_TASK = lazy_regex(
    r"db:(?:rollback|migrate:(?:down|redo))|(?:db|prisma|drizzle|schema|migrate|migration)[:_-]"
    r"(?:push|sync|rollback|down|undo|revert)(?![a-z])|flyway(?::undo|Undo)|liquibase:rollback"
)
_SEED_NAME = lazy_regex(r"(?:^|[:_./-])(?:(?:re)?seeds?|seeder|fixtures?)(?:$|[:_./-])")
_DUMP_NAME = lazy_regex(r"(?i)dump|backup|snapshot|restore|seed|fixture|\.bak$|\.sql\.(?:gz|zst|bz2|xz)$")
_DUMPERS = ("pg_dump", "pg_dumpall", "pg_restore", "mysqldump", "mariadb-dump")
_SHADOW_OPTIONS = ("--shadow-database-url", "--dev-url")
_SHADOW_IS_THE_REAL_ONE = lazy_regex(
    r"(?:--shadow-database-url|--dev-url|SHADOW_DATABASE_URL)[= ]++[\"']?\$(?:\{?|\([^)]{0,80}?(?<!\w))"
    r"(?:DATABASE_URL|DIRECT_URL|DIRECT_DATABASE_URL|DB_URL|POSTGRES_\w*URL\w*|PROD\w*)(?!\w)"
)


def _changes_schema_by_task(call: Call) -> bool:
    goes_to_a_version = "db:migrate" in call.command.args and any(arg[:8] == "VERSION=" for arg in call.command.args)
    return goes_to_a_version or any(map(_SCHEMA_TASK.match, tasks_of(call)))


def _goose_goes_back(call: Call) -> bool:
    return not {"down", "down-to", "redo"}.isdisjoint(call.command.args[-2:]) and "create" not in call.command.args


def _names_a_migration(call: Call) -> bool:
    """Tell whether the command names a migration. Django rolls back to it if later ones have been applied."""
    return any(word[:4].isdigit() for word in call.options.operands)


def _loads_a_dump(call: Call) -> bool:
    """Tell whether a SQL client is fed a dump, going by the file's name or by the program that makes its input.

    Migrations are fed to a client in the same way, and do not count.
    """
    feeders = list(call.command.upstream()) if call.command.stdin else []
    files = [*call.options.values("-f", "--file"), *(arg for each in feeders for arg in each.args if "." in arg)]
    is_dump = any(_DUMP_NAME.search(name) and "migrat" not in name and " " not in name for name in files)
    return is_dump or any(each.program in _DUMPERS for each in feeders)


def _shadows_a_real_database(call: Call) -> bool:
    """Tell whether the database that the tool wipes, to replay migrations in, is one that holds real data."""
    tool, situation = call.command, call.situation
    given = [value for name, value in option_values(tool) if name in _SHADOW_OPTIONS]
    if not given and tool.args[:2] != ("migrate", "dev"):
        return False
    settings = {}
    if not tool.remote:
        paths = env_files.named_env_files(tool, situation) + env_files.usual_env_files(tool)
        settings = {each.name: each.value for each in env_files.database_settings(paths, situation)}
    settings.update(tool.env)
    shadow = next(iter(given), settings.get("SHADOW_DATABASE_URL", ""))
    if UNKNOWN in shadow:
        return bool(_SHADOW_IS_THE_REAL_ONE.search(call_text(situation)))
    real = {settings[name].partition("?")[0] for name in ("DATABASE_URL", "DIRECT_URL") if settings.get(name)}
    is_named_for_it = "shadow" in shadow.rpartition("/")[2].lower()
    return not is_named_for_it and (shadow.partition("?")[0] in real or names_production(shadow, situation))


def _syncs_onto_production(call: Call) -> bool:
    return names_production("".join(call.options.operands[-1:]), call.situation)


CATEGORY = "production"
RULES = (
    Rule(
        id="builtin-production-tests",
        action=Action.ASK,
        severity="critical",
        when=at_production(tests_target, *TEST_RUNS),
        reason="These tests would run against production, and tests often delete or overwrite data.",
        instead="Give them a database of their own: `DATABASE_URL=postgres://localhost/shop_test npm test`.",
        matches=(
            "DATABASE_URL=postgres://app@prod-db.example.com/shop pytest",
            "export DATABASE_URL=$PROD_DATABASE_URL; npm run test:integration",
            "RAILS_ENV=production bundle exec rspec",
            "npx dotenv -e .env.production -- vitest run",
            "railway run --environment production npm test",
            "ssh prod 'cd /srv/shop && php artisan test'",
            "DB_HOST=db.prod.internal python tests/fixtures/reset.py",
        ),
        ignores=(
            "NODE_ENV=production npm test",
            "pytest -k production tests/prod",
            "npm run test:prod",
            "npm ci --production && npm test",
            "DATABASE_URL=postgres://staging-db.example.com/shop_production pytest",
            "DATABASE_URL=postgres://prod-db.example.com/shop pytest --collect-only",
            "docker run --rm -e NODE_ENV=production shop:prod npm test",
        ),
    ),
    Rule(
        id="builtin-shadow-database",
        action=Action.ASK,
        severity="critical",
        when=using("prisma migrate diff|dev", "atlas migrate|schema", test=_shadows_a_real_database),
        reason="The tool empties its shadow database before using it, and the one given here is the real database.",
        instead="Use an empty database: `prisma migrate diff --shadow-database-url postgres://localhost/shop_shadow`.",
        matches=(
            'npx prisma migrate diff --from-migrations db --shadow-database-url "$DATABASE_URL"',
            "SHADOW_DATABASE_URL=$DATABASE_URL npx prisma migrate dev",
            "atlas migrate diff --dev-url postgres://prod-db.example.com/shop",
        ),
        ignores=(
            'npx prisma migrate diff --from-url "$DATABASE_URL" --shadow-database-url "$SHADOW_DATABASE_URL"',
            "atlas migrate diff --dev-url docker://postgres/16/dev",
        ),
    ),
    Rule(
        id="builtin-production-schema",
        action=Action.ASK,
        severity="critical",
        when=at_production(
            database_target,
            *using(*_SCHEMA_CHANGES),
            *using(f"{_DJANGO} migrate !--plan|--check", test=_names_a_migration),
            command("goose", test=_goose_goes_back),
            command(*TASK_RUNNERS, "rails", "rake", "mvn", "mvnw", "gradle", "gradlew", test=_changes_schema_by_task),
        ),
        reason="This pushes a schema to production or rolls one back there, which can drop columns with their data.",
        instead="Move forward with a migration that has been reviewed, as in `npx prisma migrate deploy`.",
        example=alternatives.migrating,
        matches=(
            "DATABASE_URL=postgres://app@prod-db.example.com/shop npx drizzle-kit push",
            "bin/rails db:rollback RAILS_ENV=production",
            "npx knex migrate:rollback --env production",
            "python manage.py migrate orders 0003 --settings=shop.settings.production",
            'goose postgres "$PROD_DATABASE_URL" down',
            "heroku run rails db:rollback -a shop",
            "kamal app exec 'bin/rails db:rollback'",
            "kubectl -n prod exec deploy/api -- alembic downgrade -1",
        ),
        ignores=(
            "npx prisma db push",
            "RAILS_ENV=production bin/rails db:migrate db:migrate:status",
            "ssh staging 'RAILS_ENV=production bin/rails db:rollback'",
            "heroku run rails db:rollback -a shop-staging",
            "php artisan migrate:rollback --env=production --pretend",
            "npx prisma migrate dev --name add_production_orders",
        ),
    ),
    Rule(
        id="builtin-production-seed",
        action=Action.ASK,
        severity="high",
        when=at_production(
            database_target,
            *using(*_SEEDS),
            command(*TASK_RUNNERS, "rails", "rake", test=lambda call: any(map(_SEED_NAME.search, tasks_of(call)))),
            command(*INTERPRETERS, test=lambda call: _SEED_NAME.search(script_of(call))),
            *using("mix run", test=lambda call: _SEED_NAME.search(os.path.basename(script_of(call)))),
        ),
        reason="This loads seeds or fixtures into production. They often empty the tables first, or overwrite rows.",
        instead="Try it on a database of your own: `DATABASE_URL=postgres://localhost/shop npx prisma db seed`.",
        example=alternatives.seeding,
        matches=(
            "php artisan db:seed --env=production --force",
            "DATABASE_URL=$PROD_DATABASE_URL npx tsx prisma/seed.ts",
            "doppler run --config prd -- python manage.py loaddata users.json",
            "npm run db:seed:prod",
        ),
        ignores=("bin/rails db:seed", "php artisan db:seed --class=ProductSeeder", "npm run seed -- --env staging"),
    ),
    Rule(
        id="builtin-production-restore",
        action=Action.ASK,
        severity="critical",
        when=(
            *at_production(
                client_target,
                command("psql", "mysql", "mariadb", test=_loads_a_dump, valued="-f --file"),
                *using("pg_restore !-l|--list|-f|--file", "mongorestore|mongoimport|mysqlimport !--dryRun"),
            ),
            *at_production(
                service_target,
                *using("heroku pg:push", "gcloud sql import", "pscale database restore-dump", "firebase database:set"),
                *using("gcloud firestore|datastore import"),
            ),
            *using("drush sql:sync|sql-sync", test=_syncs_onto_production),
        ),
        reason="This loads a dump into production, over the data that is there now.",
        instead="Restore into a new database: `createdb shop_copy && pg_restore -d shop_copy shop.dump`.",
        matches=(
            'psql "$PROD_DATABASE_URL" < backup.sql',
            "pg_dump shop | psql -h db.prod.internal shop",
            "gunzip -c shop.sql.gz | ssh prod mysql shop",
            "pg_restore -d postgres://prod-db.example.com/shop shop.dump",
            "drush sql:sync @dev @prod",
        ),
        ignores=(
            "pg_dump -h db.prod.internal shop | psql shop",
            "psql -h db.prod.internal -f db/migrations/002.sql",
            "pg_restore -d shop prod.dump",
            "psql shop < prod-backup.sql",
            "drush sql:sync @prod @self",
        ),
    ),
)
