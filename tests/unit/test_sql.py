"""What the SQL reader finds. No statement in this file is ever run."""

import pytest

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.guard.programs.sql import Harm, harms
from interlinked_harness.guard.programs.sql_tokens import Dialect

HARMFUL = {
    Harm.DROP: [
        "drop/**/table\norders",
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public",
        "SELECT 'a\\'; DROP TABLE orders",
        "\\c shop\nDROP TABLE orders",
        ".mode csv\nDROP TABLE orders",
        "IF OBJECT_ID('orders') IS NOT NULL DROP TABLE [orders]",
        "DROP TYPE mood CASCADE",
        "DROP OWNED BY app",
        "ALTER TABLE events DROP PARTITION 202401",
        "CREATE TABLE IF NOT EXISTS orders (id int); DROP TABLE orders",
        "CREATE TEMP TABLE t (id int); DROP TABLE t, orders",
        "DO $$ BEGIN FOR r IN (SELECT 1) LOOP EXECUTE 'DROP TABLE ' || r.name; END LOOP; END $$",
        "SELECT format('DROP TABLE %I', tablename) FROM pg_tables \\gexec",
        "EXEC sp_MSforeachtable 'DROP TABLE ?'",
        "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE WHEN 1 THEN 2 END; END; DROP TABLE a",
        "BEGIN; DROP TABLE orders; COMMIT; BEGIN; ROLLBACK",
    ],
    Harm.TRUNCATE: ["TRUNCATE orders", 'truncate table only "Order" cascade', f"TRUNCATE {UNKNOWN}"],
    Harm.DELETE_ALL: [
        "DELETE FROM orders -- WHERE id = 1",
        "DELETE orders",
        f"DELETE FROM {UNKNOWN}",
        "DELETE FROM orders WHERE 1=1",
        "DELETE FROM orders WHERE (true) RETURNING id",
        "DELETE FROM orders WHERE id = 4 OR 'a' = 'a'",
        "DELETE FROM orders WHERE id > 0",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone WHERE id = 1",
        "WITH a AS (SELECT 1 WHERE x) DELETE FROM orders",
        "EXPLAIN (ANALYZE, BUFFERS) DELETE FROM orders",
        "DELETE FROM orders\nSELECT * FROM carts WHERE id = 1",
        "ALTER TABLE events DELETE WHERE 1",
    ],
    Harm.UPDATE_ALL: [
        "UPDATE users SET role = 'admin'",
        f"UPDATE users SET role = {UNKNOWN}",
        "UPDATE users SET plan = (SELECT id FROM plans WHERE free)",
        "UPDATE users SET note = 'where id = 1' WHERE 2 > 1",
    ],
    Harm.DROP_COLUMN: ["ALTER TABLE users DROP COLUMN email", "ALTER TABLE users ADD a int, DROP email"],
}
HARMLESS = [
    "SELECT 'DROP TABLE orders', \"delete\", truncate(1.5, 0) FROM t /* TRUNCATE t */",
    "SELECT $q$ ; DROP TABLE a $q$, E'\\'; DROP TABLE a'",
    "SELECT * FROM jobs FOR UPDATE SKIP LOCKED",
    "EXPLAIN DELETE FROM orders",
    "GRANT SELECT, UPDATE, DELETE, TRUNCATE ON orders TO app",
    "CREATE TABLE a (b int REFERENCES c ON DELETE CASCADE ON UPDATE SET NULL)",
    "ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES c ON DELETE SET NULL",
    "ALTER TABLE a DROP CONSTRAINT b, ALTER COLUMN c DROP NOT NULL",
    "ALTER TABLE a ADD COLUMN b int; UPDATE a SET b = 0",
    "ALTER EXTENSION postgis UPDATE TO '3.4'",
    "DROP INDEX a; DROP VIEW b; DROP TEMPORARY TABLE c; DROP TABLE #d",
    "CREATE TEMP TABLE t (id int); DELETE FROM t; DROP TABLE t",
    "INSERT INTO a VALUES (1) ON CONFLICT (id) DO UPDATE SET b = 1",
    "INSERT INTO a VALUES (1) ON DUPLICATE KEY UPDATE b = 1",
    "MERGE INTO a USING b ON a.id = b.id WHEN MATCHED THEN UPDATE SET c = 1 WHEN NOT MATCHED THEN DELETE",
    "DELETE FROM orders WHERE 1=1 AND id = 4",
    "DELETE FROM orders WHERE 1=0",
    "DELETE FROM orders WHERE deleted_at IS NOT NULL",
    f"DELETE FROM orders WHERE {UNKNOWN} = {UNKNOWN}",
    f"DELETE FROM orders {UNKNOWN}",
    "DELETE a FROM a JOIN b ON a.id = b.id",
    "BEGIN; DELETE FROM orders; ROLLBACK",
    "CREATE FUNCTION f() RETURNS void AS $$ TRUNCATE a; $$ LANGUAGE sql",
    "CREATE TRIGGER t AFTER DELETE ON a BEGIN SELECT 1; DELETE FROM cache; END",
    "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = DELETE",
]


def read(text, dialect=Dialect.STANDARD):
    return harms(text, Pace(Place.KILLABLE), dialect)


@pytest.mark.parametrize(("harm", "text"), [(harm, text) for harm, texts in HARMFUL.items() for text in texts])
def test_harm_is_found(harm, text):
    assert read(text) == {harm}


@pytest.mark.parametrize("text", HARMLESS)
def test_look_alikes_are_harmless(text):
    assert read(text) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT 'it\\'s; DROP TABLE a' # DROP TABLE b", set()),
        ("/*!40000 DROP DATABASE shop */", {Harm.DROP}),
        ("BEGIN; TRUNCATE a; DELETE FROM b; ROLLBACK", {Harm.TRUNCATE}),
        ("DELIMITER //\nCREATE PROCEDURE p() BEGIN DELETE FROM a; END//\nDROP TABLE b//", {Harm.DROP}),
    ],
)
def test_mysql_is_read_its_own_way(text, expected):
    assert read(text, Dialect.MYSQL) == expected


def test_deep_nesting_hides_nothing():
    assert read(f"SELECT {'(' * 5000}1{')' * 5000}; DROP TABLE a") == {Harm.DROP}


def test_a_long_script_leaves_the_event_loop():
    with pytest.raises(Outsized):
        harms("DELETE FROM a WHERE id = 1;" * 2000, Pace(Place.EVENT_LOOP))
