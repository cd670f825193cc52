"""Compaction, snapshot expiry and orphan removal inside the engine, which need no setting."""

import itertools
import os
import random
import shutil
import time

import pytest

from harness.lakes import both_lakes, lakes, paimon_only, table_properties
from harness.workload import Bank, Writers, change_every_way

DAY = 24 * 3600
# With default options: Paimon's num-sorted-run.stop-trigger, and Iceberg's files in a partition.
MOST_RUNS = 8
MOST_FILES = 30


def assert_waits_past(stop_trigger, table):
    """As in Paimon, a commit may take a bucket past the trigger, but none may then follow."""
    for snapshot, following in itertools.pairwise([*table.snapshots(), None]):
        if not (following and following.is_upkeep):
            assert max(table.sorted_runs(snapshot).values(), default=0) <= stop_trigger, snapshot


def assert_bounded(pipeline, table):
    """In every snapshot, not only the last."""
    snapshots = table.snapshots()
    assert any(snapshot.is_upkeep for snapshot in snapshots)
    if pipeline.lake.SETTINGS["type"] == "paimon":
        assert_waits_past(MOST_RUNS, table)
    else:
        assert max(len(table.files(snapshot)) for snapshot in snapshots) <= MOST_FILES


@lakes("iceberg", "paimon dynamic", slow=["iceberg equality", "paimon fixed"])
def test_files_stay_few_beside_the_stream(db, pipeline):
    bank = Bank(db, accounts=1500)
    pipeline.configure(pipeline={"checkpoint.interval": "100ms"})
    table = pipeline.table("accounts")
    with Writers(db, bank.step, pause=0.01):
        engine = pipeline.start(loaded=["accounts"])
        engine.wait_until(lambda: len(table.commits()) > 45, "many commits", interval=0.5)
    pipeline.await_exact(engine, "accounts")
    assert "upkeep failed" not in engine.stop().log
    assert_bounded(pipeline, table)
    bank.assert_balanced(table)


@lakes("iceberg", "paimon", slow=["iceberg equality", "paimon dynamic"])
def test_files_stay_few_for_those_who_only_run_until_caught_up(db, make_pipeline):
    db.create("t", 200)
    pipeline = make_pipeline(db, build="release")
    for turn in range(35):
        db.sql("UPDATE t SET v = v + 1 WHERE id %% 35 = %s", turn)
        pipeline.sync()
    pipeline.assert_exact("t")
    assert_bounded(pipeline, pipeline.table("t"))


@paimon_only
def test_the_tables_own_triggers_hold(db, pipeline):
    bank = Bank(db, accounts=500)
    options = {"num-sorted-run.compaction-trigger": 2, "num-sorted-run.stop-trigger": 3}
    pipeline.configure(sink=table_properties(options), pipeline={"checkpoint.interval": "100ms"})
    table = pipeline.table("accounts")
    with Writers(db, bank.step):
        engine = pipeline.start(loaded=["accounts"])
        engine.wait_until(lambda: len(table.commits()) > 15, "many commits")
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    pipeline.sync()
    assert_waits_past(3, table)


@paimon_only
def test_a_write_only_table_is_left_to_another_job(db, pipeline):
    db.create("t", 20)
    pipeline.hasten_upkeep()
    pipeline.configure(sink=table_properties({"write-only": "true"}))
    for _ in range(7):
        db.sql("UPDATE t SET v = v + 1")
        pipeline.sync()
    table = pipeline.table("t")
    assert table.snapshots()[0].id == 1 and table.commits() == table.snapshots()
    pipeline.assert_exact("t")


@lakes("iceberg", "paimon dynamic")
def test_expiry_frees_files_but_keeps_those_of_a_tag(db, pipeline):
    bank = Bank(db, accounts=500)
    pipeline.hasten_upkeep()
    table = pipeline.table("accounts")
    pipeline.sync()
    tagged_rows, tagged = pipeline.source("accounts"), table.tag("month-end")
    db.sql("UPDATE accounts SET id = -id")
    pipeline.sync()
    doomed = {file.path for file in table.files()} - {file.path for file in table.files(tagged)}
    assert doomed
    db.sql("UPDATE accounts SET id = -id")
    with Writers(db, bank.step):
        engine = pipeline.start()
        engine.wait_until(lambda: not any(path.exists() for path in doomed), "files to be freed")
    engine.stop()
    pipeline.sync()
    pipeline.assert_exact("accounts")
    table.assert_holds(tagged_rows, tagged)


@both_lakes
def test_the_position_outlives_expiry(db, pipeline):
    db.create("t", 20)
    pipeline.hasten_upkeep()
    pipeline.sync()
    table = pipeline.table("t")
    first = table.snapshots()[0]
    for _ in range(8):
        db.sql("UPDATE t SET v = v + 1")
        pipeline.sync()
    assert first not in table.snapshots()
    shutil.rmtree(pipeline.state_folder)
    change_every_way(db)
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")


@lakes("iceberg", "paimon dynamic")
@pytest.mark.parametrize("command", [["run", "--until-caught-up"], ["compact"]], ids=lambda c: c[0])
def test_orphan_removal_takes_old_strays_only(db, pipeline, command):
    db.create("t", 200)
    pipeline.sync()
    table = pipeline.table("t")
    tagged_rows, tagged = pipeline.source("t"), table.tag("kept")
    change_every_way(db)
    pipeline.sync()
    assert table.rewrite()
    db.sql("UPDATE t SET v = 0 WHERE id > 190")
    pipeline.sync()
    table.expire_snapshots()
    live = table.files()[0].path
    only_tagged = {file.path for file in table.files(tagged)} - {f.path for f in table.files()}
    assert only_tagged

    old = live.with_name(f"data-old{live.suffix}")
    shutil.copy(live, old)
    for path in table.stored_files():
        os.utime(path, (time.time() - 10 * DAY,) * 2)
        if path.name.startswith(".cdclake"):  # It says when the last sweep was.
            path.unlink()
    young = shutil.copy(live, live.with_name(f"data-young{live.suffix}"))
    pipeline.launch(*command).wait()
    assert not old.exists()
    assert young.exists() and all(path.exists() for path in only_tagged)
    pipeline.assert_exact("t")
    table.assert_holds(tagged_rows, tagged)


@lakes("iceberg", "iceberg equality", "paimon fixed")
def test_upkeep_beside_another_engines_rewrites(db, pipeline):
    """Java takes no lock in a plain folder, and can overwrite a commit that it races with.

    So the engine is frozen, wherever it happens to be, while Java rewrites.
    """
    chance = random.Random(1)
    bank = Bank(db, accounts=1500)
    pipeline.hasten_upkeep(expiry=False)
    table = pipeline.table("accounts")

    def our_upkeep():
        return sum(snapshot.is_upkeep and bool(snapshot.phase) for snapshot in table.snapshots())

    with Writers(db, bank.step, pause=0.01):
        engine = pipeline.start(loaded=["accounts"])
        for _ in range(3):
            count = our_upkeep()
            engine.wait_until(lambda count=count: our_upkeep() > count, "our compaction")
            commits = len(table.commits())
            engine.wait_until(lambda count=commits: len(table.commits()) > count, "a commit")
            time.sleep(chance.uniform(0, 0.1))
            with engine.frozen():
                assert table.rewrite()
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    assert any(snapshot.phase is None for snapshot in table.snapshots())
    bank.assert_balanced(table)
