"""What cannot be followed blocks its own table, by name and for good, and no other."""

import shutil

import pytest

from harness.servers import PASSWORD
from harness.workload import change_every_way

STATEMENTS = "SET SESSION binlog_format = STATEMENT"
PARTITIONED = (
    "PARTITION BY RANGE (id)"
    " (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN MAXVALUE)"
)
# For each cause: a pattern for the reason, and the statements.
CAUSES = {
    "add column": ("ALTER", ["ALTER TABLE t ADD w INT DEFAULT 3"]),
    "same shape, other meaning": ("ALTER", ["/* why */ alter table `t` MODIFY v INT UNSIGNED"]),
    "drop partition": ("ALTER", ["ALTER TABLE t DROP PARTITION p0"]),
    "exchanged into another table": (
        "ALTER",
        ["ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE spare"],
    ),
    "truncate": ("TRUNCATE", ["TRUNCATE t"]),
    "swapped by rename": ("RENAME", ["RENAME TABLE t TO old, spare TO t"]),
    "dropped": ("DROP", ["DROP TABLE spare, t"]),
    "minimal image": ("image", ["SET binlog_row_image = MINIMAL", "UPDATE t SET v = 0"]),
    "image without blobs": ("image", ["SET binlog_row_image = NOBLOB", "UPDATE t SET v = 0"]),
    "statement format": ("statement", [STATEMENTS, "UPDATE t SET v = v + 1"]),
}


def create_tables(db):
    columns = "(id INT PRIMARY KEY, v INT, note TEXT)"
    db.script(f"CREATE TABLE t {columns} {PARTITIONED}", f"CREATE TABLE spare {columns}")
    db.fill("t", 20, "n, n, 'note'")
    db.create("other", 20)


def assert_only_t_is_blocked(pipeline, reason, last_good):
    change_every_way(pipeline.database, "other")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", reason)
    pipeline.table("t").assert_holds(last_good)
    pipeline.assert_exact("other")


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("server", ["mysql-8.4", "mariadb"], indirect=True)
def test_blocked(db, pipeline, cause):
    reason, statements = CAUSES[cause]
    create_tables(db)
    pipeline.configure(source={"tables": f"{db.name}.t, {db.name}.other"})
    pipeline.sync()
    change_every_way(db)
    last_good = pipeline.source("t")
    with db.session() as session:
        session.script(*statements)
    assert_only_t_is_blocked(pipeline, reason, last_good)


@pytest.mark.parametrize("route", ["view", "trigger"])
def test_a_statement_that_writes_to_a_table_without_naming_it(db, pipeline, route):
    db.create("t", 20)
    if route == "view":
        db.sql("CREATE VIEW door AS SELECT * FROM t")
    else:
        db.create("door", 1)
        db.sql("CREATE TRIGGER pass AFTER UPDATE ON door FOR EACH ROW UPDATE t SET v = 0")
    pipeline.configure(source={"tables": f"{db.name}.t"})
    pipeline.sync()
    db.script(STATEMENTS, "UPDATE door SET v = 0", "SET SESSION binlog_format = ROW")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", "statement")


@pytest.mark.parametrize("server", ["mysql-8.4"], indirect=True)
def test_partial_json(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, doc JSON)")
    db.fill("t", 5, "n, JSON_OBJECT('a', 1, 'padding', REPEAT('x', 500))")
    db.create("other", 20)
    pipeline.sync()
    last_good = pipeline.source("t")
    db.sql("SET binlog_row_value_options = PARTIAL_JSON")
    db.sql("UPDATE t SET doc = JSON_SET(doc, '$.a', 2)")
    db.sql("SET binlog_row_value_options = ''")
    assert_only_t_is_blocked(pipeline, "JSON", last_good)


def test_a_blocking_transaction_is_left_out_whole(db, pipeline):
    create_tables(db)
    pipeline.sync()
    last_good = pipeline.source("t")
    with db.session() as session, session.transaction():
        session.script("DELETE FROM t WHERE id = 1", "UPDATE other SET v = 0 WHERE id = 20")
        session.script("SET binlog_row_image = MINIMAL", "UPDATE t SET v = 0")
    assert_only_t_is_blocked(pipeline, "image", last_good)


@pytest.mark.parametrize(
    ("rule", "statement"),
    [
        ("ON DELETE CASCADE", "DELETE FROM parent WHERE id = 1"),
        ("ON DELETE SET NULL", "DELETE FROM parent WHERE id = 1"),
        ("ON UPDATE CASCADE", "UPDATE parent SET id = 99 WHERE id = 1"),
    ],
)
def test_a_cascade_from_an_unsynced_parent(db, pipeline, rule, statement):
    db.create("parent", 20)
    db.create("other", 20)
    db.sql(
        f"CREATE TABLE t (id INT PRIMARY KEY, v INT, FOREIGN KEY (v) REFERENCES parent (id) {rule})"
    )
    db.fill("t", 10)
    pipeline.configure(source={"tables.exclude": f"{db.name}.parent"})
    pipeline.sync()
    db.script("INSERT INTO parent VALUES (50, 0)", "UPDATE parent SET v = 0")
    db.sql("INSERT INTO t VALUES (50, 50)")
    pipeline.sync()  # Nothing has cascaded yet.
    last_good = pipeline.source("t")
    db.sql(statement)
    assert_only_t_is_blocked(pipeline, "cascade|foreign", last_good)


def test_a_cascade_through_two_unsynced_tables(db, pipeline):
    db.create("top", 10)
    for table, parent in (("middle", "top"), ("t", "middle")):
        db.sql(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, v INT,"
            f" FOREIGN KEY (v) REFERENCES {parent} (id) ON DELETE CASCADE)"
        )
        db.fill(table, 10)
    pipeline.configure(source={"tables": f"{db.name}.t"})
    pipeline.sync()
    db.sql("DELETE FROM top WHERE id = 1")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", "cascade|foreign")


@pytest.mark.parametrize("columns", ["id INT, v INT", "id INT, v INT, UNIQUE KEY (id)"])
def test_no_usable_key(db, pipeline, columns):
    db.sql(f"CREATE TABLE t ({columns})")
    db.fill("t", 20)
    db.create("other", 20)
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", "ALTER TABLE")
    pipeline.assert_exact("other")
    db.sql("ALTER TABLE t ADD PRIMARY KEY (id)")
    pipeline.sync()
    pipeline.assert_exact("t")


def test_a_block_lasts_until_the_lake_table_is_removed(db, pipeline):
    create_tables(db)
    engine = pipeline.start(loaded=["t", "other"])
    last_good = pipeline.source("t")
    db.script("TRUNCATE t", "INSERT INTO t VALUES (1, 1, '')", "DELETE FROM other WHERE id = 20")
    pipeline.await_exact(engine, "other")
    engine.wait_until(lambda: pipeline.table("t").snapshots()[-1].phase == "blocked", "the block")
    engine.kill()
    shutil.rmtree(pipeline.state_folder)
    assert_only_t_is_blocked(pipeline, "TRUNCATE", last_good)
    pipeline.table("t").remove()
    pipeline.sync()
    pipeline.assert_exact("t", "other")


def test_ddl_during_the_load(db, pipeline):
    db.create("t", 3000)
    pipeline.configure(
        source={
            "scan.incremental.snapshot.chunk.size": 100,
            "scan.snapshot.max-rows-per-second": 500,
        }
    )
    engine = pipeline.launch("run", "--until-caught-up")
    engine.wait_until(pipeline.table("t").exists, "the first chunks")
    db.sql("ALTER TABLE t DROP v")
    engine.wait(status=1)
    assert pipeline.status("t", status=1)["phase"] == "blocked"


@pytest.mark.parametrize("server", ["mysql-8.4", "mysql-5.7", "mariadb"], indirect=True)
def test_unrelated_statements_are_passed_over(db, pipeline, cleanup):
    db.create("t", 20)
    elsewhere = db.server.create_database()
    cleanup.callback(elsewhere.drop)
    pipeline.configure(source={"tables": f"{db.name}.t"})
    pipeline.sync()
    elsewhere.create("t", 5)
    elsewhere.script("ALTER TABLE t ADD w INT", "TRUNCATE t", "DROP TABLE t")
    db.script(
        f"CREATE USER visitor IDENTIFIED BY '{PASSWORD}'",
        "GRANT SELECT ON t TO visitor",
        "DROP USER visitor",
        "FLUSH TABLES",
        "ANALYZE TABLE t",
        "CREATE TABLE t_copy LIKE t",
        "INSERT INTO t_copy SELECT * FROM t",
        "ALTER TABLE t_copy COMMENT 'ALTER TABLE t; DROP TABLE t'",
        "/* TRUNCATE t */ RENAME TABLE t_copy TO `t ``2`",
        "DROP TABLE `t ``2`",
        "CREATE VIEW w AS SELECT * FROM t",
        "CREATE PROCEDURE p() BEGIN TRUNCATE t; DELETE FROM t; END",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = NEW.v + 1",
        "SET SESSION binlog_rows_query_log_events = ON" if not db.server.is_mariadb else "DO 0",
    )
    change_every_way(db)
    log = pipeline.sync().log
    assert "IDENTIFIED" not in log
    pipeline.assert_exact("t")
