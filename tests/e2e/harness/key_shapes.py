"""Tables whose keys lead Flink CDC's splitter down each of its paths, and that splitter's rules."""

import bisect
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal

from .database import quote

FILLER = "amount DECIMAL(10,2) NOT NULL, note VARCHAR(40)"
FILLER_VALUES = "CRC32(n) % 100000 / 100, LEFT(SHA2(-n, 256), 8 + n % 24)"


@dataclass(frozen=True)
class Shape:
    """`values` are SQL expressions of the counter n, which runs from 1 to {rows}."""

    columns: str
    values: str
    keys: str = "PRIMARY KEY (id)"
    is_skewed: bool = False

    @property
    def chunk_key(self):
        return self.columns.split()[0]


SHAPES = {
    "dense": Shape("id BIGINT", "n"),
    "sparse": Shape("id INT", "n * 500"),
    "snowflake": Shape("id BIGINT UNSIGNED", "(1500000000000 + n * 1000) * 4194304 + n % 4096"),
    "hashes": Shape("id CHAR(32)", "LEFT(SHA2(n, 256), 32)"),
    "outlier": Shape("id BIGINT", "IF(n < {rows}, n, {rows} * 750)", is_skewed=True),
    "eras": Shape("id BIGINT", "IF(n * 4 <= {rows}, n * 1200, {rows} * 300 + n)", is_skewed=True),
    "cluster": Shape(
        "id DECIMAL(20,2)",
        "IF(n % 5 < 2, {rows} * 20 + 0.01 + n / 50, n * 50)",
        is_skewed=True,
    ),
    "tenants": Shape(
        "tenant INT, id BIGINT NOT NULL",
        "IF(n % 10 < 7, 17, 1 + CRC32(n) % 60), n",
        "PRIMARY KEY (tenant, id), UNIQUE KEY (id)",
        is_skewed=True,
    ),
    "regions": Shape(
        "region VARCHAR(8), id BIGINT",
        "ELT(1 + (n % 20 >= 11) + (n % 20 >= 18) + (n % 20 >= 19), 'eu', 'us', 'apac', 'za'), n",
        "PRIMARY KEY (region, id)",
        is_skewed=True,
    ),
    "days": Shape(
        "day DATE, id BIGINT",
        "DATE '2025-01-01' + INTERVAL n * 40 DIV {rows} DAY, n",
        "PRIMARY KEY (day, id)",
    ),
    "lines": Shape("order_id BIGINT, line INT", "n DIV 4, n % 4", "PRIMARY KEY (order_id, line)"),
    # The collation puts the capitals last, and Java puts them first.
    "cases": Shape(
        "id VARCHAR(40)", "CONCAT(IF(n % 50 = 0, 'Z', 'a'), LEFT(SHA2(n, 256), 32))", is_skewed=True
    ),
}


def create(database, name, rows):
    shape = SHAPES[name]
    database.sql(f"CREATE TABLE {quote(name)} ({shape.columns}, {FILLER}, {shape.keys})")
    database.fill(name, rows, f"{shape.values.format(rows=rows)}, {FILLER_VALUES}")
    database.sql(f"ANALYZE TABLE {quote(name)}")


def _even_bounds(keys, estimate, size, upper, lower):
    """None where the splitter takes the uneven path."""
    if not isinstance(keys[0], int | Decimal) or estimate == 0:
        return None
    exact = Decimal(keys[-1] - keys[0] + 1) / estimate
    factor = float(exact.quantize(Decimal("0.0001"), ROUND_CEILING))
    if not lower <= factor <= upper:
        return None
    step = min(max(int(factor * size), 1), 2**31 - 1)
    count = 0 if estimate <= size else int((keys[-1] - keys[0]) // step)
    return [bisect.bisect_left(keys, keys[0] + step * (i + 1)) for i in range(count)]


def _uneven_bounds(keys, size):
    first_row = {key: row for row, key in reversed(list(enumerate(keys)))}
    last_row = {key: row for row, key in enumerate(keys)}
    bounds, start = [], 0
    while True:
        end = keys[min(start + size, len(keys)) - 1]
        if end == keys[start] and end != keys[-1]:
            end = keys[last_row[end] + 1]
        if end >= keys[-1]:  # For ASCII, Python's order is Java's.
            return bounds
        start = first_row[end]
        bounds.append(start)


def flink_chunks(database, table, key, size=8096, upper=1000, lower=0.05):
    """The rows in each chunk, worked out from every key. The benchmark asks Flink CDC itself."""
    keys = [row[0] for row in database.sql(f"SELECT {quote(key)} FROM {quote(table)} ORDER BY 1")]
    estimate = database.sql("SHOW TABLE STATUS LIKE %s", table)[0][4]
    bounds = _even_bounds(keys, estimate, size, upper, lower)
    edges = [0, *(_uneven_bounds(keys, size) if bounds is None else bounds), len(keys)]
    return [end - start for start, end in zip(edges, edges[1:], strict=False)]
