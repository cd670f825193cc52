"""An online schema change is one schema change: no shadow table in the lake, and no reload."""

import shutil

import pytest

from harness.lakes import both_lakes, lakes
from harness.online_changes import GhOst, PtOsc, Sysbench
from harness.servers import DEFAULT_FLAVOUR
from harness.workload import change_every_way

slow = pytest.mark.slow
EVOLVE = {"schema.change.behavior": "evolve"}
ROWS = 600
# For tables with sysbench's columns and two more, x INT and y VARCHAR(20).
CHANGES = [
    "ADD w INT AFTER id",
    "ADD a INT NOT NULL DEFAULT 7, ADD b VARCHAR(9) DEFAULT 'é'",
    "MODIFY x BIGINT, MODIFY y VARCHAR(200)",
    "MODIFY id BIGINT NOT NULL AUTO_INCREMENT",
    "DROP y",
    "CHANGE x renamed INT",
    "ADD INDEX (y)",
    "CONVERT TO CHARACTER SET latin1",
]


@pytest.fixture
def begin(tmp_path, db):
    """Takes a tool to the middle of its copy. Options are those of pt-osc, keywords gh-ost's."""

    def start(tool, table, change, *options, **keywords):
        if tool == "pt-osc":
            return PtOsc(tmp_path, db, table, change, *options)
        return GhOst(
            db, table, change, {"x": "renamed"} if "CHANGE x" in change else {}, **keywords
        )

    return start


both_tools = pytest.mark.parametrize("tool", ["pt-osc", "gh-ost"])


def assert_outcome(pipeline, reloads):
    """`reloads` has the count for every table that the lake may hold, or may ever have held."""
    pipeline.assert_exact(*reloads)
    folder = pipeline.lake.database_folder(pipeline.database.name)
    assert {path.name for path in folder.iterdir()} == set(reloads)
    assert not any("removed from the lake" in process.log for process in pipeline.processes)
    assert pipeline.reloads() == reloads


def await_commit(pipeline, engine, table):
    """Returns once the lake has all that the source has logged so far."""
    db = pipeline.database
    key = min(db.value(f"SELECT MIN(id) FROM {table}"), 0) - 100
    db.sql(f"INSERT INTO {table} (id) VALUES (%s)", key)
    lake_table = pipeline.table(table)
    engine.wait_until(lambda: key in lake_table.rows().column("id"), "a commit", interval=0.3)


def kill_and_restart(pipeline, engine, table):
    await_commit(pipeline, engine, table)
    engine.kill()
    shutil.rmtree(pipeline.state_folder)
    return pipeline.start()


@pytest.mark.parametrize(
    ("tool", "lake_kind", "server"),
    [
        ("pt-osc", "iceberg", DEFAULT_FLAVOUR),
        ("gh-ost", "paimon", DEFAULT_FLAVOUR),
        pytest.param("pt-osc", "paimon", DEFAULT_FLAVOUR, marks=slow),
        pytest.param("gh-ost", "iceberg", DEFAULT_FLAVOUR, marks=slow),
        pytest.param("pt-osc", "iceberg equality", "mariadb", marks=slow),
        pytest.param("pt-osc", "paimon dynamic", "mysql-5.7", marks=slow),
        pytest.param("gh-ost", "iceberg jdbc", "mysql-8.0 no-gtid", marks=slow),
    ],
    indirect=["server"],
)
def test_under_load_with_a_kill_in_mid_copy(tmp_path, db, pipeline, begin, tool):
    load = Sysbench(tmp_path, db, tables=2, rows=ROWS)
    with load:
        engine = pipeline.start(loaded=load.tables)
        run = begin(
            tool, "sbtest1", "ADD w INT NOT NULL DEFAULT 7 AFTER k, MODIFY k BIGINT DEFAULT 0"
        )
        engine = kill_and_restart(pipeline, engine, "sbtest1")
        run.finish()
        engine.wait_for_log("swapped with")
    engine.stop()
    pipeline.sync()
    assert_outcome(pipeline, dict.fromkeys(load.tables, 0))
    history = pipeline.status("sbtest1")["history"]
    assert [item["kind"] for item in history] == ["online-schema-change"]


@slow
@both_lakes
@both_tools
def test_each_kind_of_change(tmp_path, db, pipeline, begin, tool):
    load = Sysbench(tmp_path, db, tables=len(CHANGES), rows=ROWS)
    for table in load.tables:
        db.sql(f"ALTER TABLE {table} ADD x INT, ADD y VARCHAR(20)")
        db.sql(f"UPDATE {table} SET x = -id, y = CONCAT('é', id)")
    pipeline.configure(pipeline=EVOLVE)
    with load:
        engine = pipeline.start(loaded=load.tables)
        runs = [begin(tool, *pair) for pair in zip(load.tables, CHANGES, strict=True)]
        engine = kill_and_restart(pipeline, engine, load.tables[-1])
        for run in runs:
            run.finish()
    engine.stop()
    pipeline.sync()
    assert_outcome(pipeline, dict.fromkeys(load.tables, 0))


# For each table: the tool, and what it is told at its start and at its end.
VARIANTS = {
    "own_name": ("pt-osc", ["--new-table-name=work_in_progress"], {}, {}),
    "old_kept": ("pt-osc", ["--no-drop-old-table"], {}, {}),
    "own_name_old_kept": ("pt-osc", ["--new-table-name=%T_v2", "--no-drop-old-table"], {}, {}),
    "two_steps": ("gh-ost", [], {}, {"cut_over": "two-step"}),
    "stamped": ("gh-ost", [], {"timestamp": True}, {"drops_old": False}),
    "forced": ("gh-ost", [], {"base": "tmp"}, {"drops_old": False}),
    "forced_two_steps": ("gh-ost", [], {"base": "x"}, {"cut_over": "two-step", "drops_old": False}),
}


@slow
@both_lakes
@pytest.mark.parametrize("engine_is", ["killed", "stopped throughout", "run by cron"])
def test_the_tools_options(db, pipeline, begin, engine_is):
    for table in VARIANTS:
        db.create(table, ROWS)
    engine = pipeline.start(loaded=VARIANTS) if engine_is == "killed" else pipeline.sync()
    runs = {
        table: begin(tool, table, "ADD w INT DEFAULT 3", *options, **keywords)
        for table, (tool, options, keywords, _) in VARIANTS.items()
    }
    if engine_is == "killed":
        engine = kill_and_restart(pipeline, engine, "forced")
    elif engine_is == "run by cron":
        pipeline.sync()
    for table, run in runs.items():
        change_every_way(db, table)
        run.finish(**VARIANTS[table][3])
        db.sql(f"UPDATE {table} SET w = 4 WHERE id = 1")
    if engine_is == "killed":
        pipeline.await_exact(engine, *VARIANTS)
        engine.stop()
    for _ in range(2):  # The second run finds the old tables at the source, and no word of them.
        pipeline.sync()
    assert_outcome(pipeline, dict.fromkeys(VARIANTS, 0))


@slow
@both_lakes
@both_tools
def test_a_dropped_column_keeps_its_values_under_lenient(db, pipeline, begin, tool):
    db.create("t", ROWS)
    pipeline.sync()
    before = pipeline.source("t")
    begin(tool, "t", "DROP v").finish()
    pipeline.sync()
    pipeline.table("t").assert_holds(before)
    assert pipeline.reloads() == {"t": 0}


@slow
@both_lakes
def test_a_run_ends_between_the_two_steps_of_a_cut_over(db, pipeline, begin):
    db.create("t", ROWS)
    pipeline.sync()
    begin("gh-ost", "t", "ADD w INT").finish("two-step", between_steps=pipeline.sync)
    change_every_way(db)
    pipeline.sync()
    assert_outcome(pipeline, {"t": 0})


@slow
@both_lakes
def test_aborted_runs_leave_no_trace_and_the_next_is_followed(db, pipeline, begin):
    db.create("t", ROWS)
    engine = pipeline.start(loaded=["t"])
    begin("pt-osc", "t", "ADD a INT").abort()
    begin("pt-osc", "t", "ADD b INT", "--new-table-name=attempt").abort()
    begin("gh-ost", "t", "ADD c INT").abort()
    # These leave their copies behind, so each later one puts another _ before the name.
    for options in ([], [], ["--new-table-name=left_behind"], [], []):
        begin("pt-osc", "t", "ADD d INT", *options).kill()
        db.script(*(f"DROP TRIGGER pt_osc_{db.name}_t_{kind}" for kind in ("del", "upd", "ins")))
    change_every_way(db)
    engine = kill_and_restart(pipeline, engine, "t")
    assert_outcome(pipeline, {"t": 0})
    begin("pt-osc", "t", "ADD e INT").finish()
    run = begin("gh-ost", "t", "ADD f INT")
    run.time_out_at_cut_over()
    run.finish()
    engine.stop()
    for _ in range(2):
        pipeline.sync()
    assert_outcome(pipeline, {"t": 0})


@slow
@both_lakes
@pytest.mark.parametrize(
    ("method", "server"),
    [("rebuild_constraints", DEFAULT_FLAVOUR), ("drop_swap", "mysql-5.7")],
    indirect=["server"],
)
def test_a_table_with_foreign_keys(db, pipeline, begin, method):
    """The tool refuses drop_swap on later servers."""
    db.create("top", ROWS)
    for table, parent in (("t", "top"), ("child", "t")):
        db.sql(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, v INT,"
            f" CONSTRAINT {table}_up FOREIGN KEY (v) REFERENCES {parent} (id) ON DELETE CASCADE)"
        )
        db.fill(table, ROWS)
    engine = pipeline.start(loaded=["top", "t", "child"])
    run = begin("pt-osc", "t", "ADD w INT FIRST", f"--alter-foreign-keys-method={method}")
    engine = kill_and_restart(pipeline, engine, "t")
    run.finish()
    pipeline.await_exact(engine, "t")
    assert not any("child: an online" in process.log for process in pipeline.processes)
    assert pipeline.reloads() == {"top": 0, "t": 0, "child": 0}
    # The keys must now be known to lead through the new table.
    db.script("DELETE FROM t WHERE id = 1", "DELETE FROM top WHERE id = 2")
    assert db.value("SELECT MIN(id) FROM child") == 3
    engine.stop()
    pipeline.sync()
    assert_outcome(pipeline, {"top": 0, "t": 0, "child": 0})


@slow
@both_lakes
@pytest.mark.parametrize(
    "statements",
    [
        ["DELETE FROM top WHERE id IN (1, 500)"],
        ["SET binlog_row_image = MINIMAL", "UPDATE t SET v = 9 WHERE id IN (1, 500)"],
    ],
    ids=["cascade", "partial image"],
)
def test_changes_that_the_binlog_does_not_show_in_the_copy(db, pipeline, begin, statements):
    db.create("top", ROWS)
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, x INT,"
        " FOREIGN KEY (v) REFERENCES top (id) ON DELETE CASCADE)"
    )
    db.fill("t", ROWS, "n, n, n")
    pipeline.sync()
    run = begin("pt-osc", "t", "ADD w INT DEFAULT 3")
    db.script(*statements)
    run.finish()
    pipeline.sync()
    assert_outcome(pipeline, {"top": 0, "t": 1})


@slow
@both_lakes
@both_tools
def test_a_run_in_progress_at_the_very_first_start(db, pipeline, begin, tool):
    """Nothing tells what its copy held before, so the swap costs one reload."""
    db.create("t", ROWS)
    run = begin(tool, "t", "ADD w INT DEFAULT 3")
    engine = pipeline.start(loaded=["t"])
    change_every_way(db)
    run.finish()
    pipeline.await_exact(engine, "t")
    engine.stop()
    pipeline.sync()
    assert_outcome(pipeline, {"t": 1})


@slow
@both_lakes
@both_tools
def test_a_run_that_begins_during_the_load(db, pipeline, begin, tool):
    db.create("t", 5 * ROWS)
    slowly = {"scan.incremental.snapshot.chunk.size": 20, "scan.snapshot.max-rows-per-second": 20}
    pipeline.configure(source=slowly)
    engine = pipeline.start()
    engine.wait_until(pipeline.table("t").snapshots, "the first commit")
    run = begin(tool, "t", "ADD w INT DEFAULT 3")
    assert "t: loaded" not in engine.log
    engine.stop()
    pipeline.configure(source=dict.fromkeys(slowly))
    pipeline.sync()
    run.finish()
    pipeline.sync()
    assert_outcome(pipeline, {"t": 0})


@slow
@both_lakes
@pytest.mark.parametrize("change", ["ADD w INT", "ADD w INT DEFAULT 3"])
def test_kills_during_the_proof_after_the_cut_over(db, pipeline, begin, change):
    db.create("t", 100_000)
    pipeline.sync()
    db.script("CREATE TABLE _t_new LIKE t", f"ALTER TABLE _t_new {change}")
    db.sql("INSERT INTO _t_new (id, v) SELECT * FROM t")
    pipeline.sync()
    before, table = pipeline.source("t"), pipeline.table("t")
    db.script("UPDATE t SET v = 0 WHERE id = 1", "UPDATE _t_new SET v = 0 WHERE id = 1")
    db.sql("RENAME TABLE t TO _t_old, _t_new TO t")
    change_every_way(db)
    commits = len(table.commits())
    engine = pipeline.launch("run")
    # The rows before the swap are committed first, and the proof follows.
    engine.wait_until(lambda: len(table.commits()) > commits, "a commit", interval=0.001)
    engine.kill()
    if "swapped with" not in engine.log:
        assert table.rows().columns == before.columns
    pipeline.sync()
    assert_outcome(pipeline, {"t": 0})


@lakes("iceberg", slow=["paimon"])
@pytest.mark.parametrize("engine_is", ["stopped", pytest.param("running", marks=slow)])
def test_swaps_by_hand(db, pipeline, engine_is):
    """For each table: what spoils its copy."""
    faults = {
        "same": "DO 0",
        "a_row_less": "DELETE FROM {} WHERE id = 7",
        "a_value_off": "UPDATE {} SET v = -v WHERE id = 7",
        "values_swapped": "UPDATE {} SET v = 15 - v WHERE id IN (7, 8)",
        "new_column_filled": "UPDATE {} SET w = 1 WHERE id = 7",
    }
    for table in faults:
        db.create(table, 20)
    engine = pipeline.start(loaded=faults) if engine_is == "running" else pipeline.sync()
    for table, fault in faults.items():
        db.script(
            f"CREATE TABLE s LIKE {table}",
            "ALTER TABLE s ADD w INT",
            f"INSERT INTO s (id, v) SELECT * FROM {table}",
            fault.format("s"),
            f"RENAME TABLE {table} TO o, s TO {table}",
            "DROP TABLE o",
        )
        change_every_way(db, table)
    if engine_is == "running":
        pipeline.await_exact(engine, *faults)
        engine.stop()
    pipeline.sync()
    assert_outcome(pipeline, {table: int(table != "same") for table in faults})
    assert "other rows" in pipeline.status("a_value_off")["history"][-1]["text"]


@slow
@both_lakes
def test_a_swap_with_a_copy_that_was_synced_meanwhile(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    db.script("CREATE TABLE s LIKE t", "INSERT INTO s SELECT * FROM t")
    pipeline.sync()
    pipeline.assert_exact("s")
    db.script("DELETE FROM s WHERE id = 20", "RENAME TABLE t TO o, s TO t", "DROP TABLE o")
    change_every_way(db)
    pipeline.sync()
    pipeline.assert_exact("t")
    assert not pipeline.table("s").exists()


@lakes("iceberg", slow=["paimon"])
@pytest.mark.parametrize("engine_is", ["stopped", pytest.param("running", marks=slow)])
def test_copies_that_are_tables_in_their_own_right_are_synced(db, pipeline, engine_is):
    db.create("shard_1", 20)
    engine = pipeline.start(loaded=["shard_1"]) if engine_is == "running" else pipeline.sync()
    db.script(
        "CREATE TABLE shard_2 LIKE shard_1",
        "INSERT INTO shard_2 VALUES (100, 1)",
        "CREATE TABLE history LIKE shard_1",
        "ALTER TABLE history ADD seen INT DEFAULT 1",
        "CREATE TRIGGER remember AFTER UPDATE ON shard_1 FOR EACH ROW"
        " REPLACE INTO history (id, v) VALUES (OLD.id, OLD.v)",
    )
    change_every_way(db, "shard_1")
    tables = ["shard_1", "shard_2", "history"]
    if engine_is == "running":
        pipeline.await_exact(engine, *tables, timeout=30)
        engine.stop()
    pipeline.sync()
    db.script("UPDATE shard_1 SET v = 0", "INSERT INTO shard_2 VALUES (101, 1)")
    pipeline.sync()
    assert_outcome(pipeline, dict.fromkeys(tables, 0))
