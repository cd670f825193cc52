"""A shape as SQL. A job is a list of statements; jobs touch different rows, so that sessions can
share them out."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from shapes import Backlog, Shape
from workload import DATABASE, DELETES, FILL_STEP, INSERTS, TRANSACTION_SIZE, UPDATES

GOLDEN_SECTION = 0.6180339887


class Job(NamedTuple):
    statements: list[str]
    updates: int = 0


def _values(shape: Shape) -> str:
    return ", ".join(column.value for column in shape.columns)


def _has_key(shape: Shape) -> str:
    return " AND ".join(f"t.{column.name} = {column.value}" for column in shape.key)


def _change(shape: Shape) -> str:
    return f"t.{shape.others[0].name} = t.{shape.others[0].name} + 1"


def _scattered(counter: str, rows: int) -> str:
    """The row for each count below `rows`: never the same twice, and far from the one before."""
    step = round(rows * GOLDEN_SECTION)
    while math.gcd(step, rows) > 1:
        step += 1
    return f"1 + ({counter}) * {step} % {rows}"


def _numbers(value: str, count: int) -> str:
    return f"(SELECT {value} AS n FROM seed.numbers WHERE i < {count}) AS numbers"


def _inserts(shape: Shape, table: str, first: int, count: int) -> Iterator[str]:
    for done in range(0, count, FILL_STEP):
        numbers = _numbers(f"{first + done} + i", min(FILL_STEP, count - done))
        yield f"INSERT INTO {table} SELECT {_values(shape)} FROM {numbers}"


def seed_tables(shape: Shape) -> Iterator[str]:
    yield f"CREATE DATABASE {DATABASE} CHARACTER SET {shape.charset}"
    yield "CREATE DATABASE seed"
    yield "CREATE TABLE seed.numbers (i INT PRIMARY KEY)"
    yield "INSERT INTO seed.numbers VALUES " + ",".join(f"({i})" for i in range(FILL_STEP))
    texts = "".join(f", {name} TEXT" for name in shape.pieces)
    yield f"CREATE TABLE seed.pieces (piece INT PRIMARY KEY{texts}) CHARACTER SET {shape.charset}"
    if shape.backlog is Backlog.SINGLE_ROWS:
        yield _single_rows_procedure(shape)


def create(shape: Shape) -> list[Job]:
    columns = ", ".join(f"{column.name} {column.mysql_type}" for column in shape.columns)
    key = ", ".join(column.name for column in shape.key)
    return [Job([f"CREATE TABLE {name} ({columns}, PRIMARY KEY ({key}))"]) for name in shape.tables]


def fill(shape: Shape) -> list[Job]:
    rows = shape.rows // shape.table_count
    return [Job([sql]) for table in shape.tables for sql in _inserts(shape, table, 1, rows)]


def _transaction(shape: Shape, number: int, inserts: int, updates: int, deletes: int) -> Job:
    turn, index = divmod(number, shape.table_count)
    table = shape.tables[index]
    rows = shape.rows // shape.table_count
    touched = turn * (updates + deletes)

    def join(first: int, count: int) -> str:
        numbers = _numbers(_scattered(f"{first} + i", rows), count)
        return f"{numbers} STRAIGHT_JOIN {table} t FORCE INDEX (PRIMARY) ON {_has_key(shape)}"

    statements = [
        *_inserts(shape, table, rows + 1 + turn * inserts, inserts),
        f"UPDATE {join(touched, updates)} SET {_change(shape)}",
        *([f"DELETE t FROM {join(touched + updates, deletes)}"] if deletes else []),
    ]
    return Job(["BEGIN", *statements, "COMMIT"], updates)


def _single_rows_procedure(shape: Shape) -> str:
    """A round trip for each row would take several times as long."""
    table = f"{DATABASE}.{shape.tables[0]}"
    return f"""CREATE PROCEDURE {DATABASE}.single_rows(i BIGINT, stop BIGINT) BEGIN
        DECLARE n BIGINT;
        WHILE i < stop DO
            SET n = IF(i % 5 = 0, {shape.rows} + 1 + i DIV 5, {_scattered("i", shape.rows)});
            CASE i % 5
                WHEN 0 THEN INSERT INTO {table} VALUES ({_values(shape)});
                WHEN 4 THEN DELETE FROM {table} t WHERE {_has_key(shape)};
                ELSE UPDATE {table} t SET {_change(shape)} WHERE {_has_key(shape)};
            END CASE;
            SET i = i + 1;
        END WHILE;
    END"""


def backlog(shape: Shape) -> list[Job]:
    numbers = range(shape.changes // TRANSACTION_SIZE)
    match shape.backlog:
        case Backlog.MIXED:
            return [_transaction(shape, number, INSERTS, UPDATES, DELETES) for number in numbers]
        case Backlog.UPDATES:
            return [_transaction(shape, number, 0, TRANSACTION_SIZE, 0) for number in numbers]
        case Backlog.SINGLE_ROWS:
            starts = range(0, shape.changes + 1, TRANSACTION_SIZE)
            return [Job([f"CALL single_rows{span}"], UPDATES) for span in pairwise(starts)]
        case Backlog.ONE_TRANSACTION:
            table = shape.tables[0]
            inserts = _inserts(shape, table, shape.rows + 1, shape.changes - shape.rows)
            update = f"UPDATE {table} t SET {_change(shape)}"
            return [Job(["BEGIN", update, *inserts, "COMMIT"], shape.rows)]
