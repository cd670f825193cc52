"""Notes when each snapshot of a lake becomes visible, and which transactions it holds."""

import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.table import StaticTable

from harness.references import installed
from lakes import Iceberg, Lake
from measure import BenchError

POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Sighting:
    seen_at: float  # By time.monotonic.
    snapshot: int
    last_gtid: int  # The number of the newest transaction that its stored progress names.
    is_upkeep: bool


def last_gtid(gtids: str) -> int:
    """Of a set from one server, with no gaps."""
    return int(gtids.rpartition("-")[2])


class Watch:
    """While it is entered, polls the file by which readers find the newest snapshot. That is the
    last thing that a commit writes. The time is taken once the snapshot itself has been read."""

    def __init__(self, lake: Lake) -> None:
        self.lake = lake
        self.sightings: list[Sighting] = []
        self._is_iceberg = isinstance(lake, Iceberg)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> "Watch":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def has_seen(self, gtid: int) -> bool:
        if not self._thread.is_alive():
            raise BenchError(f"cannot follow the snapshots of {self.lake.folder}")
        return bool(self.sightings) and self.sightings[-1].last_gtid >= gtid

    def keys_above(self, snapshot: int, key: int) -> list[int]:
        """As the format's Python library reads that snapshot."""
        if self._is_iceberg:
            table = StaticTable.from_metadata(str(self.lake.folder))
            scan = table.scan(f"id > {key}", ("id",), snapshot_id=snapshot)
            return sorted(scan.to_arrow()["id"].to_pylist())
        script = Path(__file__).with_name("latency_paimon.py")
        command = [installed("paimon-venv") / "bin/python", "-I", script, self.lake.folder]
        output = subprocess.check_output([*command, str(snapshot), str(key)], stderr=sys.stderr)
        return sorted(json.loads(output))

    def _run(self) -> None:
        name = "metadata/version-hint.text" if self._is_iceberg else "snapshot/LATEST"
        seen = None
        while not self._stop.wait(POLL_SECONDS):
            if (version := int((self.lake.folder / name).read_text())) != seen:
                snapshot, properties, is_upkeep = self._read(version)
                gtids = json.loads(properties["cdclake.progress"])["gtids"]
                self.sightings.append(
                    Sighting(time.monotonic(), snapshot, last_gtid(gtids), is_upkeep)
                )
                seen = version

    def _read(self, version: int) -> tuple[int, dict[str, str], bool]:
        if not self._is_iceberg:
            snapshot = json.loads((self.lake.folder / f"snapshot/snapshot-{version}").read_text())
            return version, snapshot["properties"], snapshot["commitKind"] == "COMPACT"
        table = json.loads((self.lake.folder / f"metadata/v{version}.metadata.json").read_text())
        current = table["current-snapshot-id"]
        [summary] = [it["summary"] for it in table["snapshots"] if it["snapshot-id"] == current]
        return current, summary, summary["operation"] == "replace"
