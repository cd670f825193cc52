"""The health checks on a running engine, and what it records."""

import contextlib
import sqlite3
import struct
import time

import pytest

from harness.checks import Checker
from harness.environment import program, wait_until
from harness.lakes import iceberg_only
from harness.process import Process


@pytest.fixture
def check(pipeline, tmp_path):
    return Checker(tmp_path, pipeline.file)


def await_state(check, name, state, *arguments):
    wait_until(lambda: check.state(name, *arguments) == state, f"{name} to be {state}", timeout=90)


def recorded(pipeline, query):
    uri = f"{(pipeline.state_folder / 'state.db').as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
        return connection.execute(query).fetchall()


def limit(pipeline, rows_per_second):
    command = [program(), "limit", pipeline.file, rows_per_second]
    Process(command, pipeline.folder / "limit", pipeline.environment).wait()


def test_an_engine_that_is_down_paused_or_cut_off(db, server, pipeline, check, make_proxy):
    proxy = make_proxy(server)
    db.create("t", rows=3)
    pipeline.configure(source={"port": proxy.port})
    assert check.fires("engine-down", "CRITICAL")["fix"] == f"cdclake run {pipeline.file}"
    engine = pipeline.start(loaded=["t"])
    await_state(check, "engine-down", "OK")

    pipeline.launch("pause").wait()
    await_state(check, "engine-down", "WARNING")
    assert "cdclake resume" in check.fires("engine-down", "WARNING")["fix"]
    limits = ["-w", "stall=1s"]
    check.passes("stall", *limits)
    wait_until(
        lambda: db.sql("UPDATE t SET v = v + 1") or check.state("stall", *limits) == "WARNING",
        "a stall",
    )
    pipeline.launch("resume").wait()
    await_state(check, "stall", "OK", *limits)
    await_state(check, "engine-down", "OK")

    proxy.repoint(None)
    await_state(check, "engine-down", "WARNING")
    assert "not connected" in check.fires("engine-down", "WARNING")["evidence"]
    check.fires("lag", "UNKNOWN")
    proxy.repoint(server.port)
    await_state(check, "engine-down", "OK")

    engine.kill()
    check.fires("engine-down", "CRITICAL")
    pipeline.sync()
    check.passes("engine-down")


@pytest.mark.slow
@iceberg_only
def test_an_engine_that_is_frozen(db, pipeline, check):
    db.create("t", rows=3)
    engine = pipeline.start(loaded=["t"])
    with engine.frozen():
        await_state(check, "engine-down", "CRITICAL")
        assert "reported nothing" in check.fires("engine-down", "CRITICAL")["evidence"]
    await_state(check, "engine-down", "OK")


@iceberg_only
def test_lag(db, pipeline, check):
    """A transaction bears the time at which it began, as it does on a replica that is behind."""
    db.create("t", rows=3)
    pipeline.configure(source={"heartbeat.interval": "10min"})
    pipeline.start(loaded=["t"])
    with db.session() as session:
        session.sql("SET TIMESTAMP = UNIX_TIMESTAMP() - 600")
        session.sql("UPDATE t SET v = 0")
    await_state(check, "lag", "WARNING")
    assert 598 <= check.fires("lag", "CRITICAL", "-c", "lag=9min")["value"] < 700
    db.sql("UPDATE t SET v = 1")
    await_state(check, "lag", "OK")


def test_changes_that_wait_for_a_checkpoint(db, pipeline, check):
    """The check's file names a shorter interval than the engine keeps to."""
    for name in ("busy", "quiet"):
        db.create(name, rows=3)
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    engine = pipeline.start(loaded=["busy", "quiet"])
    limits = ["-w", "stall=0.5s,checkpoint-age=0.5s"]
    db.sql("UPDATE busy SET v = 0")
    wait_until(lambda: recorded(pipeline, "SELECT 1 FROM activity WHERE waiting_since_ms"), "it")
    assert check.passes("stall", *limits) == 0

    pipeline.configure(pipeline={"checkpoint.interval": "300ms"})
    await_state(check, "stall", "WARNING", *limits)
    findings = check.report("--only", "stall", *limits)["findings"]
    assert [finding["table"] for finding in findings] == [f"{db.name}.busy"]
    check.fires("checkpoint-age", "WARNING", *limits)
    engine.stop()
    check.passes("stall", *limits)
    check.passes("checkpoint-age", *limits)


def test_a_blocked_table(db, pipeline, check):
    db.create("sound", rows=1)
    db.sql("CREATE TABLE t (id INT NOT NULL)")
    pipeline.sync(status=1)
    finding = check.fires("table-blocked", "CRITICAL")
    assert finding["table"] == f"{db.name}.t" and "ALTER TABLE" in finding["fix"]
    db.sql("ALTER TABLE t ADD PRIMARY KEY (id)")
    pipeline.sync()
    check.passes("table-blocked")


def test_a_destructive_change_names_its_tag(db, pipeline, check):
    db.create("t", rows=3)
    pipeline.sync()
    db.sql("ALTER TABLE t ADD w INT")
    pipeline.sync()
    assert check.passes("destructive-change") is None
    db.sql("TRUNCATE t")
    pipeline.sync()
    (tag,) = pipeline.table("t").tags()
    finding = check.fires("destructive-change", "WARNING")
    assert finding["evidence"].startswith("truncate") and f" {tag}," in finding["fix"]
    await_state(check, "destructive-change", "OK", "-w", "destructive-change=0.5s")
    assert [item["kind"] for item in pipeline.status("t")["history"]] == [
        "schema-change",
        "truncate",
    ]


def test_a_reload_and_its_record(db, pipeline, check):
    db.create("t", rows=3000)
    pipeline.sync()
    pipeline.configure(source={"scan.incremental.snapshot.chunk.size": 100})
    engine = pipeline.start()
    limit(pipeline, 200)
    resync = pipeline.launch("resync", tables=["t"])
    await_state(check, "table-reloading", "WARNING")

    def load_map():
        (text,) = recorded(pipeline, "SELECT load_map FROM activity")[0]
        numbers = [int(word) for word in text.split()]
        return list(zip(numbers[::2], numbers[1::2], strict=True))

    def loading_rates():
        rows = recorded(pipeline, "SELECT figures FROM metrics WHERE step_ms = 1000")
        return [rate for (figures,) in rows if (rate := struct.unpack_from("d", figures)[0])]

    stretches = wait_until(lambda: len(found := load_map()) > 1 and found, "a map of the load")
    assert 2000 < sum(rows for _, rows in stretches) < 4000
    wait_until(loading_rates, "a rate")
    limit(pipeline, 0)
    resync.wait()
    await_state(check, "table-reloading", "OK")
    engine.stop()
    assert load_map() == []
    assert ("stopping: committing what has been read",) in recorded(
        pipeline, "SELECT text FROM events"
    )
    status = pipeline.report()
    assert status["tables"][0]["reloads"] == 1
    assert "table-repaired" in [finding["id"] for finding in status["findings"]]


@pytest.mark.slow
@iceberg_only
def test_a_running_compaction_is_recorded(db, pipeline):
    """Jobs are sampled, so it may take a few before one is seen."""
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)")
    db.fill("t", 200_000, "n, SHA2(n, 512)")
    pipeline.sync()
    engine = pipeline.start()

    def see_a_job():
        db.sql("UPDATE t SET v = CONCAT(v, 'x') WHERE id % 2 = 0")
        for _ in range(100):
            if jobs := recorded(
                pipeline, "SELECT label, bytes_done, bytes_total FROM jobs WHERE bytes_total > 0"
            ):
                return jobs
            time.sleep(0.05)
        return None

    label, done, total = engine.wait_until(see_a_job, "a job", timeout=120)[0]
    assert label == f"{db.name}.t" and done <= total
    engine.stop()
    assert recorded(pipeline, "SELECT * FROM jobs") == []


@pytest.mark.slow
def test_the_engine_tells_when_instant_would_have_served(db, pipeline, check):
    db.create("t", rows=3)
    pipeline.sync()
    db.script("CREATE TABLE _t_new LIKE t", "ALTER TABLE _t_new ADD w INT AFTER id")
    assert "INSTANT" not in check.fires("online-schema-change", "WARNING")["evidence"]
    pipeline.sync()
    finding = check.fires("online-schema-change", "WARNING")
    assert "INSTANT" in finding["evidence"] and "follows the cut-over" in finding["fix"]
    db.sql("DROP TABLE _t_new")
    pipeline.sync()
    check.passes("online-schema-change")
