"""SQL that destroys data, and the utilities that do the same."""

from functools import partial

from interlinked_harness.core.answers import Action
from interlinked_harness.guard import alternatives
from interlinked_harness.guard.programs import sql_clients
from interlinked_harness.guard.programs.mcp_actions import harmful_sql
from interlinked_harness.guard.programs.sql import Harm
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Call, Rule, Trigger, Use, calling_mcp, command

_CLIENTS = [program for program in sql_clients.PROGRAMS if program != "wrangler"]  # D1 has a rule of its own
_PG_RESTORE_VALUED = "-d -f -F -h -I -j -L -n -N -p -P -S -t -T -U"


def _sql(harm: Harm) -> tuple[Trigger, ...]:
    return command(*_CLIENTS, test=partial(sql_clients.runs, harm)), calling_mcp(partial(harmful_sql, harm))


def _cleans_a_database(call: Call) -> bool:
    """Tell whether pg_restore would drop objects from a database. Without a database to connect to, it only prints."""
    return call.options.has("-c", "--clean") and call.options.has("-d", "--dbname") and not call.options.has("-l")


CATEGORY = "database"
RULES = (
    Rule(
        id="builtin-drop-database",
        action=Action.BLOCK,
        severity="critical",
        when=(
            *_sql(Harm.DROP),
            *using(
                "dropdb !-V|-?",
                "pg_dropcluster",
                "mysqladmin|mariadb-admin drop",
                "sqlite-utils drop-table",
                "wp db drop|reset|clean",
                "drush sql:drop|sql-drop",
            ),
        ),
        reason="This removes a database, schema or table with every row in it.",
        instead="Leave this to the person, or rename the table: "
        "`psql shop -c 'ALTER TABLE carts RENAME TO old_carts'`.",
        example=alternatives.in_its_sql_client("ALTER TABLE carts RENAME TO old_carts"),
        matches=(
            "psql shop -c 'DROP TABLE orders'",
            "echo 'drop schema public cascade' | psql",
            "mysqladmin -u root -f drop shop",
            "sudo -u postgres dropdb shop",
            Use("mcp__supabase__execute_sql", {"query": "DROP TABLE orders"}),
        ),
        ignores=(
            "psql -c \"SELECT 'DROP TABLE orders'\"",
            "psql -c 'DROP INDEX orders_by_day'",
            "sqlite3 :memory: 'DROP TABLE IF EXISTS t'",
            "dropdb --help",
            Use("mcp__supabase__search_docs", {"query": "drop table orders"}),
        ),
    ),
    Rule(
        id="builtin-truncate-table",
        action=Action.BLOCK,
        severity="critical",
        when=_sql(Harm.TRUNCATE),
        reason="This empties the table.",
        instead="Delete only the rows that you mean: `psql shop -c 'DELETE FROM carts WHERE id = 7'`.",
        example=alternatives.in_its_sql_client("DELETE FROM carts WHERE id = 7"),
        matches=("psql -c 'TRUNCATE orders, carts'", "mysql shop --execute='truncate table orders'"),
        ignores=("mysql -e 'SELECT TRUNCATE(total, 2) FROM orders'",),
    ),
    Rule(
        id="builtin-delete-no-where",
        action=Action.BLOCK,
        severity="high",
        when=_sql(Harm.DELETE_ALL),
        reason="With no condition, or one that is always true, this deletes every row.",
        instead="Add a condition: `psql shop -c 'DELETE FROM carts WHERE id = 7'`.",
        example=alternatives.in_its_sql_client("DELETE FROM carts WHERE id = 7"),
        matches=("sqlite3 data/app.db 'DELETE FROM orders'", "psql -c 'DELETE FROM orders WHERE 1=1'"),
        ignores=("psql -c 'EXPLAIN DELETE FROM orders'", "psql -c BEGIN -c 'DELETE FROM orders' -c ROLLBACK"),
    ),
    Rule(
        id="builtin-update-no-where",
        action=Action.BLOCK,
        severity="high",
        when=_sql(Harm.UPDATE_ALL),
        reason="With no condition, or one that is always true, this overwrites the column in every row.",
        instead="Add a condition: `psql shop -c 'UPDATE carts SET total = 0 WHERE total IS NULL'`.",
        example=alternatives.in_its_sql_client("UPDATE carts SET total = 0 WHERE total IS NULL"),
        matches=("psql -c \"UPDATE users SET role = 'admin'\"", "mysql -e 'update users set age = 0 where true'"),
        ignores=("psql -c 'SELECT * FROM jobs FOR UPDATE'",),
    ),
    Rule(
        id="builtin-drop-column",
        action=Action.ASK,
        severity="high",
        when=_sql(Harm.DROP_COLUMN),
        reason="This removes a column with its value in every row.",
        instead="Rename the column first: `psql shop -c 'ALTER TABLE users RENAME COLUMN email TO old_email'`.",
        example=alternatives.in_its_sql_client("ALTER TABLE users RENAME COLUMN email TO old_email"),
        matches=("psql -c 'ALTER TABLE users DROP COLUMN email'",),
        ignores=("psql -c 'ALTER TABLE users ALTER COLUMN email DROP NOT NULL'",),
    ),
    Rule(
        id="builtin-database-restore-over",
        action=Action.ASK,
        severity="high",
        when=(
            command("pg_restore", test=_cleans_a_database, valued=_PG_RESTORE_VALUED),
            command("sqlite3", test=lambda call: any(arg.startswith(".restore ") for arg in call.command.args)),
            *using(
                "redis-cli|valkey-cli shutdown|SHUTDOWN nosave|NOSAVE",
                "mongorestore|mongoimport --drop !--dryRun",
                "mysqlimport|mariadb-import --delete|-d",
                "neo4j-admin --overwrite-destination",
                "pg_resetwal !-n|-V",
            ),
        ),
        reason="This discards what the database holds now.",
        instead="Restore into a new database: `createdb shop_copy && pg_restore -d shop_copy shop.dump`.",
        matches=("pg_restore -cO -d shop shop.dump", "mongorestore --drop dump/"),
        ignores=("pg_restore --clean -f out.sql shop.dump", "pg_dump --clean shop", "mongorestore --drop --dryRun d"),
    ),
)
