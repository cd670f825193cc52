"""Times the load of one table as it is, with a computed day, and partitioned and keyed by that day.
The target is a cost of under 10%. `cdclake verify` checks the last lake of each format."""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import workload
from cdclake import default_threads, write_pipeline
from harness.environment import program
from harness.lakes import sink_settings
from harness.servers import Servers
from lakes import LAKES
from measure import Result, measure, progress, run_main
from source import Source

PLAIN = "none"
_DAY = {"source-table": workload.TABLE, "projection": r"\*, CAST(created_at AS DATE) AS dt"}
TRANSFORMS = {
    PLAIN: [],
    "computed column": [_DAY],
    "computed partition": [_DAY | {"primary-keys": "id, dt", "partition-keys": "dt"}],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/transform", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="table size (1000000)")
    parser.add_argument("--repeat", type=int, default=5, help="loads with each transform (5)")
    arguments = parser.parse_args()
    if arguments.rows < workload.ROWS_PER_TRANSACTION or arguments.repeat < 1:
        parser.error(f"--rows starts at {workload.ROWS_PER_TRANSACTION}, and --repeat at 1")
    return arguments


def print_report(results: dict[tuple[str, str], Result]) -> None:
    print("| Lake | Transform | Seconds | More time | cdclake's CPU seconds | More CPU |")
    print("|---|---|--:|--:|--:|--:|")
    for (lake, name), result in results.items():
        plain = results[lake, PLAIN]
        print(
            f"| {lake} | {name} | {result.seconds:.2f} | {result.seconds / plain.seconds - 1:+.1%}"
            f" | {result.cpu_seconds:.2f} | {result.cpu_seconds / plain.cpu_seconds - 1:+.1%} |"
        )
    print(f"\nMedians, with {default_threads()} threads. MySQL shares the same cores.")


def write_job(folder: Path, source: Source, lake: str, transform: list[dict[str, str]]) -> Path:
    file = folder / "pipeline.yaml"
    write_pipeline(file, source.login, sink_settings(lake), {"state-dir": "state"})
    file.write_text(json.dumps(json.loads(file.read_text()) | {"transform": transform or None}))
    return file


def main() -> None:
    arguments = parse_arguments()
    results: dict[tuple[str, str], Result] = defaultdict(lambda: Result(arguments.rows))
    cdclake = program(build="release")
    with tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch, Servers() as servers:
        source = Source(servers, workload.Workload(arguments.rows), Path(scratch))
        source.fill()
        log = Path(scratch) / "run.log"
        for lake in LAKES:
            progress(f"loading {lake}")
            for name in [*TRANSFORMS] * arguments.repeat:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                file = write_job(folder, source, lake, TRANSFORMS[name])
                run = measure([cdclake, "run", "--until-caught-up", file], log)
                results[lake, name].runs.append(run)
            measure([cdclake, "verify", file], log)
    print_report(results)


if __name__ == "__main__":
    run_main("transform", main)
