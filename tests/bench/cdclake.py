"""cdclake on its defaults, timed as a whole process."""

import json
import shlex
import shutil
from pathlib import Path

import workload
from harness.environment import program
from lakes import Iceberg
from measure import Run, measure


class Cdclake:
    def __init__(self, folder: Path, login: dict[str, str]) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        # Each run finds the lake and the state as they are in `start`, and changes `live`.
        self._start = folder / "start"
        self._live = folder / "live"
        self._log = folder / "log"
        self._start.mkdir(parents=True)
        self.lake = Iceberg(self._live / "lake")

        file = folder / "pipeline.yaml"
        sections = {
            "source": {"type": "mysql", **login, "tables": workload.TABLE},
            "sink": self.lake.cdclake_sink(),
            "pipeline": {"name": "bench", "state-dir": str(self._live / "state")},
        }
        file.write_text(json.dumps(sections, indent=2) + "\n")  # JSON is YAML too.
        self._command = [str(program(build="release")), "run", "--until-caught-up", str(file)]

    def run(self) -> Run:
        shutil.rmtree(self._live, ignore_errors=True)
        shutil.copytree(self._start, self._live)
        return measure(self._command, self._log)

    def continue_from_last_run(self) -> None:
        shutil.copytree(self._live, self._start, dirs_exist_ok=True)

    def shell_commands(self) -> str:
        """What `run` does, for someone who wants to do it under a profiler."""
        start, live = shlex.quote(str(self._start)), shlex.quote(str(self._live))
        return f"rm -rf {live} && cp -a {start} {live}\n{shlex.join(self._command)}"
