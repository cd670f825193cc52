"""Merges many shards into one table under the default memory limit, keyed by id and shard and by id
alone. It fails if a run outgrows the limit, or if `cdclake verify` finds a difference."""

import argparse
import json
import tempfile
from pathlib import Path

from harness.database import Database
from harness.environment import LOOPBACK, program
from harness.lakes import FORMATS, sink_settings
from harness.servers import PASSWORD, USER, Servers
from measure import BenchError, Run, measure, progress, run_main

MEMORY_LIMIT = 256 << 20
KEYS = {"id, shard": None, "id": [{"source-table": r"shop.\.*", "primary-keys": "id"}]}
COLUMNS = (
    "id BIGINT PRIMARY KEY, customer INT NOT NULL, amount DECIMAL(12, 2) NOT NULL,"
    " status VARCHAR(12) NOT NULL, note VARCHAR(64), created_at DATETIME(3) NOT NULL"
)
VALUES = (
    "n, CRC32(n) % 100000, CRC32(-n) % 100000 / 100, ELT(n % 3 + 1, 'new', 'paid', 'shipped'),"
    " MD5(n), '2026-01-01' + INTERVAL n MINUTE"
)
# What is done to each shard before a run.
CHANGES = {
    "load": None,
    "update a tenth": "UPDATE {} SET amount = amount + 1 WHERE customer < 10000",
}
REPAIRS = {
    "rolled DDL": "ALTER TABLE {} ADD region INT NOT NULL DEFAULT 7",
    "reload": "UPDATE {} SET region = 8 WHERE customer < 100",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/shards", description=__doc__)
    add = parser.add_argument
    add("--shards", type=int, default=256, help="source tables (256)")
    add("--rows", type=int, default=8000, help="rows in each (8000)")
    add("--repairs", action="store_true", help="also rebuild and then reload every shard")
    arguments = parser.parse_args()
    if arguments.shards < 2 or arguments.rows < 1:
        parser.error("--shards starts at 2, and --rows at 1")
    return arguments


def fill(database: Database, shards: int, rows: int) -> None:
    """The ids of all shards are interleaved, so that no file's bounds rule a key out."""
    database.script("SET sql_log_bin = 0", f"CREATE TABLE model ({COLUMNS})")
    database.fill("model", rows, VALUES)
    for number in range(shards):
        database.script(
            f"CREATE TABLE orders_{number} LIKE model",
            f"INSERT INTO orders_{number} SELECT id * {shards} + {number},"
            f" (customer + {number} * 7919) % 100000, amount + {number}, status,"
            f" MD5(CONCAT(note, {number})), created_at + INTERVAL {number} SECOND FROM model",
        )
    database.script("DROP TABLE model", "SET sql_log_bin = 1")


def write_job(folder: Path, port: int, lake: str, key: str) -> Path:
    login = {"hostname": LOOPBACK, "port": port, "username": USER, "password": PASSWORD}
    job = {
        "source": {"type": "mysql", **login, "tables": r"shop.\.*"},
        "sink": sink_settings(lake),
        "route": [{"source-table": r"shop.orders_\d+", "sink-table": "ods.orders"}],
        "transform": KEYS[key],
        "pipeline": {"state-dir": "state"},
    }
    file = Path(tempfile.mkdtemp(dir=folder)) / "pipeline.yaml"
    file.write_text(json.dumps(job))
    return file


def print_report(runs: dict[tuple[str, str], dict[str, Run]], rows: int) -> None:
    print("| Lake | Key | Run | Seconds | CPU seconds | CPU µs a row | Peak MiB |")
    print("|---|---|---|--:|--:|--:|--:|")
    for (lake, key), phases in runs.items():
        for phase, run in phases.items():
            print(
                f"| {lake} | {key} | {phase} | {run.seconds:.2f} | {run.cpu_seconds:.2f}"
                f" | {run.cpu_seconds / rows * 1e6:.2f} | {run.peak_bytes >> 20} |"
            )
    print(f"\nThe merged table has {rows:,} rows. MySQL shares the same cores.")


def main() -> None:
    arguments = parse_arguments()
    cdclake = program(build="release")
    with tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch, Servers() as servers:
        server = servers.start("mysql-8.4", options=["--innodb-buffer-pool-size=1G"])
        database = Database(server, "shop")
        progress("generating the shards")
        fill(database, arguments.shards, arguments.rows)
        log = Path(scratch) / "run.log"
        jobs = {
            (lake, key): write_job(Path(scratch), server.port, lake, key)
            for lake in FORMATS
            for key in KEYS
        }
        runs: dict[tuple[str, str], dict[str, Run]] = {job: {} for job in jobs}
        for phase, statement in (CHANGES | (REPAIRS if arguments.repairs else {})).items():
            progress(phase)
            # A write that is logged as a statement leaves no way but a reload.
            database.sql(f"SET binlog_format = {'STATEMENT' if phase == 'reload' else 'ROW'}")
            for number in range(arguments.shards if statement else 0):
                database.sql(statement.format(f"orders_{number}"))
            for job, file in jobs.items():
                runs[job][phase] = measure([cdclake, "run", "--until-caught-up", file], log)
        progress("verify")
        for job, file in jobs.items():
            runs[job]["verify"] = measure([cdclake, "verify", file], log)
    print_report(runs, arguments.shards * arguments.rows)
    if any(run.peak_bytes > MEMORY_LIMIT for phases in runs.values() for run in phases.values()):
        raise BenchError("a run took more than the default memory limit")


if __name__ == "__main__":
    run_main("shards", main)
