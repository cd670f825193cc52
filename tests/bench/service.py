"""cdclake as a service that commits each second, watched from outside."""

import os
import subprocess
import time
from pathlib import Path

from cdclake import write_pipeline
from harness.environment import program, spawn
from lakes import Lake
from measure import BenchError, log_tail

POLL_SECONDS = 0.2
STOP_SECONDS = 60


class Service:
    """Mirrors the tables that match the pattern `tables`, and is killed when it is left."""

    def __init__(
        self, folder: Path, lake_type: type[Lake], login: dict[str, str], tables: str
    ) -> None:
        folder.mkdir()
        self.lake = lake_type(folder / "lake")
        self._log = folder / "run.log"
        file = folder / "pipeline.yaml"
        settings = {"name": folder.name, "state-dir": "state", "checkpoint.interval": "1s"}
        write_pipeline(file, login | {"tables": tables}, self.lake.cdclake_sink(), settings)
        with self._log.open("w") as log:
            self._engine = spawn([program(build="release"), "run", file], stdout=log, stderr=log)

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.kill()
        self._engine.wait()

    def check_running(self) -> None:
        if (status := self._engine.poll()) is not None:
            raise BenchError(f"an engine ended with status {status}; {log_tail(self._log)}")

    def wait_for_loads(self, count: int) -> None:
        while self._log.read_text().count(": loaded") < count:
            self.check_running()
            time.sleep(POLL_SECONDS)

    def cpu_seconds(self) -> float:
        self.check_running()
        after_name = Path(f"/proc/{self._engine.pid}/stat").read_text().rpartition(")")[2]
        return sum(map(int, after_name.split()[11:13])) / os.sysconf("SC_CLK_TCK")

    def stop(self) -> None:
        self.check_running()
        self._engine.terminate()
        try:
            status = self._engine.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            status = "none"
        if status != 0:
            raise BenchError(f"an engine stopped with status {status}; {log_tail(self._log)}")
