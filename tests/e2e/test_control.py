"""The subcommands that ask something of a running engine."""

import time

import pytest

from harness.environment import program
from harness.lakes import both_lakes
from harness.process import Process
from harness.workload import change_every_way
from test_verify import damage


def limit(pipeline, *words):
    command = [program(), "limit", pipeline.file, *words]
    return Process(command, pipeline.folder / "limit", pipeline.environment)


def test_requests_need_an_engine_and_their_operands(pipeline):
    for command in ("pause", "resume"):
        assert "no engine is running" in pipeline.launch(command).wait(1).error
    assert "no engine is running" in limit(pipeline, "10").wait(1).error
    for words in ([], ["fast"], [""], ["1.5"], ["1", "2"], ["--", "-1"], ["9" * 30]):
        assert "rows per second" in limit(pipeline, *words).wait(2).error
    assert "needs a table" in pipeline.launch("resync").wait(2).error
    assert "has no table" in pipeline.launch("resync", tables=["nil"]).wait(2).error
    assert "pause takes none" in pipeline.launch("pause", "--json").wait(2).error
    assert not pipeline.state_folder.exists()


@both_lakes
def test_a_running_engine_serves_each_request(db, pipeline):
    db.create("t", 1000)
    pipeline.configure(source={"scan.snapshot.max-rows-per-second": 2})
    engine = pipeline.start()
    table = pipeline.table("t")
    limit(pipeline, "0").wait()
    engine.wait_for_log(f"{db.name}.t: loaded")  # Within a minute, not the 500 s of its limit.

    pipeline.launch("pause").wait()
    paused = table.commits()
    change_every_way(db)
    time.sleep(1)  # Three checkpoints.
    assert table.commits() == paused
    pipeline.launch("resume").wait()
    pipeline.await_exact(engine, "t")

    damage(db)
    assert f"{db.name}.t: " in pipeline.launch("resync", tables=["t"]).wait().output
    pipeline.assert_exact("t")
    assert pipeline.status("t")["reloads"] == 1
    engine.stop()


def test_a_running_engine_compacts_on_request(db, pipeline):
    db.create("t", 100)
    engine = pipeline.start(loaded=["t"])
    for value in range(2):
        db.sql("UPDATE t SET v = %s WHERE id < 10", value)
        pipeline.await_exact(engine, "t")
    (report,) = pipeline.compact()["tables"]
    assert report["after"]["data_files"] < report["before"]["data_files"]
    assert report["tasks"]
    pipeline.assert_exact("t")
    engine.stop()


def test_a_standby_takes_over_and_serves_requests(db, pipeline):
    db.create("t", 10)
    engine = pipeline.start(loaded=["t"])
    standby = pipeline.launch("run", "--standby")
    change_every_way(db)
    pipeline.await_exact(engine, "t")
    assert "streaming from" not in standby.log
    engine.stop()
    standby.wait_for_log("streaming from")
    db.sql("DELETE FROM t WHERE id > 8")
    pipeline.launch("resume").wait()
    pipeline.await_exact(standby, "t")
    standby.stop()


def test_resync_with_no_engine_runs_one_for_just_those_tables(db, pipeline):
    db.create("t", 100)
    db.create("other", 10)
    pipeline.sync()
    damage(db)
    change_every_way(db, "other")
    untouched = pipeline.table("other").snapshots()
    pipeline.launch("resync", tables=["t", "t"]).wait()
    pipeline.assert_exact("t")
    assert pipeline.status("t")["reloads"] == 1
    assert pipeline.table("other").snapshots() == untouched


@pytest.mark.slow
def test_a_resync_that_is_stopped_does_not_report_success(db, pipeline):
    db.create("t", 1000)
    pipeline.sync()
    pipeline.configure(source={"scan.snapshot.max-rows-per-second": 10})
    resync = pipeline.launch("resync", tables=["t"])
    resync.wait_for_log("reloading")
    assert "ended before it was done" in resync.stop(status=1).error
    pipeline.assert_exact("t")


@pytest.mark.slow
def test_a_request_fails_when_its_engine_dies_and_does_not_reach_the_next(db, pipeline):
    db.create("t", 10)
    engine = pipeline.start(loaded=["t"])
    with engine.frozen():
        pause = pipeline.launch("pause")
        time.sleep(1)
        engine.kill()
    assert "engine" in pause.wait(1).error
    engine = pipeline.start()
    change_every_way(db)
    pipeline.await_exact(engine, "t")
    engine.stop()
