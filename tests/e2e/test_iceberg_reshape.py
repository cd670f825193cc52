"""Iceberg's reshaping, scans and inspection against the reference libraries, with no server."""

import copy
import datetime
import itertools
import json
import random
import subprocess
import uuid
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg import transforms
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import EqualTo

from harness.environment import program, spawn
from harness.iceberg import IcebergLake
from harness.lakes import sink_settings
from harness.rows import Float, Rows

NEW = 0
WIDER = {
    "int": "long",
    "float": "double",
    "decimal(9, 2)": "decimal(18, 2)",
    "decimal(18, 2)": "decimal(30, 2)",
}
TYPES = [*WIDER, "long", "string"]


class Driver:
    def __init__(self, folder, references, kind, partition_by=None):
        lake = IcebergLake(folder, sink_settings(kind), references)
        lake.warehouse.mkdir(exist_ok=True)
        self.table = lake.table("db", "t")
        self._process = spawn(
            [program("tests/iceberg_calls"), lake.warehouse, "jdbc" if lake.is_jdbc else "hadoop"]
            + ["equality" if lake.has_equality_deletes else "position", "t"]
            + ([f"db.t:{partition_by}"] if partition_by else []),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        assert self._process.returncode == 0

    def __call__(self, call, **arguments):
        print(json.dumps({"call": call, **arguments}), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        assert "error" not in reply, f"{call}: {reply['error']}"
        return reply["result"]


def field(name, kind, required=False, number=NEW):
    return {"id": number, "name": name, "type": kind, "required": required}


def stored(kind, number):
    """The value that stands for a number in a column of that type, as the driver takes it."""
    if number is None:
        return None
    return {"string": str(number), "float": number / 4, "double": number / 4}.get(kind, number)


def as_read(kind, number):
    value = stored(kind, number)
    if isinstance(value, float):
        return Float.of(value)
    return Decimal(value).scaleb(-2) if value is not None and "decimal" in kind else value


class Model:
    """Rows are lists of numbers, by key. The first two columns are never dropped."""

    def __init__(self, region_type):
        self.fields = [field("id", "int", True, 1), field("region", region_type, False, 2)]
        self.order = [0, 1]
        self.rows = {}

    def schema(self):
        return {"fields": [self.fields[i] for i in self.order], "key": [self.order.index(0)]}

    def adopt_ids(self, ids):
        for index, number in zip(self.order, ids, strict=True):
            self.fields[index]["id"] = number

    def encoded(self, rows):
        return [
            {self.fields[i]["name"]: stored(self.fields[i]["type"], row[i]) for i in self.order}
            for row in rows
        ]

    def expected(self):
        return Rows(
            [self.fields[i]["name"] for i in self.order],
            [
                tuple(as_read(self.fields[i]["type"], row[i]) for i in self.order)
                for row in self.rows.values()
            ],
        )


class Walk:
    """Takes a table and its model through the same steps."""

    def __init__(self, driver, seed, region_type):
        self.driver = driver
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.model = Model(region_type)
        self.committed = copy.deepcopy(self.model)
        self.tagged = {}
        self.restart()

    def restart(self):
        self.model = copy.deepcopy(self.committed)
        self.driver("open")
        self.driver("start", **self.model.schema())

    def commit(self):
        self.driver("commit", progress=json.dumps({"commit": next(self.numbers)}))
        self.committed = copy.deepcopy(self.model)

    def change_rows(self):
        model, keys = self.model, self.random.sample(range(-20, 20), 12)
        removed = [model.rows.pop(key) for key in keys if key in model.rows]
        for key in keys[3:]:
            others = (self.random.choice([None, -300, 1, 2]) for _ in model.fields[1:])
            model.rows[key] = [key, *others]
        added = [model.rows[key] for key in keys[3:]]
        self.driver("apply", removed=model.encoded(removed), added=model.encoded(added))

    def _free_name(self):
        """Often one that a dropped or renamed column, or a partition field, has had."""
        taken = {self.model.fields[i]["name"] for i in self.model.order}
        names = [name for name in ("region", "id_bucket", "a", "b") if name not in taken]
        return self.random.choice(names or [f"c{next(self.numbers)}"])

    def _pick(self):
        return self.model.fields[self.random.choice(self.model.order)]

    def evolve(self):
        model = self.model
        self.commit()
        self._pick()["name"] = self._free_name()
        for widened in self._pick(), self._pick():
            widened["type"] = WIDER.get(widened["type"], widened["type"])
        if (dropped := self.random.choice(model.order)) > 1:
            model.order.remove(dropped)
        model.fields.append(field(self._free_name(), self.random.choice(TYPES)))
        model.order.append(len(model.fields) - 1)
        self.random.shuffle(model.order)
        for row in model.rows.values():
            row.append(None)
        model.adopt_ids(self.driver("evolve", **model.schema()))

    def _replace(self):
        name = f"tag-{next(self.numbers)}"
        self.driver("tag", name=name)
        self.tagged[name] = self.committed.expected()
        self.model.adopt_ids(self.driver("replace", **self.model.schema()))

    def rebuild(self):
        self.commit()
        self._pick()["type"] = self.random.choice(["int", "string", "decimal(9, 2)"])
        self._replace()
        rows = self.model.encoded(self.model.rows.values())
        self.change_rows()
        self.driver("carry", rows=rows)

    def truncate(self):
        self.commit()
        self._replace()
        self.model.rows = {}

    def compact(self):
        self.commit()
        self.driver("compact")

    def rewrite_with_java(self):
        if self.committed.rows:
            assert self.driver.table.rewrite()

    def check(self):
        def counted(rows):
            return Counter(tuple(row.items()) for row in rows)

        assert counted(self.driver("scan")) == counted(self.model.encoded(self.model.rows.values()))
        if self.driver.table.exists():
            self.driver.table.assert_holds(self.committed.expected())

    def check_tags(self):
        tags = self.driver.table.tags()
        assert tags.keys() == self.tagged.keys()
        for name, rows in self.tagged.items():
            self.driver.table.assert_holds(rows, tags[name])


WALKS = [
    ("iceberg", "region,bucket[2](id)", "int"),
    ("iceberg equality jdbc", "region", "decimal(9, 2)"),
    ("iceberg", "truncate[10](region)", "decimal(9, 2)"),
    ("iceberg equality", None, "float"),
]


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]
)
def test_the_readers_follow_random_reshaping(tmp_path, references, seed):
    kind, partition_by, region_type = WALKS[seed % len(WALKS)]
    with Driver(tmp_path, references, kind, partition_by) as driver:
        walk = Walk(driver, seed, region_type)
        steps = [walk.evolve] * 4 + [walk.rebuild] * 3
        steps += [walk.truncate, walk.compact, walk.restart, walk.rewrite_with_java]
        walk.random.shuffle(steps)
        for step in steps:
            walk.change_rows()
            step()
            walk.change_rows()
            walk.check()
        walk.commit()
        driver.table.expire_snapshots()
        walk.check()
        walk.check_tags()


def test_filters_prune_rightly_after_a_partition_column_is_widened(tmp_path, references):
    fields = [field("id", "int", True, 1), field("region", "int", False, 2)]
    with Driver(tmp_path, references, "iceberg", "region") as driver:
        driver("open")
        driver("start", fields=fields, key=[0])
        driver("apply", added=[{"id": -1, "region": -7}, {"id": 2, "region": 8}])
        driver("commit", progress="{}")
        driver("evolve", fields=[each | {"type": "long"} for each in fields], key=[0])
        driver("apply", added=[{"id": 2**40, "region": -7}])
        driver("commit", progress="{ }")
        table = driver.table.load()
        for wanted, ids in (EqualTo("region", -7), [-1, 2**40]), (EqualTo("id", -1), [-1]):
            assert sorted(table.scan(wanted).to_arrow()["id"].to_pylist()) == ids
        assert table.schema().identifier_field_names() == {"id"}


def sizes(table):
    found = Counter()
    for file in table.files():
        found[file.holds_deletes] += file.path.stat().st_size
    return found


def test_a_table_of_javas_is_scanned_and_inspected(tmp_path, references):
    with Driver(tmp_path, references, "iceberg") as driver:
        table = driver.table
        table.create({"id": "long", "area": "string"}, ["id", "area"], ["area"])
        table.write([(1, "a/b"), (2, "a/b"), (3, "仓库")])
        table.rewrite()
        table.write(deletes=[(1, "a/b")], mode="position")
        table.write([(4, "仓库")], deletes=[(3, "仓库")], mode="equality")
        table.tag("month-end")
        driver("open", read_only=True)
        assert sorted(row["id"] for row in driver("scan")) == [2, 4]
        found = driver("inspect")
    groups = found.pop("groups")
    assert sum(group.pop(2) for group in groups.values()) == sizes(table)[False]
    assert groups == {"area=a/b": [1, 2, 1, 0], "area=仓库": [2, 2, 0, 1]}
    assert found == {
        "terms": ["area"],
        "tags": ["month-end"],
        "has_key": True,
        "by_flink": False,
        "writes": 3,
        "was_compacted": True,
    }


@pytest.mark.parametrize("version", [1, 2])
def test_a_table_with_types_that_we_lack_is_inspected(tmp_path, references, version):
    row = {
        "at": datetime.time(0, 0, 1),
        "token": uuid.UUID(int=255).bytes,
        "tags": ["a"],
        "place": {"day": datetime.date(2024, 1, 31), "height": 1.5},
    }
    rows = pa.Table.from_pylist([row, row])
    rows = rows.set_column(1, "token", rows["token"].cast(pa.binary(16)))
    with Driver(tmp_path, references, "iceberg jdbc") as driver:
        lake = tmp_path / "lake"
        uri = f"sqlite:///{lake}/catalog.db"
        with SqlCatalog("cdclake", uri=uri, warehouse=lake.as_uri()) as catalog:
            catalog.create_namespace("db")
            table = catalog.create_table(
                "db.t", rows.schema, properties={"format-version": version}
            )
            table.append(rows)
            with table.update_spec() as spec:
                spec.add_field("place.day", transforms.IdentityTransform(), "day")
                spec.add_identity("at")
            table.append(rows, snapshot_properties={"flink.job-id": "0"})
            sizes_by_spec = {
                task.file.spec_id: task.file.file_size_in_bytes
                for task in table.scan().plan_files()
            }
        driver("open", read_only=True)
        assert driver("inspect") == {
            "groups": {
                "": [1, 2, sizes_by_spec[0], 0, 0],
                "day=2024-01-31/at=1000000": [1, 2, sizes_by_spec[1], 0, 0],
            },
            "terms": ["place.day", "at"],
            "tags": [],
            "has_key": False,
            "by_flink": True,
            "writes": 2,
            "was_compacted": False,
        }
        with pytest.raises(AssertionError, match="format version 1|has type list"):
            driver("scan")
