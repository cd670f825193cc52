"""Routes rename tables, and merge shards into one table that stays exact."""

import json
import random
import shutil
import subprocess
import time

import pytest

from harness.checks import Checker
from harness.environment import LOOPBACK, Unavailable, program
from harness.lakes import both_lakes, iceberg_only, lakes
from harness.process import Process
from harness.shards import Shards, create_shards
from harness.workload import SEEDS, Writers, change_every_way, churn

merging_lakes = lakes("iceberg", "paimon", slow=["iceberg equality", "paimon dynamic"])


def route(source, sink, **more):
    return {"source-table": source, "sink-table": sink} | more


def test_renames(db, pipeline):
    for name in ("one", "part_a", "plain"):
        db.create(name, 20)
    routes = [
        route(f"{db.name}.one", "ods.first", description="letter for letter"),
        route(rf"{db.name}.part_(\.*)", "ods.$1_part"),
        route(f"{db.name}.PLAIN", "ods.other"),
    ]
    pipeline.configure(route=routes, sink={"database-name": "rest"})
    assert "route 3 matches no synced table" in pipeline.sync().log
    places = {"one": ("ods", "first"), "part_a": ("ods", "a_part"), "plain": ("rest", "plain")}
    for name in places:
        change_every_way(db, name)
    last_rows = pipeline.source("part_a")
    db.sql("DROP TABLE part_a")
    shutil.rmtree(pipeline.state_folder)
    pipeline.sync()
    for name, place in places.items():
        rows = last_rows if name == "part_a" else pipeline.source(name)
        pipeline.lake.table(*place).assert_holds(rows)
    assert pipeline.reloads() == dict.fromkeys(places, 0)
    pipeline.launch("verify").wait()
    assert len(pipeline.compact()["tables"]) == 3

    # The lake table remembers whose it is.
    db.create("two", 5)
    pipeline.configure(route=[route(f"{db.name}.two", "ods.first")])
    assert f"holds the rows of {db.name}.one" in pipeline.sync(status=1).log
    pipeline.lake.table("ods", "first").assert_holds(pipeline.source("one"))


@iceberg_only
def test_two_tables_that_would_land_in_one_by_accident(db, server, pipeline, cleanup):
    other = server.create_database()
    cleanup.callback(other.drop)
    db.create("t", 1)
    other.create("t", 1)
    pipeline.configure(
        source={"tables": f"{db.name}.t, {other.name}.t"}, sink={"database-name": "ods"}
    )
    for run in (pipeline.launch("validate").wait(2), pipeline.sync(status=2)):
        assert "would both land in lake table ods.t; route one of them elsewhere" in run.log
    assert not pipeline.lake.table("ods", "t").exists()


@merging_lakes
def test_shards_stay_exact_through_all_that_befalls_one_of_them(db, pipeline):
    shards = create_shards(pipeline)
    pipeline.sync()
    assert shards.table.columns() == ["id", "v", "_source_table"]
    assert set(shards.table.key()) == {"id", "_source_table"}

    change_every_way(db, "s_0")
    db.script(
        "TRUNCATE s_1",
        "INSERT INTO s_1 VALUES (1, 11), (2, 22)",
        "ALTER TABLE s_0 ADD note VARCHAR(9) DEFAULT 'old', MODIFY v BIGINT",
        "UPDATE s_0 SET v = 1 << 40 WHERE id = 1",
        "SET SESSION binlog_format = STATEMENT",
        "DELETE FROM s_2 WHERE id > 10",
        "SET SESSION binlog_format = ROW",
    )
    db.create("s_3", 5)
    pipeline.sync()
    shards.assert_exact()
    assert pipeline.reloads() == {"s_0": 0, "s_1": 0, "s_2": 1, "s_3": 0}
    assert any(tag.startswith("before-truncate") for tag in shards.table.tags())

    change_every_way(db, "s_2")
    shards.drop("s_2")
    db.script(
        "ALTER TABLE s_1 ADD note VARCHAR(30)",
        "UPDATE s_1 SET note = 'longer than nine letters'",
        "ALTER TABLE s_0 RENAME COLUMN note TO remark",
        "SET SESSION binlog_row_image = MINIMAL",
        "UPDATE s_0 SET v = 5 WHERE id < 3",
    )
    shutil.rmtree(pipeline.state_folder)
    pipeline.sync()
    assert shards.table.columns() == ["id", "v", "_source_table", "note", "remark"]
    shards.assert_exact()
    pipeline.launch("verify").wait()

    # The last shard to rename a column takes its old name away.
    db.sql("ALTER TABLE s_1 RENAME COLUMN note TO remark")
    pipeline.sync()
    assert shards.table.columns() == ["id", "v", "_source_table", "remark"]
    assert len(pipeline.compact("--full")["tables"]) == 1
    shards.assert_exact()


def test_types_that_differ_meet_and_a_key_that_differs_blocks_its_shard(db, pipeline):
    shards = create_shards(pipeline, count=2)
    pipeline.sync()
    db.script("ALTER TABLE s_1 MODIFY v VARCHAR(1000)", "UPDATE s_1 SET v = 'x' WHERE id = 1")
    change_every_way(db, "s_0")
    expected = shards.expected(shards.table.columns(), as_text=["v"])
    db.sql("CREATE TABLE s_2 (id INT, v INT, PRIMARY KEY (id, v))")
    assert "its key has other columns" in pipeline.sync(status=1).log
    shards.table.assert_holds(expected)
    pipeline.launch("verify", tables=["s_0", "s_1"]).wait()


@lakes("iceberg", slow=["paimon"])
def test_primary_keys_span_shards(db, pipeline):
    shards = create_shards(pipeline, rows=0)
    pipeline.configure(transform=[{"source-table": rf"{db.name}.\.*", "primary-keys": "id"}])
    check = Checker(pipeline.folder, pipeline.file)

    def put(shard, *ids):
        return f"INSERT INTO s_{shard} (id, v) VALUES " + ", ".join(
            f"({id}, {shard})" for id in ids
        )

    def shown_after(*statements):
        db.script(*statements)
        pipeline.sync()
        rows = shards.table.rows().as_dicts()
        return sorted((row["id"], int(row["_source_table"][-1])) for row in rows)

    shown_after(put(0, 1, 2, 3), put(1, 4, 5, 6), put(2, 7))
    assert shards.table.key() == {"id"}
    shards.assert_exact()

    # Moves in both orders, and two keys that stay in two shards.
    moves = [put(1, 1), "DELETE FROM s_0 WHERE id = 1", "DELETE FROM s_1 WHERE id = 4", put(0, 4)]
    expected = [(1, 1), (2, 2), (3, 2), (4, 0), (5, 1), (6, 1), (7, 2)]
    assert shown_after(*moves, put(2, 2, 3)) == expected
    finding = check.fires("key-collision", "WARNING", "-w", "key-collision=0.001s")
    assert finding["table"] == f"{db.name}.s_0" and "2 rows" in finding["evidence"]
    assert "delete one row of each pair" in pipeline.launch("status").wait().output
    verification = pipeline.launch("verify").wait(1)
    assert "delete one row of each pair" in verification.output + verification.log

    # Hidden rows outlast a rebuild of their shard. One loses its rival, and one its own source.
    db.sql("ALTER TABLE s_0 ADD note VARCHAR(9) DEFAULT 'old'")
    shown_after()
    shutil.rmtree(pipeline.state_folder)
    shown_after("DELETE FROM s_2 WHERE id = 2", "DELETE FROM s_0 WHERE id = 3")
    shards.assert_exact()

    engine = pipeline.start()
    db.sql(put(2, 5, 6))
    engine.wait_until(
        lambda: check.state("key-collision", "-w", "key-collision=0.001s") != "OK", "them"
    )
    db.sql("UPDATE s_1 SET v = 9 WHERE id = 5")
    engine.kill()
    assert shown_after()[4:6] == [(5, 1), (6, 2)]
    shown_after("TRUNCATE s_1")
    shards.assert_exact()
    check.passes("key-collision", "-w", "key-collision=0.001s")
    pipeline.launch("verify").wait()

    # More hidden rows than a table keeps.
    many = range(100, 25_000)
    shown_after(put(0, *many), put(1, *many))
    db.script("DELETE FROM s_0 WHERE id >= 100", "DELETE FROM s_1 WHERE id >= 200")
    pipeline.sync()
    finding = check.fires("key-collision", "WARNING")
    assert "cdclake resync" in finding["fix"]
    engine = pipeline.start()
    pipeline.launch("resync", tables=[finding["table"].partition(".")[2]]).wait()
    engine.kill()
    shards.assert_exact()
    check.passes("key-collision")

    pipeline.configure(transform=[{"source-table": rf"{db.name}.\.*", "filter": "id > 0"}])
    assert "its key has other columns" in pipeline.sync(status=1).log


@iceberg_only
def test_the_tools_see_each_shard(db, pipeline):
    shards = create_shards(pipeline)
    engine = pipeline.start()
    shards.await_exact(engine)
    db.script("SET sql_log_bin = 0", "UPDATE s_1 SET v = 0 WHERE id = 7", "SET sql_log_bin = 1")
    assert f"{db.name}.s_1" in pipeline.launch("verify").wait(1).output
    pipeline.launch("resync", tables=["s_1"]).wait()
    shards.assert_exact()
    reloads = {"s_0": 0, "s_1": 1, "s_2": 0}
    engine.wait_until(lambda: pipeline.reloads() == reloads, "status to show the reload")
    db.script("SET sql_log_bin = 0", "DELETE FROM s_2 WHERE id = 7", "SET sql_log_bin = 1")
    pipeline.launch("verify", "--repair").wait()
    shards.await_exact(engine)
    findings = Checker(pipeline.folder, pipeline.file).report()["findings"]
    assert [
        (one["id"], one["table"]) for one in findings if one["table"] and one["severity"] != "note"
    ] == [("destructive-change", f"{db.name}.s_1")]
    analysis = Process(
        [program("cdclake-analyze"), "--json", pipeline.file],
        pipeline.folder / "analysis",
        pipeline.environment,
    )
    tables = json.loads(analysis.wait().output)["tables"]
    assert [one["name"] for one in tables if "data_files" in one["lake"]] == [f"{db.name}.s_0"]
    without_pipeline = Checker(pipeline.folder, "--warehouse", shards.table.folder.parent.parent)
    without_pipeline.passes("checkpoint-age")


@pytest.mark.parametrize("seed", SEEDS[:2])
@both_lakes
def test_kills_while_shards_load_change_and_are_altered(db, pipeline, seed):
    shards = create_shards(pipeline, count=4, rows=600)
    pipeline.configure(
        source={"scan.incremental.snapshot.chunk.size": 100},
        pipeline={"parallelism": 2},
    )
    pipeline.hasten_upkeep()
    steps = [churn(f"s_{number}", range(1, 700)) for number in range(4)]
    chance = random.Random(seed)
    statements = [
        "ALTER TABLE s_0 ADD w INT DEFAULT 3",
        "TRUNCATE s_1",
        "ALTER TABLE s_2 MODIFY v DECIMAL(12)",
        "ALTER TABLE s_3 ADD w BIGINT",
    ]
    with Writers(db, lambda session, own: own.choice(steps)(session, own), seed):
        for statement in statements:
            engine = pipeline.start()
            time.sleep(chance.uniform(0, 0.3))
            db.sql(statement)
            time.sleep(chance.uniform(0, 0.5))
            engine.kill()
        engine = pipeline.start()
    shards.await_exact(engine)
    engine.stop()
    shards.assert_exact()


@pytest.mark.slow
@lakes("iceberg equality", "paimon dynamic")
def test_rows_move_between_partitions_while_shards_are_rebuilt_and_reloaded(db, pipeline):
    for number in range(4):
        db.sql(f"CREATE TABLE s_{number} (id INT PRIMARY KEY, v INT, p INT NOT NULL DEFAULT 0)")
        db.fill(f"s_{number}", 1500, "n, n, n MOD 3")
    shards = Shards(pipeline)
    pipeline.configure(
        source={
            "scan.incremental.snapshot.chunk.size": 50,
            "scan.snapshot.max-rows-per-second": 2500,
        },
        sink={"partition.key": "ods.whole:p"},
    )
    pipeline.hasten_upkeep()

    def step(session, chance):
        name = f"s_{chance.randrange(4)}"
        churn(name, range(1, 1600))(session, chance)
        session.sql(f"UPDATE {name} SET p = (p + 1) MOD 3 WHERE id = {chance.randrange(1500)}")

    chance = random.Random(1)
    with Writers(db, step, pause=0.002):
        engine = pipeline.start()
        for statement in [
            "ALTER TABLE s_0 ADD w INT DEFAULT 3",
            "ALTER TABLE s_1 MODIFY id BIGINT",
            "ALTER TABLE s_0 RENAME COLUMN w TO x",
            "ALTER TABLE s_2 ADD x DECIMAL(5, 2) DEFAULT 1",
            "ALTER TABLE s_3 ADD g INT AS (id * 2) VIRTUAL",
            "TRUNCATE s_1",
        ]:
            time.sleep(chance.uniform(0.3, 1.2))
            db.sql(statement)
    shards.await_exact(engine)
    engine.stop()
    shards.assert_exact()
    pipeline.launch("verify").wait()


@pytest.mark.slow
@both_lakes
def test_a_cascade_and_an_online_change_of_one_shard(db, pipeline):
    if not shutil.which("pt-online-schema-change"):
        raise Unavailable("needs percona-toolkit")
    db.create("parent", 10)
    for name in ("s_0", "s_1"):
        db.sql(
            f"CREATE TABLE {name} (id INT PRIMARY KEY, v INT,"
            " FOREIGN KEY (v) REFERENCES parent (id) ON DELETE CASCADE)"
        )
        db.fill(name, 50, "n, n MOD 9 + 1")
    shards = Shards(pipeline)
    engine = pipeline.start()
    shards.await_exact(engine)
    db.script("INSERT INTO s_0 VALUES (99, 10)", "DELETE FROM parent WHERE id IN (2, 10)")
    shards.await_exact(engine)
    target = f"h={LOOPBACK},P={db.server.port},u=root,D={db.name},t=s_1"
    options = ["--execute", "--no-version-check", "--recursion-method=none"]
    subprocess.run(
        ["pt-online-schema-change", *options, "--alter", "ADD w INT DEFAULT 4", target], check=True
    )
    db.sql("DELETE FROM s_1 WHERE id = 3")
    shards.await_exact(engine)
    shards.assert_exact()
    assert pipeline.reloads()["s_0"] == 0


@pytest.mark.slow
@both_lakes
def test_a_copy_that_takes_a_shard_s_place_leaves_no_rows_of_its_own(db, pipeline):
    shards = create_shards(pipeline, count=2)
    engine = pipeline.start(loaded=["s_0", "s_1"])
    db.script("CREATE TABLE s_9 LIKE s_1", "INSERT INTO s_9 SELECT * FROM s_1")
    shards.await_exact(engine)
    db.script("RENAME TABLE s_1 TO old, s_9 TO s_1", "DROP TABLE old")
    change_every_way(db, "s_1")
    shards.await_exact(engine)
    engine.stop()
    db.create("s_9", 8)
    pipeline.sync()
    shards.assert_exact()


@pytest.mark.slow
@both_lakes
def test_a_dropped_column_does_not_come_back_in_a_table_that_another_program_made(db, pipeline):
    shards = create_shards(pipeline, count=2)
    pipeline.configure(pipeline={"schema.change.behavior": "evolve"})
    shards.table.create({"id": "int", "v": "int"}, key=["id"])
    pipeline.sync()
    db.script(
        "ALTER TABLE s_0 DROP v", "ALTER TABLE s_0 ADD V INT", "INSERT INTO s_0 VALUES (0, 1)"
    )
    db.script(
        "ALTER TABLE s_0 RENAME COLUMN V TO v",
        "ALTER TABLE s_1 ADD w INT",
        "ALTER TABLE s_1 DROP w",
    )
    pipeline.sync()
    assert shards.table.columns() == ["id", "v", "_source_table"]
    shards.assert_exact()


@pytest.mark.slow
@both_lakes
def test_256_shards_merge_within_the_default_memory_limit(db, make_pipeline):
    """tests/bench/shards does it with more rows."""
    pipeline = make_pipeline(db, build="release", pipeline={"checkpoint.interval": "4s"})
    db.sql("CREATE TABLE s_0 (id INT PRIMARY KEY, v INT, padding TEXT)")
    db.fill("s_0", 500, "n, n, REPEAT(MD5(n), 4)")
    for number in range(1, 256):
        db.script(f"CREATE TABLE s_{number} LIKE s_0", f"INSERT INTO s_{number} SELECT * FROM s_0")
    shards = Shards(pipeline)
    began = time.monotonic()
    engine = pipeline.start()
    engine.wait_for_log(": loaded", count=256)
    for number in range(256):
        db.sql(f"UPDATE s_{number} SET v = -v WHERE id MOD 10 = 0")
    shards.await_exact(engine)
    seconds, commits = time.monotonic() - began, len(shards.table.commits())
    assert engine.peak_memory() <= 256 << 20
    # At most one a second, however many shards commit.
    assert commits <= seconds + 1
    engine.stop()
    shards.assert_exact()
    assert pipeline.launch("verify").wait().output.count("equal") == 256
