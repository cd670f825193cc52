"""With a commit each second, measures how soon a commit on the source is readable in each lake, and
what engines cost whose tables nobody writes to. All engines run at once, on one MySQL server."""

import argparse
import bisect
import contextlib
import math
import tempfile
import time
from pathlib import Path

import report
import setup_facts
import workload
from harness.servers import Servers
from lakes import LAKES
from latency_watch import Watch, last_gtid
from measure import BenchError, progress, run_main
from service import Service
from source import Source
from traffic import Traffic

LATENCY_TARGET_SECONDS = 2
IDLE_TARGET_PERCENT = 1
IDLE_DATABASE = "archive"
IDLE_TABLE_ROWS = 10
SETTLE_SECONDS = 2
PATIENCE_SECONDS = 60
CHECKED_SNAPSHOTS = 3

Row = dict[str, str]
IdleEngines = dict[tuple[str, int], Service]  # By lake and number of tables.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/latency", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--rows", type=int, default=2_000_000, help="size of the busy table (2000000)")
    add("--rate", type=int, default=10_000, help="its changes a second (10000)")
    add("--tables", type=int, default=1000, help="tables of the larger idle engine (1000)")
    # An idle engine looks at its tables' upkeep once a minute.
    add("--seconds", type=int, default=60, help="length of the quiet and the busy phase (60)")
    add("--lake", choices=list(LAKES), help="only this lake (both)")
    add("--keep", type=Path, metavar="FOLDER", help="reuse the source's data from this folder")
    arguments = parser.parse_args()
    if arguments.rows < workload.ROWS_PER_TRANSACTION:
        parser.error(f"--rows must be at least {workload.ROWS_PER_TRANSACTION}")
    if min(arguments.rate, arguments.tables, arguments.seconds) < 1:
        parser.error("--rate, --tables and --seconds must be at least 1")
    return arguments


def create_idle_tables(source: Source, count: int) -> None:
    with source.server.create_database(IDLE_DATABASE) as database:
        for number in range(count):
            database.create(f"t{number}", IDLE_TABLE_ROWS)


def count_commits(engine: Service) -> int:
    """Each commit of a table leaves one of these files, and none is old enough to be removed."""
    patterns = "*/*/metadata/*.metadata.json", "*/*/snapshot/snapshot-*"
    return sum(len(list(engine.lake.warehouse.glob(pattern))) for pattern in patterns)


def watch_idle(engines: IdleEngines, server: str, seconds: int) -> list[Row]:
    progress(f"watching the idle engines while the server is {server}")
    commits = {name: count_commits(engine) for name, engine in engines.items()}
    start = time.monotonic()
    cpu = {name: engine.cpu_seconds() for name, engine in engines.items()}
    time.sleep(seconds)
    cpu = {name: engine.cpu_seconds() - cpu[name] for name, engine in engines.items()}
    elapsed = time.monotonic() - start
    rows = []
    for (lake, tables), engine in engines.items():
        if commits[lake, tables] < tables:
            raise BenchError(f"cannot find the commits in {engine.lake.warehouse}")
        percent = 100 * cpu[lake, tables] / elapsed
        added = count_commits(engine) - commits[lake, tables]
        rows.append(
            {
                "Lake": lake,
                "Idle tables": f"{tables:,}",
                "Server": server,
                "% of a core": f"{percent:.2f}",
                "New snapshots": str(added),
                "Target": f"under {IDLE_TARGET_PERCENT}%, and none",
                "Verdict": "met" if percent < IDLE_TARGET_PERCENT and added == 0 else "missed",
            }
        )
    return rows


def wait_for_last_transaction(watches: list[Watch], gtid: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not all(watch.has_seen(gtid) for watch in watches):
        if time.monotonic() > deadline:
            raise BenchError(f"a lake still lacks changes after {PATIENCE_SECONDS} s")
        time.sleep(0.1)


def check_snapshots(watch: Watch, first_gtid: int, rows: int) -> None:
    """A snapshot's highest keys must be those that its last transaction inserted."""
    changed = [sighting for sighting in watch.sightings if sighting.last_gtid >= first_gtid]
    for number in range(CHECKED_SNAPSHOTS):
        sighting = changed[len(changed) * number // CHECKED_SNAPSHOTS]
        before = rows + (sighting.last_gtid - first_gtid) * workload.INSERTS
        found = watch.keys_above(sighting.snapshot, before)
        if found != list(range(before + 1, before + 1 + workload.INSERTS)):
            raise BenchError(
                f"snapshot {sighting.snapshot} of {watch.lake.folder} does not end with the "
                f"transaction that it names: its keys above {before} are {found}"
            )


def describe_latency(watch: Watch, first_gtid: int, commit_times: list[float]) -> Row:
    reached = [sighting.last_gtid for sighting in watch.sightings]
    waits = sorted(
        watch.sightings[bisect.bisect_left(reached, gtid)].seen_at - committed_at
        for gtid, committed_at in enumerate(commit_times, first_gtid)
    )
    p50, p99 = (waits[math.ceil(share * len(waits)) - 1] for share in (0.5, 0.99))
    return {
        "Lake": watch.lake.name,
        "Transactions": f"{len(waits):,}",
        "Compactions": str(sum(sighting.is_upkeep for sighting in watch.sightings[1:])),
        "p50 s": f"{p50:.2f}",
        "p99 s": f"{p99:.2f}",
        "Max s": f"{waits[-1]:.2f}",
        "Target": f"p99 within {LATENCY_TARGET_SECONDS} s",
        "Verdict": "met" if p99 <= LATENCY_TARGET_SECONDS else "missed",
    }


def run(arguments: argparse.Namespace, source: Source, folder: Path) -> str:
    with contextlib.ExitStack() as stack:

        def start(lake: str, name: str, tables: str, count: int) -> Service:
            engine = Service(folder / f"{lake}-{name}", LAKES[lake], source.login, tables)
            stack.enter_context(engine).wait_for_loads(count)
            return engine

        busy, idle = [], {}
        for lake in [arguments.lake] if arguments.lake else LAKES:
            progress(f"loading {lake}")
            busy.append(start(lake, "busy", workload.TABLE, 1))
            for count, pattern in {1: "t0", arguments.tables: r"\.*"}.items():
                idle[lake, count] = start(lake, f"idle{count}", f"{IDLE_DATABASE}.{pattern}", count)
        time.sleep(SETTLE_SECONDS)
        idle_rows = watch_idle(idle, "quiet", arguments.seconds)

        first_gtid = last_gtid(source.server.gtids()) + 1
        watches = [stack.enter_context(Watch(engine.lake)) for engine in busy]
        with Traffic(source.server, arguments.rows, arguments.rate) as traffic:
            idle_rows += watch_idle(idle, "busy", arguments.seconds)
            traffic.check_running()
        wait_for_last_transaction(watches, first_gtid + len(traffic.commit_times) - 1)
        for engine in busy:
            engine.stop()

    expected = source.checksum()
    for watch in watches:
        check_snapshots(watch, first_gtid, arguments.rows)
        watch.lake.check(expected, watch.lake.name)
    latency_rows = [describe_latency(watch, first_gtid, traffic.commit_times) for watch in watches]
    work = f"{traffic.achieved_rate():,.0f} changes a second on {arguments.rows:,} rows"
    facts = {"Workload": f"{work}, for {arguments.seconds} s", "Lakes": "all rows exact"}
    return "\n\n".join(
        [
            report.table("<>>>>><<", latency_rows),
            report.table("<><>><<", idle_rows),
            report.bullets(facts | setup_facts.describe(source)),
        ]
    )


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch, Servers() as servers:
        kept = (arguments.keep or Path(scratch)).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        source = Source(servers, workload.Workload(arguments.rows), kept)
        source.fill()
        create_idle_tables(source, arguments.tables)
        print(run(arguments, source, Path(scratch)))


if __name__ == "__main__":
    run_main("latency", main)
