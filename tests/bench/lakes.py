"""All that depends on the lake format: how each program writes it, and how it is read back."""

import json
import subprocess
from pathlib import Path

import workload
from harness.environment import CACHE
from measure import BenchError


class Iceberg:
    """The `orders` table in a Hadoop catalog."""

    flink_table_options = "'format-version' = '2', 'write.upsert.enabled' = 'true'"

    def __init__(self, warehouse: Path) -> None:
        self.warehouse = warehouse
        self.folder = warehouse / workload.DATABASE / workload.NAME

    def cdclake_sink(self) -> dict[str, str]:
        return {"type": "iceberg", "catalog.properties.warehouse": str(self.warehouse)}

    def flink_catalog(self) -> dict[str, str]:
        return {
            "type": "iceberg",
            "catalog-type": "hadoop",
            "warehouse": f"file://{self.warehouse}",
        }

    def last_commit_ms(self) -> int:
        """When the newest snapshot that changed rows was made."""
        metadata = self.folder / "metadata"
        version = int((metadata / "version-hint.text").read_text())
        snapshots = json.loads((metadata / f"v{version}.metadata.json").read_text())["snapshots"]
        return max(s["timestamp-ms"] for s in snapshots if "added-files-size" in s["summary"])

    def size(self) -> int:
        """Data, deletes and metadata, but not the checksum files that Hadoop leaves beside them."""
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return sum(path.stat().st_size for path in files if path.suffix != ".crc")

    def checksum(self) -> list[int]:
        """What workload.CHECKSUM gives on the source, if the lake is right."""
        source = Path(__file__).with_name("Checksum.java")
        command = ["java", "-Xmx4g", "-cp", CACHE / "iceberg-jars/*", source, self.folder]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(f"the Iceberg library cannot read {self.folder}:\n{done.stderr}")
        return [int(number) for number in done.stdout.split()]
