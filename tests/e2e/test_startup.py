"""Where each scan.startup.mode begins. The default, `initial`, is what the other files use."""

import time

import pytest

from harness.servers import POSITION_KINDS, parse_kind
from harness.workload import Bank, Writers, change_every_way

MODE = "scan.startup.mode"
OFFSET = "scan.startup.specific-offset"


def write_later_changes(db):
    """Leaves the rows that it touched, and only those, with a negative v."""
    db.script(
        "INSERT INTO t VALUES (100, -1), (101, -2)",
        "UPDATE t SET v = -v WHERE id = 1",
        "DELETE FROM t WHERE id IN (2, 101)",
        "UPDATE t SET id = 103, v = -v WHERE id = 3",
    )


def assert_only_later_changes(pipeline):
    assert len(pipeline.source("t", where="v < 0").rows) >= 3
    pipeline.assert_exact("t", where="v < 0")


def test_snapshot_loads_one_consistent_state_and_exits(db, pipeline):
    bank = Bank(db, accounts=2000)
    pipeline.configure(
        source={
            MODE: "snapshot",
            "scan.incremental.snapshot.chunk.size": 100,
            "scan.snapshot.max-rows-per-second": 1500,
        }
    )
    with Writers(db, bank.step):
        pipeline.launch("run").wait()
    bank.assert_balanced(pipeline.table("accounts"))


def test_snapshot_can_be_followed_by_streaming(db, pipeline):
    db.create("t", 20)
    pipeline.configure(source={MODE: "snapshot"})
    pipeline.launch("run").wait()
    pipeline.assert_exact("t")
    change_every_way(db)
    pipeline.configure(source={MODE: "initial"})
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")


@pytest.mark.parametrize("server", POSITION_KINDS, indirect=True)
def test_latest_offset_applies_only_to_the_first_start(db, pipeline):
    db.create("t", 20)
    pipeline.configure(source={MODE: "latest-offset"})
    pipeline.sync()
    write_later_changes(db)
    pipeline.sync()
    assert_only_later_changes(pipeline)


@pytest.mark.parametrize("kind", POSITION_KINDS)
def test_earliest_offset_begins_with_the_oldest_binlog(own_server, make_pipeline, kind):
    db = own_server(*parse_kind(kind)).create_database()
    db.create("t", 20)
    db.server.purge_binlogs()
    write_later_changes(db)
    db.script("FLUSH BINARY LOGS", "INSERT INTO t VALUES (200, -3)")
    pipeline = make_pipeline(db, source={MODE: "earliest-offset"})
    pipeline.sync()
    assert_only_later_changes(pipeline)


def test_earliest_offset_follows_a_table_from_its_creation(db, pipeline):
    db.server.purge_binlogs()  # What other tests wrote would take a minute to read.
    db.create("t", 20)
    change_every_way(db)
    pipeline.configure(source={MODE: "earliest-offset"})
    pipeline.sync()
    pipeline.assert_exact("t")


@pytest.mark.parametrize("server", POSITION_KINDS, indirect=True)
def test_specific_file_and_offset(db, pipeline):
    db.create("t", 20)
    file, offset = db.server.position()
    write_later_changes(db)
    pipeline.configure(
        source={MODE: "specific-offset", f"{OFFSET}.file": file, f"{OFFSET}.pos": offset}
    )
    pipeline.sync()
    assert_only_later_changes(pipeline)
    db.sql("INSERT INTO t VALUES (200, -3)")
    pipeline.sync()
    assert_only_later_changes(pipeline)


@pytest.mark.parametrize("server", ["mysql-8.4", "mariadb"], indirect=True)
def test_specific_gtid_set(db, pipeline):
    db.create("t", 20)
    pipeline.configure(source={MODE: "specific-offset", f"{OFFSET}.gtid-set": db.server.gtids()})
    write_later_changes(db)
    pipeline.sync()
    assert_only_later_changes(pipeline)


def test_a_specific_file_that_the_server_lacks_is_not_passed_over(db, pipeline):
    db.create("t", 20)
    pipeline.configure(
        source={MODE: "specific-offset", f"{OFFSET}.file": "binlog.777777", f"{OFFSET}.pos": 4}
    )
    assert "binlog.777777" in pipeline.sync(status=2).error


@pytest.mark.parametrize("server", POSITION_KINDS, indirect=True)
def test_timestamp(db, pipeline):
    db.create("t", 10)
    db.sql("FLUSH BINARY LOGS")
    db.fill("t", 10, first=11)
    moment = int(time.time()) + 1  # Events are dated in whole seconds.
    time.sleep(moment + 0.05 - time.time())
    write_later_changes(db)
    db.script("FLUSH BINARY LOGS", "INSERT INTO t VALUES (200, -3)")
    pipeline.configure(source={MODE: "timestamp", "scan.startup.timestamp-millis": moment * 1000})
    pipeline.sync()
    assert_only_later_changes(pipeline)


def test_a_time_whose_binlog_was_purged_is_refused(own_server, make_pipeline):
    server = own_server()
    db = server.create_database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    server.sql("FLUSH BINARY LOGS")
    server.sql("PURGE BINARY LOGS TO %s", server.position()[0])
    source = {"scan.startup.mode": "timestamp", "scan.startup.timestamp-millis": 10**12}
    assert "has purged its binlog" in make_pipeline(db, source=source).sync(status=2).log
