"""Times cdclake on shapes of data, at a size and at ten times it, beside tuned Flink CDC and the
bare drain, and checks the lakes."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import setup_facts
import shape_report
import workload
from cdclake import Cdclake
from harness.servers import Servers
from lakes import LAKES, Lake
from measure import BenchError, Result, Run, progress, run_main
from options import shared_parser
from preparation import workplace
from report import CATCH_UP, CDCLAKE, DRAIN, FLINK, LOAD, NO_LAKE, Entry, bullets
from shape_flink import ShapeFlink, WarmFlink
from shape_report import FAILED, SIZE_STEP, TIMES_FLINK, Trial
from shape_source import ShapeSource
from shapes import SHAPES, Shape

REPEAT_SECONDS = 2.5  # A program whose runs have taken so long gets no more.
SHORTEST_FLINK_CAP = 5


def shape_names(text: str) -> list[str]:
    names = list(SHAPES) if text == "all" else text.split(",")
    if unknown := [name for name in names if name not in SHAPES]:
        raise argparse.ArgumentTypeError(f"no shape {unknown[0]}; there are {', '.join(SHAPES)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = shared_parser(__doc__, repeat=3)
    add = parser.add_argument
    add("--shape", type=shape_names, required=True, help=f"all, or some of {','.join(SHAPES)}")
    add("--scale", type=float, default=1, help="multiply both sizes by this (1)")
    add(
        "--flink-cap",
        type=float,
        default=20,
        metavar="SECONDS",
        help="when a Flink job is stopped early; see share/doc/shapes.md (20)",
    )
    arguments = parser.parse_args()
    if not (arguments.scale > 0 and arguments.flink_cap > 0):
        parser.error("--scale and --flink-cap must be above 0")
    return arguments


class Case:
    """One shape at one size: its server, and a lake of each format."""

    def __init__(self, bench: "ShapeBench", shape: Shape, folder: Path, is_larger: bool) -> None:
        self.is_larger = is_larger
        self.arguments = arguments = bench.arguments
        self.shape = shape
        self.folder = folder
        self.trial = Trial(shape)
        folder.mkdir(exist_ok=True)
        self.source = ShapeSource(bench.servers, shape, folder)
        self.cdclakes: dict[str, Cdclake] = {}
        self.flinks: dict[str, ShapeFlink] = {}
        for name in [arguments.lake] if arguments.lake else LAKES:
            if bench.flink:
                peer = ShapeFlink(bench.flink, folder / f"flink-{name}", LAKES[name], self.source)
                self.flinks[name] = peer
            self.cdclakes[name] = Cdclake(folder / f"cdclake-{name}", LAKES[name])
            self.cdclakes[name].follow(
                self.source.login | {"tables": rf"{workload.DATABASE}.\.*"},
                {"partition.key": f"{workload.TABLE}:{shape.partition}"} if shape.partition else {},
                {"memory-limit": f"{shape.memory_limit_mib}MiB"},
            )

    def run(self) -> None:
        progress(f"{self.folder.name}: generating {self.shape.rows:,} rows")
        self.source.fill()
        if self.arguments.hold == LOAD:
            return
        is_timed = self.shape.times_load and not self.arguments.hold
        if is_timed:
            self._time(LOAD, self.shape.rows)
        for cdclake in self.cdclakes.values():
            if not is_timed:
                cdclake.sync()
            cdclake.save()
        progress(f"{self.folder.name}: generating {self.shape.changes:,} changes")
        self.source.add_backlog()
        if self.arguments.hold:
            return
        self._time(CATCH_UP, self.shape.changes)
        if not self.arguments.without_check:
            own = {f"{CDCLAKE}, {name}": it.lake for name, it in self.cdclakes.items()}
            peers = {f"{FLINK}, {name}": it.lake for name, it in self.flinks.items() if it.is_whole}
            self._check(own | peers)

    def _time(self, phase: str, rows: int) -> None:
        drain = self.source.drain_rows if phase == LOAD else self.source.drain_binlog
        programs = {Entry(phase, NO_LAKE, DRAIN): drain}
        programs |= {Entry(phase, name, CDCLAKE): it.sync for name, it in self.cdclakes.items()}
        for _ in range(self.arguments.repeat):
            for entry, start in programs.items():
                runs = self.trial.results.setdefault(entry, Result(rows)).runs
                if sum(run.seconds for run in runs) < REPEAT_SECONDS:
                    self._record(entry, rows, start())
        for name in self.flinks:
            self._time_flink(Entry(phase, name, FLINK), rows)

    def _flink_cap(self, entry: Entry) -> float:
        """Once Flink has taken as long as the target asks, the rest cannot change the verdict."""
        enough = self.trial.results[entry._replace(program=CDCLAKE)].seconds * TIMES_FLINK
        if not self.shape.has_steady_rate:  # No estimate can stand in for the rest.
            return max(enough, self.arguments.flink_cap)
        if not self.is_larger:  # No verdict needs it.
            return SHORTEST_FLINK_CAP
        return min(max(enough, SHORTEST_FLINK_CAP), self.arguments.flink_cap)

    def _time_flink(self, entry: Entry, rows: int) -> None:
        cap = self._flink_cap(entry)
        peer = self.flinks[entry.lake]
        try:
            run, self.trial.marks[entry] = (
                peer.load(cap) if entry.phase == LOAD else peer.catch_up(cap)
            )
        except BenchError as failure:  # cdclake's figures still count.
            progress(f"{self.folder.name}: {entry} FAILED: {failure}")
            self.trial.marks[entry] = FAILED
            return
        self._record(entry, rows, run)

    def _record(self, entry: Entry, rows: int, run: Run) -> None:
        self.trial.results.setdefault(entry, Result(rows)).runs.append(run)
        progress(f"{self.folder.name}: {entry}: {run.seconds:.2f} s, {run.cpu_seconds:.2f} CPU-s")

    def _check(self, lakes: dict[str, Lake]) -> None:
        """The catch-up leaves most rows as the load wrote them, so this judges both."""
        tables = self.shape.tables
        with ThreadPoolExecutor() as pool:
            found = {label: pool.submit(lake.checksums, tables) for label, lake in lakes.items()}
            expected = self.source.checksums()
        for label, checksums in found.items():
            for table, right, read in zip(tables, expected, checksums.result(), strict=True):
                if read != right:
                    raise BenchError(f"{label}, {table}: rows and checksum {read}, not {right}")
        progress(f"{self.folder.name}: the rows are exact")


class ShapeBench:
    def __init__(self, arguments: argparse.Namespace, servers: Servers, folder: Path) -> None:
        self.arguments = arguments
        self.servers = servers
        self.folder = folder
        self.summary: list[dict] = []
        self.failures: dict[str, str] = {}
        self.setup = {"Lakes": "NOT CHECKED" if arguments.without_check else "all rows exact"}
        self.flink = None
        if not (arguments.without_flink or arguments.hold):
            has_many_tables = any(SHAPES[name].table_count > 1 for name in arguments.shape)
            self.flink = WarmFlink(folder, has_many_tables)
            self.setup[FLINK] = setup_facts.flink_versions()
            self.setup["Marks"] = "Flink was stopped early: ~ is by its rate, > is the time so far"

    def hold(self) -> None:
        for name in self.arguments.shape:
            case = self._case(name, is_larger=True)
            case.run()
            print(f"# {name}, on port {case.source.server.port}")
            for cdclake in case.cdclakes.values():
                print(cdclake.shell_commands(), flush=True)
        progress(f"holding; press Ctrl-C or kill {os.getpid()} to end")
        signal.pause()

    def run(self) -> None:
        for name in self.arguments.shape:
            try:
                trials = [self._try(name, is_larger) for is_larger in (False, True)]
            except Exception as failure:  # The other shapes still count.
                traceback.print_exc()
                self.failures[name] = f"FAILED: {str(failure).partition(chr(10))[0]}"
            else:
                items = shape_report.summarize(name, *trials)
                self.summary += items
                progress(f"{SHAPES[name].title}:\n{shape_report.markdown(items)}")
            if self.arguments.json:
                saved = {"results": self.summary, "failures": self.failures, "setup": self.setup}
                self.arguments.json.write_text(json.dumps(saved, indent=2) + "\n")

    def _case(self, name: str, is_larger: bool) -> Case:
        shape = SHAPES[name].scaled(self.arguments.scale / (1 if is_larger else SIZE_STEP))
        return Case(self, shape, self.folder / f"{name}-{shape.rows}", is_larger)

    def _try(self, name: str, is_larger: bool) -> Trial:
        with contextlib.ExitStack() as stack:
            case = self._case(name, is_larger)
            stack.callback(case.source.server.destroy)
            if not self.arguments.keep:
                stack.callback(shutil.rmtree, case.folder, ignore_errors=True)
            self.setup |= setup_facts.describe(case.source)
            case.run()
        return case.trial


def main() -> None:
    arguments = parse_arguments()
    with workplace(arguments.keep) as (servers, folder):
        bench = ShapeBench(arguments, servers, folder)
        if arguments.hold:
            bench.hold()
        try:
            bench.run()
        finally:
            if bench.flink:
                bench.flink.close()
            if bench.summary:  # Also after Ctrl-C.
                print(shape_report.markdown(bench.summary), end="\n\n")
            print(bullets(bench.failures | bench.setup))
    if bench.failures:
        raise BenchError(f"no figures for {', '.join(bench.failures)}")


if __name__ == "__main__":
    run_main("bench", main)
