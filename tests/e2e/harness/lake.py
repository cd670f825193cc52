"""What the tables of both lakes have in common, as the tests see them."""

import base64
import json
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from .rows import Date, DateTime, Float, Instant, Rows, converted, difference

_FROM_JAVA = {
    "float": lambda text: Float.of(float.fromhex(text)),
    "double": lambda text: Float.of(float.fromhex(text)),
    "decimal": Decimal,
    "binary": base64.b64decode,
    "fixed": base64.b64decode,
    "date": Date,
    "timestamp": DateTime,
    "timestamptz": Instant,
}


class Snapshot(NamedTuple):
    id: int
    phase: str | None  # None if another program made the snapshot.
    is_upkeep: bool  # It only rearranges files.
    tag: str | None = None


class LiveFile(NamedTuple):
    path: Path
    partition: str
    holds_deletes: bool
    bucket: int | None = None
    level: int | None = None


def phase_of(progress):
    return json.loads(progress or "{}").get("phase")


def _from_arrow(column):
    if pa.types.is_floating(column.type):
        convert = Float.of
    elif pa.types.is_date(column.type):
        column, convert = column.cast(pa.int32()), Date
    elif pa.types.is_timestamp(column.type):
        convert = Instant if column.type.tz else DateTime
        column = column.cast(pa.timestamp("us", column.type.tz)).cast(pa.int64())
    else:
        return column.to_pylist()
    return [value if value is None else convert(value) for value in column.to_pylist()]


def rows_from_arrow(table):
    return Rows(table.column_names, list(zip(*map(_from_arrow, table.columns), strict=True)))


def rows_from_java(reply):
    kinds = [name.replace("[", "(").partition("(")[0] for name in reply["types"]]
    return Rows(reply["columns"], converted(map(_FROM_JAVA.get, kinds), reply["rows"]))


class LakeTable:
    """Each call sees the table as it is at that moment. A format adds these methods:

    exists, remove, key, files, write, set_options
    edit, stream         `write` as a batch job such as Spark's does it, and as a Flink job does
    types()              column name to type, in the table's order and in Iceberg's words
    snapshots()          those that have not expired, oldest first
    tags()               tag name to a snapshot that `rows` and `assert_holds` take
    rows(snapshot)       by the quickest reader, with the columns of that time
    """

    def __init__(self, lake, database, name, folder):
        self._lake = lake
        self._database = database
        self._name = name
        self.folder = folder

    def commits(self):
        """The snapshots that upkeep did not make."""
        return [snapshot for snapshot in self.snapshots() if not snapshot.is_upkeep]

    def columns(self):
        return list(self.types())

    def tag_rows(self, name):
        return self.rows(self.tags()[name])

    def rewrite(self):
        """Compacts as another engine would. False if a concurrent commit forbade it."""
        return self._java("rewrite")

    def expire_snapshots(self):
        """Keeps only the newest, and deletes the files that it does not need."""
        self._java("expire")

    def roll_back(self, snapshot):
        self._java("roll back", snapshot=snapshot.id)

    def tag(self, name):
        """Tags the newest snapshot, and returns it."""
        snapshot = self.snapshots()[-1]
        self._java("tag", name=name, snapshot=snapshot.id)
        return snapshot._replace(tag=name)

    def stored_files(self):
        """Every file in the table's folder, live or not."""
        return {path for path in self.folder.rglob("*") if path.is_file()}

    def assert_holds(self, expected, snapshot=None, replays=True):
        """Every reference reader must return exactly these rows, and the manifests must be true.
        Without `replays`, a reader that goes through the table's history is left out."""
        for reader, read in self._readers(replays and not snapshot).items():
            fault = difference(read(snapshot), expected)
            assert not fault, f"as {reader} reads it, {self._database}.{self._name} {fault}"
        faults = self._java("audit")
        assert not faults, "\n".join(faults[:10])

    def create(self, columns, key, partition=(), options=None):
        """Has the Java library make the table. `columns` maps names to the format's types."""
        self._java(
            "create",
            columns=list(columns.items()),
            key=list(key),
            partition=list(partition),
            options={name: str(value) for name, value in (options or {}).items()},
        )
