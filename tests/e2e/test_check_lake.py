"""The health checks on tables that the Java writers made. Each fix is run as it is printed."""

import random
import re
import shlex
import time

import pytest

from harness.checks import Checker
from harness.environment import program, wait_until
from harness.lakes import FORMATS, iceberg_only, lakes, paimon_only, sink_settings
from harness.process import Process

COLUMNS = {"id": "int", "p": "int", "v": "string"}


@pytest.fixture
def warehouse(tmp_path, references, lake_kind):
    sink = sink_settings(lake_kind) | {"catalog.properties.warehouse": "the-lake's"}
    lake = FORMATS[lake_kind.split()[0]](tmp_path, sink, references)
    lake.warehouse.mkdir()
    return lake


@pytest.fixture
def table(warehouse):
    return warehouse.table("shop", "t")


@pytest.fixture
def check(tmp_path, warehouse):
    return Checker(tmp_path, "--warehouse", warehouse.warehouse)


def apply_fix(check, finding):
    command = re.search(r"cdclake (compact [^`]*)", finding["fix"])[1]
    Process([program(), *shlex.split(command)], check.folder / "fix").wait()


def noise(keys, size):
    chance = random.Random(1)
    return [(key, 0, chance.randbytes(size).hex()) for key in keys]


@paimon_only
def test_sorted_runs_against_trigger_and_stop(table, check):
    options = {"bucket": 1, "num-sorted-run.compaction-trigger": 3}
    table.create(COLUMNS, ["id"], options=options | {"num-sorted-run.stop-trigger": 5})
    states = []
    for commit in range(6):
        table.write([(1, 0, str(commit))])
        states.append(check.state("sorted-runs"))
    assert states == ["OK", "OK", "OK", "WARNING", "WARNING", "CRITICAL"]
    finding = check.fires("sorted-runs", "CRITICAL")
    assert f"has {max(table.sorted_runs().values())} sorted runs" in finding["evidence"]
    apply_fix(check, finding)
    check.passes("sorted-runs")


@paimon_only
def test_buckets_too_small_and_too_large(table, check):
    table.create(COLUMNS, ["id"], options={"bucket": 4})
    table.write(noise(range(400), 1000))
    finding = check.fires("bucket-too-small", "WARNING")
    assert finding["value"] == sum(file.path.stat().st_size for file in table.files()) // 4
    apply_fix(check, finding)
    check.passes("bucket-too-small")
    assert table.schema()["options"]["bucket"] == "1"

    check.passes("bucket-too-large")
    limit = ["--warning", "bucket-too-large=300KiB"]
    finding = check.fires("bucket-too-large", "WARNING", *limit)
    assert finding["value"] == sum(file.path.stat().st_size for file in table.files())
    apply_fix(check, finding)
    check.passes("bucket-too-large", *limit)


@pytest.mark.slow
@paimon_only
def test_a_bucket_over_a_gibibyte(table, check):
    options = {"bucket": 1, "file.compression": "uncompressed", "write-only": "true"}
    table.create(COLUMNS, ["id"], options=options)
    for first in range(0, 18_000, 1000):
        table.write(noise(range(first, first + 1000), 32_000))
    finding = check.fires("bucket-too-large", "WARNING")
    assert "--rescale 2 " in finding["fix"]
    apply_fix(check, finding)
    check.passes("bucket-too-large")


@paimon_only
def test_uneven_buckets(table, check):
    options = {"bucket": 4, "file.compression": "uncompressed"}
    rows = noise(range(1100), 8000)
    table.create(COLUMNS, ["p", "id"], options=options | {"bucket-key": "p"})
    table.write(rows)
    assert check.fires("bucket-skew", "WARNING")["value"] == 4
    table.remove()
    table.create(COLUMNS, ["p", "id"], options=options)
    table.write(rows)
    check.passes("bucket-skew")


@lakes("iceberg equality", slow=["iceberg jdbc"])
@pytest.mark.parametrize("limit", [5, pytest.param(50, marks=pytest.mark.slow)])
def test_small_files_and_delete_files(table, check, limit):
    """50 is the default."""
    limits = [] if limit == 50 else ["-w", f"small-files={limit},delete-files={limit}"]
    table.create(COLUMNS, ["p", "id"], ["p"])
    table.write([(key, 0, "") for key in range(60)] + [(0, 1, "")])
    for key in range(limit - 1):
        table.write([(key, 0, "changed")])
    assert check.passes("small-files", *limits) == limit
    check.passes("delete-files", *limits)
    for key in range(limit - 1, limit + 1):
        table.write([(key, 0, "changed")])
    deletes = sum(file.holds_deletes for file in table.files() if file.partition == "Record[0]")
    assert check.fires("delete-files", "WARNING", *limits)["value"] == deletes
    finding = check.fires("small-files", "WARNING", *limits)
    assert finding["value"] == limit + 2 and "partition p=0 " in finding["evidence"]
    apply_fix(check, finding)
    check.passes("small-files", *limits)
    check.passes("delete-files", *limits)


@lakes("iceberg equality")
def test_deleted_rows(table, check):
    table.create({"id": "int"}, ["id"])
    table.write([(key,) for key in range(100_000)])
    finding = check.fires("deleted-rows", "WARNING")
    assert finding["value"] == 1
    apply_fix(check, finding)
    check.passes("deleted-rows")


def test_checkpoints_too_often_and_too_long_ago(table, check):
    table.create(COLUMNS, ["id"])
    for commit in range(10):
        table.write([(1, 0, str(commit))])
    finding = check.fires("checkpoint-interval", "WARNING")
    assert finding["value"] < 30

    limit = ["--warning", "checkpoint-age=1s"]
    wait_until(lambda: check.state("checkpoint-age", *limit) == "WARNING", "the commit to age")
    age = check.fires("checkpoint-age", "WARNING", *limit)["value"]
    assert table.rewrite()
    check.passes("checkpoint-interval")
    assert check.fires("checkpoint-age", "WARNING", *limit)["value"] > age
    began = time.monotonic()
    table.write([(2, 0, "")])
    assert check.passes("checkpoint-age") <= time.monotonic() - began + 0.01


def test_a_damaged_table_is_unknown_and_hides_no_other(warehouse, table, check):
    for made in (table, warehouse.table("shop", "sound")):
        made.create(COLUMNS, ["id"])
        made.write([(1, 0, "")])
    assert check.report()["state"] == "OK"
    for path in table.stored_files():
        if path.suffix == ".avro" or path.parent.name == "manifest":
            path.write_bytes(path.read_bytes()[:40])
    report = check.report()
    assert {entry["name"]: entry["state"] for entry in report["tables"]} == {
        "shop.sound": "OK",
        "shop.t": "UNKNOWN",
    }
    assert [finding["id"] for finding in report["findings"]] == ["unmeasured"]


@iceberg_only
def test_an_empty_warehouse_is_not_healthy(check):
    assert "no table" in check.output(state="UNKNOWN")
