"""The headline workload as SQL: the `orders` table, its rows and a backlog of changes.

Every value is cut from a hash of the row's key, so a size always gives the same data, and the
server generates it without a round trip per row.
"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

DATABASE = "shop"
NAME = "orders"
TABLE = f"{DATABASE}.{NAME}"
SEED = 1

INSERTS, UPDATES, DELETES = 20, 60, 20  # In each transaction of the backlog.
TRANSACTION_SIZE = INSERTS + UPDATES + DELETES
ROWS_PER_TRANSACTION = 250  # The backlog has 2 changes for every 5 rows of the table.
FILL_STEP = 10_000
ORDER_GAP_MS = 500
MINUTE_MS = 60_000
DAY_MS = 24 * 60 * MINUTE_MS


def _number(name: str, limit: int) -> str:
    """SQL for a number below `limit` that depends only on `name` and the row's id."""
    return f"(CONV(LEFT(MD5(CONCAT('{SEED}{name}', id)), 12), 16, 10) % {limit})"


def _after(start: str, milliseconds: str) -> str:
    return f"{start} + INTERVAL {milliseconds} * 1000 MICROSECOND"


def _status(name: str) -> str:
    return f"ELT(1 + {_number(name, 5)}, 'created', 'paid', 'shipped', 'delivered', 'cancelled')"


_NOTE = f"LEFT(MD5(CONCAT('{SEED}note', id)), 8 + {_number('length', 24)})"
_CREATED = _after(
    "TIMESTAMP '2025-01-01 00:00:00'", f"(id * {ORDER_GAP_MS} + {_number('created', ORDER_GAP_MS)})"
)


@dataclass(frozen=True)
class Column:
    name: str
    mysql_type: str
    flink_type: str
    value: str


COLUMNS = (
    Column("id", "BIGINT NOT NULL", "BIGINT", "id"),
    Column("buyer_id", "BIGINT NOT NULL", "BIGINT", f"1 + {_number('buyer', 5_000_000)}"),
    Column("seller_id", "BIGINT NOT NULL", "BIGINT", f"1 + {_number('seller', 50_000)}"),
    Column("item_id", "BIGINT NOT NULL", "BIGINT", f"1 + {_number('item', 10_000_000)}"),
    Column("amount", "DECIMAL(18,2) NOT NULL", "DECIMAL(18,2)", f"{_number('sum', 100_000)} / 100"),
    Column("status", "VARCHAR(16) NOT NULL", "STRING", _status("status")),
    Column("note", "VARCHAR(64)", "STRING", f"IF({_number('null', 10)} = 0, NULL, {_NOTE})"),
    Column("created_at", "DATETIME(3) NOT NULL", "TIMESTAMP(3)", _CREATED),
    Column(
        "updated_at",
        "DATETIME(3) NOT NULL",
        "TIMESTAMP(3)",
        _after(_CREATED, _number("updated", 10 * MINUTE_MS)),
    ),
)


def checksum(columns: Iterable[Column] = COLUMNS, table: str = NAME) -> str:
    """A query for the row count and the sum of the rows' hashes, as Checksum.java has them."""
    values = (f"MD5({it.name})" if it.flink_type == "BYTES" else it.name for it in columns)
    text = ", ".join(f"IFNULL(CAST({value} AS CHAR), 'NULL')" for value in values)
    return (
        f"SELECT COUNT(*), SUM(CAST(CONV(LEFT(MD5(CONCAT_WS('|', {text})), 16), 16, 10)"
        f" AS UNSIGNED)) FROM {DATABASE}.{table}"
    )


def _insert(first: int, count: int) -> str:
    values = ", ".join(column.value for column in COLUMNS)
    ids = f"SELECT {first} + n AS id FROM {DATABASE}.numbers WHERE n < {count}"
    return f"INSERT INTO {TABLE} SELECT {values} FROM ({ids}) AS ids ORDER BY id"


def _listed(keys: Iterable[int]) -> str:
    return ",".join(map(str, keys))


@dataclass(frozen=True)
class Workload:
    rows: int

    @property
    def transactions(self) -> int:
        return self.rows // ROWS_PER_TRANSACTION

    @property
    def changes(self) -> int:
        return self.transactions * TRANSACTION_SIZE

    @property
    def updates(self) -> int:
        return self.transactions * UPDATES

    def fill(self) -> Iterator[str]:
        columns = ", ".join(f"{column.name} {column.mysql_type}" for column in COLUMNS)
        numbers = ",".join(f"({n})" for n in range(FILL_STEP))
        yield f"CREATE DATABASE {DATABASE} CHARACTER SET utf8mb4"
        yield f"CREATE TABLE {TABLE} ({columns}, PRIMARY KEY (id))"
        yield f"CREATE TABLE {DATABASE}.numbers (n INT PRIMARY KEY)"
        yield "SET sql_log_bin = 0"
        yield f"INSERT INTO {DATABASE}.numbers VALUES {numbers}"
        for done in range(0, self.rows, FILL_STEP):
            yield _insert(done + 1, min(FILL_STEP, self.rows - done))
        yield f"ANALYZE TABLE {TABLE}"

    def backlog(self) -> Iterator[str]:
        touched = UPDATES + DELETES
        keys = random.Random(SEED).sample(range(1, self.rows + 1), self.transactions * touched)
        later = _after("updated_at", f"(1 + {_number('later', DAY_MS)})")
        change = f"status = {_status('next')}, updated_at = {later}"
        for number in range(self.transactions):
            own = keys[number * touched : (number + 1) * touched]
            yield "BEGIN"
            yield _insert(self.rows + 1 + number * INSERTS, INSERTS)
            yield f"UPDATE {TABLE} SET {change} WHERE id IN ({_listed(own[:UPDATES])})"
            yield f"DELETE FROM {TABLE} WHERE id IN ({_listed(own[UPDATES:])})"
            yield "COMMIT"
