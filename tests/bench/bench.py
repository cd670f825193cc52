"""Times cdclake beside tuned Flink CDC, the lakes' Java libraries and a bare row drain, on one
MySQL server, and checks the lakes. For other shapes of data, see --shape all --help."""

import argparse
import json
import os
import signal
from pathlib import Path

import duckdb_scan
import flink
import jvm
import report
import setup_facts
import workload
from cdclake import Cdclake, default_threads
from harness.servers import Servers
from lakes import LAKES, Iceberg, Lake, Paimon
from measure import BenchError, Result, Run, measure, progress, run_main
from options import shared_parser
from preparation import workplace
from report import CATCH_UP, CDCLAKE, COMPACTION, DRAIN, FLINK, JAVA, LOAD, Entry
from source import Source


def parse_arguments() -> argparse.Namespace:
    parser = shared_parser(__doc__, repeat=5)
    add = parser.add_argument
    add(
        "--rows", type=int, default=5_000_000, help="table size; the backlog is 2/5 of it (5000000)"
    )
    add("--tls", action="store_true", help="make every program use TLS")
    add("--without-compaction", action="store_true", help="end after the catch-up")
    arguments = parser.parse_args()
    if arguments.rows < workload.ROWS_PER_TRANSACTION:
        parser.error(f"--rows must be at least {workload.ROWS_PER_TRANSACTION}")
    return arguments


class Bench:
    def __init__(self, arguments: argparse.Namespace, servers: Servers, folder: Path) -> None:
        self.arguments = arguments
        self.folder = folder
        self.results: dict[Entry, Result] = {}
        self.work = workload.Workload(arguments.rows)
        self.source = Source(servers, self.work, folder, arguments.tls)
        self.cdclakes: dict[str, Cdclake] = {}
        self.flinks: dict[str, flink.Flink] = {}
        self._expected: list[int] | None = None  # None when lakes are not checked.
        for name in [arguments.lake] if arguments.lake else LAKES:
            self.cdclakes[name] = Cdclake(folder / f"cdclake-{name}", LAKES[name])
            self.cdclakes[name].follow(self.source.login)
            if not arguments.without_flink:
                self.flinks[name] = flink.Flink(folder / f"flink-{name}", LAKES[name], self.source)

    def run(self) -> None:
        self._load()
        self._catch_up()
        if self.arguments.without_compaction:
            return
        if Iceberg.name in self.cdclakes:
            self._compare_scans(self.cdclakes[Iceberg.name])
        for cdclake in self.cdclakes.values():
            self._compare_compaction(cdclake)
        if Paimon.name in self.cdclakes:
            self._compact_bucket(report.SMALL_BUCKET, self.work.changes)
            self._compact_bucket(report.LARGE_BUCKET, self.work.changes * 10)

    def setup(self) -> dict[str, str]:
        facts = {
            "Workload": f"{self.work.rows:,} rows, then {self.work.changes:,} changes",
            "Lakes": "NOT CHECKED" if self.arguments.without_check else "all rows exact",
            **setup_facts.describe(self.source),
        }
        if self.flinks:
            facts[FLINK] = setup_facts.flink_versions()
        return facts

    def _load(self) -> None:
        self.source.fill()
        self._hold_if_asked(LOAD)
        rows = self.work.rows
        for _ in range(self.arguments.repeat):
            self._record(Entry(LOAD, report.NO_LAKE, DRAIN), rows, self.source.drain())
            for name, cdclake in self.cdclakes.items():
                self._record(Entry(LOAD, name, CDCLAKE), rows, cdclake.sync())
        for name, peer in self.flinks.items():
            self._record(Entry(LOAD, name, FLINK), rows, peer.load())
        self._end_phase(LOAD)

    def _catch_up(self) -> None:
        loaded_gtids = self.source.server.gtids()
        self.source.add_backlog()
        self._hold_if_asked(CATCH_UP)
        rows = self.work.changes
        for _ in range(self.arguments.repeat):
            for name, cdclake in self.cdclakes.items():
                self._record(Entry(CATCH_UP, name, CDCLAKE), rows, cdclake.sync())
        for name, peer in self.flinks.items():
            self._record(Entry(CATCH_UP, name, FLINK), rows, peer.catch_up(loaded_gtids, self.work))
        self._end_phase(CATCH_UP)

    def _compare_scans(self, cdclake: Cdclake) -> None:
        lake = cdclake.lake
        states = {
            report.KEPT_SCAN: cdclake.sync,  # It does the upkeep that the catch-up made due.
            report.COMPACTED_SCAN: cdclake.compact,
            report.SCAN: cdclake.restore,
        }
        for phase, prepare in states.items():
            entry = Entry(phase, lake.name, report.DUCKDB)
            prepare()
            for _ in range(self.arguments.repeat):
                self._record(entry, self.work.rows, duckdb_scan.scan(lake))
            if self._expected:
                duckdb_scan.check(lake, self._expected)

    def _compare_compaction(self, cdclake: Cdclake) -> None:
        lake = cdclake.lake
        lake.undo_last_upkeep()
        cdclake.save()
        if not lake.has_deletes():
            raise BenchError(f"the catch-up left nothing to compact in {lake.folder}")
        self._compact(Entry(COMPACTION, lake.name, CDCLAKE), self.work.rows, cdclake)
        cdclake.restore()
        entry = Entry(COMPACTION, lake.name, JAVA)
        run = lake.compact_in_java(default_threads(), cdclake.folder / "java.log")
        self._record(entry, self.work.rows, run)
        self._check_compacted(entry, lake)

    def _compact_bucket(self, phase: str, records: int) -> None:
        cdclake = Cdclake(self.folder / f"bucket-{records}", Paimon)
        lake = cdclake.lake
        progress(f"generating a bucket of {records:,} records")
        writer = jvm.command("PaimonBucket", lake.name, lake.folder, records)
        measure(writer, cdclake.folder / "java.log")
        cdclake.save()
        self._expected = None if self.arguments.without_check else lake.checksum()
        self._compact(Entry(phase, lake.name, CDCLAKE), records, cdclake)

    def _compact(self, entry: Entry, rows: int, cdclake: Cdclake) -> None:
        for _ in range(self.arguments.repeat):
            self._record(entry, rows, cdclake.compact())
        self._check_compacted(entry, cdclake.lake)

    def _hold_if_asked(self, phase: str) -> None:
        if self.arguments.hold == phase:
            for cdclake in self.cdclakes.values():
                print(cdclake.shell_commands(), flush=True)
            progress(f"holding before the {phase}; press Ctrl-C or kill {os.getpid()} to end")
            signal.pause()

    def _record(self, entry: Entry, rows: int, run: Run) -> None:
        self.results.setdefault(entry, Result(rows)).runs.append(run)
        progress(f"{entry}: {run.seconds:.2f} s, {run.cpu_seconds:.2f} CPU-s")

    def _end_phase(self, phase: str) -> None:
        self._expected = None if self.arguments.without_check else self.source.checksum()
        for program, writers in ((CDCLAKE, self.cdclakes), (FLINK, self.flinks)):
            for name, writer in writers.items():
                entry = Entry(phase, name, program)
                self.results[entry].lake_bytes = writer.lake.size()
                self._check_rows(entry, writer.lake)
        for cdclake in self.cdclakes.values():
            cdclake.save()

    def _check_compacted(self, entry: Entry, lake: Lake) -> None:
        if lake.has_deletes():
            raise BenchError(f"{entry}: the table still holds deletes")
        self.results[entry].lake_bytes = lake.live_size()
        self._check_rows(entry, lake)

    def _check_rows(self, entry: Entry, lake: Lake) -> None:
        if self._expected:
            lake.check(self._expected, str(entry))


def main() -> None:
    arguments = parse_arguments()
    with workplace(arguments.keep) as (servers, folder):
        bench = Bench(arguments, servers, folder)
        bench.run()
        summary = report.summarize(bench.results, bench.setup())
    print(report.markdown(summary))
    if arguments.json:
        arguments.json.write_text(json.dumps(summary, indent=2) + "\n")


if __name__ == "__main__":
    run_main("bench", main)
