"""Each kind of DDL leaves the lake exact, by the cheapest way that there is."""

import pytest

from harness.lakes import both_lakes
from harness.rows import Rows
from harness.workload import Writers, change_every_way, churn

EVOLVE = {"schema.change.behavior": "evolve"}
COLUMNS = "id INT PRIMARY KEY, v INT, s VARCHAR(20), d DATE, n DECIMAL(6,3), e ENUM('a','b')"
VALUES = "n, n, CONCAT('s', n), '1960-01-01' + INTERVAL n DAY, 1.256, 1 + n % 2"
METADATA, REBUILD, RELOAD = "metadata", "rebuild", "reload"
# For each table: what it costs at most, and the changes.
CHANGES = {
    "added": (METADATA, ["ADD w INT AFTER id"]),
    "renamed": (METADATA, ["CHANGE s name VARCHAR(20)"]),
    "names_swapped": (METADATA, ["CHANGE s e VARCHAR(20), CHANGE e s ENUM('a','b')"]),
    "reordered": (METADATA, ["MODIFY s VARCHAR(20) FIRST"]),
    "widened": (METADATA, ["MODIFY v BIGINT, MODIFY s VARCHAR(200), MODIFY n DECIMAL(12,3)"]),
    "label_added": (METADATA, ["MODIFY e ENUM('a','b','c')"]),
    "indexed": (METADATA, ["ADD INDEX (s)", "ALTER v SET DEFAULT 9"]),
    "dropped": (METADATA, ["DROP s"]),
    "dropped_and_added": (METADATA, ["DROP s", "ADD s INT"]),
    "defaults": (
        REBUILD,
        ["ADD a INT DEFAULT 7, ADD b INT NOT NULL DEFAULT 0", "ADD c CHAR(3) DEFAULT 'x'"],
    ),
    "timed": (REBUILD, ["MODIFY d DATETIME"]),
    "more_scale": (REBUILD, ["MODIFY n DECIMAL(10,5)"]),
    "key_widened": (REBUILD, ["MODIFY id BIGINT"]),
    "narrowed": (REBUILD, ["MODIFY v SMALLINT, MODIFY s VARCHAR(10)"]),
    "other_key": (
        REBUILD,
        ["ADD k INT NOT NULL DEFAULT 1, DROP PRIMARY KEY, ADD PRIMARY KEY (k, id)"],
    ),
    "rounded": (RELOAD, ["MODIFY n DECIMAL(6,1)"]),
    "generated": (RELOAD, ["ADD w INT AS (id * 10) VIRTUAL"]),
}


def create(db, table, rows=20):
    db.sql(f"CREATE TABLE `{table}` ({COLUMNS})")
    db.fill(table, rows, VALUES)


def data_files(table):
    return {file.path for file in table.files() if not file.holds_deletes}


def history(pipeline, table):
    return [entry["kind"] for entry in pipeline.status(table)["history"]]


@both_lakes
@pytest.mark.parametrize("running", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_change_of_columns(db, pipeline, running):
    pipeline.configure(pipeline=EVOLVE)
    for table in CHANGES:
        create(db, table)
    engine = pipeline.start(loaded=CHANGES) if running else pipeline.sync()
    loaded = {table: data_files(pipeline.table(table)) for table in CHANGES}
    for table, (_, changes) in CHANGES.items():
        db.sql(f"UPDATE `{table}` SET v = 0 WHERE id = 20")
        db.script(*(f"ALTER TABLE `{table}` {change}" for change in changes))
        change_every_way(db, f"`{table}`")
    if running:
        pipeline.await_exact(engine, *CHANGES)
        engine.stop()
    else:
        pipeline.sync()
        pipeline.assert_exact(*CHANGES)
    assert pipeline.reloads() == {
        table: int(cost == RELOAD) for table, (cost, _) in CHANGES.items()
    }
    for table, (cost, _) in CHANGES.items():
        lake_table = pipeline.table(table)
        assert lake_table.columns() == pipeline.source(table).columns, table
        is_rewritten = not loaded[table] <= data_files(lake_table)
        assert cost != METADATA or not is_rewritten or lake_table.snapshots()[-1].is_upkeep, table


@both_lakes
def test_lenient_loses_nothing(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v BIGINT, s VARCHAR(9) NOT NULL, w INT)")
    db.fill("t", 3, "n, n, CONCAT('s', n), n")
    pipeline.sync()
    before = pipeline.source("t")
    db.script("ALTER TABLE t DROP s, MODIFY v SMALLINT", "UPDATE t SET v = 0 WHERE id = 1")
    pipeline.sync()
    table = pipeline.table("t")
    table.assert_holds(Rows(before.columns, [(1, 0, None, 1), (2, 2, "s2", 2), (3, 3, "s3", 3)]))
    assert table.types()["v"] == "long"
    [tag] = table.tags()
    assert sorted(table.tag_rows(tag).rows) == sorted(before.rows)

    db.script("ALTER TABLE t ADD S INT DEFAULT 5, DROP w", "UPDATE t SET v = 0 WHERE id = 2")
    db.script("ALTER TABLE t DROP s", "ALTER TABLE t ADD s DATE")
    pipeline.sync()
    rows = {row["id"]: row for row in table.rows().as_dicts()}
    assert rows[3] == {"id": 3, "v": 3, "s__dropped_1": "s3", "w": 3, "S__dropped_2": 5, "s": None}
    assert (rows[2]["s__dropped_1"], rows[2]["w"]) == (None, None)
    assert pipeline.reloads() == {"t": 0}

    expected = table.rows()
    pipeline.launch("resync", tables=["t"]).wait()
    table.assert_holds(expected)
    assert pipeline.reloads() == {"t": 1}


@pytest.mark.parametrize(
    "settings",
    [
        {"pipeline": {"schema.change.behavior": "ignore"}},
        {"sink": {"exclude.schema.changes": ["column", "truncate.table"]}},
        {"sink": {"include.schema.changes": ["create.table"]}},
    ],
)
def test_ignored_changes(db, pipeline, settings):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, a INT NOT NULL, b INT)")
    db.fill("t", 1, "n, n, n, n")
    pipeline.configure(**settings)
    pipeline.sync()
    db.script(
        "TRUNCATE t",
        "ALTER TABLE t DROP a, CHANGE b c INT, ADD d INT, MODIFY v BIGINT",
        "INSERT INTO t VALUES (2, 2, 2, 2)",
    )
    pipeline.sync()
    kept = Rows(["id", "v", "a", "b"], [(1, 1, 1, 1), (2, 2, None, None)])
    pipeline.table("t").assert_holds(kept)
    db.sql("INSERT INTO t VALUES (3, 1 << 40, 3, 3)")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", "column v")
    pipeline.table("t").assert_holds(kept)
    pipeline.configure(
        pipeline={"schema.change.behavior": None},
        sink={"exclude.schema.changes": None, "include.schema.changes": None},
    )
    pipeline.sync()
    pipeline.assert_exact_in_source_columns("t")


@pytest.mark.parametrize("statement", ["ALTER TABLE t ADD w INT", "TRUNCATE t", "DROP TABLE t"])
def test_exception_ends_the_run_just_before_the_change(db, pipeline, statement):
    db.create("t", 20)
    db.create("other", 20)
    pipeline.configure(pipeline={"schema.change.behavior": "exception"})
    pipeline.sync()
    db.sql("ALTER TABLE t ADD INDEX (v)")
    change_every_way(db, "t")
    change_every_way(db, "other")
    before = {table: pipeline.source(table) for table in ("t", "other")}
    db.script(statement, "DELETE FROM other")
    for _ in range(2):
        assert "schema.change.behavior" in pipeline.sync(status=1).error
    for table, rows in before.items():
        pipeline.table(table).assert_holds(rows)
    pipeline.configure(pipeline={"schema.change.behavior": "try_evolve"})
    pipeline.sync()
    pipeline.assert_exact("other", *([] if "DROP" in statement else ["t"]))


@both_lakes
def test_truncate_keeps_the_old_rows_under_a_tag(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    change_every_way(db)
    before = pipeline.source("t")
    db.script("TRUNCATE t", "INSERT INTO t VALUES (3, 33)")
    pipeline.sync()
    pipeline.assert_exact("t")
    [entry] = pipeline.status("t")["history"]
    assert entry["kind"] == "truncate"
    pipeline.table("t").assert_holds(before, pipeline.table("t").tags()[entry["tag"]])
    assert pipeline.reloads() == {"t": 0}


@both_lakes
@pytest.mark.parametrize("running", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_tables_come_and_go(db, pipeline, running):
    for table in ("dropped", "renamed", "again", "stays"):
        db.create(table, 20)
    engine = (
        pipeline.start(loaded=["dropped", "renamed", "again", "stays"])
        if running
        else pipeline.sync()
    )
    change_every_way(db, "dropped")
    last = {table: pipeline.source(table) for table in ("dropped", "renamed")}
    db.script("DROP TABLE dropped, again", "RENAME TABLE renamed TO moved")
    db.script(
        "CREATE TABLE again (id INT PRIMARY KEY, v VARCHAR(5), w INT)",
        "INSERT INTO again VALUES (1, 'x', 2)",
    )
    db.script("CREATE TABLE born (id BIGINT PRIMARY KEY, v INT)", "INSERT INTO born VALUES (1, 1)")
    db.script("CREATE TABLE IF NOT EXISTS stays (id INT)", "UPDATE moved SET v = 0")
    if running:
        pipeline.await_exact(engine, "born", "moved", "again")
        engine.stop()
    for _ in range(2):
        pipeline.sync()
    pipeline.assert_exact("born", "moved", "again", "stays")
    for table, rows in last.items():
        pipeline.table(table).assert_holds(rows)
        assert pipeline.status(table)["phase"] == "dropped"
    assert history(pipeline, "renamed") == ["drop"]
    assert {table for table, count in pipeline.reloads().items() if count} == {"again"}


def test_a_table_that_loses_its_key_waits_for_the_next(db, pipeline):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    last_good = pipeline.source("t")
    db.script("ALTER TABLE t DROP PRIMARY KEY", "UPDATE t SET v = v + 100")
    engine.wait_until(lambda: pipeline.table("t").snapshots()[-1].phase == "blocked", "the block")
    pipeline.assert_blocked("t", "ALTER TABLE")
    pipeline.table("t").assert_holds(last_good)
    db.sql("ALTER TABLE t ADD PRIMARY KEY (v)")
    pipeline.await_exact(engine, "t")
    engine.stop()
    assert pipeline.table("t").key() == {"v"}


@both_lakes
@pytest.mark.parametrize(
    ("change", "reloads"),
    [
        ("ALTER TABLE t ADD w INT DEFAULT 3 AFTER id", 0),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("ALTER TABLE t CHANGE note old INT, ADD note INT FIRST", 0),
                ("ALTER TABLE t DROP note, MODIFY id BIGINT", 0),
                ("TRUNCATE t", 0),
                ("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id DESC)", 1),
                ("ALTER TABLE t ADD w INT AS (id + 1)", 1),
            ]
        ),
    ],
)
def test_ddl_during_the_load(db, pipeline, change, reloads):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, note INT)")
    db.fill("t", 3000, "n, n, n")
    pipeline.configure(
        pipeline=EVOLVE,
        source={
            "scan.incremental.snapshot.chunk.size": 100,
            "scan.snapshot.max-rows-per-second": 200,
        },
    )
    engine = pipeline.start()
    with Writers(db, churn("t", range(4000))):
        engine.wait_until(lambda: pipeline.status("t")["rows_loaded"] > 200, "the first chunks")
        db.sql(change)
        pipeline.launch("limit", last=["0"]).wait()
        engine.wait_until(lambda: pipeline.status("t")["phase"] == "streaming", "the load's end")
    pipeline.await_exact(engine, "t")
    engine.stop()
    assert pipeline.reloads() == {"t": reloads}


@both_lakes
def test_a_partitioned_table_follows_its_renamed_column(db, pipeline, lake_kind):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, p INT NOT NULL DEFAULT 1)")
    db.fill("t", 20, "n, n, n % 3")
    pipeline.configure(sink={"partition.key": f"{db.name}.t:p"})
    pipeline.sync()
    db.script(
        "ALTER TABLE t CHANGE p part INT NOT NULL DEFAULT 1", "UPDATE t SET part = 7 WHERE id < 9"
    )
    pipeline.sync()
    db.sql("ALTER TABLE t ADD w INT DEFAULT 4")
    change_every_way(db)
    pipeline.sync()
    pipeline.assert_exact("t")
    assert pipeline.reloads() == {"t": 0}
    last_good = pipeline.source("t")
    db.script("ALTER TABLE t DROP part", "DELETE FROM t WHERE id = 20")
    if lake_kind == "iceberg":  # It finds a row by its key alone.
        pipeline.sync()
        pipeline.assert_exact_in_source_columns("t")
    else:
        pipeline.sync(status=1)
        pipeline.assert_blocked("t", "partition")
        pipeline.table("t").assert_holds(last_good)
