"""All that the tests know of Paimon: its settings, its layout and its reference readers."""

import base64
import contextlib
import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pyarrow as pa

from .lake import LakeTable, LiveFile, Snapshot, phase_of, rows_from_arrow, rows_from_java


class PaimonLake:
    """The warehouse that the sink settings `sink` describe, relative to `folder`."""

    SETTINGS = {
        "type": "paimon",
        "catalog.properties.metastore": "filesystem",
        "catalog.properties.warehouse": "lake",
    }
    TRAITS = {
        "fixed": {"table.properties.bucket": 3},
        "dynamic": {
            "table.properties.bucket": -1,
            "table.properties.dynamic-bucket.target-row-num": 1000,
        },
    }
    # Table options under which a few commits bring on compaction, or expiry.
    EAGER_COMPACTION = {"num-sorted-run.compaction-trigger": 2, "manifest.merge-min-count": 3}
    EAGER_EXPIRY = {"snapshot.num-retained.min": 3, "snapshot.time-retained": "1ms"}
    FILE_KINDS = ["data", "manifest", "metadata", "schema"]
    KEEP_ONE_SNAPSHOT = {"snapshot.num-retained.min": 1}

    def __init__(self, folder, sink, references):
        self.warehouse = folder / sink["catalog.properties.warehouse"]
        self.references = references

    def database_folder(self, database):
        return self.warehouse / f"{database}.db"

    def table(self, database, name):
        name = _escaped(name)  # Paimon knows a table only by its folder's name.
        return PaimonTable(self, database, name, self.database_folder(database) / name)


def _escaped(name):
    return re.sub(
        r'^\.|[\x00-\x1f@/\\%#?:;*\[\]{}"<>|\x7f]', lambda found: f"@{ord(found[0]):02X}", name
    )


def _numbered(folder, prefix):
    """The JSON files PREFIX-N in order, but for those that expiry removes meanwhile."""
    found = []
    for path in folder.glob(f"{prefix}-*"):
        with contextlib.suppress(FileNotFoundError):
            found.append(json.loads(path.read_text()))
    return sorted(found, key=lambda document: document["id"])


def _scan_options(snapshot):
    if snapshot and snapshot.tag:
        return {"scan.tag-name": snapshot.tag}
    return {"scan.snapshot-id": str(snapshot.id)} if snapshot else {}


class PaimonTable(LakeTable):
    def exists(self):
        return any(self.folder.glob("snapshot/snapshot-*"))

    def remove(self):
        shutil.rmtree(self.folder)

    def snapshots(self):
        return [
            Snapshot(
                snapshot["id"],
                phase_of(snapshot.get("properties", {}).get("cdclake.progress")),
                snapshot["commitKind"] == "COMPACT",
            )
            for snapshot in _numbered(self.folder / "snapshot", "snapshot")
        ]

    def schema(self):
        """The newest schema file, for tests of Paimon's own features."""
        return _numbered(self.folder / "schema", "schema")[-1]

    def types(self):
        """Column name to type, in Iceberg's words."""
        return dict(self._java("types"))

    def key(self):
        return set(self.schema()["primaryKeys"])

    def files(self, snapshot=None):
        return [
            LiveFile(Path(path), *rest)
            for path, *rest in self._java("files", options=_scan_options(snapshot))
        ]

    def newest_version_file(self):
        """Cheap, and None if there is none."""
        paths = self.folder.glob("snapshot/snapshot-*")
        return max(paths, key=lambda path: int(path.name.rpartition("-")[2]), default=None)

    def live_files(self, kind):
        """Paths of one kind in FILE_KINDS, or "index"."""
        if kind == "data":
            return [file.path for file in self.files()]
        snapshot = json.loads(self.newest_version_file().read_text())
        lists = [snapshot["baseManifestList"], snapshot["deltaManifestList"]]
        return {
            "manifest": [self.folder / "manifest" / name for name in lists],
            "metadata": [self.newest_version_file()],
            "schema": [self.folder / f"schema/schema-{snapshot['schemaId']}"],
            "index": sorted(self.folder.glob("index/*"), key=lambda path: path.stat().st_mtime)[
                -1:
            ],
        }[kind]

    def sorted_runs(self, snapshot=None):
        """The count for each (partition, bucket)."""
        runs = defaultdict(set)
        for file in self.files(snapshot):
            runs[file.partition, file.bucket].add(file.level or file.path)
        return {place: len(found) for place, found in runs.items()}

    def rows(self, snapshot=None):
        return rows_from_java(self._java("read", options=_scan_options(snapshot)))

    java_rows = rows

    def write(self, upserts=(), deletes=(), compact=False, batch=False):
        """One commit of whole rows by the Java writer: a checkpoint of Flink's, or a batch job."""
        changes = [["-D", row] for row in deletes] + [["+I", row] for row in upserts]
        options = {"write-only": str(not compact).lower()}
        self._java("write", changes=changes, batch=batch, options=options)

    def edit(self, upserts=(), deletes=()):
        self.write(upserts, deletes, batch=True)

    def stream(self, upserts=(), deletes=()):
        self.write(upserts, deletes)

    def alter(self, *change):
        """("add", NAME, TYPE), ("retype", NAME, TYPE), ("rename", OLD, NEW) or ("drop", NAME)."""
        self._java("alter", change=change)

    def set_options(self, options):
        for name, value in options.items():
            self.alter("set", name, str(value))

    def tags(self):
        paths = {path.name.removeprefix("tag-"): path for path in self.folder.glob("tag/tag-*")}
        return {
            name: Snapshot(json.loads(path.read_text())["id"], None, False, name)
            for name, path in paths.items()
        }

    def _readers(self, replays):
        readers = {"Java": self.rows, "pypaimon": self._python_rows}
        return readers | {"a stream": self._streamed_rows} if replays else readers

    def _streamed_rows(self, _):
        return rows_from_java(self._java("stream"))

    def _python_rows(self, snapshot):
        stream = self._lake.references.pypaimon.call(
            **self._address(), options=_scan_options(snapshot)
        )
        return rows_from_arrow(pa.ipc.open_stream(base64.b64decode(stream)).read_all())

    def _java(self, action, **arguments):
        return self._lake.references.paimon.call(action=action, **self._address(), **arguments)

    def _address(self):
        warehouse = str(self._lake.warehouse)
        return {"warehouse": warehouse, "database": self._database, "table": self._name}
