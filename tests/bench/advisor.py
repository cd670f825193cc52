"""Holds cdclake-analyze's predictions and advice against real Flink CDC, and times it."""

import argparse
import collections
import json
import re
import statistics
import tempfile
from pathlib import Path

import flink
import workload
from harness import key_shapes
from harness.database import Database
from harness.environment import LOOPBACK, program
from harness.servers import PASSWORD, USER, Server, Servers
from lakes import Iceberg
from measure import BenchError, Run, measure, progress, run_main
from source import Source

CHUNK_LOGGER = "org.apache.flink.cdc.connectors.mysql.debezium.task.MySqlSnapshotSplitReadTask"
CHUNK_LINE = re.compile(r"Finished exporting (\d+) records for split '(.+):\d+'")
TUNING = re.compile(
    r",\n  '(scan\.(incremental\.)?snapshot\.|chunk-key\.|debezium\.(poll|max))[^'\n]*' = '.*'"
)
TOLERANCE = 0.2
SKEW_LIMIT = 3
SEED_ROWS = 10_000
# Every type that a job must declare, under names that need quoting.
ODD_TABLE = (
    "CREATE TABLE `odd names, too` (`the id` BIGINT UNSIGNED PRIMARY KEY, `select` TINYINT(1),"
    " a TINYINT UNSIGNED, b MEDIUMINT, c INT UNSIGNED, d YEAR, e FLOAT, f DOUBLE, g DECIMAL(50,2),"
    " h BIT(1), i BIT(9), j DATE, k TIME(6), l DATETIME(6), m TIMESTAMP(3) NULL, n CHAR(2), o TEXT,"
    " p BINARY(3), q BLOB, r ENUM('x'), s SET('x', 'y'), t JSON, u POINT)",
    "INSERT INTO `odd names, too` VALUES (1, 5, 200, 3, 4, 2024, 1.5, 2.5, 3.5, 1, 300,"
    " '2024-01-02', '03:04:05', '2024-01-02 03:04:05', '2024-01-02 03:04:05', 'a', 'b', 'c', 'd',"
    " 'x', 'x,y', '{}', POINT(1, 2))",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/advisor", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(required=True)

    def command(run, rows: int) -> argparse.ArgumentParser:
        own = commands.add_parser(run.__name__, help=run.__doc__)
        own.add_argument("--rows", type=int, default=rows, help=f"in a large table ({rows})")
        own.add_argument("--keep", type=Path, metavar="FOLDER", help="keep logs and data here")
        own.set_defaults(run=run)
        return own

    command(chunks, 120_000)
    command(load, 5_000_000).add_argument(
        "--default-rows", type=int, help="stop the run on defaults after so many rows (all)"
    )
    timed = command(speed, 10_000_000)
    timed.add_argument("--tables", type=int, default=1000, help="how many small tables (1000)")
    timed.add_argument("--table-rows", type=int, default=1000, help="in each of those (1000)")
    timed.add_argument("--repeat", type=int, default=3, help="runs of each (3)")
    return parser.parse_args()


class Advisor:
    def __init__(self, server: Server, folder: Path) -> None:
        self.server = server
        self.folder = folder
        self._output = folder / "advice"

    def run(self, *arguments: object) -> Run:
        login = ["--no-defaults", "-h", LOOPBACK, "-P", self.server.port, "-u", USER]
        analyze = ["env", f"MYSQL_PWD={PASSWORD}", program("cdclake-analyze", "release")]
        return measure([*analyze, *login, *arguments], self._output)

    def tables(self, *arguments: object) -> dict[str, dict]:
        self.run("--json", *arguments)
        return {table["name"]: table for table in json.loads(self._output.read_text())["tables"]}

    def job(self, warehouse: Path, *arguments: object) -> tuple[dict[str, str], str]:
        """The emitted script, as SqlJob takes it: its SETs apart, and one statement to a ";\\n"."""
        warehouse.mkdir()
        self.run("--emit", "flink-sql", "--warehouse", warehouse, *arguments)
        script = self._output.read_text().replace("${MYSQL_PWD}", PASSWORD)
        settings = dict(re.findall(r"^SET '(.*)' = '(.*)';$", script, re.MULTILINE))
        script = re.sub(r"^(--|SET ).*\n", "", script, flags=re.MULTILINE)
        head, mark, inserts = script.partition("EXECUTE STATEMENT SET")
        return flink.CLUSTER | settings, head + mark + inserts.replace("\n", " ").rstrip(" ;")


def print_table(titles: list[str], rows: list[list[object]]) -> None:
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(f"{c:,}" if isinstance(c, int) else str(c) for c in row) + " |")


def real_chunks(job: Path, classpath: str, cluster: dict[str, str], script: str) -> dict:
    """The rows in each chunk of each table, from Flink CDC's log."""
    progress(f"running Flink CDC: {job.name}")
    script = script.replace("'mysql-cdc',", "'mysql-cdc', 'scan.startup.mode' = 'snapshot',")
    cluster = cluster | {"execution.checkpointing.interval": "10s"}
    # On its defaults, Flink CDC holds most of every skewed table at once.
    options = ["-Xmx6g", f"-Dorg.slf4j.simpleLogger.log.{CHUNK_LOGGER}=info"]
    flink.run_script(job, classpath, cluster, script, options=options)
    sizes = collections.defaultdict(list)
    for rows, table in CHUNK_LINE.findall((job / "log").read_text()):
        sizes[table].append(int(rows))
    return sizes


def chunks(arguments: argparse.Namespace, servers: Servers, folder: Path) -> None:
    """predicted chunks against real ones, on defaults and with the emitted job"""
    server = servers.start()
    database = server.create_database("shapes")
    database.sql("SET sql_log_bin = 0")
    for name in key_shapes.SHAPES:
        key_shapes.create(database, name, arguments.rows)
    advisor = Advisor(server, folder)
    classpath = flink.compile_runner(folder)

    exact, estimated = advisor.tables("--exact"), advisor.tables()
    cluster, script = advisor.job(folder / "iceberg")
    # The poll interval changes no chunk, and saves minutes.
    script = TUNING.sub(lambda found: found[0] if "poll" in found[0] else "", script)
    on_defaults = real_chunks(folder / "defaults", classpath, cluster, script)

    (folder / "predicted.json").write_text(json.dumps({"exact": exact, "default": estimated}))
    indexes = {name: table["recommended"]["index_to_add"] for name, table in estimated.items()}
    database.script(*filter(None, indexes.values()), *ODD_TABLE)
    tuned = advisor.tables()
    job = advisor.job(folder / "paimon", "--sink", "paimon")
    on_advice = real_chunks(folder / "emitted", classpath, *job)

    rows, misses = [], []
    for name in sorted(exact):
        real, counted, guessed = (
            (len(on_defaults[name]), max(on_defaults[name])),
            *(
                (it[name]["chunks"]["count"], it[name]["chunks"]["largest"])
                for it in (exact, estimated)
            ),
        )
        error = max(abs(ours / theirs - 1) for ours, theirs in zip(guessed, real, strict=True))
        skew = max(on_advice[name]) / tuned[name]["recommended"]["chunk_size"]
        pairs = [f"{count:,} / {largest:,}" for count, largest in (real, counted, guessed)]
        after = f"{skew:.2f}x" + (" with the index" if indexes[name] else "")
        rows.append([name.split(".")[1], *pairs, f"{error:.0%}", after])
        if counted != real or error > TOLERANCE or skew >= SKEW_LIMIT:
            misses.append(name)
    print(f"Chunks / rows in the largest, for tables of {arguments.rows:,} rows\n")
    print_table(["Key", "Flink CDC", "--exact", "Default", "Off by", "Largest as emitted"], rows)
    if misses or len(on_advice) != len(tuned):
        raise BenchError(f"wrong for {misses}; Flink read {len(on_advice)} of {len(tuned)} tables")


def load(arguments: argparse.Namespace, servers: Servers, folder: Path) -> None:
    """Flink CDC's load of the headline table, on its defaults and with the emitted job"""
    source = Source(servers, workload.Workload(arguments.rows), arguments.keep or folder)
    source.fill()
    advisor = Advisor(source.server, folder)
    classpath = flink.compile_runner(folder)
    rows = []

    for name, wanted in (("defaults", arguments.default_rows), ("emitted", None)):
        lake = Iceberg(folder / f"{name}-lake")
        cluster, script = advisor.job(lake.warehouse, workload.TABLE)
        script = TUNING.sub("", script) if name == "defaults" else script
        progress(f"running Flink CDC: {name}")
        # It commits as soon as the source has given so many rows, whatever the checkpoint interval.
        enough = str(wanted or arguments.rows)
        whole = flink.run_script(folder / name, classpath, cluster, script, enough)
        run = flink.until_commit(whole, folder / name, lake)
        loaded = lake.checksum()
        if not wanted and loaded != source.checksum():
            raise BenchError(f"the run on {name} settings wrote other rows than the source has")
        rows.append([name, loaded[0], f"{run.seconds:.1f}", round(loaded[0] / run.seconds)])
    print_table(["Settings", "Rows", "Seconds", "Rows a second"], rows)
    print(f"\nThe emitted job is {rows[1][3] / rows[0][3]:.1f}x as fast.")


def fill_large(database: Database, rows: int) -> None:
    key_shapes.create(database, "dense", SEED_ROWS)
    database.sql("CREATE TABLE large LIKE dense")
    for done in range(0, rows, SEED_ROWS):
        database.sql(
            f"INSERT INTO large SELECT id + {done}, amount, note FROM dense"
            f" WHERE id <= {rows - done} ORDER BY id"
        )
    database.sql("ANALYZE TABLE large")


def speed(arguments: argparse.Namespace, servers: Servers, folder: Path) -> None:
    """the time for one large table, and for many small ones"""
    server = servers.start(options=["--innodb-buffer-pool-size=1G", "--skip-log-bin"])
    one, many = server.create_database("one"), server.create_database("many")
    advisor = Advisor(server, folder)
    progress("generating the tables")
    fill_large(one, arguments.rows)
    for number in range(arguments.tables):
        many.sql(f"CREATE TABLE t{number} LIKE one.dense")
        many.sql(f"INSERT INTO t{number} SELECT * FROM one.large LIMIT {arguments.table_rows}")

    def timed(title: str, tables: str) -> list[object]:
        before = server.counter("Handler_read%")
        runs = [advisor.run(tables).seconds for _ in range(arguments.repeat)]
        reads = (server.counter("Handler_read%") - before) // arguments.repeat
        return [title, f"{statistics.median(runs):.2f}", f"{max(runs):.2f}", reads]

    rows = [timed(f"{arguments.rows:,} rows, dense key", "one.large")]
    one.sql(f"INSERT INTO large VALUES ({arguments.rows * 750}, 0, NULL)")
    rows.append(timed(f"{arguments.rows:,} rows and an outlier", "one.large"))
    rows.append(timed(f"{arguments.tables:,} tables of {arguments.table_rows:,} rows", "many"))
    print_table(["Tables", "Median seconds", "Slowest", "Rows read by the server"], rows)


def main() -> None:
    arguments = parse_arguments()
    if arguments.keep:
        arguments.keep = arguments.keep.resolve()
        arguments.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch, Servers() as servers:
        folder = tempfile.mkdtemp(prefix="advisor-", dir=arguments.keep or scratch)
        arguments.run(arguments, servers, Path(folder))


if __name__ == "__main__":
    run_main("advisor", main)
