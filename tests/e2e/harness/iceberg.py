"""All that the tests know of Iceberg: its settings, its layout and its two reference readers."""

import base64
import contextlib
import json
import shutil
import sqlite3
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from .java import JavaProgram
from .rows import Date, DateTime, Float, Instant, Rows, converted, difference

_CATALOG_NAME = "cdclake"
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


def java_reader():
    return JavaProgram("IcebergReference", "iceberg-jars")


def _from_arrow(column):
    if pa.types.is_floating(column.type):
        convert = Float.of
    elif pa.types.is_date(column.type):
        column, convert = column.cast(pa.int32()), Date
    elif pa.types.is_timestamp(column.type):
        assert column.type.unit == "us"
        column, convert = column.cast(pa.int64()), Instant if column.type.tz else DateTime
    else:
        return column.to_pylist()
    return [value if value is None else convert(value) for value in column.to_pylist()]


class Snapshot(NamedTuple):
    id: int
    phase: str | None  # None if another program made the snapshot.


class IcebergLake:
    """The warehouse that the sink settings `sink` describe, relative to `folder`."""

    SETTINGS = {"type": "iceberg", "catalog.properties.warehouse": "lake"}

    def __init__(self, folder, sink, java):
        self.warehouse = folder / sink["catalog.properties.warehouse"]
        self.is_jdbc = sink.get("catalog.properties.type") == "jdbc"
        self.has_equality_deletes = sink.get("delete-mode") == "equality"
        self.catalog_file = self.warehouse / "catalog.db"
        self.java = java

    def table(self, database, name):
        return IcebergTable(self, database, name)


class IcebergTable:
    """Each call sees the table as it is at that moment."""

    def __init__(self, lake, database, name):
        self._lake = lake
        self._database = database
        self._name = name
        self.folder = lake.warehouse / database / name

    def exists(self):
        if not self._lake.is_jdbc:
            return (self.folder / "metadata/version-hint.text").exists()
        try:
            return bool(self._in_catalog("SELECT 1"))
        except sqlite3.OperationalError:
            return False

    def remove(self):
        if self._lake.is_jdbc:
            self._in_catalog("DELETE")
        shutil.rmtree(self.folder)

    def snapshots(self):
        """Oldest first."""
        if not self.exists():
            return []
        found = sorted(self.load().snapshots(), key=lambda snapshot: snapshot.sequence_number)
        return [
            Snapshot(
                snapshot.snapshot_id,
                json.loads(snapshot.summary["cdclake.progress"] or "{}").get("phase"),
            )
            for snapshot in found
        ]

    def types(self):
        """Column name to type, such as "decimal(20, 0)"."""
        return {field.name: str(field.field_type) for field in self.load().schema().fields}

    def rows(self, snapshot=None):
        """The rows by the quickest reader that can read them."""
        read = self._java_rows if self._lake.has_equality_deletes else self._python_rows
        return read(snapshot)

    def assert_holds(self, expected, snapshot=None):
        """Every reference reader must return exactly these rows, and the manifests must be true."""
        readers = {"Java": self._java_rows}
        if not self._lake.has_equality_deletes:
            readers["pyiceberg"] = self._python_rows
        for reader, read in readers.items():
            fault = difference(read(snapshot), expected)
            assert not fault, f"as {reader} reads it, {self._database}.{self._name} {fault}"
        faults = self._java("audit")
        assert not faults, "\n".join(faults[:10])

    def rewrite(self):
        """Compacts as another engine would. False if a concurrent commit forbade it."""
        return self._java("rewrite")

    def expire_snapshots(self):
        """Keeps only the newest snapshot, and deletes the files that it does not need."""
        self._java("expire")

    def roll_back(self, snapshot):
        self._java("roll back", snapshot=snapshot.id)

    def load(self):
        """The pyiceberg table, for tests of Iceberg's own features."""
        if not self._lake.is_jdbc:
            return StaticTable.from_metadata(str(self.folder))
        uri = f"sqlite:///{self._lake.catalog_file}"
        with SqlCatalog(_CATALOG_NAME, uri=uri, init_catalog_tables="false") as catalog:
            return catalog.load_table((self._database, self._name))

    def _python_rows(self, snapshot):
        table = self.load().scan(snapshot_id=snapshot and snapshot.id).to_arrow()
        return Rows(table.column_names, list(zip(*map(_from_arrow, table.columns), strict=True)))

    def _java_rows(self, snapshot):
        reply = self._java("read", snapshot=snapshot and snapshot.id)
        kinds = [name.replace("[", "(").partition("(")[0] for name in reply["types"]]
        return Rows(reply["columns"], converted(map(_FROM_JAVA.get, kinds), reply["rows"]))

    def _java(self, action, **arguments):
        catalog = {"name": _CATALOG_NAME, "type": "hadoop", "warehouse": str(self._lake.warehouse)}
        if self._lake.is_jdbc:
            catalog |= {"type": "jdbc", "uri": f"jdbc:sqlite:{self._lake.catalog_file}"}
        return self._lake.java.call(
            action=action, catalog=catalog, database=self._database, table=self._name, **arguments
        )

    def _in_catalog(self, action):
        connection = sqlite3.connect(f"{self._lake.catalog_file.as_uri()}?mode=rw", uri=True)
        with contextlib.closing(connection), connection:
            return connection.execute(
                f"{action} FROM iceberg_tables WHERE table_namespace = ? AND table_name = ?",
                (self._database, self._name),
            ).fetchall()
