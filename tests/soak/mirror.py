"""One running engine and its lake, watched from outside."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import series
import workload
from cdclake import write_pipeline
from harness.environment import program, spawn
from harness.references import References
from lakes import Lake, Paimon
from measure import BenchError, log_tail

POLL_SECONDS = 0.2
STOP_SECONDS = 60


class Mirror:
    def __init__(
        self, folder: Path, lake_type: type[Lake], login: dict[str, str], options: dict[str, str]
    ) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.lake = lake_type(folder / "lake")
        self.samples: list[series.Sample] = []
        self._log = folder / "run.log"
        self._references = References()
        self._table = self.lake.table(self._references)

        file = folder / "pipeline.yaml"
        settings = {"name": folder.name, "state-dir": "state", "checkpoint.interval": "1s"}
        write_pipeline(file, login, self.lake.cdclake_sink() | options, settings)
        with self._log.open("w") as log:
            self._engine = spawn([program(build="release"), "run", file], stdout=log, stderr=log)
        self._last_usage = self._usage()

    def __enter__(self) -> "Mirror":
        return self

    def __exit__(self, *details: object) -> None:
        self._engine.kill()
        self._engine.wait()
        self._references.__exit__(*details)

    def wait_for_load(self) -> None:
        while f"{workload.TABLE}: loaded" not in self._log.read_text():
            self._check_running()
            time.sleep(POLL_SECONDS)
        self._last_usage = self._usage()

    def sample(self, minute: float, with_read: bool) -> series.Sample:
        self._check_running()
        figures = {series.MINUTE: minute} | self._process() | self._disk() | self._live_files()
        if with_read:
            figures[series.READ_SECONDS] = self.lake.read_seconds()
        self.samples.append({each.name: value for each, value in figures.items()})
        return self.samples[-1]

    def stop(self) -> None:
        self._check_running()
        self._engine.terminate()
        try:
            status = self._engine.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            raise BenchError(f"an engine does not stop; {log_tail(self._log)}") from None
        if status != 0:
            raise BenchError(f"an engine stopped with status {status}; {log_tail(self._log)}")

    def _check_running(self) -> None:
        if self._engine.poll() is not None:
            status = self._engine.returncode
            raise BenchError(f"an engine ended with status {status}; {log_tail(self._log)}")

    def _usage(self) -> tuple[float, float]:
        """The clock, and the engine's CPU seconds so far."""
        fields = Path(f"/proc/{self._engine.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = fields[11:13]
        return time.monotonic(), (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _process(self) -> dict[series.Series, float]:
        folder = Path(f"/proc/{self._engine.pid}")
        peak_kib = re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[0]
        (folder / "clear_refs").write_text("5")  # The next peak counts from now.
        (then, cpu_then), (now, cpu_now) = self._last_usage, self._usage()
        self._last_usage = now, cpu_now
        return {
            series.MEMORY_MIB: int(peak_kib) / 1024,
            series.CPU_PERCENT: 100 * (cpu_now - cpu_then) / (now - then),
        }

    def _disk(self) -> dict[series.Series, float]:
        sizes = self.lake.file_sizes()
        metadata = sum(size for path, size in sizes.items() if path.suffix != ".parquet")
        return {
            series.DISK_FILES: len(sizes),
            series.DISK_MB: sum(sizes.values()) / 1e6,
            series.METADATA_MB: metadata / 1e6,
        }

    def _live_files(self) -> dict[series.Series, float]:
        files = self._table.files()
        if isinstance(self.lake, Paimon):
            runs = max(self._table.sorted_runs().values())
            return {series.DATA_FILES: len(files), series.SORTED_RUNS: runs}
        deletes = sum(file.holds_deletes for file in files)
        return {series.DATA_FILES: len(files) - deletes, series.DELETE_FILES: deletes}
