"""Merged tables under soft delete, under DDL on every shard, and with keys that span the shards."""

import itertools
import random
import time

import pytest

from harness.lakes import iceberg_only, lakes
from harness.rows import Rows
from harness.shards import Shards, create_shards
from harness.workload import SEEDS, Writers, churn


def as_statement(statement):
    """So that its table is reloaded."""
    return ["SET SESSION binlog_format = STATEMENT", statement, "SET SESSION binlog_format = ROW"]


def delete_softly(pipeline, **more):
    rule = {
        "source-table": rf"{pipeline.database.name}.\.*",
        "projection": r"\*, __data_event_type__ = '-D' AS gone",
        "converter-after-transform": "SOFT_DELETE",
    }
    pipeline.configure(transform=[rule | more])


@lakes("iceberg", slow=["paimon", "iceberg equality", "paimon dynamic"])
def test_soft_deleted_rows_outlast_the_repairs_of_their_shard(db, pipeline, lake_kind):
    for name in ("s_0", "s_1", "s_2"):
        db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, v INT NOT NULL)")
        db.fill(name, 4)
    shards = Shards(pipeline)
    delete_softly(pipeline)
    if " " in lake_kind:  # These find an old row only in its own partition.
        pipeline.configure(sink={"partition.key": "ods.whole:v"})
    gone = []

    def assert_after(*statements):
        db.script(*statements)
        pipeline.sync()
        columns = shards.table.columns()
        rows = [row | {"gone": False} for row in shards.expected(columns).as_dicts()] + [
            {"id": key, "v": v, "gone": True, "_source_table": f"{db.name}.s_{shard}"}
            for shard, key, v in gone
        ]
        shards.table.assert_holds(Rows(columns, [tuple(map(row.get, columns)) for row in rows]))

    pipeline.sync()
    gone += [(0, 1, 1), (1, 2, 2)]
    assert_after("DELETE FROM s_0 WHERE id = 1", "DELETE FROM s_1 WHERE id = 2")
    gone += [(0, 3, 3), (1, 1, 1), (1, 3, 3), (1, 4, 4)]
    assert_after(
        *as_statement("DELETE FROM s_0 WHERE id = 3"),
        "UPDATE s_0 SET v = 40 WHERE id = 4",
        "TRUNCATE s_1",
    )
    assert pipeline.reloads() == {"s_0": 1, "s_1": 0, "s_2": 0}
    gone.remove((1, 2, 2))
    assert_after("INSERT INTO s_1 VALUES (2, 2)", "ALTER TABLE s_0 ADD w INT DEFAULT 5")
    pipeline.launch("verify").wait()


@iceberg_only
def test_soft_delete_needs_each_shard_to_keep_its_own_keys(pipeline):
    create_shards(pipeline, count=2, rows=1)
    delete_softly(pipeline, **{"primary-keys": "id"})
    assert "remove primary-keys" in pipeline.sync(status=2).error


@lakes("paimon", slow=["iceberg", "iceberg equality"])
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_ddl_rolls_over_all_shards_while_they_are_written_to(db, pipeline, seed):
    """From the third shard on, the rows come from one pass and the changes made since."""
    names = [f"s_{number}" for number in range(10)]
    shards = create_shards(pipeline, count=len(names), rows=60)
    steps = [churn(name, range(1, 80)) for name in names]
    chance = random.Random(seed)
    engine = pipeline.start(loaded=names)
    with Writers(db, lambda session, own: own.choice(steps)(session, own), seed, pause=0.002):
        for name in names:
            db.sql(f"ALTER TABLE {name} {chance.choice(['ADD a TEXT', 'MODIFY id BIGINT'])}")
            time.sleep(chance.uniform(0, 0.1))
            db.sql(f"ALTER TABLE {name} ADD w INT DEFAULT {chance.randrange(9)}")
        pipeline.launch("verify").wait()
    shards.await_exact(engine)
    engine.stop()
    shards.assert_exact()
    assert set(pipeline.reloads().values()) == {0}
    db.script("SET sql_log_bin = 0", "UPDATE s_8 SET w = 9 LIMIT 1", "SET sql_log_bin = 1")
    report = pipeline.launch("verify").wait(1).output
    assert report.count("equal") == len(names) - 1


@lakes(slow=["iceberg", "paimon"])
def test_a_rolled_ddl_and_a_reload_of_all_shards_take_few_commits(db, pipeline):
    names = [f"s_{number}" for number in range(60)]
    shards = create_shards(pipeline, count=len(names), rows=5)
    pipeline.configure(pipeline={"checkpoint.interval": "60s"})
    pipeline.sync()
    for name in names:
        db.script(f"UPDATE {name} SET v = 0", f"ALTER TABLE {name} ADD w INT DEFAULT 1")
    for statements in [[], [as_statement(f"DELETE FROM {name} WHERE id = 1") for name in names]]:
        db.script(*itertools.chain(*statements))
        commits, began = len(shards.table.commits()), time.monotonic()
        pipeline.sync()
        seconds = time.monotonic() - began
        assert len(shards.table.commits()) - commits <= seconds + 4
        shards.assert_exact()


class SpanningModel:
    """Shards that share their ids, and what a table that is keyed by id alone may show of them."""

    def __init__(self, database, count, seed):
        self._db = database
        self._chance = random.Random(seed)
        self._values = itertools.count(1)
        self.shards = [{} for _ in range(count)]
        self._shown = {}
        self._touched = {}  # For each id, the shards that changed it since the last look.

    def _touch(self, shard, *keys):
        for key in keys:
            self._touched.setdefault(key, set()).add(shard)

    def put(self, shard, key):
        value = self.shards[shard][key] = next(self._values)
        self._db.sql(f"REPLACE INTO s_{shard} (id, v) VALUES ({key}, {value})")
        self._touch(shard, key)

    def delete(self, shard, key):
        if self.shards[shard].pop(key, None):
            self._db.sql(f"DELETE FROM s_{shard} WHERE id = {key}")
            self._touch(shard, key)

    def write(self, count):
        for _ in range(count):
            shard, other = self._chance.sample(range(len(self.shards)), 2)
            key = self._chance.randrange(40)
            steps = [(self.put, shard), (self.delete, other), (self.delete, shard)]
            for step, where in self._chance.sample(steps, self._chance.randint(1, 2)):
                step(where, key)

    def upset_a_shard(self):
        shard = self._chance.randrange(len(self.shards))
        self._touch(shard, *self.shards[shard])
        match self._chance.choice(["rebuild", "rebuild", "reload", "truncate"]):
            case "rebuild":
                self._db.sql(f"ALTER TABLE s_{shard} ADD c{next(self._values)} INT DEFAULT 1")
            case "reload":
                self._db.script(*as_statement(f"UPDATE s_{shard} SET v = -v"))
                self.shards[shard] = {key: -v for key, v in self.shards[shard].items()}
            case "truncate":
                self._db.sql(f"TRUNCATE s_{shard}")
                self.shards[shard] = {}

    def assert_allows(self, rows):
        shown = {row["id"]: int(row["_source_table"][-1]) for row in rows}
        assert sorted(row["id"] for row in rows) == sorted(set().union(*self.shards))
        for row in rows:
            key, shard = row["id"], shown[row["id"]]
            assert row["v"] == self.shards[shard].get(key), row
            writers = self._touched.get(key) or {self._shown[key]}
            if len(writers) == 1 and key in self.shards[min(writers)]:
                assert {shard} == writers, f"{row} is not the last write"
        self._shown, self._touched = shown, {}

    def end_collisions(self):
        for key in sorted(set().union(*self.shards)):
            holders = [shard for shard, rows in enumerate(self.shards) if key in rows]
            for shard in self._chance.sample(holders, len(holders) - 1):
                self.delete(shard, key)


@lakes("iceberg", slow=["paimon"])
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_keys_that_span_shards_follow_their_model_through_kills(db, pipeline, seed):
    shards = create_shards(pipeline, count=5, rows=0)
    pipeline.configure(transform=[{"source-table": rf"{db.name}.\.*", "primary-keys": "id"}])
    pipeline.hasten_upkeep()
    model, chance = SpanningModel(db, 5, seed), random.Random(seed)
    model.write(100)
    for _ in range(3):
        engine = pipeline.start()
        for _ in range(4):
            model.write(12)
            time.sleep(chance.uniform(0, 0.15))
            model.upset_a_shard()
        engine.kill()
        model.write(12)
        pipeline.sync()
        model.assert_allows(shards.table.rows().as_dicts())
    model.end_collisions()
    pipeline.sync()
    shards.assert_exact()
    pipeline.launch("verify").wait()
