"""`run --adopt`, on tables that the Java libraries write as a Flink job would."""

import json
import time

import pytest

from harness.lake import rows_from_arrow
from harness.lakes import both_lakes, lakes
from harness.rows import Rows, difference
from harness.workload import Bank, Writers, change_every_way

slow = pytest.mark.slow
MODE = "scan.startup.mode"
OFFSET = "scan.startup.specific-offset"
COLUMNS = {"id": "int", "v": "int"}


def adopt(pipeline, way, status=0):
    return pipeline.launch("run", "--until-caught-up", "--adopt", way).wait(status)


def validate(pipeline, *options, status=0):
    report = json.loads(pipeline.launch("validate", "--json", *options).wait(status).output)
    return {table["name"].partition(".")[2]: table for table in report["tables"]}


def here(db, kind="file"):
    """The source's settings for a start at the binlog's present end."""
    if kind == "time":
        return {MODE: "timestamp", "scan.startup.timestamp-millis": next_second() * 1000}
    if kind == "gtids":
        return {MODE: "specific-offset", f"{OFFSET}.gtid-set": db.server.gtids()}
    file, offset = db.server.position()
    return {MODE: "specific-offset", f"{OFFSET}.file": file, f"{OFFSET}.pos": offset}


def next_second():
    """Waits for it: the binlog dates its events in whole seconds."""
    second = int(time.time()) + 1
    time.sleep(second + 0.05 - time.time())
    return second


def catch_up(pipeline, name):
    """One checkpoint, which brings the lake table up to its source. Gives those rows."""
    table, source = pipeline.table(name), pipeline.source(name)
    old = set(table.java_rows().rows)
    table.stream(set(source.rows) - old, old - set(source.rows))
    return source


def mirror(pipeline, name, columns=COLUMNS, key=("id",), **layout):
    pipeline.lake.warehouse.mkdir(exist_ok=True)  # Java makes no folder for a jdbc catalog.
    pipeline.table(name).create(columns, key, **layout)
    catch_up(pipeline, name)
    return pipeline.table(name)


def findings(pipeline, wanted, status=0):
    return [it for it in pipeline.report(status=status)["findings"] if it["id"] == wanted]


@lakes("iceberg", "paimon", slow=["iceberg jdbc", "iceberg equality"])
@pytest.mark.parametrize(
    "kind", ["file", *(pytest.param(k, marks=slow) for k in ("gtids", "time"))]
)
def test_a_replay_from_an_older_position_converges(db, pipeline, kind):
    db.create("t", 50)
    db.create("fresh", 5)
    table = mirror(pipeline, "t", options={"owner": "flink"})
    pipeline.configure(source=here(db, kind))
    change_every_way(db)
    theirs = catch_up(pipeline, "t")
    db.script("UPDATE t SET id = 4 WHERE id = 7", "DELETE FROM t WHERE id > 40")
    snapshots, types = table.snapshots(), table.types()

    assert "--adopt" in validate(pipeline, status=1)["t"]["reason"]
    assert validate(pipeline, "--adopt", "position")["t"]["phase"] == "foreign"
    assert "--adopt reload" in findings(pipeline, "table-foreign")[0]["fix"]
    assert table.snapshots() == snapshots

    log = adopt(pipeline, "position").log
    assert "t: adopted" in log and ".t: loaded" not in log
    pipeline.assert_exact("t", "fresh")
    assert table.snapshots()[: len(snapshots)] == snapshots and table.types() == types
    [adoption] = pipeline.status("t")["history"]
    assert not difference(table.java_rows(table.tags()[adoption["tag"]]), theirs)
    assert adoption["tag"] in findings(pipeline, "table-adopted")[0]["fix"]

    # The option and the position stay behind, as in a service's unit.
    db.script("UPDATE t SET v = 0 WHERE id < 3")
    assert "adopt" not in adopt(pipeline, "position").log.replace(str(pipeline.folder), "")
    db.create("later", 5)
    pipeline.sync()
    pipeline.assert_exact("t", "later")


@both_lakes
def test_a_reload_keeps_the_layout_and_nothing_is_touched_unasked(db, pipeline):
    db.sql("CREATE TABLE t (id INT, p INT, v BIGINT, added TEXT, PRIMARY KEY (id, p))")
    db.fill("t", 30, "n, n % 3, n << 33, 'new'")
    table = pipeline.table("t")
    options = {"owner": "flink"} | ({} if pipeline.is_iceberg else {"bucket": 3})
    table.create(
        {"v": "int", "old": "string", "p": "int", "id": "int"}, ["id", "p"], ["p"], options
    )
    table.stream([(n, f"was {n}", n % 3, n) for n in range(20, 40)])
    [theirs] = table.snapshots()

    assert "`cdclake run --adopt reload`" in pipeline.sync(status=1).error
    pipeline.configure(source=here(db))
    assert "--adopt reload, which widens it" in adopt(pipeline, "position", status=1).error
    assert table.snapshots() == [theirs] and not table.tags()

    adopt(pipeline, "reload")
    rows = [(n << 33, f"was {n}" if n >= 20 else None, n % 3, n, "new") for n in range(1, 31)]
    table.assert_holds(Rows(["v", "old", "p", "id", "added"], rows))
    assert len({file.partition for file in table.files()}) == 3
    kept = table.load().properties if pipeline.is_iceberg else table.schema()["options"]
    assert {name: str(value) for name, value in options.items()}.items() <= kept.items()
    [tag] = table.tags().values()
    assert tag.id == theirs.id and len(table.java_rows(tag).rows) == 20
    assert "load" not in adopt(pipeline, "reload").log.replace(str(pipeline.folder), "")


@lakes("iceberg", "paimon", slow=["iceberg jdbc"])
def test_our_table_that_a_job_continued(db, pipeline):
    db.create("t", 30)
    db.create("other", 5)
    stale = here(db)
    engine = pipeline.start(loaded=["t", "other"])
    table = pipeline.table("t")
    table.stream([(1, -1)])
    db.sql("UPDATE t SET v = -v WHERE id < 3")
    engine.wait_for_log("still writing")
    db.sql("DELETE FROM other WHERE id = 1")
    pipeline.await_exact(engine, "other")
    engine.stop(status=1)

    change_every_way(db)
    catch_up(pipeline, "t")
    pipeline.compact("--full")  # Our own snapshot must not make it ours again.
    snapshots = table.snapshots()
    db.sql("DELETE FROM t WHERE id > 20")
    assert "continued by a Flink job" in pipeline.sync(status=1).error
    assert table.snapshots() == snapshots
    pipeline.configure(source=stale | {f"{OFFSET}.file": "binlog.777777"})
    assert "t: loaded" not in adopt(pipeline, "position").log
    pipeline.assert_exact("t")


@slow
@lakes("iceberg", "paimon fixed")
def test_a_job_continued_our_table_and_expired_our_snapshots(db, pipeline):
    db.create("t", 30)
    pipeline.sync()
    table, start = pipeline.table("t"), here(db)
    change_every_way(db)
    catch_up(pipeline, "t")
    assert table.rewrite()
    table.expire_snapshots()
    db.sql("DELETE FROM t WHERE id > 20")
    assert pipeline.status("t")["phase"] == "foreign"
    assert "--adopt" in pipeline.sync(status=1).error
    if not pipeline.is_iceberg:
        assert "has no position for it" in adopt(pipeline, "position", status=1).error
        pipeline.configure(source=start)
    adopt(pipeline, "position")
    db.sql("UPDATE t SET v = 0")
    pipeline.sync()
    pipeline.assert_exact("t")


@slow
@lakes("iceberg", "paimon")
def test_a_given_position_mends_what_a_lagging_job_overwrote(db, pipeline):
    db.create("t", 30)
    table = mirror(pipeline, "t")
    pipeline.configure(source=here(db))
    db.script("UPDATE t SET v = 100 WHERE id = 1", "UPDATE t SET v = 200 WHERE id = 1")
    adopt(pipeline, "position")
    table.stream([(1, 100)])
    assert "t: adopted" in adopt(pipeline, "position").log
    pipeline.assert_exact("t")


@slow
@lakes("iceberg jdbc")
def test_a_table_that_was_rolled_back_past_our_state(db, pipeline):
    db.create("t", 30)
    table = mirror(pipeline, "t")
    [theirs] = table.snapshots()
    adopt(pipeline, "reload")
    table.roll_back(theirs)
    change_every_way(db)
    assert "--adopt reload" in pipeline.sync(status=1).error
    adopt(pipeline, "reload")
    pipeline.assert_exact("t")


@slow
@lakes("iceberg", "paimon")
def test_a_key_that_the_lake_holds_as_a_time_of_day_is_read_again(db, pipeline):
    db.sql("CREATE TABLE t (clock TIME(3) PRIMARY KEY, v INT, w INT)")
    db.sql("INSERT INTO t VALUES ('00:00:00', 0, 0), ('12:34:56.789', 1, 1), ('23:59:59', 2, 2)")
    clock = "time" if pipeline.is_iceberg else "TIME(3)"
    pipeline.table("t").create({"clock": clock, "v": "int", "w": "int"}, ["clock"])
    adopt(pipeline, "reload")
    db.script("SET binlog_row_image = MINIMAL", "UPDATE t SET v = 7", "SET binlog_row_image = FULL")
    pipeline.sync()
    table = pipeline.table("t")
    # The Java reader of Iceberg cannot hand a time of day over to us.
    read = rows_from_arrow(table.load().scan().to_arrow()) if pipeline.is_iceberg else table.rows()
    assert sorted(row[1:] for row in read.rows) == [(7, 0), (7, 1), (7, 2)]


@lakes("iceberg", slow=["paimon"])
def test_what_cannot_be_adopted_is_refused_by_name(db, pipeline):
    cases = {
        "late": ("v INT", COLUMNS, ["id"], "would skip its change"),
        "rekeyed": ("v INT", COLUMNS, ["id", "v"], "primary key (id, v), not (id)"),
        "lacking": ("v INT, w INT", COLUMNS, ["id"], "no column w"),
        "shapes": ("v POINT", {"id": "int", "v": "string"}, ["id"], "column v is STRING"),
        "spelt": ("V INT", COLUMNS, ["id"], "spells column V as v"),
    }
    for name, (columns, lake_columns, key, _) in cases.items():
        db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, {columns})")
        pipeline.table(name).create(lake_columns, key)
        pipeline.table(name).stream([(1, 1)])
    next_second()
    db.sql("INSERT INTO late VALUES (2, 2)")
    pipeline.configure(source=here(db))
    checked = validate(pipeline, "--adopt", "position", status=1)
    adopt(pipeline, "position", status=1)
    blocked = {it["name"].partition(".")[2]: it for it in pipeline.report(status=1)["tables"]}
    for name, (*_, cause) in cases.items():
        assert cause in checked[name]["reason"] and cause in blocked[name]["reason"]
        assert len(pipeline.table(name).snapshots()) == 1
    assert "position or reload" in adopt(pipeline, "all", status=2).error


@slow
@lakes("paimon")
@pytest.mark.parametrize(
    "option",
    [
        ("merge-engine", "partial-update"),
        ("changelog-producer", "input"),
        ("deletion-vectors.enabled", "true"),
        ("sequence.field", "v"),
        ("file.format", "orc"),
    ],
    ids=lambda option: option[0],
)
def test_paimon_options_that_we_lack(db, pipeline, option):
    db.create("t", 20)
    table = pipeline.table("t")
    table.create(COLUMNS, ["id"], options=dict([option]) | {"bucket": 1})
    table.stream([(1, 1)])
    pipeline.configure(source=here(db))
    assert option[0] in validate(pipeline, "--adopt", "reload", status=1)["t"]["reason"]
    assert option[0] in adopt(pipeline, "position", status=1).error
    if option[0] in ("changelog-producer", "sequence.field"):
        table.alter("reset", option[0])
        adopt(pipeline, "reload")
        pipeline.assert_exact("t")


@slow
@both_lakes
def test_a_column_of_a_nested_type_is_dropped_and_loaded_again(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v SET('a', 'b'))")
    db.insert("t", [(1, "a,b"), (2, "")])
    table = pipeline.table("t")
    table.create({"id": "int", "v": "list"}, ["id"])
    table.stream([(1, None)])
    assert "column 'v'" in adopt(pipeline, "reload", status=1).error
    table.alter("drop", "v")
    adopt(pipeline, "reload")
    pipeline.assert_exact("t")


@slow
@both_lakes
@pytest.mark.parametrize(
    "statement",
    ["TRUNCATE t", "ALTER TABLE t ADD w INT DEFAULT 3", "ALTER TABLE t MODIFY v BIGINT"],
)
def test_ddl_within_the_replay_reloads(db, pipeline, statement):
    db.create("t", 20)
    table = pipeline.table("t")
    extra = {"w": "int"} if "ADD" in statement else {}
    table.create({"id": "int", "v": "long" if pipeline.is_iceberg else "bigint"} | extra, ["id"])
    table.stream([(1, 1, *[None] * len(extra))])
    pipeline.configure(source=here(db))
    db.script(statement, "INSERT INTO t (id, v) VALUES (100, 1)")
    assert "by a reload" in adopt(pipeline, "position").log
    pipeline.assert_exact("t")


@slow
@both_lakes
def test_other_columns_and_a_partitioned_table_by_position(db, pipeline):
    db.sql("CREATE TABLE t (id INT, p INT, flag TINYINT(1), PRIMARY KEY (id, p))")
    db.fill("t", 30, "n, n % 3, n % 2")
    table = pipeline.table("t")
    columns = {"flag": "boolean not null", "p": "int", "old": "string not null", "id": "int"}
    compression = "write.parquet.compression-codec" if pipeline.is_iceberg else "file.compression"
    table.create(columns, ["id", "p"], ["p"], {compression: "gzip"})
    rows = {n: (bool(n % 2), n % 3, "kept", n) for n in range(1, 31)}
    for _ in range(2):
        table.stream(rows.values())
    pipeline.configure(source=here(db))
    db.script("UPDATE t SET p = 7, flag = NULL WHERE id = 1", "DELETE FROM t WHERE id = 2")
    assert "nothing fills column old" in adopt(pipeline, "position").log
    del rows[2]
    table.assert_holds(Rows(list(columns), list((rows | {1: (None, 7, None, 1)}).values())))
    assert "reload" not in pipeline.sync().log


@slow
@both_lakes
@pytest.mark.parametrize("way", ["position", "reload"])
def test_a_route_and_a_transform(db, pipeline, way):
    db.create("t", 20)
    db.sql("CREATE VIEW wanted AS SELECT id, v * 2 AS twice FROM t WHERE v > 2")
    table, source = pipeline.lake.table("sales", "doubled"), f"{db.name}.t"
    table.create({"id": "int", "twice": "long" if pipeline.is_iceberg else "bigint"}, ["id"])
    table.stream(pipeline.source("wanted").rows)
    pipeline.configure(
        source=here(db),
        route=[{"source-table": source, "sink-table": "sales.doubled"}],
        transform=[{"source-table": source, "projection": "id, v * 2 AS twice", "filter": "v > 2"}],
    )
    change_every_way(db)
    adopt(pipeline, way)
    db.sql("UPDATE t SET v = 0 WHERE id = 10")
    assert "reload" not in pipeline.sync().log.replace(str(pipeline.folder), "")
    table.assert_holds(pipeline.source("wanted"))
    assert table.types()["twice"] == "long"


@slow
def test_a_merged_table_is_refused(db, pipeline):
    db.create("t1", 5)
    table = pipeline.lake.table("sales", "all")
    table.create(COLUMNS, ["id"])
    table.stream([(1, 1)])
    pipeline.configure(route=[{"source-table": rf"{db.name}.t\.*", "sink-table": "sales.all"}])
    assert "cannot be adopted" in adopt(pipeline, "reload", status=1).error
    assert len(table.snapshots()) == 1


@slow
@both_lakes
def test_a_write_during_the_reload_stops_it(db, pipeline):
    db.create("t", 300)
    table = mirror(pipeline, "t")
    pipeline.configure(source={"scan.incremental.snapshot.chunk.size": 10})
    pipeline.configure(source={"scan.snapshot.max-rows-per-second": 10})
    engine = pipeline.launch("run", "--until-caught-up", "--adopt", "reload")
    engine.wait_for_log("adopting")
    table.edit([(1, -1)])
    pipeline.launch("limit", last=["0"]).wait()
    assert "still writing" in engine.wait(status=1).error
    assert [snapshot.phase for snapshot in table.snapshots()] == [None, None]


@slow
@lakes("iceberg", "paimon")
@pytest.mark.parametrize("way", ["position", "reload"])
def test_kills_leave_only_exact_snapshots(db, pipeline, way):
    bank = Bank(db, accounts=500)
    wide = "long" if pipeline.is_iceberg else "bigint"
    pipeline.configure(source=here(db), pipeline={"checkpoint.interval": "10ms"})
    with Writers(db, bank.step, count=1, pause=0):
        time.sleep(3)
    table = mirror(pipeline, "accounts", {"id": wide, "balance": wide})
    with Writers(db, bank.step, seed=1, pause=0.02):
        for pause in (0, 0.005, 0.02, 0.05, 0.1, 0.3):
            engine = pipeline.launch("run", "--adopt", way)
            engine.wait_for_log("streaming from")
            time.sleep(pause)
            engine.kill()
    adopt(pipeline, way)
    pipeline.assert_exact("accounts")
    for snapshot in table.snapshots()[:25]:
        rows = table.java_rows(snapshot)
        assert sum(rows.column("balance")) == bank.total, snapshot
    assert len(table.tags()) == 1
