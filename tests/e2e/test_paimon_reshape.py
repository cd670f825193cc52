"""Paimon's side of schema changes, replacements, tags and inspection, with no source server.

A driver makes the calls, and the reference readers judge each state, also after a crash.
"""

import json
import subprocess
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from harness.environment import program, spawn
from harness.paimon import PaimonLake
from harness.rows import Date, DateTime, Float, Instant, Rows, difference

NEW = -1
DAY_MS = 86_400_000
FIXED = {"bucket": "3"}
DYNAMIC = {"bucket": "-1", "dynamic-bucket.target-row-num": "15"}
KEEP_ONE = {"snapshot.num-retained.min": "1", "snapshot.time-retained": "0ms"}


def exact(kind, text):
    """What readers give for a value that the driver took as text."""
    if text is None:
        return None
    if kind.startswith("TIMESTAMP"):
        micros = (datetime.fromisoformat(text) - datetime(1970, 1, 1)) // timedelta(microseconds=1)
        return Instant(micros) if "ZONE" in kind else DateTime(micros)
    if kind.startswith("DATE"):
        return Date((date.fromisoformat(text) - date(1970, 1, 1)).days)
    if kind.startswith(("FLOAT", "DOUBLE")):
        return Float.of(text)
    if "BINARY" in kind or "BYTES" in kind:
        return text.encode()
    return text if "CHAR" in kind or "STRING" in kind else Decimal(text)


class Sink:
    """The driver, and what its table should hold. Rows are maps from field ids to texts."""

    def __init__(self, folder, references):
        (folder / "lake").mkdir()
        self.table = PaimonLake(folder, PaimonLake.SETTINGS, references).table("db", "t")
        self.process = spawn(
            [program("tests/paimon_sink"), folder / "lake"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.commits = 0
        self.columns, self.key, self.rows, self.settings = [], [], [], {}

    def ask(self, do, **arguments):
        print(json.dumps({"do": do, **arguments}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, do, **arguments):
        reply = self.ask(do, **arguments)
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def create(self, columns, key, options, partition=None):
        self.settings = {"options": options, "partition": partition and f"db.t:{partition}"}
        self.columns, self.key = [[i, *column] for i, column in enumerate(columns.items())], key
        self.restart()

    def restart(self):
        """Gives the columns that the table is found to have."""
        found = self.call("open", **self.settings)
        self.call("start", columns=self.columns, key=self.key)
        return found

    def shape(self, do, columns, key=None):
        self.key = key or self.key
        self.columns = self.call(do, columns=columns, key=self.key)

    def can_evolve(self, columns, key=None):
        return self.call("can_evolve", columns=columns, key=key or self.key)

    def listed(self, rows):
        return [[row.get(column[0]) for column in self.columns] for row in rows]

    def change(self, added=(), removed=()):
        ids = [column[0] for column in self.columns]
        added = [
            {i: None if value is None else str(value) for i, value in zip(ids, row, strict=True)}
            for row in added
        ]
        self.call("apply", added=self.listed(added), removed=self.listed(removed))
        self.rows = [row for row in self.rows if row not in removed] + added
        self.commit()

    def rebuild(self, columns, key=None):
        self.shape("replace", columns, key)
        self.call("carry", rows=self.listed(self.rows[::-1]))
        self.commit()

    def commit(self):
        self.commits += 1
        self.call("commit", progress=json.dumps({"commit": self.commits}))

    def expected(self):
        rows = [tuple(exact(kind, row.get(i)) for i, _, kind in self.columns) for row in self.rows]
        return Rows([column[1] for column in self.columns], rows)

    def check(self):
        self.table.assert_holds(self.expected())


@pytest.fixture
def sink(tmp_path, references):
    made = Sink(tmp_path, references)
    yield made
    made.process.communicate()
    assert made.process.returncode == 0


WIDENINGS = [
    ("TINYINT", "SMALLINT", "-128"),
    ("SMALLINT", "INT", "-32768"),
    ("TINYINT", "BIGINT", "-1"),
    ("INT NOT NULL", "BIGINT", "-2147483648"),
    ("INT NOT NULL", "INT", "7"),
    ("TINYINT", "DECIMAL(3, 0)", "-128"),
    ("INT", "DECIMAL(12, 2)", "-2147483648"),
    ("BIGINT", "DECIMAL(20, 0)", "-9223372036854775808"),
    ("INT", "DOUBLE", "2147483647"),
    ("FLOAT", "DOUBLE", "-1.5"),
    ("DECIMAL(9, 2)", "DECIMAL(18, 2)", "-9999999.99"),
    ("DECIMAL(18, 2)", "DECIMAL(38, 10)", "-9999999999999999.99"),
    ("TIMESTAMP(0)", "TIMESTAMP(3)", "1969-12-31 23:59:59"),
    ("TIMESTAMP(3)", "TIMESTAMP(6)", "1000-01-01 00:00:00.001"),
    ("TIMESTAMP(4)", "TIMESTAMP(5)", "1969-12-31 23:59:59.9999"),
    (
        "TIMESTAMP(0) WITH LOCAL TIME ZONE",
        "TIMESTAMP(6) WITH LOCAL TIME ZONE",
        "2024-03-31 02:30:00",
    ),
    ("VARCHAR(3)", "VARCHAR(4)", "é😀 "),
    ("VARCHAR(3)", "STRING", ""),
    ("CHAR(3)", "VARCHAR(3)", "a"),
    ("VARBINARY(3)", "BYTES", "ab"),
    ("BINARY(3)", "VARBINARY(5)", "abc"),
]


def test_readers_find_the_same_values_after_every_allowed_widening(sink):
    old = {f"c{i}": kinds[0] for i, kinds in enumerate(WIDENINGS)}
    values = [kinds[2] for kinds in WIDENINGS]
    sink.create({"id": "INT NOT NULL", **old}, ["id"], FIXED)
    sink.change([[n, *values] for n in range(12)])
    wider = [[i + 1, f"c{i}", kinds[1]] for i, kinds in enumerate(WIDENINGS)]
    sink.shape("evolve", [sink.columns[0], *wider])
    sink.commit()
    sink.check()
    sink.change([[0, *[None] * len(values)], [20, *values]], removed=sink.rows[:2])
    sink.check()
    sink.call("keep_up")
    sink.check()


def orders(sink, options, partition=None):
    columns = {"id": "INT NOT NULL", "code": "VARCHAR(9) NOT NULL", "day": "INT NOT NULL"}
    sink.create(columns | {"a": "INT", "b": "STRING"}, ["id"], options, partition)
    sink.change([[n, f"k{99 - n}", n % 3 - 1, n * n, f"text {n}"] for n in range(40)])
    sink.change([[3, "k3", 5, None, None]], removed=sink.rows[2:6])


@pytest.mark.parametrize(
    ("options", "partition"),
    [
        (FIXED | {"bucket-key": "id", "fields.a.stats-mode": "full"}, None),
        (DYNAMIC, "day"),
    ],
    ids=["fixed", "dynamic and partitioned"],
)
def test_a_table_goes_through_every_change(sink, options, partition):
    orders(sink, options | KEEP_ONE, partition)
    number, code, day, a, b = sink.columns
    # The key is renamed, and two columns trade names and places.
    sink.shape(
        "evolve",
        [[4, "a", b[2]], [NEW, "id", "DATE"], [0, "no", number[2]], code, day, [3, "b", a[2]]],
        ["no"],
    )
    sink.change([["x", "2024-02-29", 0, "new", -1, 1]], removed=sink.rows[:2])
    sink.check()
    sink.restart()
    sink.shape("evolve", [*sink.columns[:-1], [NEW, "b", "STRING"]])
    sink.commit()
    sink.check()
    sink.call("tag", name="before", keep_ms=7 * DAY_MS)
    before = sink.expected()

    by_date = [*sink.columns[:4], [2, "date", "BIGINT NOT NULL"], sink.columns[5]]
    assert sink.can_evolve(by_date) == (partition is None)
    sink.rebuild(by_date)
    sink.check()
    sink.restart()
    sink.rebuild(
        [*sink.columns[:2], [0, "no", "STRING NOT NULL"], *sink.columns[3:]], ["no", "code"]
    )
    sink.check()
    sink.table.edit(upserts=[[None, None, "java", "j", 7, None]])
    sink.rows.append({0: "java", 1: "j", 2: "7"})
    sink.restart()
    sink.call("keep_up")
    sink.check()

    sink.shape("replace", sink.columns)
    sink.rows = []
    sink.commit()
    sink.check()
    sink.call("keep_up")
    sink.table.assert_holds(before, sink.table.tags()["before"])
    tagged = {file.path for file in sink.table.files(sink.table.tags()["before"])}
    assert set(sink.table.folder.rglob("*.parquet")) == tagged


@pytest.mark.parametrize("files_written", [1, 2, 3])
def test_readers_see_the_old_rows_wherever_a_change_of_key_is_cut_short(sink, files_written):
    orders(sink, FIXED)
    old_columns, before = sink.columns, sink.expected()
    new_columns = [[0, "id", "STRING"], *old_columns[1:]]
    sink.rebuild(new_columns, ["code"])
    in_order = ["schema/schema-2", "schema/schema-1", "snapshot/snapshot-3", "schema/schema-3"]
    for name in in_order[files_written:]:
        (sink.table.folder / name).unlink()
    is_committed = files_written == 3
    (sink.table.folder / "snapshot/LATEST").write_text("3" if is_committed else "2")
    for read in sink.table.rows, sink.table._python_rows:
        assert difference(read(None), before) is None

    if is_committed:
        assert sink.restart() == new_columns
    else:
        sink.columns, sink.key = old_columns, ["id"]
        assert sink.restart() == old_columns
        sink.change([[50, "late", 0, 0, ""]])
        sink.check()
        sink.rebuild(new_columns, ["code"])
    sink.check()


def test_java_drops_our_tag_when_its_time_is_up_and_not_before(sink):
    orders(sink, FIXED)
    sink.call("tag", name="kept", keep_ms=60_000)
    sink.call("tag", name="due", keep_ms=1)
    sink.table.write(upserts=[[70, "java", 0, 0, ""]], compact=True)
    assert set(sink.table.tags()) == {"kept"}


@pytest.mark.parametrize(
    ("key", "options", "extra_type"),
    [
        ([], {"file.format": "orc", "bucket": 2, "bucket-key": "id"}, "TIMESTAMP(9)"),
        ([], {"file.format": "avro"}, "TIME"),
        (["id", "day"], {"bucket": 2, "deletion-vectors.enabled": "true"}, "INT"),
        (["id", "day"], {"bucket": 2, "merge-engine": "partial-update"}, "TIMESTAMP(9)"),
        (["id", "day"], {"bucket": -2, "postpone.batch-write-fixed-bucket": "false"}, "INT"),
    ],
    ids=["append orc", "append avro", "deletion vectors", "partial update", "postponed"],
)
def test_inspection_agrees_with_java_on_tables_that_we_cannot_write(sink, key, options, extra_type):
    table = sink.table
    table.create({"id": "INT", "day": "STRING", "x": extra_type}, key, ["day"], options)
    for first in 0, 5, 10:
        table.write([[n, f"d/{n % 2}", None] for n in range(first, first + 20)])
    table.tag("theirs")
    assert "error" in sink.ask("open")
    sink.call("open", read_only=True)
    found = sink.call("inspect")
    sizes = Counter()
    for path in table.folder.glob("day=*/bucket-*/data-*"):
        day, bucket = path.parent.parent.name.replace("%2F", "/"), path.parent.name[7:]
        sizes[day, -2 if bucket == "postpone" else int(bucket)] += path.stat().st_size
    assert {(g["partition"], g["bucket"]): g["bytes"] for g in found["groups"]} == sizes
    assert sum(group["rows"] for group in found["groups"]) == 60
    assert all(group["runs"] == (3 if key else 0) for group in found["groups"])
    assert (found["has_key"], found["buckets"]) == (bool(key), options.get("bucket", -1))
    assert (found["writes"], found["by_flink"], found["tags"]) == (3, True, ["theirs"])
    assert "not supported" in sink.ask("start", columns=[[0, "id", "INT"]], key=["id"])["error"]
    assert "not supported" in sink.ask("keep_up")["error"]
