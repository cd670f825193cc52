"""Ways in which change capture goes wrong in the field, as far as no other file tests them."""

import struct

import pytest

from harness.checks import Checker
from harness.lakes import both_lakes, lakes
from harness.rows import Rows
from harness.servers import PASSWORD
from harness.workload import change_every_way

slow = pytest.mark.slow
PLAIN = "id INT PRIMARY KEY, v INT", "n, n"
# For each table: its columns and values, the reloads that it may cost, and what happens to it.
STORIES = {
    "defaults": (
        *PLAIN,
        0,
        [
            "ALTER TABLE {} ADD a INT DEFAULT 7",
            "ALTER TABLE {} ADD b INT NOT NULL",
            "ALTER TABLE {} ALTER a SET DEFAULT 9",
            "INSERT INTO {} (id, b) VALUES (0, 1)",
        ],
    ),
    "default_of_the_moment": (
        *PLAIN,
        1,
        [
            "SET time_zone = '+05:30'",
            "ALTER TABLE {} ADD c DATETIME DEFAULT CURRENT_TIMESTAMP",
            "ALTER TABLE {} ADD d TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3)",
        ],
    ),
    "renamed": (*PLAIN, 0, ["ALTER TABLE {} RENAME COLUMN v TO w"]),
    "moved_and_moved_back": (
        *PLAIN,
        0,
        [
            "INSERT INTO {} VALUES (21, 100)",
            "ALTER TABLE {} MODIFY v INT FIRST",
            "INSERT INTO {} VALUES (200, 22)",
            "ALTER TABLE {} MODIFY v INT AFTER id",
        ],
    ),
    "changed_around_ddl": (
        *PLAIN,
        0,
        ["INSERT INTO {} VALUES (0, 0)", "ALTER TABLE {} ADD w INT", "UPDATE {} SET w = 2"],
    ),
    "date_to_datetime": (
        "id INT PRIMARY KEY, v DATE",
        "n, DATE '1960-02-20' + INTERVAL n DAY",
        0,
        ["ALTER TABLE {} MODIFY v DATETIME"],
    ),
    "rounded": (
        "id INT PRIMARY KEY, v DECIMAL(6,3)",
        "n, 1.256",
        1,
        ["ALTER TABLE {} MODIFY v DECIMAL(6,1)"],
    ),
    "labels_reordered": (
        "id INT PRIMARY KEY, v ENUM('a', 'b', 'c')",
        "n, 1 + n % 3",
        0,
        ["ALTER TABLE {} MODIFY v ENUM('c', 'a', 'b')", "UPDATE {} SET v = 1 WHERE id < 4"],
    ),
    "no_longer_generated": (
        "id INT PRIMARY KEY, v INT, g INT AS (v * 2) STORED",
        "n, n, NULL",
        0,
        ["ALTER TABLE {} MODIFY g INT", "UPDATE {} SET v = 0 WHERE id < 4"],
    ),
    "virtual_added": (*PLAIN, 1, ["ALTER TABLE {} ADD w INT AS (id * 10) VIRTUAL"]),
    "truncated": (*PLAIN, 0, ["TRUNCATE {}", "INSERT INTO {} VALUES (1, 5), (50, 5)"]),
    "keys_shifted": (*PLAIN, 0, ["UPDATE {} SET id = id + 100"]),
}


@lakes("iceberg", slow=["paimon"])
@pytest.mark.parametrize("engine_is", ["stopped", pytest.param("running", marks=slow)])
def test_old_rows_follow_the_source_through_ddl(db, pipeline, engine_is):
    for table, (columns, values, *_) in STORIES.items():
        db.sql(f"CREATE TABLE {table} ({columns})")
        if values.endswith(", NULL"):
            db.sql(f"INSERT INTO {table} (id, v) VALUES (1, 1), (2, 2), (7, 7)")
        else:
            db.fill(table, 20, values)
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    engine = pipeline.start(loaded=STORIES) if engine_is == "running" else pipeline.sync()
    for table, (*_, statements) in STORIES.items():
        db.script(*(statement.format(table) for statement in statements))
    if engine_is == "running":
        engine.wait_for_log("truncated: ")
        engine.stop()
    pipeline.sync()
    pipeline.assert_exact(*STORIES)
    for table, reloads in pipeline.reloads().items():
        assert reloads <= STORIES[table][2] * (2 if engine_is == "running" else 1), table


@lakes("iceberg", slow=["paimon"])
def test_a_name_used_again_starts_empty(db, pipeline):
    db.create("t", 2)
    pipeline.sync()
    db.script(
        "ALTER TABLE t RENAME COLUMN v TO w", "ALTER TABLE t DROP w", "ALTER TABLE t ADD w INT"
    )
    pipeline.sync()
    pipeline.table("t").assert_holds(
        Rows(["id", "w__dropped_1", "w"], [(1, 1, None), (2, 2, None)])
    )


@slow
@both_lakes
@pytest.mark.parametrize("server", ["mysql-8.4"], indirect=True)
def test_a_change_of_password_is_passed_over_and_reaches_no_file(db, pipeline, cleanup):
    db.create("t", 20)
    pipeline.sync()
    db.sql("CREATE USER rotated IDENTIFIED BY 'the first'")
    cleanup.callback(db.sql, "DROP USER rotated")
    db.sql("ALTER USER rotated IDENTIFIED BY %s RETAIN CURRENT PASSWORD", PASSWORD)
    db.sql("FLUSH TABLES")
    change_every_way(db)
    pipeline.sync()
    pipeline.assert_exact("t")
    assert pipeline.reloads() == {"t": 0}
    stored = db.value("SELECT HEX(authentication_string) FROM mysql.user WHERE user = 'rotated'")
    digest = bytes.fromhex(stored)[-43:]
    for path in pipeline.folder.rglob("*"):
        assert path.is_dir() or digest not in path.read_bytes(), path


@slow
@both_lakes
def test_an_event_of_an_unknown_type_is_never_skipped(own_server, make_pipeline):
    db = own_server("mysql-8.4", options=["--binlog-checksum=NONE"]).create_database()
    db.create("t", 20)
    pipeline = make_pipeline(db)
    pipeline.sync()
    name, start = db.server.position()
    db.script("INSERT INTO t VALUES (50, 0)", "FLUSH BINARY LOGS")
    events = db.sql("SHOW BINLOG EVENTS IN %s FROM %s", name, start)
    [offset] = [event[1] for event in events if event[2] == "Write_rows"]
    with (db.server.data / name).open("r+b") as binlog:
        binlog.seek(offset + 4)  # The type follows the timestamp.
        binlog.write(struct.pack("B", 99))
    pipeline.sync()
    pipeline.assert_exact("t")
    pipeline.assert_reloaded("t", "type 99")


@slow
@both_lakes
def test_a_gap_is_critical_until_a_reload_has_removed_the_deleted_rows(own_server, make_pipeline):
    db = own_server().create_database()
    db.create("t", 20)
    pipeline = make_pipeline(db)
    pipeline.sync()
    change_every_way(db)
    db.server.purge_binlogs()
    check = Checker(pipeline.folder, pipeline.file)
    check.fires("binlog-purged", "CRITICAL")
    pipeline.sync()
    pipeline.assert_exact("t")
    pipeline.assert_reloaded("t", "purged")
    check.passes("binlog-purged")


@lakes("iceberg", "iceberg equality", "paimon fixed", "paimon dynamic")
@slow
def test_a_row_moves_to_the_next_days_partition(db, pipeline, lake_kind):
    """Paimon has no transforms, so there the day is a generated column."""
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, ts DATETIME, day DATE AS (DATE(ts)) STORED)")
    db.sql("INSERT INTO t (id, ts) VALUES (1, '2024-02-28 23:59:59'), (2, '2024-02-29')")
    spec = "day(ts)" if lake_kind.startswith("iceberg") else "day"
    pipeline.configure(sink={"partition.key": f"{db.name}.t:{spec}"})
    pipeline.sync()
    for moves in (1, 2):
        db.script(*["UPDATE t SET ts = ts + INTERVAL 1 DAY"] * moves)
        pipeline.sync()
        pipeline.assert_exact("t")


@lakes("iceberg", "iceberg equality", "paimon fixed", "paimon dynamic")
@slow
def test_a_kill_just_after_a_commit_doubles_nothing(db, pipeline):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    table = pipeline.table("t")
    before = table.stored_files()
    with db.transaction():
        change_every_way(db)
    engine.wait_until(
        lambda: any(
            path.name.startswith("snapshot-") or path.name.endswith(".metadata.json")
            for path in table.stored_files() - before
        ),
        "the commit",
        interval=0,
    )
    engine.kill()
    pipeline.sync()
    pipeline.assert_exact("t")
    assert pipeline.status("t")["changes"] == 8
