"""One of each fault that the engine must get over by itself, and damaged lake files.

tests/soak/faults makes many more; test_crashes.py and test_position.py have kills and lost sources.
"""

import os
import random
import time

import pytest

from harness.faults import DAMAGE_REMEDY, HARMS, RECOVERED, Patient, harm
from harness.lakes import both_lakes, iceberg_only, lakes, paimon_only, table_properties
from harness.shards import Shards
from harness.workload import Writers, change_every_way, churn

YEAR = 365 * 86400


@pytest.fixture
def patient(db, pipeline):
    db.create("t", 50)
    pipeline.configure(pipeline={"checkpoint.interval": "100ms"})
    return Patient(pipeline, "t")


def writers(db):
    return Writers(db, churn("t", range(80)), count=1, pause=0.02)


@lakes("iceberg jdbc", slow=["iceberg", "paimon dynamic"])
def test_it_outlasts_a_full_disk_failing_syncs_and_a_harmed_state_folder(db, pipeline, patient):
    chance = random.Random(1)
    with writers(db):
        patient.board.is_disk_full = True
        patient.launch().wait_for_log("No space left on device")
        with patient.expecting(RECOVERED):
            patient.board.is_disk_full = False
        assert patient.fill_disk()
        for number in (1, 6):
            patient.fail_sync(number)
        assert patient.harm_state("state.db", "flipped", chance)
        assert patient.harm_state("requests.db", "missing", chance)
        assert patient.harm_state(".", "missing", chance)
    assert "already running" in pipeline.sync(status=1).error
    patient.await_exact("t")
    assert pipeline.reloads() == {"t": 0}
    patient.engine.stop()


@pytest.mark.slow
@lakes("iceberg", "iceberg jdbc", "paimon dynamic")
def test_any_one_sync_of_a_run_may_fail(db, pipeline, patient):
    pipeline.hasten_upkeep()
    for number in range(1, 40):
        db.sql("UPDATE t SET v = v + 1 WHERE id %% 7 = %s", number % 7)
        patient.board.syncs_until_failure = number
        pipeline.sync(wrapper=patient.wrapper)
    assert patient.board.failed_syncs >= 15
    pipeline.assert_exact("t")


def test_a_run_until_caught_up_gives_up_on_a_disk_that_stays_full(db, pipeline, patient):
    pipeline.configure(source={"connect.max-retries": 1})
    pipeline.sync()
    change_every_way(db)
    patient.board.syncs_until_failure = -1
    assert "check that disk" in pipeline.sync(status=1, wrapper=patient.wrapper).error


@lakes("paimon", slow=["iceberg"])
def test_a_clock_that_jumps_expires_no_history_and_stalls_no_commit(db, pipeline, patient):
    options = pipeline.lake.EAGER_EXPIRY | {"snapshot.time-retained": "1h"}
    options["history.expire.max-snapshot-age-ms"] = 3600_000
    pipeline.configure(sink=table_properties(options))
    table = pipeline.table("t")
    with writers(db):
        patient.launch().wait_for_log("loaded")
        patient.await_commit()
        first = table.snapshots()[0]
        patient.board.clock_offset_seconds = YEAR
        patient.wait_until(
            lambda: len(found := table.snapshots()) > 16 or found[0] != first, "more commits"
        )
        assert table.snapshots()[0] == first
        assert patient.jump_clock(-YEAR)
    patient.await_exact("t")
    patient.engine.stop()


@pytest.mark.slow
@paimon_only
def test_snapshots_from_a_clock_that_was_ahead_still_expire(db, pipeline, patient):
    pipeline.hasten_upkeep()
    patient.board.clock_offset_seconds = YEAR
    for step in range(8):
        db.sql("UPDATE t SET v = v + 1")
        pipeline.sync(wrapper=patient.wrapper if step < 2 else ())
    assert len(pipeline.table("t").snapshots()) <= 5


@iceberg_only
def test_a_clock_that_is_ahead_of_the_storage_takes_no_new_file_for_an_orphan(pipeline, patient):
    pipeline.sync()
    young, old = (pipeline.table("t").folder / f"data/{name}.parquet" for name in ("young", "old"))
    young.touch()
    old.touch()
    os.utime(old, (0, time.time() - 5 * 86400))
    patient.board.clock_offset_seconds = YEAR
    pipeline.launch("compact", wrapper=patient.wrapper).wait()
    assert young.exists() and not old.exists()


def damage_cases(lake, kinds, quick):
    return [
        pytest.param(lake, kind, how, marks=() if (kind, how) in quick else pytest.mark.slow)
        for kind in kinds.split()
        for how in HARMS
    ]


@pytest.mark.parametrize(
    ("lake_kind", "kind", "how"),
    damage_cases("iceberg", "data delete manifest metadata", [("metadata", "flipped")])
    + damage_cases("iceberg jdbc", "metadata", [])
    + damage_cases("paimon dynamic", "data manifest metadata schema index", [("data", "flipped")]),
)
def test_a_damaged_file_blocks_only_its_table_until_a_resync(db, pipeline, lake_kind, kind, how):
    db.create("t", 50)
    db.create("other", 20)
    pipeline.configure(sink=table_properties({"num-sorted-run.compaction-trigger": 3}))
    pipeline.sync()
    db.sql("DELETE FROM t WHERE id = 40")
    pipeline.sync()
    files = pipeline.table("t").live_files(kind)
    chance = random.Random(1)
    for path in files:
        harm(path, how, chance)
    change_every_way(db, "other")
    status = 0
    for step in range(6):
        db.sql("REPLACE INTO t VALUES (%s, 0), (%s, 0)", step + 1, 100 + step)
        run = pipeline.launch("run", "--until-caught-up")
        if status := run.end():
            break
    if (kind, how) == ("metadata", "missing") and lake_kind != "iceberg jdbc":
        assert status == 0  # The version before it resumes from its own position.
    else:
        assert status == 1 and "t is blocked" in run.error and DAMAGE_REMEDY in run.error
        pipeline.launch("resync", tables=["t"]).wait()
        change_every_way(db)
        pipeline.sync()
    pipeline.assert_exact("t", "other")


@paimon_only
@pytest.mark.parametrize(
    ("version", "how"),
    [
        pytest.param(
            version, how, marks=() if (version, how) == (1, "missing") else pytest.mark.slow
        )
        for version in (0, 1)
        for how in HARMS
    ],
)
def test_no_other_schema_file_stands_in_for_a_damaged_one(db, pipeline, version, how):
    db.create("t", 50)
    pipeline.sync()
    db.script("ALTER TABLE t ADD w INT", "UPDATE t SET w = 1 WHERE id < 5")
    pipeline.sync()
    harm(pipeline.table("t").folder / f"schema/schema-{version}", how, random.Random(1))
    error = pipeline.sync(status=1).error
    assert f"schema-{version}" in error and DAMAGE_REMEDY in error
    pipeline.launch("resync", tables=["t"]).wait()
    pipeline.sync()
    pipeline.assert_exact("t")


@pytest.mark.slow
@both_lakes
def test_a_running_engine_goes_back_to_the_version_before_a_lost_one(db, pipeline, patient):
    patient.launch().wait_for_log("loaded")
    db.sql("DELETE FROM t WHERE id = 40")
    patient.await_exact("t")
    pipeline.table("t").newest_version_file().unlink()
    with patient.expecting(RECOVERED):
        change_every_way(db)
    patient.await_exact("t")


@pytest.mark.slow
@paimon_only
def test_damage_to_history_alone_leaves_the_table_exact(db, pipeline, patient):
    db.create("quiet", 20)
    patient.launch()
    patient.await_exact("quiet")
    with writers(db):
        assert not patient.harm_lake("quiet", "manifest", "flipped", random.Random(1))
    with pytest.raises(AssertionError, match="manifest|Avro"):
        pipeline.table("quiet").assert_holds(pipeline.source("quiet"))
    change_every_way(db, "quiet")
    patient.await_exact("quiet")


@pytest.mark.slow
@both_lakes
@pytest.mark.parametrize(
    ("kind", "how"),
    [("data", "missing"), *((kind, "truncated") for kind in ("data", "manifest", "metadata"))],
)
def test_a_damaged_merged_table_blocks_only_its_shards(db, pipeline, patient, kind, how):
    shards = Shards(pipeline)
    for name in ("s_0", "s_1"):
        db.create(name, 20)
    pipeline.sync()
    for path in shards.table.live_files(kind):
        harm(path, how, random.Random(1))
    with writers(db):
        db.sql("TRUNCATE s_0")
        patient.launch().wait_for_log("s_0 is blocked")
        patient.await_commit()
        db.sql("INSERT INTO s_0 VALUES (1, 1)")
        pipeline.launch("resync", tables=["s_0"]).wait()
    shards.await_exact(patient.engine)
    patient.await_exact("t")
    assert list(shards.table.folder.glob(".damaged-*/*"))


@pytest.mark.slow
def test_a_resync_needs_no_other_table_to_be_alive(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    harm(pipeline.table("t").newest_version_file(), "truncated", random.Random(1))
    pipeline.launch("resync", tables=["t"]).wait()
    pipeline.assert_exact("t")
