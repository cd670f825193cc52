"""Names stay text: in SQL, in paths, in JSON and on the terminal."""

from pathlib import Path

import pytest

from harness.database import quote
from harness.lakes import both_lakes
from harness.workload import change_every_way

PLAIN_ENOUGH = ["select", "Order Items", "a-b", "a`b", "it's", "仓库", "1e3", "a_b", "aXb"]
AWKWARD = ["a.b", "..", "../up", "a/b", "a%2Fb", "50%", 'a"b\\', "a:b#c?d", "a\x1b[31m\nb"]


@pytest.mark.parametrize(
    ("lake_kind", "tables"),
    [("iceberg", PLAIN_ENOUGH), ("iceberg jdbc", AWKWARD), ("paimon", PLAIN_ENOUGH + AWKWARD)],
    ids=["iceberg", "iceberg jdbc", "paimon"],
)
def test_table_names(db, pipeline, tables):
    for number, table in enumerate(tables):
        db.create(table, 10 + number)
    pipeline.configure(source={"tables": f"{db.name}.[\\s\\S]+"})
    logs = pipeline.sync().log
    for table in tables:
        change_every_way(db, quote(table))
    logs += pipeline.sync().log + pipeline.launch("status").wait().output
    assert "\x1b" not in logs
    pipeline.assert_exact(*tables)

    entries = pipeline.report()["tables"]
    assert {entry["name"] for entry in entries} == {f"{db.name}.{table}" for table in tables}
    folders = {Path(entry["location"].removeprefix("file:")).resolve() for entry in entries}
    assert len(folders) == len(tables)
    assert {folder.parent for folder in folders} == {pipeline.table("t").folder.parent.resolve()}

    db.sql(f"TRUNCATE {quote(tables[3])}")
    pipeline.sync()
    pipeline.assert_exact(tables[3])
    truncated = [entry["name"] for entry in pipeline.report()["tables"] if entry["history"]]
    assert truncated == [f"{db.name}.{tables[3]}"]


@pytest.mark.parametrize(
    ("lake_kind", "partition"),
    [("iceberg", "bucket[2](a-b)"), ("iceberg equality", "bucket[2](a-b)"), ("paimon", "a-b")],
)
def test_column_names(db, pipeline, partition):
    key = quote("the `key`?")
    names = ["order", "a b", "a.b", "a-b", "it's", 'a"b\\', "列", "1st", "file_path", "pos", "%s"]
    columns = ", ".join(f"{quote(name)} INT" for name in names)
    db.sql(f"CREATE TABLE t ({key} INT PRIMARY KEY, {columns})")
    db.fill("t", 20, ", ".join(f"n + {number}" for number in range(len(names) + 1)))
    pipeline.configure(
        source={"scan.incremental.snapshot.chunk.size": 5},
        sink={"partition.key": f"{db.name}.t:{partition}"},
    )
    pipeline.sync()
    db.script(
        f"UPDATE t SET `a.b` = 0, `a-b` = 0 WHERE {key} < 5", f"DELETE FROM t WHERE {key} > 15"
    )
    pipeline.sync()
    pipeline.assert_exact("t")


@both_lakes
def test_database_and_folder_names(server, make_pipeline, cleanup):
    db = server.create_database("my-shop 仓库")
    cleanup.callback(db.drop)
    db.create("t", 20)
    pipeline = make_pipeline(
        db,
        sink={"catalog.properties.warehouse": "the lake/湖"},
        pipeline={"name": "../a b", "state-dir": None},
    )
    pipeline.environment["XDG_STATE_HOME"] = str(pipeline.folder / "xdg")
    pipeline.sync()
    change_every_way(db)
    pipeline.sync()
    pipeline.assert_exact("t")
    assert [path.name for path in (pipeline.folder / "xdg").iterdir()] == ["cdclake"]


@pytest.mark.parametrize(
    "pattern", [r"orders_\.*", "orders_.*", "orders_[0-9]+", "orders_1|orders_2"]
)
def test_table_patterns(db, pipeline, pattern):
    for table in ("orders_1", "orders_2", "orders_3", "old_orders_1"):
        db.create(table, 1)
    db.sql("CREATE VIEW orders_4 AS SELECT * FROM orders_1")
    pipeline.configure(
        source={"tables": f"{db.name}.{pattern}", "tables.exclude": f"{db.name}.orders_3"}
    )
    pipeline.sync()
    synced = sorted(path.name for path in pipeline.lake.database_folder(db.name).iterdir())
    assert synced == ["orders_1", "orders_2"]
