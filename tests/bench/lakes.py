"""All that depends on the lake format: how each program writes it, and how it is read back."""

import contextlib
import json
import subprocess
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import jvm
import workload
from harness.lake import LakeTable
from harness.lakes import FORMATS, sink_settings
from harness.references import References
from measure import BenchError, Run, measure, progress


class Lake(ABC):
    """The `orders` table in a catalog of plain folders."""

    name: str
    _tool: str

    def __init__(self, warehouse: Path) -> None:
        self.warehouse = warehouse
        self.folder = self.table(None).folder

    @abstractmethod
    def flink_catalog(self) -> dict[str, str]: ...

    @abstractmethod
    def flink_table_options(self, is_partitioned: bool) -> dict[str, str]: ...

    @abstractmethod
    def flink_small_table_options(self) -> dict[str, str]:
        """For one of many tables that a job writes at once."""

    @abstractmethod
    def _commits_ms(self, folder: Path) -> list[int]:
        """When each snapshot that changed a table's rows was made."""

    def last_commit_ms(self) -> int:
        """Of any table in the database."""
        return max(ms for table in self.folder.parent.iterdir() for ms in self._commits_ms(table))

    def cdclake_sink(self) -> dict[str, str]:
        return sink_settings(self.name) | {"catalog.properties.warehouse": str(self.warehouse)}

    def table(self, references: References | None) -> LakeTable:
        """The table as the end-to-end tests see it."""
        lake = FORMATS[self.name](self.warehouse, self.cdclake_sink(), references)
        return lake.table(workload.DATABASE, workload.NAME)

    def file_sizes(self) -> dict[Path, int]:
        """Data, deletes and metadata, but not the checksum files that Hadoop leaves beside them."""
        sizes = {}
        for path in self.folder.rglob("*"):
            with contextlib.suppress(FileNotFoundError):  # A running engine removes files.
                if path.is_file() and path.suffix != ".crc":
                    sizes[path] = path.stat().st_size
        return sizes

    def size(self) -> int:
        return sum(self.file_sizes().values())

    def live_size(self) -> int:
        """The data and delete files of the newest snapshot."""
        with References() as references:
            return sum(file.path.stat().st_size for file in self.table(references).files())

    def has_deletes(self) -> bool:
        with References() as references:
            return any(file.holds_deletes for file in self.table(references).files())

    def undo_last_upkeep(self) -> None:
        """Rolls back to the last commit of rows, since a short run compacts before it ends."""
        with References() as references:
            table = self.table(references)
            if table.snapshots()[-1].is_upkeep:
                table.roll_back(table.commits()[-1])

    def checksum(self) -> list[int]:
        return self.checksums([workload.NAME])[0]

    def checksums(self, tables: list[str]) -> list[list[int]]:
        """What workload.checksum gives for each on the source, if the lake is right."""
        reader = jvm.resident(self._tool, self.name)
        return [reader.ask(self.folder.with_name(table)) for table in tables]

    def check(self, expected: list[int], label: str) -> None:
        found = self.checksum()
        if found != expected:
            raise BenchError(f"{label}: the row count and checksum are {found}, not {expected}")
        progress(f"{label}: the rows are exact")

    def read_seconds(self) -> float:
        command = jvm.command(self._tool, self.name, self.folder, "read")
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(f"the Java library cannot read {self.folder}:\n{done.stderr}")
        return json.loads(done.stdout)["seconds"]

    def compact_in_java(self, threads: int, log: Path) -> Run:
        whole = measure(jvm.command(self._tool, self.name, self.folder, "compact", threads), log)
        return replace(whole, **json.loads(log.read_text().splitlines()[-1]))


class Iceberg(Lake):
    name = "iceberg"
    _tool = "IcebergTool"

    def flink_table_options(self, is_partitioned: bool) -> dict[str, str]:
        # One writer for each partition halves the number of files.
        shuffle = {"write.distribution-mode": "hash"} if is_partitioned else {}
        return {"format-version": "2", "write.upsert.enabled": "true", **shuffle}

    def flink_small_table_options(self) -> dict[str, str]:
        return {"format-version": "2"}

    def flink_catalog(self) -> dict[str, str]:
        return {
            "type": "iceberg",
            "catalog-type": "hadoop",
            "warehouse": f"file://{self.warehouse}",
        }

    def _commits_ms(self, folder: Path) -> list[int]:
        metadata = folder / "metadata"
        version = int((metadata / "version-hint.text").read_text())
        snapshots = json.loads((metadata / f"v{version}.metadata.json").read_text())["snapshots"]
        return [s["timestamp-ms"] for s in snapshots if "added-files-size" in s["summary"]]


class Paimon(Lake):
    name = "paimon"
    _tool = "PaimonTool"

    def flink_table_options(self, is_partitioned: bool) -> dict[str, str]:
        return {"bucket": "1" if is_partitioned else "2"}

    def flink_small_table_options(self) -> dict[str, str]:
        return {"bucket": "1", "write-only": "true"}

    def flink_catalog(self) -> dict[str, str]:
        return {"type": "paimon", "warehouse": f"file://{self.warehouse}"}

    def _commits_ms(self, folder: Path) -> list[int]:
        snapshots = (json.loads(p.read_text()) for p in folder.glob("snapshot/snapshot-*"))
        appends = (s for s in snapshots if s["commitKind"] == "APPEND" and s["deltaRecordCount"])
        return [snapshot["timeMillis"] for snapshot in appends]


LAKES: dict[str, type[Lake]] = {Iceberg.name: Iceberg, Paimon.name: Paimon}
