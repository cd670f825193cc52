"""Each kind of DDL leaves the lake exact, by the cheapest way that there is."""

import pytest

from harness.lakes import both_lakes
from harness.workload import change_every_way

EVOLVE = {"schema.change.behavior": "evolve"}
COLUMNS = "id INT PRIMARY KEY, v INT, s VARCHAR(20), d DATE, n DECIMAL(6,3), e ENUM('a','b')"
VALUES = "n, n, CONCAT('s', n), '1960-01-01' + INTERVAL n DAY, 1.256, 1 + n % 2"
METADATA, REBUILD, RELOAD = "metadata", "rebuild", "reload"
# For each table: what it costs at most, and the changes.
CHANGES = {
    "added": (METADATA, ["ADD w INT AFTER id"]),
    "renamed": (METADATA, ["CHANGE s name VARCHAR(20)"]),
    "names_swapped": (METADATA, ["CHANGE s e VARCHAR(20), CHANGE e s ENUM('a','b')"]),
    "reordered": (METADATA, ["MODIFY s VARCHAR(20) FIRST"]),
    "widened": (METADATA, ["MODIFY v BIGINT, MODIFY s VARCHAR(200), MODIFY n DECIMAL(12,3)"]),
    "label_added": (METADATA, ["MODIFY e ENUM('a','b','c')"]),
    "indexed": (METADATA, ["ADD INDEX (s)", "ALTER v SET DEFAULT 9"]),
    "dropped": (METADATA, ["DROP s"]),
    "dropped_and_added": (METADATA, ["DROP s", "ADD s INT"]),
    "defaults": (REBUILD, ["ADD a INT DEFAULT 7, ADD b INT NOT NULL DEFAULT 0, ADD c CHAR(3) DEFAULT 'x'"]),
    "timed": (REBUILD, ["MODIFY d DATETIME"]),
    "more_scale": (REBUILD, ["MODIFY n DECIMAL(10,5)"]),
    "key_widened": (REBUILD, ["MODIFY id BIGINT"]),
    "narrowed": (REBUILD, ["MODIFY v SMALLINT, MODIFY s VARCHAR(10)"]),
    "other_key": (REBUILD, ["ADD k INT NOT NULL DEFAULT 1, DROP PRIMARY KEY, ADD PRIMARY KEY (k, id)"]),
    "rounded": (RELOAD, ["MODIFY n DECIMAL(6,1)"]),
    "generated": (RELOAD, ["ADD w INT AS (id * 10) VIRTUAL"]),
}  # fmt: skip


def create(db, table, rows=20):
    db.sql(f"CREATE TABLE `{table}` ({COLUMNS})")
    db.fill(table, rows, VALUES)


def data_files(table):
    return {file.path for file in table.files() if not file.holds_deletes}


def reloads(pipeline):
    return {t["name"].partition(".")[2]: t["reloads"] for t in pipeline.report()["tables"]}


@both_lakes
@pytest.mark.parametrize("running", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_change_of_columns(db, pipeline, running):
    pipeline.configure(pipeline=EVOLVE)
    for table in CHANGES:
        create(db, table)
    engine = pipeline.start(loaded=CHANGES) if running else pipeline.sync()
    loaded = {table: data_files(pipeline.table(table)) for table in CHANGES}
    for table, (_, changes) in CHANGES.items():
        db.sql(f"UPDATE `{table}` SET v = 0 WHERE id = 20")
        db.script(*(f"ALTER TABLE `{table}` {change}" for change in changes))
        change_every_way(db, f"`{table}`")
    if running:
        pipeline.await_exact(engine, *CHANGES)
        engine.stop()
    else:
        pipeline.sync()
        pipeline.assert_exact(*CHANGES)
    assert reloads(pipeline) == {table: int(cost == RELOAD) for table, (cost, _) in CHANGES.items()}
    for table, (cost, _) in CHANGES.items():
        lake_table = pipeline.table(table)
        assert lake_table.columns() == pipeline.source(table).columns, table
        is_rewritten = not loaded[table] <= data_files(lake_table)
        assert cost != METADATA or not is_rewritten or lake_table.snapshots()[-1].is_upkeep, table
