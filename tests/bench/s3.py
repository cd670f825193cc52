"""Times the load of one table to a MinIO on this machine, beside the load to the same disk. The
target is 70% of the disk's rate. `cdclake verify` checks each lake in MinIO."""

import argparse
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import workload
from cdclake import default_threads, write_pipeline
from harness.environment import program
from harness.lakes import sink_settings
from harness.minio import Minio
from harness.servers import Servers
from lakes import LAKES
from measure import Result, measure, progress, run_main
from source import Source

PLACES = DISK, MINIO = "disk", "MinIO"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/s3", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--rows", type=int, default=2_000_000, help="table size (2000000)")
    add("--lake", choices=list(LAKES), help="only this lake (both)")
    add("--repeat", type=int, default=3, help="loads to each place (3)")
    add("--keep", type=Path, metavar="FOLDER", help="reuse the source's data from this folder")
    arguments = parser.parse_args()
    if min(arguments.rows // workload.ROWS_PER_TRANSACTION, arguments.repeat) < 1:
        parser.error(f"--rows starts at {workload.ROWS_PER_TRANSACTION}, and --repeat at 1")
    return arguments


def print_report(results: dict[tuple[str, str], Result]) -> None:
    print("| Lake | To | Seconds | Rows/s | cdclake's CPU seconds | Peak MiB | Rate / disk's |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for (lake, place), result in results.items():
        figures = [f"{result.seconds:.2f}", f"{result.rows / result.seconds:,.0f}"]
        figures += [f"{result.cpu_seconds:.2f}", result.peak_bytes >> 20]
        figures += [f"{results[lake, DISK].seconds / result.seconds:.0%}"]
        print("|", " | ".join(map(str, [lake, place, *figures])), "|")
    print(f"\nMedians, with {default_threads()} threads. MinIO and MySQL share the same cores.")


def main() -> None:
    arguments = parse_arguments()
    results: dict[tuple[str, str], Result] = defaultdict(lambda: Result(arguments.rows))
    cdclake = program(build="release")
    with (
        tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch,
        Servers() as servers,
        Minio(scratch) as minio,
    ):
        os.environ.update(minio.environment())
        kept = (arguments.keep or Path(scratch)).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        source = Source(servers, workload.Workload(arguments.rows), kept)
        source.fill()
        for lake in [arguments.lake] if arguments.lake else LAKES:
            progress(f"loading {lake}")
            for place in PLACES * arguments.repeat:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                file, log = folder / "pipeline.yaml", folder / "run.log"
                sink = sink_settings(lake)
                if place == MINIO:
                    sink["catalog.properties.warehouse"] = f"s3://{minio.create_bucket()}"
                write_pipeline(file, source.login, sink, {"state-dir": "state"})
                run = measure([cdclake, "run", "--until-caught-up", file], log)
                results[lake, place].runs.append(run)
            measure([cdclake, "verify", file], log)
    print_report(results)


if __name__ == "__main__":
    run_main("s3", main)
