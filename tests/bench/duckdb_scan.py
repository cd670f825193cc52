"""DuckDB as a reader of an Iceberg table, with the extensions of its PyPI packages."""

import importlib.resources
import time

import duckdb

import workload
from lakes import Lake
from measure import BenchError, Run

EXTENSIONS = ("avro", "iceberg")
# No statistics can answer this, so every value of every live row is read.
FULL_SCAN = "SELECT COUNT(*), BIT_XOR(HASH(COLUMNS(*))) FROM iceberg_scan(?)"


def _connect() -> duckdb.DuckDBPyConnection:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=offline)
    for name in EXTENSIONS:
        folder = importlib.resources.files(f"duckdb_extension_{name}") / "extensions"
        connection.load_extension(f"{folder}/v{duckdb.__version__}/{name}.duckdb_extension")
    return connection


def scan(lake: Lake) -> Run:
    """In a new database, so that nothing is cached but what the system caches. Only the query is
    timed, and its memory is not measured."""
    with _connect() as connection:
        cpu_before, start = time.process_time(), time.perf_counter()
        connection.execute(FULL_SCAN, [str(lake.folder)]).fetchall()
        return Run(time.perf_counter() - start, time.process_time() - cpu_before, peak_bytes=0)


def check(lake: Lake, expected: list[int]) -> None:
    """`expected` is what workload.checksum gives on the source."""
    texts = (
        f"STRFTIME({column.name}, '%Y-%m-%d %H:%M:%S.%g')"
        if column.mysql_type.startswith("DATETIME")
        else f"CAST({column.name} AS VARCHAR)"
        for column in workload.COLUMNS
    )
    row = ", ".join(f"IFNULL({text}, 'NULL')" for text in texts)
    digest = f"CAST('0x' || LEFT(MD5(CONCAT_WS('|', {row})), 16) AS UBIGINT)"
    with _connect() as connection:
        query = f"SELECT COUNT(*), SUM({digest}) FROM iceberg_scan(?)"
        found = list(connection.execute(query, [str(lake.folder)]).fetchone())
    if found != expected:
        raise BenchError(f"as DuckDB reads it, the count and checksum are {found}, not {expected}")
