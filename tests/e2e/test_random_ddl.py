"""Seeded mixes of DDL, DML and kills. Each seed has a table, and a batch of them an engine.

For a thousand: CDCLAKE_DDL_SEEDS=1000 pytest tests/e2e/test_random_ddl.py
test_ddl.py holds the same generator's definitions to information_schema, statement by statement.
"""

import os
import random

import pytest

from harness.ddl_generator import DdlGenerator

FIRST_SEED = int(os.environ.get("CDCLAKE_SEED", 1))
SEED_COUNT = int(os.environ.get("CDCLAKE_DDL_SEEDS", 8))
BATCH = min(SEED_COUNT // 2, 25)
STATEMENTS_PER_SEED = 30
KILLS_PER_BATCH = 6
SETTINGS = [
    ("iceberg", "lenient", "mysql-8.4"),
    ("paimon", "evolve", "mysql-8.4"),
    ("paimon dynamic", "lenient", "mariadb"),
    ("iceberg equality", "evolve", "mariadb"),
    ("paimon", "lenient", "mysql-8.4"),
    ("iceberg", "evolve", "mysql-8.4"),
]
BATCHES = [
    pytest.param(range(first, first + BATCH), *SETTINGS[number % len(SETTINGS)], id=f"from-{first}")
    for number, first in enumerate(range(FIRST_SEED, FIRST_SEED + SEED_COUNT, BATCH))
]


@pytest.mark.parametrize(("seeds", "lake_kind", "behavior", "server"), BATCHES, indirect=["server"])
def test_random_ddl(db, pipeline, seeds, behavior):
    chance = random.Random(seeds[0])
    generators = {f"t{seed}": DdlGenerator(seed, db.server.flavour, f"t{seed}") for seed in seeds}
    expected = dict.fromkeys(generators, 0)
    turns = [*generators] * STATEMENTS_PER_SEED + [None] * KILLS_PER_BATCH
    chance.shuffle(turns)
    for generator in generators.values():
        db.script(generator.create().sql, generator.dml().sql)
    pipeline.configure(pipeline={"schema.change.behavior": behavior})
    engine = pipeline.start(loaded=generators)

    def is_settled(table):
        entry = pipeline.status(table)
        return entry["phase"] == "streaming" and entry["reloads"] >= expected[table]

    for table in turns:
        if table is None:
            engine.kill()
            engine = pipeline.launch("run")
            continue
        generator = generators[table]
        statement = generator.ddl() if chance.random() < 0.35 else generator.dml()
        # One reload would serve two causes.
        if statement.reloads and expected[table] > 0:
            engine.wait_until(lambda table=table: is_settled(table), f"the reload of {table}")
        print(f"{statement.sql[:400]};")
        db.sql(statement.sql)
        expected[table] += statement.reloads
    engine.kill()
    pipeline.sync()
    assert pipeline.reloads() == expected
    for table in generators:
        (
            pipeline.assert_exact
            if behavior == "evolve"
            else pipeline.assert_exact_in_source_columns
        )(table)
