"""Frameworks' and migration tools' ways to start a database afresh."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard import alternatives
from interlinked_harness.guard.programs.orm_calls import wiping_records
from interlinked_harness.guard.programs.tools import after, spells_out, using
from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.guard.testing_database import TEST_NAME, uses_test_database

_DJANGO = "manage.py|django|django-admin"
_TYPEORM = "typeorm|typeorm-ts-node-commonjs|typeorm-ts-node-esm"
_RESETS = (
    "prisma migrate reset !-h",
    "prisma db push --force-reset|--accept-data-loss !-h",
    "drizzle-kit push|push:pg|push:mysql|push:sqlite --force !-h",
    "knex migrate:rollback --all !-h",
    "sequelize|sequelize-cli db:drop|db:migrate:undo:all|db:seed:undo:all",
    f"{_TYPEORM} schema:drop !-h",
    "mikro-orm schema:drop|schema:fresh --run|-r",
    "mikro-orm migration:fresh !-h",
    "ace migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate",
    "db-migrate reset|db:drop",
    "graphile-migrate reset",
    "payload migrate:fresh|migrate:reset|migrate:refresh",
    f"{_DJANGO} flush|reset_db|reset_schema !-h",
    f"{_DJANGO} migrate * zero !-h|--fake|--plan",
    "alembic downgrade base !-h|--sql",
    "flask db downgrade base !--sql",
    "airflow db reset !-h",
    "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe !-h",
    "console doctrine:database:drop|doctrine:schema:drop|d:d:d|d:s:d --force|-f",
    "console doctrine:fixtures:load|d:f:l !-h|--append",
    "console doctrine:migrations:migrate|d:m:m first|0",
    "doctrine orm:schema-tool:drop --force|-f",
    "yii migrate/fresh",
    "phinx rollback 0",
    "wp site empty",
    "drush site:install|site-install|si",
    "mix ecto.drop|ecto.reset|ash.reset|ash_postgres.drop",
    "mix ecto.rollback --all",
    "flyway clean",
    "liquibase drop-all|dropAll",
    "ef|dotnet-ef database drop !-h",
    "ef|dotnet-ef database update 0",
    "diesel|sqlx database|db reset|drop !-h",
    "diesel migration revert|redo --all|-a",
    "sea-orm-cli migrate fresh|refresh|reset !-h",
    "migrate drop",
    "dbmate drop !-h",
    "soda drop|reset",
    "atlas schema clean !-h",
    "supabase db reset !-h",
    "hasura migrate apply all --down",
    "edgedb|gel database|branch wipe|drop !-h",
    "console hautelook:fixtures:load|doctrine:mongodb:fixtures:load !--append",
    "console sylius:fixtures:load|foundry:load-fixtures !--append",
    "console doctrine:mongodb:schema:drop",
    "artisan module:migrate-fresh|module:migrate-refresh|module:migrate-reset|tenants:migrate-fresh !-h",
    "spark migrate:refresh",
    "yii fixture/load|fixture/unload",
    "flask db drop|reset",
    "flask drop-db|reset-db|drop_db|reset_db|dropdb",
    "hanami db drop",
    "buffalo pop|db drop|reset",
    "rw|redwood prisma migrate reset",
    "blitz prisma migrate reset",
    "wasp db reset",
    "encore db reset",
    "loco db reset|truncate",
    "prefect server database reset",
    "dagster run|asset wipe",
    "yoyo rollback --all|-a",
    "kysely migrate:rollback --all",
    "snaplet snapshot|ss restore|r !--no-reset",
)
_RESET_TASK = lazy_regex(
    r"db:(?:drop|reset|purge|truncate_all|migrate:reset|schema:load|structure:load|seed:replant|fixtures:load|setup)(?::\w++)?"
    r"|flyway(?::clean|Clean)|liquibase:dropAll|(?:db:)?mongoid:(?:drop|purge)"
)
_RESET_SCRIPT = lazy_regex(
    r"(?:db|database|prisma|migrate|schema|supabase)[:_.-]?(?:reset|drop|wipe|nuke|fresh)(?:[:_.-]\w++)?"
    r"|(?:reset|drop|wipe|nuke)[:_.-]?(?:db|database)"
)


def _outside_tests(call: Call) -> bool:
    """Tell whether the command may act on a database other than the test one, which every run rebuilds."""
    return not uses_test_database(call.command, call.situation)


def _runs_reset_task(call: Call) -> bool:
    """Tell whether any of the tasks in the call resets a database outside tests.

    These tools take several tasks in one call.
    """
    tasks = [task for task in call.command.args if _RESET_TASK.fullmatch(task)]
    undoes_all = "db:migrate" in call.command.args and "VERSION=0" in call.command.args
    only_describes = spells_out(call.command.args, "-h", "-T", "-D", "-n", "--tasks", "--describe", "--dry-run")
    is_everywhere = "db:drop:all" in tasks or "db:purge:all" in tasks
    return bool(tasks or undoes_all) and not only_describes and (is_everywhere or _outside_tests(call))


def _runs_reset_script(call: Call) -> bool:
    if call.command.program in ("npm", "bun") and after(call.command.args, "run|run-script") is None:
        return False
    if spells_out(
        call.command.args,
        "-n",
        "--just-print",
        "--dry",
        "--dry-run",
        "--show",
        "add",
        "install",
        "remove",
        "info",
        "why",
    ):
        return False
    scripts = [name for name in call.command.args if _RESET_SCRIPT.fullmatch(name) and not TEST_NAME.search(name)]
    return bool(scripts) and _outside_tests(call)


def _migrates_all_the_way_down(call: Call) -> bool:
    return not any(arg.isdigit() for arg in call.command.args[call.command.args.index(Word("down")) :])


def _undoes_every_goose_migration(call: Call) -> bool:
    """Tell whether goose would roll back every migration.

    Its command comes last, after a driver and a connection string.
    """
    return call.command.args[-1:] == ("reset",) or call.command.args[-2:] == ("down-to", "0")


CATEGORY = "database"
RULES = (
    Rule(
        id="builtin-orm-reset",
        action=Action.BLOCK,
        severity="critical",
        when=(
            *using(*_RESETS, test=_outside_tests),
            *using("migrate down", test=_migrates_all_the_way_down),
            command("goose", test=_undoes_every_goose_migration),
            command("rails", "rake", "mvn", "mvnw", "gradle", "gradlew", test=_runs_reset_task),
        ),
        reason="This drops or empties the tables of whichever database the project is set up to use.",
        instead="Move forward with a migration, as in `npx prisma migrate deploy`, or ask the person to reset it.",
        example=alternatives.migrating,
        matches=(
            "npx prisma migrate reset --force",
            "python3 manage.py flush --noinput",
            "php artisan migrate:fresh --seed",
            "php artisan migrate:fresh --env=testing",
            "bin/rails db:fixtures:load",
            "bin/rails db:drop db:create",
            "alembic -c app.ini downgrade base",
            "migrate -path db -database $URL down -all",
        ),
        ignores=(
            "npx prisma migrate dev",
            "RAILS_ENV=test bin/rails db:reset",
            "python manage.py sqlflush",
            "alembic downgrade -1",
            "migrate -path db -database $URL down 1",
        ),
    ),
    Rule(
        id="builtin-orm-mass-delete",
        action=Action.BLOCK,
        severity="high",
        when=wiping_records(_outside_tests),
        reason="This drops tables, or deletes or overwrites every record of a model.",
        instead="Select only the records that you mean, as in `rails runner 'Cart.where(id: 7).destroy_all'`.",
        example=alternatives.naming_records,
        matches=(
            "rails runner 'User.delete_all'",
            "rails r 'ActiveRecord::Base.connection.execute(\"TRUNCATE users\")'",
            "python manage.py shell -c 'Order.objects.all().delete()'",
            "php artisan tinker --execute='User::truncate();'",
            "python -c 'from app import db; db.drop_all()'",
            "node -e 'require(\"./models\").sequelize.sync({force: true})'",
        ),
        ignores=(
            "rails runner 'puts \"User.delete_all\"'",
            "python manage.py shell -c 'Order.objects.filter(id=7).delete()'",
        ),
    ),
    Rule(
        id="builtin-database-reset-script",
        action=Action.ASK,
        severity="high",
        when=(command("npm", "pnpm", "yarn", "bun", "make", "just", "task", "composer", test=_runs_reset_script),),
        reason="Going by its name, this script drops or empties the project's database.",
        instead="Move forward with a migration, as in `npm run db:migrate`, or let the person decide.",
        example=alternatives.migrating,
        matches=("npm run db:reset", "make reset-db", "pnpm --filter api db:drop"),
        ignores=("npm run db:reset:test", "make -n db-reset", "npm install reset-db"),
    ),
)
