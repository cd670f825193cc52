"""The peer on the shapes: the headline's tuned job, in one JVM that stays warm from job to job."""

import math
import shutil
from pathlib import Path

import flink
from jvm import Resident
from lakes import Lake
from measure import BenchError, Run, log_tail, progress, wait_for_rest
from shape_report import AT_LEAST, ESTIMATED, MEASURED
from shape_source import ShapeSource

HEAP = "-Xmx6g"  # The headline's would not hold the open files of 1,000 partitions.
PATIENCE_SECONDS = 120  # For a job to start.
WIND_DOWN_SECONDS = 10  # A new JVM takes no longer.
LEAST_SHARE = 0.02


class WarmFlink:
    def __init__(self, folder: Path, with_many_tables: bool) -> None:
        own = folder / "flink"
        shutil.rmtree(own, ignore_errors=True)
        classpath = flink.compile_runner(own, with_many_tables)
        java = ["java", *flink.JVM_OPTIONS, HEAP, f"-Djava.io.tmpdir={own}", "-cp", classpath]
        self._log = own / "log"
        self._jvm = Resident([*java, "SqlJob"], self._log.open("w"))

    def run(self, job: Path, records: int, cap_seconds: float) -> dict[str, int]:
        """Gives SqlJob's timing. Afterwards nothing of the job competes with the timed programs."""
        try:
            question = f"{records} {math.ceil(cap_seconds * 1000)} {job}"
            timing = self._jvm.ask(question, cap_seconds + PATIENCE_SECONDS)
        except BenchError as failure:
            raise BenchError(f"{failure}; {log_tail(self._log)}") from None
        if not wait_for_rest(self._jvm.process.pid, WIND_DOWN_SECONDS):
            progress("Flink is still busy, so its next job gets a new JVM")
            self.close()
        return timing

    def close(self) -> None:
        self._jvm.close()


class ShapeFlink:
    """Each run comes with the mark that its time has in the report."""

    def __init__(
        self, jvm: WarmFlink, folder: Path, lake_type: type[Lake], source: ShapeSource
    ) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.lake = lake_type(folder / "lake")
        self._jvm = jvm
        self._folder = folder
        self._source = source
        self._shape = source.shape
        self._finished: set[str] = set()

    @property
    def is_whole(self) -> bool:
        """Whether its lake must equal the source."""
        return self._finished == {"load", "catch-up"}

    def load(self, cap_seconds: float) -> tuple[Run, str]:
        return self._run("load", {"scan.startup.mode": "snapshot"}, None, cap_seconds)

    def catch_up(self, cap_seconds: float) -> tuple[Run, str]:
        file, offset = self._source.backlog_start
        startup = {
            "scan.startup.mode": "specific-offset",
            "scan.startup.specific-offset.file": file,
            "scan.startup.specific-offset.pos": str(offset),
        }
        # The source emits an update as two records.
        records = self._shape.changes + self._source.updates
        return self._run("catch-up", startup, records, cap_seconds)

    def _cluster(self, job: Path) -> dict[str, str]:
        if self._shape.table_count == 1:
            return flink.CLUSTER
        return flink.CLUSTER | {
            "execution.checkpointing.interval": "24h",  # So each table is committed only once.
            "execution.checkpointing.dir": (job / "checkpoints").as_uri(),  # Memory takes 5 MB.
        }

    def _script(self, startup: dict[str, str]) -> str:
        shape = self._shape
        key = [column.name for column in shape.key]
        source = {
            **self._source.login,
            **startup,
            "scan.incremental.snapshot.chunk.size": str(shape.flink_chunk_rows),
            "use.legacy.json.format": "false",  # JSON as the server prints it.
        }
        if shape.table_count == 1:
            return flink.mirror_script(self.lake, source, shape.columns, key, shape.partition)
        return flink.many_tables_script(self.lake, source, shape.columns, key, shape.tables)

    def _run(
        self, name: str, startup: dict[str, str], records: int | None, cap_seconds: float
    ) -> tuple[Run, str]:
        job = self._folder / name
        flink.write_job(job, self._cluster(job), self._script(startup))
        timing = self._jvm.run(job, records or 0, cap_seconds)
        if not timing["is_capped"]:
            ms, mark = self.lake.last_commit_ms() - timing["running_ms"], MEASURED
            self._finished.add(name)
        elif self._shape.has_steady_rate:
            ms, mark = _estimate_ms(timing, records or self._shape.rows)
        else:
            ms, mark = timing["elapsed_ms"], AT_LEAST
        return Run(ms / 1000, timing["cpu_ms"] / 1000, peak_bytes=0), mark


def _estimate_ms(timing: dict[str, int], records: int) -> tuple[float, str]:
    """When the source would have emitted all, at its rate since the first record. That leaves out
    the commit, so with all emitted, or too few to give a rate, there is only the time so far."""
    if not records * LEAST_SHARE <= timing["emitted"] < records:
        return timing["elapsed_ms"], AT_LEAST
    busy_ms = timing["elapsed_ms"] - timing["silent_ms"]
    return timing["silent_ms"] + busy_ms * records / timing["emitted"], ESTIMATED
