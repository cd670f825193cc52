"""`cdclake compact`, on a pipeline's tables and on those that the Java writers made."""

import json
import random
import re
import time

import pytest

from harness.environment import program, wait_until
from harness.lakes import (
    FORMATS,
    both_lakes,
    every_way_of_writing,
    iceberg_only,
    lakes,
    paimon_only,
    sink_settings,
    table_properties,
)
from harness.process import Process
from harness.rows import Rows
from harness.terminal import on_terminal
from harness.workload import Bank, Writers, change_every_way

FIGURES = {"data_files", "delete_files", "lake_bytes", "snapshots"}


def fragment(db, pipeline, *tables):
    """Leaves a few small files and deletes in each table, too few for routine upkeep."""
    for table in tables:
        db.create(table, 1500)
    pipeline.sync()
    for turn in (1, 2):
        for table in tables:
            db.sql(f"UPDATE {table} SET v = -v WHERE id % 50 = {turn}")
            db.sql(f"DELETE FROM {table} WHERE id % 70 = {turn}")
        pipeline.sync()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_fully_compacted(table):
    files = table.files()
    assert not any(file.holds_deletes for file in files)
    assert len(files) == len({(file.partition, file.bucket) for file in files})


@every_way_of_writing
def test_full_leaves_no_deletes_and_the_stream_goes_on(db, pipeline):
    fragment(db, pipeline, "t")
    table = pipeline.table("t")
    before = table.files()
    report = pipeline.compact("--full")
    assert_fully_compacted(table)
    pipeline.assert_exact("t")

    (entry,) = report.pop("tables")
    assert report == {"dry_run": False, "findings": []}
    assert entry["name"] == f"{db.name}.t" and entry["tasks"]
    assert set(entry["before"]) == set(entry["after"]) == FIGURES
    assert entry["before"]["data_files"] + entry["before"]["delete_files"] == len(before)
    assert entry["after"] == {
        "data_files": len(table.files()),
        "delete_files": 0,
        "lake_bytes": sum(file.path.stat().st_size for file in table.files()),
        "snapshots": len(table.snapshots()),
    }

    snapshots = table.snapshots()
    pipeline.compact("--full")
    assert table.snapshots() == snapshots
    change_every_way(db)
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")


@both_lakes
def test_a_dry_run_changes_no_file_and_names_limit_the_work(db, pipeline):
    fragment(db, pipeline, "a", "b")
    untouched = contents(pipeline.lake.warehouse)
    report = pipeline.compact("--full", "--dry-run")
    assert report["dry_run"] is True
    assert [entry["name"] for entry in report["tables"]] == [f"{db.name}.a", f"{db.name}.b"]
    assert all(entry["tasks"] and entry["before"] == entry["after"] for entry in report["tables"])
    text = pipeline.launch("compact", "--full", "--dry-run").wait().output
    assert f"would {report['tables'][0]['tasks'][0]}" in text
    assert contents(pipeline.lake.warehouse) == untouched

    other = contents(pipeline.table("b").folder)
    assert len(pipeline.compact("--full", tables=["a"])["tables"]) == 1
    assert_fully_compacted(pipeline.table("a"))
    assert contents(pipeline.table("b").folder) == other
    assert f"{db.name}.c" in pipeline.launch("compact", tables=["c"]).wait(status=2).error


@lakes("iceberg", "iceberg jdbc equality", "paimon dynamic")
def test_beside_a_running_engine(db, pipeline):
    bank = Bank(db, accounts=1500)
    table = pipeline.table("accounts")
    with Writers(db, bank.step, pause=0.01):
        engine = pipeline.start(loaded=["accounts"])
        for _ in range(4):
            count = len(table.commits())
            engine.wait_until(lambda count=count: len(table.commits()) > count, "a commit")
            assert pipeline.compact("--full")["tables"][0]["tasks"]
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    bank.assert_balanced(table)


@lakes("paimon fixed")
@pytest.mark.parametrize("partition", [None, "p"], ids=["whole", "partitioned"])
def test_rescale(db, pipeline, partition):
    db.sql("CREATE TABLE t (id INT, v INT, p INT NOT NULL DEFAULT 0, PRIMARY KEY (id, p))")
    db.fill("t", 1500, "n, n, n % 2")
    pipeline.configure(sink={"partition.key": partition and f"{db.name}.t:{partition}"})
    table = pipeline.table("t")
    engine = pipeline.start(loaded=["t"])
    change_every_way(db)
    pipeline.await_exact(engine, "t")
    assert "running" in pipeline.launch("compact", "--rescale", "7").wait(status=1).error
    engine.stop()

    for count in (7, 2):
        pipeline.compact("--rescale", str(count))
        assert table.schema()["options"]["bucket"] == str(count)
        assert {file.bucket for file in table.files()} == set(range(count))
        pipeline.assert_exact("t")
        db.script("UPDATE t SET v = v + 1 WHERE id % 3 = 0", f"DELETE FROM t WHERE id = {count}")
        assert "table.properties.bucket" in pipeline.sync(status=2).error
        pipeline.configure(sink=table_properties({"bucket": count}))
        assert "loaded" not in pipeline.sync().log
        pipeline.assert_exact("t")

    columns, rows = pipeline.source("t")
    upserts = [(key, -1, part) for key, _, part in rows[100:600]]
    table.write(upserts, deletes=rows[:100])
    table.assert_holds(Rows(columns, upserts + rows[600:]))


@lakes("iceberg", "paimon dynamic")
def test_rescale_needs_fixed_buckets(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    snapshots = pipeline.table("t").snapshots()
    run = pipeline.launch("compact", "--json", "--rescale", "2").wait(status=1)
    (finding,) = json.loads(run.output)["findings"]
    assert finding["table"] == f"{db.name}.t" and "bucket" in finding["evidence"]
    assert pipeline.table("t").snapshots() == snapshots


@lakes("paimon", slow=["iceberg"])
def test_progress_on_a_terminal(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, noise BLOB)")
    db.fill("t", 20_000, "n, n, RANDOM_BYTES(1000)")
    pipeline.sync()
    db.sql("DELETE FROM t WHERE id % 100 = 0")
    pipeline.sync()
    folder = pipeline.table("t").files()[0].path.parent
    files = set(folder.iterdir())

    def slow_down(process):
        """However fast the machine is, the work must last long enough to be shown."""
        wait_until(lambda: set(folder.iterdir()) != files, "the rewrite to begin", interval=0.001)
        with process.frozen():
            time.sleep(0.5)

    screen = on_terminal(pipeline, "compact", "--full", meanwhile=slow_down)
    assert re.search(r"\d+%.* of .*/s", screen), screen
    assert "done:" in screen and screen.count("\x1b[?7l") == screen.count("\x1b[?7h")


@pytest.fixture
def lake(tmp_path, references, lake_kind):
    return FORMATS[lake_kind.split()[0]](tmp_path, sink_settings(lake_kind), references)


@pytest.fixture
def compact(tmp_path):
    def run(*arguments, status=0):
        return Process([program(), "compact", *arguments], tmp_path / "compact").wait(status)

    return run


def write_at_random(table, commits=8, extra=(), **options):
    """Upserts and deletes rows (id, p, v, ...), with the Java writer."""
    chance = random.Random(len(table.snapshots()))
    for _ in range(commits):
        keys = chance.sample(range(600), 200)
        rows = [(key, key % 3, chance.choice([None, -key, chance.getrandbits(31)])) for key in keys]
        rows = [(*row, *extra) for row in rows]
        table.write(rows[:170], deletes=rows[170:], **options)


def assert_compacts(compact, lake, table):
    """First as far as is worth it, and then fully."""
    expected, before = table.rows(), table.files()
    assert expected.rows
    compact("--warehouse", lake.warehouse)
    table.assert_holds(expected)
    assert len(table.files()) < len(before)
    compact("--full", f"--warehouse={lake.warehouse.as_uri()}", "shop.t")
    table.assert_holds(expected)
    assert_fully_compacted(table)


COLUMNS = {"id": "int", "p": "int", "v": "int"}
JAVAS_PAIMON_TABLES = {
    "fixed": ([], {"bucket": 3}),
    "dynamic": ([], {"dynamic-bucket.target-row-num": 250}),
    "partitioned": (["p"], {"bucket": 2, "file.compression": "snappy"}),
    "thin": (["p"], {"data-file.thin-mode": "true", "parquet.writer.version": "v2"}),
}


@paimon_only
@pytest.mark.parametrize("shape", JAVAS_PAIMON_TABLES)
def test_a_paimon_table_that_java_wrote(compact, lake, shape):
    table = lake.table("shop", "t")
    table.create(COLUMNS, ["p", "id"], *JAVAS_PAIMON_TABLES[shape])
    write_at_random(table)
    assert_compacts(compact, lake, table)
    columns, rows = table.rows()
    upserts = [(key, part, 7) for key, part, _ in rows[:200]]
    table.write(upserts)
    table.assert_holds(Rows(columns, upserts + rows[200:]))


@paimon_only
def test_a_paimon_table_whose_schema_java_changed(compact, lake):
    table = lake.table("shop", "t")
    table.create(COLUMNS | {"old": "string"}, ["id"], options={"bucket": 2})
    write_at_random(table, 2, extra=["dropped"])
    table.alter("add", "price", "decimal(9, 2)")
    table.alter("rename", "v", "w")
    write_at_random(table, 2, extra=["dropped", "1.25"])
    table.alter("drop", "old")
    table.alter("add", "old", "timestamp(3)")
    table.alter("retype", "w", "bigint")
    table.alter("retype", "price", "decimal(20, 2)")
    write_at_random(table, 2, extra=["-123456789012.50", -1000])
    assert_compacts(compact, lake, table)


@lakes("iceberg equality")
@pytest.mark.parametrize("partition", [[], ["p"]], ids=["whole", "partitioned"])
@pytest.mark.parametrize("modes", ["position", "equality", "position equality position"])
def test_an_iceberg_table_that_java_wrote(compact, lake, partition, modes):
    table = lake.table("shop", "t")
    table.create(COLUMNS | {"note": "string"}, ["p", "id"], partition)
    for mode in modes.split():
        write_at_random(table, 6 // len(modes.split()), extra=["仓库"], mode=mode)
    assert_compacts(compact, lake, table)
    lake.has_equality_deletes = False  # So pyiceberg can now read it too.
    table.assert_holds(table.rows())


@iceberg_only
def test_the_target_file_size_is_honoured(compact, lake):
    chance, target = random.Random(1), 200_000
    table = lake.table("shop", "t")
    options = {"write.target-file-size-bytes": target}
    table.create({"id": "long", "noise": "string"}, ["id"], options=options)
    for first in range(0, 12_000, 600):
        table.write([(n, chance.randbytes(80).hex()) for n in range(first, first + 600)])
    expected = table.rows()
    compact("--warehouse", lake.warehouse)
    table.assert_holds(expected)
    sizes = sorted(file.path.stat().st_size for file in table.files())
    assert target / 2 < sizes[len(sizes) // 2] and sizes[-1] < target * 1.5


@paimon_only
def test_a_table_with_options_that_we_lack_is_named_and_left_alone(compact, lake):
    summed, plain = lake.table("shop", "summed"), lake.table("shop", "t")
    summed.create(COLUMNS, ["id"], options={"bucket": 1, "merge-engine": "aggregation"})
    plain.create(COLUMNS, ["id"], options={"bucket": 1})
    for table in (summed, plain):
        table.write([(1, 1, 1)])
        table.write([(1, 2, 2)])
    untouched = contents(summed.folder)
    run = compact("--full", "--json", "--warehouse", lake.warehouse, status=1)
    (finding,) = json.loads(run.output)["findings"]
    assert finding["table"] == "shop.summed" and "merge-engine" in finding["evidence"]
    assert contents(summed.folder) == untouched
    assert_fully_compacted(plain)


BAD_USAGE = {
    "": "needs a pipeline file",
    "--warehouse": "--warehouse needs a value",
    "--warehouse {}/missing": "does not exist",
    "--warehouse {}": "no table",
    "--warehouse hdfs:///lake": "hdfs",
    "--warehouse {} --rescale 0": "--rescale",
    "--warehouse {} --rescale 2x": "--rescale",
    "--warehouse {} --rescale=99999999999": "--rescale",
    "--warehouse {} --full=yes": "unknown option --full",
    "--warehouse {} --until-caught-up": "unknown option --until-caught-up",
    "{}/missing.yaml": "missing.yaml",
}


@pytest.mark.parametrize("arguments", BAD_USAGE)
def test_bad_usage(compact, tmp_path, arguments):
    run = compact(*(word.format(tmp_path) for word in arguments.split()), status=2)
    assert BAD_USAGE[arguments] in run.error and not run.output


@both_lakes
def test_small_partitions_share_the_commits_of_their_compaction(db, pipeline):
    db.sql("CREATE TABLE t (id INT, part INT, v INT, PRIMARY KEY (id, part))")
    db.fill("t", 400, "n, n % 40, n")
    pipeline.configure(sink={"partition.key": f"{db.name}.t:part"})
    pipeline.sync()
    db.script("UPDATE t SET v = -v WHERE id % 3 = 0", "DELETE FROM t WHERE id % 7 = 0")
    pipeline.sync()
    pipeline.compact("--full")
    table = pipeline.table("t")
    assert len(table.files()) == 40
    assert 1 <= sum(snapshot.is_upkeep for snapshot in table.snapshots()) <= 8
    pipeline.assert_exact("t")
