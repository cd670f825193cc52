"""Changes that are hard on a lake, in each catalog and delete mode, and beside other engines."""

import pytest

from harness.lakes import every_way_of_writing, iceberg_only, lakes
from harness.workload import Bank, Writers, change_every_way

every_catalog_and_way = lakes(
    "iceberg",
    "iceberg equality",
    "iceberg jdbc",
    "iceberg jdbc equality",
    "paimon fixed",
    slow=["paimon dynamic"],
)


@every_catalog_and_way
def test_each_snapshot_keeps_its_rows(db, pipeline):
    db.create("t", 200)
    table = pipeline.table("t")
    history = []
    for statements in (
        [],
        ["UPDATE t SET id = id + 1000"],
        ["UPDATE t SET v = 1", "UPDATE t SET v = 2", "UPDATE t SET v = 3 WHERE id % 2 = 0"],
        ["INSERT INTO t VALUES (1, 1)", "DELETE FROM t WHERE id = 1"],
        ["DELETE FROM t WHERE id < 1100", "INSERT INTO t VALUES (1001, 7)"],
        ["UPDATE t SET id = id + 1 ORDER BY id DESC"],
        ["DELETE FROM t"],
        ["INSERT INTO t VALUES (1002, 8)"],
    ):
        db.script(*statements)
        pipeline.sync()
        history.append((pipeline.source("t"), table.snapshots()[-1]))
    for rows, snapshot in history:
        table.assert_holds(rows, snapshot)
    table.remove()
    assert "t: loaded" in pipeline.sync().log
    pipeline.assert_exact("t")


@iceberg_only
@pytest.mark.parametrize("mode", ["position", "equality"])
def test_the_delete_mode_decides_the_kind_of_delete_file(db, pipeline, mode):
    db.create("t", 20)
    pipeline.configure(sink={"delete-mode": mode})
    pipeline.sync()
    change_every_way(db)
    pipeline.sync()
    table = pipeline.table("t").load()
    kinds = {
        entry.data_file.content.name
        for manifest in table.current_snapshot().manifests(table.io)
        for entry in manifest.fetch_manifest_entry(table.io)
    }
    assert kinds == {"DATA", f"{mode.upper()}_DELETES"}
    assert table.format_version == 2
    assert table.schema().identifier_field_names() == {"id"}


@every_way_of_writing
def test_a_key_changes_only_in_case_or_padding(db, pipeline):
    db.sql("CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT)")
    db.insert("t", [("ant", 1), ("bee", 2), ("cat", 3), ("elk", 4)])
    pipeline.sync()
    db.script(
        "UPDATE t SET id = 'ANT' WHERE id = 'ant'",
        "UPDATE t SET id = 'bee  ' WHERE id = 'bee'",
        "REPLACE INTO t VALUES ('CÄT', 5)",
        "DELETE FROM t WHERE id = 'ELK'",
    )
    pipeline.sync()
    pipeline.assert_exact("t")


@every_way_of_writing
def test_versions_of_one_key_flushed_apart_within_one_commit(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, padding TEXT)")
    pipeline.configure(pipeline={"memory-limit": "16MiB", "checkpoint.interval": "1h"})
    pipeline.sync()
    db.fill("t", 1000, "n, 0, REPEAT(MD5(n), 250)")
    db.script("UPDATE t SET v = 1", "UPDATE t SET v = 2", "DELETE FROM t WHERE id % 3 = 0")
    pipeline.sync()
    pipeline.assert_exact("t")


@iceberg_only
def test_table_properties_reach_the_table(db, pipeline):
    db.create("t", 20)
    properties = {"owner": 'data "team"', "write.metadata.previous-versions-max": "2"}
    pipeline.configure(sink={f"table.properties.{key}": text for key, text in properties.items()})
    for number in range(4):
        db.sql("UPDATE t SET v = %s", number)
        pipeline.sync()
    table = pipeline.table("t").load()
    assert properties.items() <= table.properties.items()
    assert len(table.metadata.metadata_log) == 2
    pipeline.assert_exact("t")


@every_catalog_and_way
def test_another_engine_rewrites_and_expires_between_commits(db, pipeline):
    db.create("t", 2000)
    table = pipeline.table("t")
    engine = pipeline.start(loaded=["t"])
    change_every_way(db)
    pipeline.await_exact(engine, "t")
    assert table.rewrite()
    db.script("UPDATE t SET v = 0 WHERE id % 7 = 0", "DELETE FROM t WHERE id % 11 = 0")
    pipeline.await_exact(engine, "t")
    engine.stop()

    # Now no snapshot of ours is left to tell the position.
    assert table.rewrite()
    table.expire_snapshots()
    assert [snapshot.phase for snapshot in table.snapshots()] == [None]
    rows = pipeline.source("t")
    db.sql("UPDATE t SET id = id + 5000 WHERE id % 13 = 0")
    if pipeline.lake.SETTINGS["type"] == "paimon":
        # It has no other place for a position that changes together with the rows.
        pipeline.sync(status=1)
        pipeline.assert_blocked("t", "expired the last snapshot")
        table.assert_holds(rows)
        return
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")


@every_way_of_writing
def test_another_engine_rewrites_under_changes_not_yet_committed(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, padding TEXT)")
    db.fill("t", 2000, "n, n, REPEAT(MD5(n), 250)")
    pipeline.configure(pipeline={"memory-limit": "16MiB", "checkpoint.interval": "1h"})
    pipeline.sync()
    table = pipeline.table("t")
    files = set(table.folder.rglob("*.parquet"))
    engine = pipeline.start()
    db.sql("UPDATE t SET v = -v WHERE id > 100")
    engine.wait_until(lambda: set(table.folder.rglob("*.parquet")) > files, "a flush")
    assert table.rewrite()
    engine.stop()
    pipeline.sync()
    pipeline.assert_exact("t")


@lakes("iceberg jdbc", "iceberg jdbc equality")
def test_another_engine_rewrites_beside_the_stream(db, pipeline):
    """In a jdbc catalog: Java's hadoop catalog can overwrite a commit that it races with."""
    bank = Bank(db, accounts=1000)
    pipeline.configure(pipeline={"checkpoint.interval": "1s"})
    table = pipeline.table("accounts")
    engine = pipeline.start(loaded=["accounts"])
    for seed in range(3):
        with Writers(db, bank.step, seed):
            commits = len(table.snapshots())
            engine.wait_until(lambda n=commits: len(table.snapshots()) > n, "our next commit")
            has_won = table.rewrite()
        if not has_won:  # On a slow machine it would lose to a busy stream for ever.
            engine.wait_until(table.rewrite, "a rewrite to get in")
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    bank.assert_balanced(table)


@lakes("iceberg jdbc", "paimon")
def test_a_rollback_by_another_engine_is_streamed_again(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    table = pipeline.table("t")
    first = table.snapshots()[-1]
    change_every_way(db)
    pipeline.sync()
    table.roll_back(first)
    pipeline.sync()
    pipeline.assert_exact("t")
