"""Times `cdclake verify` beside the load of the same table: on an exact lake, and on one with an
altered value, a missing row and an extra row, which it must name."""

import json
from collections import defaultdict

import workload
from cdclake import Cdclake, default_threads
from harness.environment import program
from lakes import LAKES
from measure import BenchError, Result, Run, measure, progress, run_main
from preparation import filled_source, parse_arguments
from source import Source

LOAD, EXACT, DAMAGED = "load", "verify, exact", "verify, 3 differences"


def verify(cdclake: Cdclake, rows: int, expected: list[tuple]) -> Run:
    report = cdclake.folder / "verify.json"
    script = f'"$0" verify --json "$1" > "$2"; test $? = {1 if expected else 0}'
    command = ["sh", "-c", script, program(build="release"), cdclake.folder / "pipeline.yaml"]
    run = measure([*command, report], cdclake.folder / "verify.log")
    (table,) = json.loads(report.read_text())["tables"]
    found = [
        (entry["kind"], int(entry["key"]["id"]), entry["columns"])
        for entry in table["differences"]["keys"]
    ]
    if found != expected or (table["rows"], table["lake_rows"]) != (rows, rows):
        raise BenchError(f"expected {expected} among {rows} rows, but see {table}")
    return run


def damage(source: Source) -> list[tuple]:
    """Changes the source behind the binlog's back, and returns what verify must find."""
    table = workload.TABLE
    with source.server.session() as session:
        last = session.value(f"SELECT MAX(id) FROM {table}")
        altered, moved = (
            session.value(f"SELECT MIN(id) FROM {table} WHERE id >= %s", last * third // 3)
            for third in (1, 2)
        )
        session.script(
            "SET sql_log_bin = 0",
            f"UPDATE {table} SET amount = amount + 0.01 WHERE id = {altered}",
            f"UPDATE {table} SET id = {last + 1} WHERE id = {moved}",
        )
    return [("missing", last + 1, []), ("extra", moved, []), ("different", altered, ["amount"])]


def print_report(results: dict[tuple[str, str], Result], found: list[tuple]) -> None:
    print("| Lake | Command | Seconds | Rows/s | CPU seconds | Peak MiB | Speed / load's |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for (lake, command), result in sorted(results.items(), key=lambda item: item[0][0]):
        print(
            f"| {lake} | {command} | {result.seconds:.2f} | {result.rows / result.seconds:,.0f}"
            f" | {result.cpu_seconds:.2f} | {result.peak_bytes >> 20}"
            f" | {results[lake, LOAD].seconds / result.seconds:.2f} |"
        )
    print(
        f"\nMedians, with {default_threads()} threads. Every run on the damaged table named only:"
    )
    for kind, key, columns in found:
        print(f"- {kind}: id {key}", *columns)


def main() -> None:
    arguments = parse_arguments("verify", __doc__, rows=10_000_000, repeat=3)
    rows = arguments.rows
    results: dict[tuple[str, str], Result] = defaultdict(lambda: Result(rows))
    with filled_source(arguments) as (source, folder):
        cdclakes = {
            name: Cdclake(folder / f"verify-{name}", LAKES[name]) for name in arguments.lakes
        }
        for name, cdclake in cdclakes.items():
            progress(f"loading and verifying {name}")
            cdclake.follow(source.login)
            for _ in range(arguments.repeat):
                results[name, LOAD].runs.append(cdclake.sync())
                results[name, EXACT].runs.append(verify(cdclake, rows, []))
        expected = damage(source)
        for name, cdclake in cdclakes.items():
            for _ in range(arguments.repeat):
                results[name, DAMAGED].runs.append(verify(cdclake, rows, expected))
    print_report(results, expected)


if __name__ == "__main__":
    run_main("verify", main)
