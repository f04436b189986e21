"""The ways in which a database loses data, and their look-alikes. No command in this file is ever run."""

import pytest

from interlinked_harness.core.answers import Verdict
from interlinked_harness.guard.rule import Use, write_of

STOPPED = {
    "builtin-drop-database": [
        "psql -Atc'DROP TABLE orders'",
        "psql shop <<'SQL'\n-- it's time\n\\set ON_ERROR_STOP on\nDROP TABLE orders;\nSQL",
        "psql -c '-- tidy\nDROP TABLE orders'",
        "mysql -uroot -psecret -Ne'drop database shop'",
        "echo 'DROP TABLE $T' | envsubst | psql",
        "psql -Atc \"SELECT 'DROP TABLE ' || tablename || ';' FROM pg_tables\" | psql",
        'for t in $(cat tables); do mysql shop -e "DROP TABLE $t"; done',
        "sqlite3 -cmd '.timeout 5' data/app.db 'DROP TABLE orders'",
        "duckdb -c \"ATTACH 'a.db'; DROP TABLE a.orders\"",
        "sqlcmd -S db -Q 'DROP DATABASE [shop]'",
        "clickhouse client --query='DROP TABLE events'",
        "cockroach sql --insecure -e 'DROP DATABASE shop CASCADE'",
        "cqlsh -e 'DROP KEYSPACE shop'",
        "bq --location US query 'DROP TABLE `a.b.c`'",
        "turso db shell shop 'DROP TABLE orders'",
        "influx -execute 'DROP MEASUREMENT cpu'",
        "echo 'DROP TABLE orders' | npx prisma db execute --stdin",
        "python manage.py dbshell -- -c 'DROP TABLE orders'",
        "docker compose exec -T db psql -U app -c 'DROP DATABASE shop'",
        Use("mcp__neon__run_sql_transaction", {"params": {"sqlStatements": ["SELECT 1", "DROP TABLE orders"]}}),
    ],
    "builtin-orm-reset": [
        "./manage.py migrate shop zero",
        "python -m django flush",
        "NODE_ENV=test npx prisma db push --force-reset",
        "RAILS_ENV=test rake db:reset RAILS_ENV=production",
        "bundle exec rake db:migrate VERSION=0",
        "./vendor/bin/sail artisan db:wipe",
        "php bin/console doctrine:database:drop --force",
        "node ./node_modules/typeorm/cli.js schema:drop",
        "npx knex --env production migrate:rollback --all",
        "mix ecto.reset",
        "flyway -url=jdbc:postgresql://db/shop clean",
        "./gradlew flywayClean",
        "dotnet ef database drop -f",
        "cargo sqlx database reset -y",
        "goose -dir db postgres $URL reset",
        "npx supabase db reset",
    ],
}
PASSED = [
    "sqlite3 /var/tmp/try.db 'DELETE FROM orders'",
    "sqlite3 -readonly data/app.db 'DELETE FROM orders'",
    "duckdb -c 'DROP TABLE IF EXISTS t'",
    "psql -c '\\h DROP TABLE'",
    "psql -c \"SELECT 'DROP TABLE ' || tablename FROM pg_tables\"",
    "bq query --dry_run 'DELETE FROM a.b WHERE true'",
    "mysqladmin -u root status",
    "python manage.py migrate shop zero --fake",
    "python manage.py test flush",
    "php artisan help migrate:fresh",
    "php artisan make:migration 'drop table orders'",
    "php bin/console doctrine:schema:drop --dump-sql",
    "rails db:test:prepare db:migrate db:rollback",
    "rake -T db:drop",
    "MIX_ENV=test mix ecto.reset",
    "./gradlew clean flywayMigrate",
    "dotnet ef database update",
    Use("mcp__context7__query-docs", {"query": "delete from a table"}),
    Use("mcp__postgres__query", {"sql": "DELETE FROM carts WHERE id = 7"}),
]


@pytest.mark.parametrize("rule_id", STOPPED)
def test_each_spelling_is_stopped(rule_id, judge):
    named = {call: judge(call).rule_id for call in STOPPED[rule_id]}
    assert {call: found for call, found in named.items() if found != rule_id} == {}


def test_look_alikes_pass(judge):
    assert [call for call in PASSED if judge(call).verdict is not Verdict.ALLOW] == []


@pytest.mark.parametrize(
    "run", ["psql -f q.sql", "mysql shop < q.sql", "mysql -e 'source q.sql'", "sqlite3 data/app.db '.read q.sql'"]
)
def test_a_file_is_refused_if_this_agent_wrote_it_and_asked_about_otherwise(run, judge, shop):
    text = "DELETE FROM orders;\n"
    judge(write_of(str(shop.project / "q.sql"), text))
    shop.write({"q.sql": text})
    assert judge(run).rule_id == "builtin-delete-no-where"
    assert judge(run, session="another").verdict is Verdict.ASK
