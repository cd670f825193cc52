"""Manifests and catalogs against the reference libraries, in both directions, with no server."""

import datetime
import json
import os
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg import types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import EqualTo, IsNull
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.transforms import IdentityTransform

from harness.environment import program
from harness.iceberg import IcebergLake

EARLY = datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)
LATE = datetime.datetime(2024, 2, 29, 12)
COLUMNS = {
    "int": (types.IntegerType(), -(2**31), 7),
    "long": (types.LongType(), -1, 2**63 - 1),
    "flag": (types.BooleanType(), False, True),
    "float": (types.FloatType(), -1.5, 0.25),
    # pyiceberg rounds a double in a partition to a float as it reads a manifest.
    "double": (types.DoubleType(), -2.5, 2.0**100),
    "price": (types.DecimalType(9, 2), Decimal("-1.29"), Decimal("9999999.99")),
    "wide": (types.DecimalType(38, 0), Decimal(1 - 10**38), Decimal(128)),
    "day": (types.DateType(), EARLY.date(), LATE.date()),
    "time": (types.TimestampType(), EARLY, LATE),
    "instant": (types.TimestamptzType(), *(t.replace(tzinfo=datetime.UTC) for t in (EARLY, LATE))),
    "2 名-x": (types.StringType(), "a b", "仓库"),
    "blob": (types.BinaryType(), b"\0", b"\x7fx"),
}
ROWS = [{name: column[i] for name, column in COLUMNS.items()} for i in (1, 2)]
ROWS.append(dict.fromkeys(COLUMNS))


class Warehouse:
    def __init__(self, folder, references, catalog):
        self.folder = folder
        self.references = references
        self.catalog = catalog

    def create(self, name, rows, partition_by=(), **properties):
        """Has pyiceberg write a table, with a snapshot and a file for each row."""
        ids = {column: number for number, column in enumerate(COLUMNS, 1)}
        schema = Schema(*(types.NestedField(ids[c], c, kind) for c, (kind, *_) in COLUMNS.items()))
        fields = (
            PartitionField(ids[c], 999 + ids[c], IdentityTransform(), c) for c in partition_by
        )
        table = self.catalog.create_table(
            ("db", name),
            schema,
            partition_spec=PartitionSpec(*fields),
            properties={"write.object-storage.enabled": "true"}
            | {"write.object-storage.partitioned-paths": "false"}
            | properties,
        )
        for row in rows:
            append(table, row)
        return table

    def copy(self, source, target):
        """Returns the sequence number of each file, by path, as cdclake read it."""
        command = [program("tests/table_copy"), self.folder / "lake", *source, *target]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        lines = (line.split(" ", 1) for line in done.stdout.splitlines())
        return {path: int(number) for number, path in lines}

    def compact(self, name):
        command = [program(), "compact", "--warehouse", self.folder / "lake", f"db.{name}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stderr

    def table(self, kind, name):
        sink = IcebergLake.SETTINGS | {"catalog.properties.type": kind}
        return IcebergLake(self.folder, sink, self.references).table("db", name)


@pytest.fixture
def warehouse(tmp_path, references):
    lake = tmp_path / "lake"
    lake.mkdir()
    with SqlCatalog("cdclake", uri=f"sqlite:///{lake}/catalog.db", warehouse=lake.as_uri()) as sql:
        sql.create_namespace("db")
        yield Warehouse(tmp_path, references, sql)


def append(table, row):
    table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))


def entries(table):
    manifests = table.current_snapshot().manifests(table.io)
    found = (entry for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io))
    return {entry.data_file.file_path: entry for entry in found}


def sequence_numbers(table):
    return {path: entry.sequence_number for path, entry in entries(table).items()}


def descriptions(table):
    files = {path: entry.data_file for path, entry in entries(table).items()}
    return {
        path: (f.partition, dict(f.lower_bounds), dict(f.upper_bounds), dict(f.null_value_counts))
        for path, f in files.items()
    }


@pytest.mark.parametrize(
    ("kind", "codec"), [("hadoop", "gzip"), ("jdbc", "zstd"), ("hadoop", "null")]
)
def test_partitions_and_bounds_of_every_type_survive(warehouse, kind, codec):
    source = warehouse.create("source", ROWS, COLUMNS, **{"write.avro.compression-codec": codec})
    assert warehouse.copy(("jdbc", "source"), (kind, "copy")) == sequence_numbers(source)

    copy = warehouse.table(kind, "copy")
    copy.assert_holds(warehouse.table("jdbc", "source").rows())
    loaded = copy.load()
    assert descriptions(loaded) == descriptions(source)
    for name in COLUMNS:
        for row in ROWS:
            wanted = IsNull(name) if row[name] is None else EqualTo(name, row[name])
            assert len(list(loaded.scan(wanted).plan_files())) == 1, wanted


def test_a_first_commit_may_have_no_files(warehouse):
    warehouse.create("empty", [])
    for kind in ("hadoop", "jdbc"):
        warehouse.copy(("jdbc", "empty"), (kind, kind))
        assert len(warehouse.table(kind, kind).snapshots()) == 1
        warehouse.table(kind, kind).assert_holds(warehouse.table("jdbc", "empty").rows())


def test_an_upgraded_and_promoted_table_is_continued(warehouse):
    old = warehouse.create("old", ROWS[:2], ["int", "float"], **{"format-version": "1"})
    with old.transaction() as change:
        change.upgrade_table_version(2)
    with old.update_schema() as schema:
        schema.update_column("int", types.LongType())
        schema.update_column("float", types.DoubleType())
    assert warehouse.copy(("jdbc", "old"), ("hadoop", "copy")) == sequence_numbers(old)
    warehouse.table("hadoop", "copy").assert_holds(warehouse.table("jdbc", "old").rows())

    warehouse.create("more", ROWS[2:], ["int", "float"])
    warehouse.copy(("jdbc", "more"), ("jdbc", "old"))
    assert sorted(sequence_numbers(old.refresh()).values()) == [0, 0, 1]


def test_commits_interleave_with_pyiceberg(warehouse):
    warehouse.create("first", ROWS[:1])
    warehouse.create("empty", [])
    warehouse.copy(("jdbc", "first"), ("jdbc", "shared"))
    shared = warehouse.catalog.load_table(("db", "shared"))
    with shared.transaction() as change:
        change.set_properties(
            {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "2"}
        )
    append(shared, ROWS[1])
    append(shared, ROWS[2])
    shared.delete(EqualTo("int", 7))
    warehouse.copy(("jdbc", "empty"), ("jdbc", "shared"))

    read = warehouse.copy(("jdbc", "shared"), ("hadoop", "copy"))
    assert read == sequence_numbers(shared.refresh())
    assert sorted(read.values()) == [1, 3]
    assert shared.current_snapshot().summary["total-records"] == "2"


@pytest.mark.parametrize("kind", ["hadoop", "jdbc"])
def test_commits_interleave_with_java(warehouse, kind):
    warehouse.create("first", ROWS[:2], ["day", "2 名-x", "wide"])
    warehouse.create("last", ROWS[2:], ["day", "2 名-x", "wide"])
    warehouse.create("all", ROWS)
    shared = warehouse.table(kind, "shared")
    warehouse.copy(("jdbc", "first"), (kind, "shared"))
    assert shared.rewrite()
    warehouse.copy(("jdbc", "last"), (kind, "shared"))
    shared.assert_holds(warehouse.table("jdbc", "all").rows())

    assert warehouse.copy((kind, "shared"), ("jdbc", "copy")) == sequence_numbers(shared.load())
    assert descriptions(warehouse.table("jdbc", "copy").load()) == descriptions(shared.load())


def test_compressed_files_from_java_are_continued(warehouse):
    warehouse.create("first", ROWS[:2], ["int"])
    warehouse.create("last", ROWS[2:], ["int"])
    warehouse.create("all", ROWS)
    warehouse.copy(("jdbc", "first"), ("hadoop", "shared"))
    shared = warehouse.table("hadoop", "shared")
    version = shared.folder / "metadata/v1.metadata.json"
    codecs = {
        "write.metadata.compression-codec": "gzip",
        "write.manifest.compression-codec": "snappy",
    }
    version.write_text(json.dumps(json.loads(version.read_text()) | {"properties": codecs}))
    assert shared.rewrite()
    assert version.with_name("v2.gz.metadata.json").exists()
    assert any(b"snappy" in path.read_bytes() for path in version.parent.glob("*.avro"))

    warehouse.copy(("jdbc", "last"), ("hadoop", "shared"))
    assert shared.rewrite()
    # pyiceberg finds no gzip version by its hint, so it is given a copy.
    warehouse.copy(("hadoop", "shared"), ("hadoop", "again"))
    warehouse.table("hadoop", "again").assert_holds(warehouse.table("jdbc", "all").rows())


@pytest.mark.parametrize("name", ["订单", "a b", "..", "a/b", "50%25", "a#b?c;d", "a:b", "a.b"])
def test_odd_names_are_readable(warehouse, name):
    warehouse.create("source", ROWS[:1])
    warehouse.copy(("jdbc", "source"), ("jdbc", name))
    table = warehouse.table("jdbc", name)
    table.assert_holds(warehouse.table("jdbc", "source").rows())

    warehouse.copy(("jdbc", "source"), ("hadoop", name))
    assert StaticTable.from_metadata(table.load().location()).scan().count() == 1


def files_in(table):
    folder = Path(table.location().removeprefix("file://"))
    return {path for path in folder.glob("*/**/*") if path.is_file()}


def reachable_files(table):
    found = {table.metadata_location, *(log.metadata_file for log in table.metadata.metadata_log)}
    for snapshot in table.snapshots():
        found.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            found.add(manifest.manifest_path)
            found.update(e.data_file.file_path for e in manifest.fetch_manifest_entry(table.io))
    return {Path(location.removeprefix("file://")) for location in found}


def make_old(paths):
    for path in paths:
        os.utime(path, (time.time() - 4 * 86400,) * 2)


def test_merged_manifests_keep_all_that_pyiceberg_wrote(warehouse):
    def whole_entries(table):
        return {
            path: (e.snapshot_id, e.sequence_number, e.file_sequence_number, e.data_file.partition)
            + tuple(getattr(e.data_file, name) for name in statistics)
            for path, e in entries(table).items()
        }

    statistics = ("column_sizes", "value_counts", "lower_bounds", "upper_bounds", "split_offsets")
    rows = [ROWS[number % 3] | {"int": number} for number in range(9)]
    table = warehouse.create("many", rows[:4], COLUMNS, **{"format-version": "1"})
    with table.transaction() as change:
        change.upgrade_table_version(2)
    for row in rows[4:]:
        append(table, row)
    with table.update_schema() as schema:
        schema.update_column("int", types.LongType())
    before = whole_entries(table)
    expected = warehouse.table("jdbc", "many").rows()

    warehouse.compact("many")
    table.refresh()
    assert len(table.current_snapshot().manifests(table.io)) == 1
    assert table.current_snapshot().summary.operation.value == "replace"
    assert whole_entries(table) == before
    assert len(list(table.scan(EqualTo("int", 5)).plan_files())) == 1
    warehouse.table("jdbc", "many").assert_holds(expected)


def test_expiry_and_sweep_leave_exactly_what_pyiceberg_reaches(warehouse):
    table = warehouse.create("t", ROWS[:2], ["int"], **{"history.expire.max-snapshot-age-ms": "0"})
    tagged = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(tagged, "kept").commit()
    append(table, ROWS[2])
    table.delete(EqualTo("int", 7))
    table.delete(IsNull("int"))
    expected = warehouse.table("jdbc", "t").rows()

    warehouse.compact("t")
    table.refresh()
    assert {s.snapshot_id for s in table.snapshots()} == {
        tagged,
        table.metadata.current_snapshot_id,
    }
    assert files_in(table) == reachable_files(table)

    for path in list(files_in(table)):
        if path.suffix != ".json":
            path.with_name(f"stray-{path.name}").write_bytes(b"stray")
    make_old(files_in(table))
    warehouse.compact("t")
    assert files_in(table) == reachable_files(table.refresh())
    assert table.scan(snapshot_id=tagged).count() == 2
    warehouse.table("jdbc", "t").assert_holds(expected)
    append(table, ROWS[1])
    assert warehouse.table("jdbc", "t").rewrite()


def test_a_folder_that_two_tables_share_is_not_swept(warehouse):
    warehouse.create("t", ROWS[:1])
    renamed = warehouse.catalog.rename_table(("db", "t"), ("db", "renamed"))
    table = warehouse.create("t", ROWS[1:2])
    assert table.location() == renamed.location()
    before = files_in(table)
    make_old(before)
    assert "another table" in warehouse.compact("t")
    assert files_in(table) == before
