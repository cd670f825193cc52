"""Times cdclake, tuned Flink CDC and a bare row drain on one MySQL server, and checks the lakes."""

import argparse
import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import flink
import report
import workload
from cdclake import Cdclake
from harness.environment import CACHE, Unavailable, build_folder, program
from harness.servers import Servers
from measure import BenchError, Result, progress
from report import CATCH_UP, CDCLAKE, DRAIN, FLINK, LOAD, Phase
from source import Source


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "--rows", type=int, default=5_000_000, help="table size; the backlog is 2/5 of it (5000000)"
    )
    add("--repeat", type=int, default=5, help="runs of the drain and of cdclake in a phase (5)")
    add("--without-flink", action="store_true", help="leave out Flink CDC")
    add("--without-check", action="store_true", help="do not compare the lakes with the source")
    add("--json", type=Path, metavar="FILE", help="also save the report, with every run, as JSON")
    add("--keep", type=Path, metavar="FOLDER", help="keep lakes and logs here, and reuse the data")
    add(
        "--hold",
        choices=[LOAD, CATCH_UP],
        help="instead of timing this phase, print its commands and keep the server up",
    )
    arguments = parser.parse_args()
    if arguments.rows < workload.ROWS_PER_TRANSACTION:
        parser.error(f"--rows must be at least {workload.ROWS_PER_TRANSACTION}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


class Bench:
    def __init__(self, arguments: argparse.Namespace, servers: Servers, folder: Path) -> None:
        self.arguments = arguments
        self.work = workload.Workload(arguments.rows)
        self.source = Source(servers, self.work, folder)
        self.cdclake = Cdclake(folder / "cdclake", self.source.login)
        self.lakes = {CDCLAKE: self.cdclake.lake}
        self.flink = None
        if not arguments.without_flink:
            self.flink = flink.Flink(CACHE / "flink-jars", folder / "flink", self.source.login)
            self.lakes[FLINK] = self.flink.lake

    def load(self) -> Phase:
        self.source.fill()
        turns = [(DRAIN, self.source.drain), (CDCLAKE, self.cdclake.run)] * self.arguments.repeat
        if self.flink:
            turns.append((FLINK, self.flink.load))
        return Phase(self.work.rows, self._take_turns(LOAD, turns))

    def catch_up(self) -> Phase:
        loaded_gtids = self.source.server.gtids()
        self.source.add_backlog()
        self.cdclake.continue_from_last_run()
        turns = [(CDCLAKE, self.cdclake.run)] * self.arguments.repeat
        if self.flink:
            turns.append((FLINK, lambda: self.flink.catch_up(loaded_gtids, self.work)))
        return Phase(self.work.changes, self._take_turns(CATCH_UP, turns))

    def _take_turns(self, phase: str, turns: list) -> dict[str, Result]:
        if self.arguments.hold == phase:
            print(self.cdclake.shell_commands(), flush=True)
            progress(f"holding before the {phase}; press Ctrl-C or kill {os.getpid()} to end")
            signal.pause()

        results: dict[str, Result] = {}
        for name, action in turns:
            run = action()
            results.setdefault(name, Result()).runs.append(run)
            progress(f"{phase}: {name} took {run.seconds:.2f} s, {run.cpu_seconds:.2f} CPU-s")
        for name, lake in self.lakes.items():
            results[name].lake_bytes = lake.size()
        if not self.arguments.without_check:
            self._check_lakes(phase)
        return results

    def _check_lakes(self, phase: str) -> None:
        expected = self.source.checksum()
        for name, lake in self.lakes.items():
            found = lake.checksum()
            if found != expected:
                raise BenchError(
                    f"after the {phase}, {name}'s lake has the row count and checksum {found},"
                    f" but the source has {expected}"
                )
            progress(f"{phase}: {name}'s lake equals the source")

    def setup(self) -> dict[str, str]:
        checked = "NOT CHECKED" if self.arguments.without_check else "equal to the source"
        facts = {
            "Workload": f"{self.work.rows:,} rows, then {self.work.changes:,} changes",
            "Lakes": checked,
            "Hardware": hardware(),
            "System": platform.freedesktop_os_release()["PRETTY_NAME"],
            "Server": f"MySQL {self.source.server.value('SELECT VERSION()')}, loopback TCP, no TLS",
            CDCLAKE: f"{first_line(program(build='release'), '--version')}, {client_library()}",
        }
        if self.flink:
            versions = [f"{name} {version}" for name, version in flink.versions().items()]
            facts[FLINK] = ", ".join([*versions, first_line("java", "--version")])
        return facts


def first_line(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).splitlines()[0]


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB"


def client_library() -> str:
    cache = (build_folder("release") / "CMakeCache.txt").read_text()
    found = dict(re.findall(r"^MYSQL_(\w+):\w+=(.*)", cache, re.MULTILINE))
    return found.get("LIBRARY") or f"{found['MODULE_NAME']} {found['VERSION']}"


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch, Servers() as servers:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments, servers, folder)
        phases = {LOAD: bench.load(), CATCH_UP: bench.catch_up()}
        summary = report.summarize(phases, bench.setup())
    print(report.markdown(summary))
    if arguments.json:
        arguments.json.write_text(json.dumps(summary, indent=2) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, Unavailable, OSError) as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
