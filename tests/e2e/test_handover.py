"""Handing over with no gap: to a new pipeline file, to another engine, and to reloaded rows."""

import contextlib
import re
import shutil
import signal
import time

import pytest

from harness.environment import wait_until
from harness.lakes import both_lakes, lakes
from harness.rows import Rows
from harness.workload import Bank, Writers, change_every_way

slow = pytest.mark.slow
CHUNK_SIZE = "scan.incremental.snapshot.chunk.size"
RATE = "scan.snapshot.max-rows-per-second"
STATEMENTS = "SET SESSION binlog_format = STATEMENT"
ROW_EVENTS = "SET SESSION binlog_format = ROW"
REFUSAL = "going on as before"


def select(pipeline, *tables):
    names = ", ".join(f"{pipeline.database.name}.{table}" for table in tables)
    pipeline.configure(source={"tables": names})


def hang_up(engine, answer):
    count = engine.log.count(answer)
    engine.send_signal(signal.SIGHUP)
    engine.wait_for_log(answer, count + 1)


def stand_by(pipeline):
    standby = pipeline.launch("run", "--standby")
    standby.wait_for_log("standing by")
    return standby


def test_sighup_loads_newly_matched_tables_and_survives_bad_files(db, pipeline):
    bank = Bank(db, accounts=200)
    db.create("later", 20)
    select(pipeline, "accounts")
    with Writers(db, bank.step, pause=0.05):
        engine = pipeline.start(loaded=["accounts"])
        sound = pipeline.file.read_text()
        for spoiled in (
            "source: [",
            sound.replace("${env:CDC_PASSWORD}", "not-the-password"),
            sound.replace(".accounts", ".nothing"),
            sound.replace('"state"', '"elsewhere"'),
        ):
            pipeline.file.write_text(spoiled)
            hang_up(engine, REFUSAL)
        pipeline.file.unlink()
        hang_up(engine, REFUSAL)
        select(pipeline, "accounts", "later")
        hang_up(engine, "later: loaded")
    change_every_way(db, "later")
    pipeline.await_exact(engine, "accounts", "later")
    engine.stop()
    assert "not-the-password" not in engine.log
    assert engine.log.count("accounts: loaded") == 1
    assert pipeline.reloads() == {"accounts": 0, "later": 0}
    bank.assert_balanced(pipeline.table("accounts"))


@slow
@both_lakes
def test_a_table_that_is_left_out_for_a_while_goes_on_where_it_was(db, pipeline):
    db.create("a", 20)
    db.create("b", 20)
    engine = pipeline.start(loaded=["a", "b"])
    before = pipeline.source("b")
    select(pipeline, "a")
    hang_up(engine, "streaming from")
    for table in ("b", "a"):
        db.sql(f"ALTER TABLE {table} ADD w INT DEFAULT 3")
        change_every_way(db, table)
    pipeline.await_exact(engine, "a")
    pipeline.table("b").assert_holds(before)
    select(pipeline, "a", "b")
    hang_up(engine, "streaming from")
    pipeline.await_exact(engine, "a", "b")
    engine.stop()
    assert pipeline.reloads() == {"a": 0, "b": 0}


@slow
@both_lakes
@pytest.mark.parametrize("work", ["load", "reload"])
def test_sighup_in_the_middle_of(db, pipeline, work):
    db.create("t", 3000)
    if work == "reload":
        pipeline.sync()
        db.script(STATEMENTS, "UPDATE t SET v = -v", ROW_EVENTS)
    pipeline.configure(source={CHUNK_SIZE: 20, RATE: 20})
    engine = pipeline.start()
    engine.wait_until(lambda: pipeline.report()["tables"], "the table")
    engine.wait_until(lambda: 0 < pipeline.status("t")["rows_loaded"] < 3000, "the first chunks")
    change_every_way(db)
    pipeline.configure(source={CHUNK_SIZE: None, RATE: None})
    hang_up(engine, f"t: {work}ed")
    pipeline.await_exact(engine, "t")
    engine.stop()
    assert pipeline.reloads() == {"t": int(work == "reload")}


@slow
def test_a_pause_outlasts_sighup(db, pipeline):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    before = pipeline.source("t")
    pipeline.launch("pause").wait()
    change_every_way(db)
    hang_up(engine, "1 table from")
    time.sleep(1)
    pipeline.table("t").assert_holds(before)
    pipeline.launch("resume").wait()
    pipeline.await_exact(engine, "t")


def test_standbys_take_over_one_at_a_time(db, pipeline):
    bank = Bank(db, accounts=200)
    table = pipeline.table("accounts")

    def await_commit_by(engine):
        engine.wait_for_log("streaming from")
        commits = len(table.commits())
        engine.wait_until(lambda: len(table.commits()) > commits, "a commit")

    with Writers(db, bank.step, pause=0.05):
        first = pipeline.start(loaded=["accounts"])
        standbys = [stand_by(pipeline) for _ in range(3)]
        standbys.pop().stop()
        await_commit_by(first)
        assert not any("streaming from" in standby.log for standby in standbys)
        first.stop()
        wait_until(lambda: any("streaming from" in s.log for s in standbys), "a takeover")
        second, third = sorted(standbys, key=lambda standby: "streaming from" not in standby.log)
        await_commit_by(second)
        assert third.is_running and "streaming from" not in third.log
        second.kill()
        await_commit_by(third)
    pipeline.await_exact(third, "accounts")
    third.stop()
    assert "loaded" not in second.log + third.log
    bank.assert_balanced(table)


@slow
@pytest.mark.parametrize("is_sound", [True, False], ids=["sound", "broken"])
def test_a_standby_takes_over_with_the_file_as_it_is_then(db, pipeline, is_sound):
    db.create("a", 20)
    db.create("b", 20)
    select(pipeline, "a")
    engine = pipeline.start(loaded=["a"])
    standby = stand_by(pipeline)
    select(pipeline, "a", "b")
    hang_up(engine, "b: loaded")
    if not is_sound:
        pipeline.file.write_text("source: [")
    engine.kill()
    change_every_way(db, "a")
    change_every_way(db, "b")
    pipeline.await_exact(standby, *("ab" if is_sound else "a"), timeout=30)


# What the source does while one engine sleeps and another works.
NEWS = {
    "added columns": ["ALTER TABLE t ADD w INT", "ALTER TABLE t RENAME COLUMN w TO x"],
    "a rebuild": ["ALTER TABLE t ADD w INT DEFAULT 3"],
    "a truncate": ["TRUNCATE t", "INSERT INTO t VALUES (1, 2)"],
    "a reload": [STATEMENTS, "UPDATE t SET v = v + 1", ROW_EVENTS],
    "a swap": [
        "CREATE TABLE _t_new LIKE t",
        "ALTER TABLE _t_new ADD w INT",
        "INSERT INTO _t_new (id, v) SELECT * FROM t",
        "RENAME TABLE t TO _t_old, _t_new TO t",
    ],
    "a new table of its name": ["DROP TABLE t", "CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT)"],
}


@contextlib.contextmanager
def overtaken(pipeline, engine):
    """The engine sleeps through the block and through another's run, and must then give way."""
    table = pipeline.table("t")
    with engine.frozen():
        yield
        pipeline.database.sql("INSERT INTO t (id, v) VALUES (-100, 0)")
        pipeline.configure(source={RATE: None}, pipeline={"state-dir": "elsewhere"})
        pipeline.sync()
        before = table.snapshots(), table.types(), table.tags()
    assert "another" in engine.wait(status=1).error
    assert (table.snapshots(), table.types(), table.tags()) == before
    pipeline.assert_exact("t")
    pipeline.database.sql("UPDATE t SET v = 1 WHERE id = -100")
    assert "reload" not in pipeline.sync().log
    pipeline.assert_exact("t")


@slow
@lakes("iceberg", "iceberg jdbc", "paimon")
@pytest.mark.parametrize("news", NEWS)
def test_an_engine_that_was_overtaken_changes_nothing(db, pipeline, news):
    db.create("t", 20)
    with overtaken(pipeline, pipeline.start(loaded=["t"])):
        db.script(*NEWS[news])


@slow
@both_lakes
def test_an_engine_that_was_overtaken_in_mid_reload_changes_nothing(db, pipeline):
    db.create("t", 1000)
    pipeline.sync()
    db.script(*NEWS["a reload"])
    pipeline.configure(source={CHUNK_SIZE: 50, RATE: 200})
    engine = pipeline.start()
    engine.wait_for_log("t: reloading")
    with overtaken(pipeline, engine):
        db.sql("DELETE FROM t WHERE id % 2")


@lakes("paimon", slow=["iceberg", "iceberg equality", "paimon fixed"])
def test_no_snapshot_has_half_a_reload_even_with_a_kill(db, pipeline):
    bank = Bank(db, accounts=1000)
    pipeline.sync()
    pipeline.configure(source={CHUNK_SIZE: 10, RATE: 10})
    table = pipeline.table("accounts")
    # Unlogged, so that any mix of old and new rows has another total.
    db.script("SET sql_log_bin = 0", "UPDATE accounts SET balance = id DIV 50 * 2 - 1")
    db.sql("SET sql_log_bin = 1")
    assert db.value("SELECT SUM(balance) FROM accounts") == bank.total
    old_rows = table.rows()
    db.script(STATEMENTS, "UPDATE accounts SET balance = 0 WHERE id < 0", ROW_EVENTS)
    with Writers(db, bank.step, pause=0.05):
        engine = pipeline.start()
        engine.wait_for_log("accounts: reloading")
        engine.wait_until(lambda: pipeline.status("accounts")["rows_loaded"] < 1000, "its start")
        engine.kill()
        shutil.rmtree(pipeline.state_folder)
        table.assert_holds(old_rows)
        assert pipeline.status("accounts")["phase"] == "reloading"
        pipeline.configure(source={CHUNK_SIZE: 50, RATE: 500})
        engine = pipeline.start()
        engine.wait_for_log("accounts: reloaded")
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    for snapshot in table.snapshots():
        if snapshot.phase != "loading":
            bank.assert_balanced_at(table, snapshot)
    [reload] = pipeline.status("accounts")["history"]
    assert "statement format" in reload["text"]
    assert list(table.tags()) == [reload["tag"]]
    table.assert_holds(old_rows, table.tags()[reload["tag"]])


@slow
@lakes("iceberg", "iceberg equality", "paimon fixed", "paimon dynamic")
def test_values_of_dropped_columns_outlast_reloads(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, gone TEXT, v INT)")
    db.fill("t", 500, "n, CONCAT('was ', n), n")
    pipeline.sync()
    db.script("ALTER TABLE t DROP gone", "UPDATE t SET v = 0 WHERE id = 1")
    db.script(STATEMENTS, "DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (0, 0)", ROW_EVENTS)
    pipeline.configure(source={CHUNK_SIZE: 10, RATE: 10})
    engine = pipeline.start()
    engine.wait_for_log("t: reloading")
    engine.kill()
    pipeline.configure(source={CHUNK_SIZE: 100, RATE: None})
    rows = [(0, None, 0), (1, None, 0), *((n, f"was {n}", n) for n in range(3, 501))]
    for _ in range(2):
        assert "t: reloaded" in pipeline.sync().log
        pipeline.table("t").assert_holds(Rows(["id", "gone", "v"], rows))
        db.script(STATEMENTS, "DELETE FROM t WHERE id = 2", ROW_EVENTS)


@slow
@both_lakes
@pytest.mark.parametrize("restarts", [False, True], ids=["one engine", "restarts"])
def test_repeated_statements_back_off_and_other_tables_go_on(db, pipeline, cleanup, restarts):
    elsewhere = db.server.create_database()
    cleanup.callback(elsewhere.drop)
    db.create("t", 20)
    elsewhere.create("other", 20)
    pipeline.configure(source={"tables": f"{db.name}.t, {elsewhere.name}.other"})
    engine = pipeline.start(loaded=["t"])
    db.sql(STATEMENTS)
    started, writes = time.monotonic(), 0
    while not re.search(r"reloaded in (9\.|\d\d)", engine.log) and time.monotonic() - started < 60:
        db.sql("UPDATE t SET v = v + 1")
        writes += 1
        time.sleep(0.3)
        if restarts and writes % 5 == 0:
            engine.kill()
            engine = pipeline.start()
    assert "to spare the source" in engine.log
    # An attempt that a kill cuts short is on no record, so each start may make one more.
    attempts = sum(run.log.count("t: reloading") for run in pipeline.processes)
    assert attempts <= 4 + len(pipeline.processes) < writes
    assert pipeline.reloads()["t"] <= 4
    change_every_way(elsewhere, "other")
    pipeline.database = elsewhere
    pipeline.await_exact(engine, "other")
    pipeline.database = db
    pipeline.await_exact(engine, "t")
