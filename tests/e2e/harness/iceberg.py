"""All that the tests know of Iceberg: its settings, its layout and its two reference readers."""

import contextlib
import re
import shutil
import sqlite3
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFileContent
from pyiceberg.table import StaticTable

from .lake import LakeTable, LiveFile, Snapshot, phase_of, rows_from_arrow, rows_from_java

_CATALOG_NAME = "cdclake"


class IcebergLake:
    """The warehouse that the sink settings `sink` describe, relative to `folder`."""

    SETTINGS = {"type": "iceberg", "catalog.properties.warehouse": "lake"}
    TRAITS = {"jdbc": {"catalog.properties.type": "jdbc"}, "equality": {"delete-mode": "equality"}}
    # Table options under which a few commits bring on compaction, or expiry.
    EAGER_COMPACTION = {"commit.manifest.min-count-to-merge": 3}
    EAGER_EXPIRY = {
        "history.expire.min-snapshots-to-keep": 3,
        "history.expire.max-snapshot-age-ms": 1,
    }
    FILE_KINDS = ["data", "delete", "manifest", "metadata"]
    KEEP_ONE_SNAPSHOT = {"history.expire.min-snapshots-to-keep": 1}

    def __init__(self, folder, sink, references):
        self.warehouse = folder / sink["catalog.properties.warehouse"]
        self.is_jdbc = sink.get("catalog.properties.type") == "jdbc"
        self.has_equality_deletes = sink.get("delete-mode") == "equality"
        self.catalog_file = self.warehouse / "catalog.db"
        self.references = references
        self.storage = {}  # How pyiceberg reaches the files.

    def database_folder(self, database):
        return self.warehouse / database

    def table(self, database, name):
        return IcebergTable(self, database, name, self.database_folder(database) / name)


class IcebergTable(LakeTable):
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
        if not self.exists():
            return []
        found = sorted(self.load().snapshots(), key=lambda snapshot: snapshot.sequence_number)
        return [
            Snapshot(
                snapshot.snapshot_id,
                phase_of(snapshot.summary["cdclake.progress"]),
                snapshot.summary.operation.value == "replace",
            )
            for snapshot in found
        ]

    def types(self):
        """Column name to type, such as "decimal(20, 0)"."""
        return {field.name: str(field.field_type) for field in self.load().schema().fields}

    def key(self):
        return self.load().schema().identifier_field_names()

    def files(self, snapshot=None):
        table = self.load()
        found = table.snapshot_by_id(snapshot.id) if snapshot else table.current_snapshot()
        return [
            LiveFile(
                Path(entry.data_file.file_path.removeprefix("file:")),
                str(entry.data_file.partition),
                entry.data_file.content != DataFileContent.DATA,
            )
            for manifest in found.manifests(table.io)
            for entry in manifest.fetch_manifest_entry(table.io)
        ]

    def newest_version_file(self):
        """Cheap, and None if there is none."""
        paths = self.folder.glob("metadata/*.metadata.json")
        return max(paths, key=lambda path: int(re.search(r"\d+", path.name)[0]), default=None)

    def live_files(self, kind):
        """Paths of one kind in FILE_KINDS."""
        if kind == "metadata":
            return [self.newest_version_file()]
        if kind != "manifest":
            return [file.path for file in self.files() if file.holds_deletes == (kind == "delete")]
        table = self.load()
        snapshot = table.current_snapshot()
        manifests = [
            it.manifest_path for it in snapshot.manifests(table.io) if it.has_added_files()
        ]
        return [Path(path.removeprefix("file:")) for path in [snapshot.manifest_list, *manifests]]

    def rows(self, snapshot=None):
        read = self._java_rows if self._lake.has_equality_deletes else self._python_rows
        return read(snapshot)

    def java_rows(self, snapshot=None):
        """For snapshots with equality deletes, which pyiceberg refuses."""
        return self._java_rows(snapshot)

    def alter(self, action, name):
        assert action == "drop"
        self._java("drop column", name=name)

    def write(self, upserts=(), deletes=(), mode=None):
        """One commit of whole rows by the Java writer, by default in the lake's delete mode."""
        mode = mode or ("equality" if self._lake.has_equality_deletes else "position")
        self._java("write", upserts=list(upserts), deletes=list(deletes), mode=mode)

    def edit(self, upserts=(), deletes=()):
        self.write(upserts, deletes, "position")

    def stream(self, upserts=(), deletes=()):
        self.write(upserts, deletes, "equality")

    def set_options(self, options):
        self._java("set", options=options)

    def tags(self):
        refs = self.load().metadata.refs if self.exists() else {}
        return {
            name: Snapshot(ref.snapshot_id, None, False, name)
            for name, ref in refs.items()
            if ref.snapshot_ref_type == "tag"
        }

    def load(self):
        """The pyiceberg table, for tests of Iceberg's own features."""
        if not self._lake.is_jdbc:
            return StaticTable.from_metadata(str(self.folder), self._lake.storage)
        uri = f"sqlite:///{self._lake.catalog_file}"
        options = {"uri": uri, "init_catalog_tables": "false"} | self._lake.storage
        with SqlCatalog(_CATALOG_NAME, **options) as catalog:
            return catalog.load_table((self._database, self._name))

    def _readers(self, _):
        python = {} if self._lake.has_equality_deletes else {"pyiceberg": self._python_rows}
        return {"Java": self._java_rows} | python

    def _python_rows(self, snapshot):
        return rows_from_arrow(self.load().scan(snapshot_id=snapshot and snapshot.id).to_arrow())

    def _java_rows(self, snapshot):
        return rows_from_java(self._java("read", snapshot=snapshot and snapshot.id))

    def _java(self, action, **arguments):
        catalog = {"name": _CATALOG_NAME, "type": "hadoop", "warehouse": str(self._lake.warehouse)}
        if self._lake.is_jdbc:
            catalog |= {"type": "jdbc", "uri": f"jdbc:sqlite:{self._lake.catalog_file}"}
        return self._lake.references.iceberg.call(
            action=action, catalog=catalog, database=self._database, table=self._name, **arguments
        )

    def _in_catalog(self, action):
        connection = sqlite3.connect(f"{self._lake.catalog_file.as_uri()}?mode=rw", uri=True)
        with contextlib.closing(connection), connection:
            return connection.execute(
                f"{action} FROM iceberg_tables WHERE table_namespace = ? AND table_name = ?",
                (self._database, self._name),
            ).fetchall()
