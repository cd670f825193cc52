"""What the binlog does not show reloads its own table, and no other."""

import shutil

import pytest

from harness.servers import PASSWORD
from harness.workload import change_every_way

STATEMENTS = "SET SESSION binlog_format = STATEMENT"
PARTITIONED = (
    "PARTITION BY RANGE (id)"
    " (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN MAXVALUE)"
)
# For each cause: what the reason says, and the statements.
CAUSES = {
    "drop partition": ("DROP PARTITION", ["ALTER TABLE t DROP PARTITION p0"]),
    "truncate partition": ("TRUNCATE PARTITION", ["ALTER TABLE t TRUNCATE PARTITION p1"]),
    "exchange partition": ("EXCHANGE", ["ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE spare"]),
    "swapped by rename": ("spare", ["RENAME TABLE t TO old, spare TO t"]),
    "statement format": ("statement", [STATEMENTS, "UPDATE t SET v = v + 1"]),
}


def create_tables(db):
    columns = "(id INT PRIMARY KEY, v INT, note TEXT)"
    db.script(f"CREATE TABLE t {columns} {PARTITIONED}", f"CREATE TABLE spare {columns}")
    db.fill("t", 20, "n, n, 'note'")
    db.fill("spare", 3, "n, -n, 'spare'")
    db.create("other", 20)


def assert_only_t_is_reloaded(pipeline, reason, last_good):
    change_every_way(pipeline.database, "other")
    pipeline.sync()
    pipeline.assert_exact("t", "other")
    reload = pipeline.assert_reloaded("t", reason)
    pipeline.table("t").assert_holds(last_good, pipeline.table("t").tags()[reload["tag"]])
    assert pipeline.reloads()["other"] == 0


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize(
    "server", ["mysql-8.4", pytest.param("mariadb", marks=pytest.mark.slow)], indirect=True
)
def test_reloaded(db, pipeline, cause):
    reason, statements = CAUSES[cause]
    create_tables(db)
    pipeline.configure(source={"tables": f"{db.name}.t, {db.name}.other"})
    pipeline.sync()
    change_every_way(db)
    last_good = pipeline.source("t")
    with db.session() as session:
        session.script(*statements)
    assert_only_t_is_reloaded(pipeline, reason, last_good)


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
    pipeline.sync()
    pipeline.assert_exact("t")
    pipeline.assert_reloaded("t", "statement")


def test_the_transaction_that_causes_a_reload_is_left_out_whole(db, pipeline):
    create_tables(db)
    pipeline.sync()
    last_good = pipeline.source("t")
    with db.session() as session:
        session.sql("SET SESSION binlog_format = MIXED")
        with session.transaction():
            # UUID() makes the server log rows; the second statement is logged as it is.
            session.script("UPDATE t SET note = UUID() WHERE id = 1", "UPDATE t SET v = 0")
    assert_only_t_is_reloaded(pipeline, "statement", last_good)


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


def test_a_block_is_kept_in_the_lake(db, pipeline):
    db.create("t", 20)
    db.create("other", 20)
    pipeline.sync()
    last_good = pipeline.source("t")
    db.script("ALTER TABLE t DROP PRIMARY KEY", "DELETE FROM t WHERE id = 1")
    change_every_way(db, "other")
    pipeline.sync(status=1)
    shutil.rmtree(pipeline.state_folder)
    pipeline.assert_blocked("t", "ALTER TABLE")
    pipeline.table("t").assert_holds(last_good)
    pipeline.assert_exact("other")
    db.sql("ALTER TABLE t ADD PRIMARY KEY (id)")
    pipeline.sync()
    pipeline.assert_exact("t")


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
    assert pipeline.reloads() == {"t": 0}
