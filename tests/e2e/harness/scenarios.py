"""What every kind of storage and catalog has to live through."""

import signal
import time

from .iceberg import IcebergLake
from .shards import create_shards
from .workload import change_every_way


def truncate_resync_and_compact(pipeline, engine, first_snapshot):
    """For an exact table `t`, of (id, v, ...), whose upkeep is hastened. Stops the engine."""
    db, table = pipeline.database, pipeline.table("t")
    before = pipeline.source("t")
    db.script("TRUNCATE TABLE t", "INSERT INTO t (id, v) VALUES (1, 1), (2, 2)")
    pipeline.await_exact(engine, "t")
    assert any(sorted(table.tag_rows(tag).rows) == sorted(before.rows) for tag in table.tags())
    db.script("SET sql_log_bin = 0", "INSERT INTO t (id, v) VALUES (3, 3)", "SET sql_log_bin = 1")
    pipeline.launch("verify").wait(1)
    pipeline.launch("resync", tables=["t"]).wait()
    pipeline.await_exact(engine, "t")
    pipeline.launch("verify").wait()
    engine.stop()

    for value in range(3):
        db.sql("UPDATE t SET v = %s", value)
        pipeline.sync()
    pipeline.compact("--full")
    pipeline.assert_exact("t")
    assert len(table.files()) == 1
    assert first_snapshot not in table.snapshots()


def merge_beside_a_java_compaction(pipeline):
    db = pipeline.database
    shards = create_shards(pipeline, count=4, into=db.name)
    engine = pipeline.start()
    shards.await_exact(engine)
    change_every_way(db, "s_0")
    shards.await_exact(engine)
    shards.table.rewrite()
    # Paimon's own compaction drops the position, so our snapshot before it has to stay.
    if isinstance(pipeline.lake, IcebergLake):
        shards.table.expire_snapshots()
    db.script("TRUNCATE s_1", "INSERT INTO s_1 VALUES (1, 11)")
    for number in range(4):
        db.sql(f"ALTER TABLE s_{number} ADD w INT DEFAULT {number}")
    change_every_way(db, "s_2")
    shards.await_exact(engine)
    shards.table.rewrite()
    db.script("SET sql_log_bin = 0", "DELETE FROM s_3 WHERE id = 7", "SET sql_log_bin = 1")
    assert f"{db.name}.s_3" in pipeline.launch("verify").wait(1).output
    pipeline.launch("resync", tables=["s_3"]).wait()
    engine.kill()
    change_every_way(db, "s_3")
    pipeline.sync()
    shards.assert_exact()
    pipeline.launch("verify").wait()


def wait_out_an_outage(pipeline, begin, end):
    """Of a plain and a merged table. `begin` and `end` switch the outage on and off."""
    db = pipeline.database
    shards = create_shards(pipeline, count=2, into=db.name)
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    shards.await_exact(engine)
    begin()
    change_every_way(db, "s_0")
    change_every_way(db)
    engine.wait_until(lambda: engine.log.count("starting again") >= 2, "two more starts", 180)
    db.sql("DELETE FROM s_1 WHERE id = 1")
    end()
    shards.await_exact(engine)
    pipeline.await_exact(engine, "t")
    engine.stop()
    shards.assert_exact()
    assert set(pipeline.reloads().values()) == {0}


def stop_in_an_outage(pipeline, begin, has_failed, end):
    """`has_failed` tells when a request has met the outage."""
    pipeline.database.create("stopped", 20)
    engine = pipeline.start(loaded=["stopped"])
    pipeline.await_exact(engine, "stopped")
    begin()
    change_every_way(pipeline.database, "stopped")
    engine.wait_until(has_failed, "a request to fail")
    asked = time.monotonic()
    engine.send_signal(signal.SIGTERM)
    assert engine.end() == 1, "it could not commit what it had read"
    assert time.monotonic() - asked < 40, "the retries alone would take a minute or two"
    end()
    pipeline.sync()
    pipeline.assert_exact("stopped")
