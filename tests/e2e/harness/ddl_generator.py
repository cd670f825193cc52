"""Seeded random DDL and DML for one table, with what each statement should cost.

    generator = DdlGenerator(seed, server.flavour, "t")
    db.sql(generator.create().sql)
    for _ in range(100):
        statement = generator.ddl() if ... else generator.dml()
        db.sql(statement.sql)
        expected_reloads += statement.reloads

Every statement succeeds if all are run in order, under the server's default, strict sql_mode. The
table always has a primary key, and a column `id` whose values are unique.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from .database import quote

MAX_COLUMNS = 12
MAX_INDEXES = 6
NAMES = [*"abcdefghmnpq", "order", "two words", "größe", "Mixed", "first"]


@dataclass(frozen=True)
class Statement:
    sql: str
    reloads: bool = False  # Only the source can tell what the old rows hold after it.
    kinds: tuple = ()  # Such as ("add", "widen"); empty for DML.


@dataclass(frozen=True)
class Family:
    """Types of which each holds all values of those before it."""

    types: list
    value: Callable  # Of a random generator and an index into `types`.
    narrows: bool = False  # A strict server refuses a value that a narrower one lacks.
    rounds_to: tuple = ()  # The family and level that the last type may be rounded to.
    has_zero: bool = True  # A strict server can fill a new NOT NULL column of it.
    has_default: int = 99  # So many of the types take a literal default on every server.
    key_part: str | None = ""  # What follows its name in an index; None if it cannot be in one.


def _integer(bits, signed):
    def value(rng, level):
        high = 1 << (bits[level] - signed)
        low = -high if signed else 0
        return str(rng.choice([low, high - 1, 0, rng.randrange(low, high)]))

    return value


def _decimal(rng, level):
    whole, scale = [(3, 2), (7, 2), (10, 4), (24, 6)][level]
    sign = rng.choice(["", "-"])
    return f"{sign}{rng.randrange(10**whole - 1)}.{rng.randrange(10**scale):0{scale}}"


def _moment(years, digits):
    def value(rng, level):
        text = f"{rng.randrange(*years)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        if digits[level] is not None:
            text += f" {rng.randint(4, 22):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
        if digits[level]:
            text += f".{rng.randrange(10 ** digits[level]):0{digits[level]}}"
        return f"'{text}'"

    return value


def _text(rng, level):
    letters = "aZ9'é€" + (" 仓" if level >= 2 else "") + ("😀" if level >= 3 else "")
    text = "".join(rng.choices(letters, k=rng.randint(0, [4, 8, 20, 40, 99, 99][level])))
    return "'" + text.replace("'", "''") + "'"


def _labelled(kind, choose):
    labels = ["new", "Paid", "sent", "zurück", "x y"]
    counts = [2, 3, 5]
    types = [f"{kind}({', '.join(map(repr, labels[:n]))}) CHARSET utf8mb4" for n in counts]
    return Family(types, lambda rng, level: repr(choose(rng, labels[: counts[level]])))


FAMILIES = {
    "integer": Family(
        ["TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "DECIMAL(25,0)"],
        _integer([8, 16, 24, 32, 64, 80], True),
        narrows=True,
    ),
    "unsigned": Family(
        [f"{name} UNSIGNED" for name in ("TINYINT", "SMALLINT", "INT", "BIGINT")],
        _integer([8, 16, 32, 64], False),
        narrows=True,
    ),
    "decimal": Family(
        ["DECIMAL(5,2)", "NUMERIC(9,2)", "DECIMAL(14,4)", "DECIMAL(30,6)"],
        _decimal,
        rounds_to=("integer", 5),
    ),
    "float": Family(
        ["FLOAT", "DOUBLE"],
        lambda rng, _: f"{rng.uniform(-1000, 1000):.3f}",
        rounds_to=("float", 0),
    ),
    "date": Family(
        ["DATE", "DATETIME", "DATETIME(3)", "DATETIME(6)"],
        _moment((1900, 2100), [None, 0, 3, 6]),
        rounds_to=("date", 1),
        has_zero=False,
    ),
    "timestamp": Family(
        ["TIMESTAMP", "TIMESTAMP(3)", "TIMESTAMP(6)"],
        _moment((1972, 2037), [0, 3, 6]),
        has_zero=False,
    ),
    "text": Family(
        ["CHAR(4) CHARSET latin1", "VARCHAR(8) CHARSET latin1", "VARCHAR(20) CHARSET utf8"]
        + [f"{name} CHARSET utf8mb4" for name in ("VARCHAR(40)", "TEXT", "MEDIUMTEXT")],
        _text,
        has_default=4,
        key_part="(3)",
    ),
    "bytes": Family(
        ["VARBINARY(4)", "VARBINARY(300)", "BLOB"],
        lambda rng, level: f"x'{rng.randbytes(rng.randint(0, 4 + 9 * level)).hex()}'",
        has_default=2,
        key_part="(2)",
    ),
    "enum": _labelled("ENUM", lambda rng, labels: rng.choice(labels)),
    "set": _labelled("SET", lambda rng, labels: ",".join(rng.sample(labels, rng.randint(0, 2)))),
    "time": Family(["TIME(2)"], lambda rng, _: f"'{rng.randint(-800, 800)}:07:08.25'"),
    "bit": Family(["BIT(9)", "BIT(16)"], lambda rng, _: f"b'{rng.getrandbits(9):b}'"),
    "year": Family(["YEAR"], lambda rng, _: str(rng.randint(1901, 2155))),
    "json": Family(
        ["JSON"],
        lambda rng, _: f"'{{\"k\": [{rng.randrange(99)}, null]}}'",
        has_zero=False,
        has_default=0,
        key_part=None,
    ),
}


@dataclass(eq=False)
class _Column:
    name: str
    family: Family
    level: int
    nullable: bool
    used: int = 0  # The widest level that a stored value may need.
    expression: str = ""

    def definition(self):
        ending = self.expression or ("NULL" if self.nullable else "NOT NULL")
        return f"{quote(self.name)} {self.family.types[self.level]} {ending}"


class DdlGenerator:
    """`kinds` limits the changes to some of KINDS. Those in RELOADING cost a reload."""

    RELOADING = ("round", "generate")
    KINDS = (
        *("add", "add_default", "add_required", "add_now", "drop", "rename", "move", "widen"),
        *("narrow", "allow_null", "set_default", "add_index", "drop_index", "change_key"),
        *("widen_key", "option", "truncate", *RELOADING),
    )
    _WEIGHTS = {"add_default": 4, "widen": 5, "drop": 4, "rename": 2, "truncate": 0.3}

    def __init__(self, seed, flavour, table="t", kinds=KINDS):
        self._rng = random.Random(seed)
        self._flavour = flavour
        self._table = quote(table)
        self._kinds = list(kinds)
        self._columns = []  # Without `id` and `k`, which may be in the key.
        self._indexes = {}
        self._index_count = 0
        self._ids = []
        self._last_id = 0
        self._has_wide_id = self._has_long_key = False
        self._busy = set()  # Names that the statement in the making has used.

    def create(self):
        for _ in range(self._rng.randint(2, 5)):
            self._new_column(self._rng.random() < 0.7)
        columns = "".join(f"{column.definition()}, " for column in self._columns)
        sql = f"CREATE TABLE {self._table} (id INT, k INT NOT NULL, {columns}PRIMARY KEY (id))"
        return Statement(sql, kinds=("create",))

    def dml(self):
        """An INSERT of a few rows, or an UPDATE or DELETE of one."""
        rng = self._rng
        columns = [column for column in self._columns if not column.expression]
        choice = rng.random() if len(self._ids) > 3 else 0
        if choice < 0.45:
            names = ", ".join(["id", "k", *(quote(column.name) for column in columns)])
            rows = ", ".join(self._new_row(columns) for _ in range(rng.randint(1, 5)))
            return Statement(f"INSERT INTO {self._table} ({names}) VALUES {rows}")
        key = rng.choice(self._ids)
        if choice < 0.85:
            changed = rng.sample(columns, min(2, len(columns)))
            changes = "".join(f", {quote(c.name)} = {self._value(c)}" for c in changed)
            return Statement(f"UPDATE {self._table} SET k = k + 1{changes} WHERE id = {key}")
        self._ids.remove(key)
        return Statement(f"DELETE FROM {self._table} WHERE id = {key}")

    def ddl(self):
        """A TRUNCATE, or an ALTER TABLE with one to three changes."""
        rng = self._rng
        weights = [self._WEIGHTS.get(kind, 1) for kind in self._kinds]
        self._busy = set()
        clauses, kinds = [], []
        for kind in rng.choices(self._kinds, weights, k=rng.choice([1, 1, 2, 3])):
            if kind == "truncate" and not clauses:
                self._ids.clear()
                return Statement(f"TRUNCATE TABLE {self._table}", kinds=(kind,))
            if clause := kind != "truncate" and getattr(self, f"_{kind}")():
                clauses.append(clause)
                kinds.append(kind)
        if not clauses:
            clauses, kinds = [self._option()], ["option"]
        sql = f"ALTER TABLE {self._table} {', '.join(clauses)}"
        return Statement(sql, any(kind in self.RELOADING for kind in kinds), tuple(kinds))

    def _new_row(self, columns):
        self._last_id += 1
        self._ids.append(self._last_id)
        return f"({', '.join([str(self._last_id), '0', *map(self._value, columns)])})"

    def _value(self, column, may_be_null=True):
        if may_be_null and column.nullable and self._rng.random() < 0.2:
            return "NULL"
        level = self._rng.choice([column.level, min(column.used, column.level)])
        column.used = max(column.used, level)
        return column.family.value(self._rng, level)

    def _free_name(self):
        taken = self._busy | {column.name for column in self._columns}
        name = self._rng.choice([name for name in NAMES if name not in taken] or [None])
        self._busy.add(name)
        return name

    def _new_column(self, nullable, fits=lambda family: True):
        if len(self._columns) >= MAX_COLUMNS or not (name := self._free_name()):
            return None
        family = self._rng.choice([family for family in FAMILIES.values() if fits(family)])
        level = self._rng.randrange(max(1, min(len(family.types), family.has_default)))
        # An older server gives a NOT NULL timestamp a default of zero, and then refuses it.
        self._columns.append(
            _Column(name, family, level, nullable or family is FAMILIES["timestamp"])
        )
        return self._columns[-1]

    def _pick(self, fits=lambda column: not column.expression):
        free = [c for c in self._columns if c.name not in self._busy and fits(c)]
        if not free:
            return None
        column = self._rng.choice(free)
        self._busy.add(column.name)
        return column

    def _place(self):
        if self._rng.random() < 0.3:
            return " FIRST"
        after = self._pick()
        return f" AFTER {quote(after.name) if after else 'id'}"

    def _addition(self, column, ending=""):
        word = self._rng.choice(["ADD", "ADD COLUMN"])
        place = self._place() if self._rng.random() < 0.4 else ""
        return f"{word} {column.definition()}{ending}{place}"

    def _add(self):
        return (column := self._new_column(True)) and self._addition(column)

    def _add_default(self):
        column = self._new_column(self._rng.random() < 0.5, lambda family: family.has_default)
        return column and self._addition(column, f" DEFAULT {self._value(column, False)}")

    def _add_required(self):
        column = self._new_column(False, lambda family: family.has_zero)
        return column and self._addition(column)

    def _add_now(self):
        moments = (FAMILIES["date"], FAMILIES["timestamp"])
        if not (column := self._new_column(True, lambda family: family in moments)):
            return None
        column.level = self._rng.randrange(-3, 0) + len(column.family.types)
        digits = column.family.types[column.level].partition("(")[2].rstrip(")")
        return self._addition(column, f" DEFAULT CURRENT_TIMESTAMP({digits})")

    def _generate(self):
        if not (column := self._new_column(True, lambda family: family is FAMILIES["integer"])):
            return None
        column.level = 4
        column.expression = f"AS (id * {self._rng.randint(2, 9)}) STORED"
        return f"ADD {column.definition()}"

    def _drop(self):
        if len(self._columns) < 3 or not (column := self._pick(lambda _: True)):
            return None
        indexes = {name for name, parts in self._indexes.items() if column in parts}
        if indexes & self._busy:
            return None
        self._busy |= indexes
        self._columns.remove(column)
        remaining = {n: [c for c in parts if c is not column] for n, parts in self._indexes.items()}
        self._indexes = {name: parts for name, parts in remaining.items() if parts}
        return f"DROP COLUMN {quote(column.name)}"

    def _rename(self):
        if not (column := self._pick()) or not (name := self._free_name()):
            return None
        old, column.name = quote(column.name), name
        if self._flavour != "mysql-5.7" and self._rng.random() < 0.5:
            return f"RENAME COLUMN {old} TO {quote(name)}"
        return f"CHANGE {old} {column.definition()}"

    def _move(self):
        return (column := self._pick()) and f"MODIFY {column.definition()}{self._place()}"

    def _widen(self):
        column = self._pick(lambda c: not c.expression and c.level + 1 < len(c.family.types))
        if not column:
            return None
        column.level = self._rng.randrange(column.level + 1, len(column.family.types))
        return f"MODIFY {column.definition()}"

    def _narrow(self):
        column = self._pick(lambda c: not c.expression and c.family.narrows and c.used < c.level)
        if not column:
            return None
        column.level = column.used
        return f"MODIFY {column.definition()}"

    def _round(self):
        column = self._pick(lambda c: c.family.rounds_to and c.level + 1 == len(c.family.types))
        if not column:
            return None
        name, column.level = column.family.rounds_to
        column.family, column.used = FAMILIES[name], column.level
        return f"MODIFY {column.definition()}"

    def _allow_null(self):
        if not (column := self._pick(lambda column: not column.nullable)):
            return None
        column.nullable = True
        return f"MODIFY {column.definition()}"

    def _set_default(self):
        column = self._pick(lambda c: not c.expression and c.level < c.family.has_default)
        return column and f"ALTER {quote(column.name)} SET DEFAULT {self._value(column, False)}"

    def _add_index(self):
        picks = range(self._rng.randint(1, 2) if len(self._indexes) < MAX_INDEXES else 0)
        parts = [c for _ in picks if (c := self._pick(lambda c: c.family.key_part is not None))]
        if not parts:
            return None
        self._index_count += 1
        name = f"index{self._index_count}"
        self._indexes[name] = parts
        self._busy.add(name)
        return f"ADD INDEX {name} ({', '.join(quote(c.name) + c.family.key_part for c in parts)})"

    def _drop_index(self):
        if not (names := [name for name in self._indexes if name not in self._busy]):
            return None
        name = self._rng.choice(names)
        del self._indexes[name]
        return f"DROP INDEX {name}"

    def _change_key(self):
        if "PRIMARY" in self._busy:
            return None
        self._busy.add("PRIMARY")
        self._has_long_key = not self._has_long_key
        return f"DROP PRIMARY KEY, ADD PRIMARY KEY ({'k, id' if self._has_long_key else 'id'})"

    def _widen_key(self):
        if self._has_wide_id:
            return None
        self._has_wide_id = True
        return "MODIFY id BIGINT NOT NULL"

    def _option(self):
        return self._rng.choice(["COMMENT 'DROP id'", "ENGINE = InnoDB", "STATS_PERSISTENT = 1"])
