"""Times cdclake-check on many lake tables, each with a history of commits."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from harness.environment import program
from harness.lakes import FORMATS
from harness.pipeline import Pipeline
from harness.servers import PASSWORD, Servers
from measure import BenchError, Result, measure, progress, run_main

RUNS = 5


def fill_lakes(folder: Path, servers: Servers, tables: int, commits: int) -> dict[str, Pipeline]:
    db = servers.start().create_database()
    names = [f"t{number}" for number in range(tables)]
    pipelines = {kind: Pipeline(folder / kind, db, None, kind, "release") for kind in FORMATS}
    for name in names:
        db.create(name, rows=1000)
    for commit in range(commits):
        progress(f"commit {commit + 1} of {commits}")
        for name in names:
            db.sql(f"UPDATE {name} SET v = v + 1 WHERE id % 50 = {commit % 50}")
        for pipeline in pipelines.values():
            pipeline.sync(timeout=600)
    return pipelines


def time_check(folder: Path, subject: list[object], tables: int) -> Result:
    """A run that is not OK fails the benchmark, so none can be quick for having measured less."""
    log = folder / "check.log"
    command = [program("cdclake-check", "release"), "--json", "--memory-dir", folder, *subject]
    result = Result(tables, [measure(command, log) for _ in range(RUNS)])
    seen = [table for table in json.loads(log.read_text())["tables"] if table["lake_bytes"]]
    if len(seen) != tables:
        raise BenchError(f"the check saw {len(seen)} tables of {tables}")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/check", description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--commits", type=int, default=20, help="to each table")
    options = parser.parse_args()
    os.environ["CDC_PASSWORD"] = PASSWORD
    with tempfile.TemporaryDirectory() as name, Servers() as servers:
        folder = Path(name)
        pipelines = fill_lakes(folder, servers, options.tables, options.commits)
        print(f"{options.tables} tables of {options.commits} commits, median of {RUNS} runs\n")
        print("| Lake | Checked | Seconds | CPU seconds | Peak MiB |\n|---|---|--:|--:|--:|")
        for kind, pipeline in pipelines.items():
            subjects = {
                "the warehouse": ["--warehouse", pipeline.lake.warehouse],
                "the pipeline, with its source": [pipeline.file],
            }
            for title, subject in subjects.items():
                result = time_check(folder, subject, options.tables)
                print(
                    f"| {kind} | {title} | {result.seconds:.2f} | {result.cpu_seconds:.2f} "
                    f"| {result.peak_bytes / 2**20:.0f} |"
                )


if __name__ == "__main__":
    run_main("check", main)
