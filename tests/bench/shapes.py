"""The shapes of data: each one's tables, and the sizes at which it is timed.

Values are SQL expressions of the row's number n. A key depends on n alone, so that a change can
find its row; other values may draw from RAND(), which each session seeds.
"""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import accumulate

from workload import NAME, SEED, Column


class Backlog(Enum):
    MIXED = auto()  # Transactions like the headline workload's.
    SINGLE_ROWS = auto()  # The same mix, with a commit after each row.
    ONE_TRANSACTION = auto()  # It updates every row, and the other changes are inserts.
    UPDATES = auto()


@dataclass(frozen=True)
class Shape:
    title: str
    key: tuple[Column, ...]
    others: tuple[Column, ...]  # The first is a number, to which an update adds 1.
    rows: int  # Of all its tables, at the larger size.
    changes: int
    backlog: Backlog = Backlog.MIXED
    table_count: int = 1
    charset: str = "utf8mb4"
    partition: str | None = None
    memory_limit_mib: int = 256
    pieces: dict[str, Callable[[random.Random], Iterator[str]]] = field(default_factory=dict)
    piece_count: int = 0  # Rows take them in turn: too many for a page to hold one twice.
    flink_chunk_rows: int = 20_000

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.key + self.others

    @property
    def tables(self) -> list[str]:
        return [NAME] if self.table_count == 1 else [f"{NAME}_{i}" for i in range(self.table_count)]

    @property
    def times_load(self) -> bool:
        """The others differ in their backlog, not in their rows."""
        return self.backlog is Backlog.MIXED

    @property
    def has_steady_rate(self) -> bool:
        """With many tables, most of the time goes into opening and committing each."""
        return self.table_count == 1

    def scaled(self, factor: float) -> "Shape":
        """Keeps enough rows in each table for one transaction."""
        rows = max(round(self.rows * factor / self.table_count), 100) * self.table_count
        return replace(
            self, rows=rows, changes=max(rows * self.changes // self.rows // 100, 1) * 100
        )


def _zipf(symbols: list[str], chance: random.Random) -> Callable[[int], list[str]]:
    weights = list(accumulate(1 / rank for rank in range(1, len(symbols) + 1)))
    return lambda count: chance.choices(symbols, cum_weights=weights, k=count)


def _words(chance: random.Random) -> Callable[[int], list[str]]:
    letters = _zipf(list("etaoinshrdlcumwfgypbvk"), chance)
    return _zipf(["".join(letters(chance.randint(2, 10))) for _ in range(20_000)], chance)


def _prose(chance: random.Random) -> Iterator[str]:
    words = _words(chance)
    while True:
        yield " ".join(words(chance.randint(100, 2000)))


def _documents(chance: random.Random) -> Iterator[str]:
    words = _words(chance)
    while True:
        items = [
            {
                "sku": chance.randrange(10**9),
                "title": " ".join(words(5)),
                "price": chance.randrange(100_000) / 100,
                "tags": words(3),
                "gift": chance.random() < 0.1,
            }
            for _ in range(chance.randint(4, 40))
        ]
        yield json.dumps({"items": items})


def _chinese(chance: random.Random) -> Iterator[str]:
    common = [bytes([row, cell]) for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF)]
    letters = _zipf([code.decode("gbk") for code in chance.sample(common, len(common))], chance)
    words = ["".join(letters(chance.choice((1, 2, 2, 2, 3, 4)))) for _ in range(20_000)]
    draw = _zipf(["，", *words[:20], *"0123456789", *words[20:]], chance)
    while True:
        yield "".join(draw(200))[:300]


def piece_rows(shape: Shape) -> list[tuple]:
    texts = (write(random.Random(SEED)) for write in shape.pieces.values())
    return list(zip(range(shape.piece_count), *texts, strict=False))


def _piece(name: str) -> str:
    return f"(SELECT {name} FROM seed.pieces WHERE piece = n % @piece_count)"


def _below(limit: int) -> str:
    return f"FLOOR(RAND() * {limit})"


def _int(name: str, value: str) -> Column:
    return Column(name, "INT NOT NULL", "INT", value)


def _bigint(name: str, value: str) -> Column:
    return Column(name, "BIGINT NOT NULL", "BIGINT", value)


def _amount(name: str) -> Column:
    return Column(name, "DECIMAL(18,2) NOT NULL", "DECIMAL(18,2)", f"{_below(100_000)} / 100")


def _status(name: str) -> Column:
    value = f"ELT(1 + {_below(5)}, 'created', 'paid', 'shipped', 'delivered', 'cancelled')"
    return Column(name, "VARCHAR(16) NOT NULL", "STRING", value)


def _note(name: str) -> Column:
    value = f"IF(RAND() < 0.1, NULL, LEFT(MD5(CONCAT('{name}', n)), 8 + {_below(24)}))"
    return Column(name, "VARCHAR(64)", "STRING", value)


def _time(name: str) -> Column:
    value = (
        f"TIMESTAMP '2025-01-01 00:00:00' + INTERVAL (n * 500 + {_below(500)}) * 1000 MICROSECOND"
    )
    return Column(name, "DATETIME(3) NOT NULL", "TIMESTAMP(3)", value)


def _hanzi(name: str, longest: int) -> Column:
    value = f"SUBSTRING({_piece('chinese')}, 1 + {_below(200)}, 2 + {_below(longest - 1)})"
    return Column(name, f"VARCHAR({longest}) NOT NULL", "STRING", value)


def _uuid(digits: str) -> Column:
    return Column("id", "CHAR(36) NOT NULL", "STRING", f"BIN_TO_UUID(UNHEX({digits}))")


def _wide_column(number: int) -> Column:
    name = f"c{number}"
    kinds = (
        _int(name, _below(100)),
        _bigint(name, _below(10**9)),
        _amount(name),
        _status(name),
        _int(name, _below(1_000_000)),
        Column(name, "INT", "INT", f"IF(RAND() < 0.8, NULL, {_below(10_000)})"),
        _time(name),
        _int(name, _below(2)),
        _amount(name),
        _note(name),
    )
    return kinds[number % len(kinds)]


_ID = (_bigint("id", "n"),)
_ORDER = (
    _bigint("buyer_id", _below(5_000_000)),
    _amount("amount"),
    _status("status"),
    _note("note"),
    _time("created_at"),
)
_SLIM = (_int("quantity", _below(1000)), _bigint("item_id", _below(10_000_000)), _status("status"))
_LARGE = (
    _int("version", _below(10)),
    Column("body", "MEDIUMTEXT", "STRING", f"CONCAT(n, ' ', {_piece('prose')})"),
    Column("details", "JSON", "STRING", f"JSON_SET({_piece('document')}, '$.id', n)"),
    Column("picture", "MEDIUMBLOB", "BYTES", f"AES_ENCRYPT({_piece('prose')}, n)"),
)

SHAPES = {
    "narrow": Shape(
        "narrow rows",
        _ID,
        (_int("score", _below(1000)), _int("user_id", _below(5_000_000))),
        rows=3_000_000,
        changes=600_000,
    ),
    "wide": Shape(
        "200 columns",
        _ID,
        tuple(map(_wide_column, range(199))),
        rows=100_000,
        changes=40_000,
        flink_chunk_rows=5000,
    ),
    "large": Shape(
        "large text, JSON and blobs",
        _ID,
        _LARGE,
        rows=20_000,
        changes=8000,
        pieces={"prose": _prose, "document": _documents},
        piece_count=1000,
        flink_chunk_rows=2000,
    ),
    "gbk": Shape(
        "GBK text",
        _ID,
        (_int("stars", _below(5)), _hanzi("name", 4), _hanzi("address", 40), _hanzi("review", 100)),
        rows=1_000_000,
        changes=300_000,
        charset="gbk",
        pieces={"chinese": _chinese},
        piece_count=10_000,
    ),
    "uuid": Shape(
        "UUID and composite keys",
        (_int("tenant_id", "CRC32(n) % 500"), _uuid("MD5(n)")),
        _ORDER,
        rows=1_000_000,
        changes=300_000,
    ),
    # Dense runs that double in length, with gaps that grow fourfold.
    "clustered": Shape(
        "clustered keys",
        (_bigint("id", "n + (1 << 2 * FLOOR(LOG2(n)))"),),
        _ORDER,
        rows=1_500_000,
        changes=400_000,
    ),
    "tables": Shape(
        "1,000 small tables", _ID, _ORDER, rows=1_000_000, changes=400_000, table_count=1000
    ),
    # Partitions by day would come one after another. These all come at once.
    "partitions": Shape(
        "1,000 partitions",
        (*_ID, _int("shop_id", "CRC32(n) % 1000")),
        _ORDER,
        rows=1_000_000,
        changes=300_000,
        partition="shop_id",
    ),
    "single-rows": Shape(
        "single-row transactions",
        _ID,
        _ORDER,
        rows=500_000,
        changes=300_000,
        backlog=Backlog.SINGLE_ROWS,
    ),
    "big-transaction": Shape(
        "one transaction",
        _ID,
        _SLIM,
        rows=1_000_000,
        changes=5_000_000,
        backlog=Backlog.ONE_TRANSACTION,
    ),
    # UUIDs that begin with a time: 103 MiB of keys.
    "random-updates": Shape(
        "random updates, keys beyond memory",
        (_uuid("CONCAT(LPAD(HEX(n * 500), 12, '0'), LEFT(MD5(n), 20))"),),
        _SLIM,
        rows=3_000_000,
        changes=500_000,
        backlog=Backlog.UPDATES,
        memory_limit_mib=64,
    ),
}
