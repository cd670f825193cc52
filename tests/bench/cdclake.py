"""cdclake on its defaults, timed as a whole process."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import workload
from harness.environment import program
from lakes import Lake
from measure import Run, measure

MANY_FILES = 1000


def default_threads() -> int:
    """The default of pipeline.parallelism, which `compact --warehouse` uses too."""
    return max(2, min(len(os.sched_getaffinity(0)), 8))


def write_pipeline(
    file: Path,
    login: dict[str, str],
    sink: dict[str, str],
    pipeline: dict[str, str],
    transforms: Sequence[dict[str, str]] = (),
) -> None:
    source = {"type": "mysql", "tables": workload.TABLE, **login}
    sections = {
        "source": source,
        "sink": sink,
        "pipeline": pipeline,
        "transform": transforms or None,
    }
    file.write_text(json.dumps(sections, indent=2) + "\n")  # JSON is YAML too.


class Cdclake:
    """Each run finds the lake and the state as they are in `start`, and changes them in `live`.

    Iceberg's metadata holds absolute paths, so a copy works only where the table was written.
    """

    def __init__(self, folder: Path, lake_type: type[Lake]) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        self._start = folder / "start"
        self._live = folder / "live"
        self._file = folder / "pipeline.yaml"
        self._start.mkdir(parents=True)
        self._program = str(program(build="release"))
        self._sync = [self._program, "run", "--until-caught-up", str(self._file)]
        self.folder = folder
        self.lake = lake_type(self._live / "lake")

    def follow(
        self,
        source: dict[str, str],
        sink: dict[str, str] | None = None,
        pipeline: dict[str, str] | None = None,
        transforms: Sequence[dict[str, str]] = (),
    ) -> None:
        settings = {"name": "bench", "state-dir": str(self._live / "state"), **(pipeline or {})}
        write_pipeline(
            self._file, source, self.lake.cdclake_sink() | (sink or {}), settings, transforms
        )

    def sync(self) -> Run:
        self.restore()
        return measure(self._sync, self.folder / "run.log")

    def verify(self) -> None:
        measure([self._program, "verify", self._file], self.folder / "verify.log")

    def compact(self) -> Run:
        self.restore()
        command = [self._program, "compact", "--full", "--warehouse", self.lake.warehouse]
        return measure(command, self.folder / "compact.log")

    def save(self) -> None:
        """Later runs begin from the lake and the state as they are now."""
        _replace(self._start, self._live)

    def restore(self) -> None:
        _replace(self._live, self._start)

    def shell_commands(self) -> str:
        """What `sync` does, for someone who wants to do it under a profiler."""
        start, live = shlex.quote(str(self._start)), shlex.quote(str(self._live))
        return f"rm -rf {live} && cp -a {start} {live}\n{shlex.join(self._sync)}"


def _replace(folder: Path, original: Path) -> None:
    # For some seconds after many files are deleted, ext4 without a journal is slow to make more.
    if sum(1 for _ in folder.rglob("*")) >= MANY_FILES:
        folder.rename(tempfile.mkdtemp(prefix="old-", dir=folder.parent))
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(original, folder)
