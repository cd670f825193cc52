"""Memory follows pipeline.memory-limit, not the size of a transaction, a table or a database."""

import pytest

from harness.lakes import both_lakes, lakes
from harness.paimon import PaimonTable
from harness.workload import change_every_way

MIB = 1 << 20
# The program and its libraries are resident too, and the limit does not cover them.
OVERHEAD = 24 * MIB
STOP_TRIGGER = 8


@pytest.fixture
def limited(db, make_pipeline):
    """Sanitizers would multiply the memory in use, so this takes the Release build."""
    return make_pipeline(db, build="release", pipeline={"memory-limit": "16MiB"})


def assert_within_limit(engine):
    assert engine.peak_memory() / MIB <= 16 + OVERHEAD / MIB


@both_lakes
@pytest.mark.parametrize(
    ("server", "setting"),
    [("mariadb", "DO 0"), ("mysql-8.4", "SET binlog_transaction_compression = ON")],
    ids=["plain", "compressed"],
    indirect=["server"],
)
def test_a_transaction_larger_than_memory(db, limited, setting):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, padding TEXT)")
    engine = limited.start(loaded=["t"])
    db.sql(setting)
    with db.transaction():
        db.fill("t", 50_000, "n, 0, REPEAT(MD5(n), 32)")
        db.sql("UPDATE t SET v = 1")
        db.sql("DELETE FROM t WHERE id % 5 > 0")
    limited.await_exact(engine, "t", timeout=120)
    assert_within_limit(engine)
    table = limited.table("t")
    assert {len(table.rows(snapshot).rows) for snapshot in table.snapshots()} == {0, 10_000}
    if isinstance(table, PaimonTable):
        runs = [count for at in table.snapshots() for count in table.sorted_runs(at).values()]
        assert max(runs) == STOP_TRIGGER


KEYS = {
    "uuid": ("CHAR(36) CHARSET ascii", "CONCAT(LEFT(MD5(n), 20), '-', LEFT(SHA1(n), 15))", 500_000),
    "case-blind": (
        "VARCHAR(200) COLLATE utf8mb4_general_ci",
        "CONCAT(ELT(1 + n % 3, 'ant', 'Bee', '_x'), SHA2(n, 512))",
        200_000,
    ),
}


@lakes("iceberg", "paimon dynamic", slow=["paimon fixed"])
@pytest.mark.parametrize("shape", [pytest.param("uuid", marks=pytest.mark.slow), "case-blind"])
def test_keys_that_exceed_the_memory_limit(db, limited, shape):
    column, key, rows = KEYS[shape]
    db.sql(f"CREATE TABLE t (id {column} PRIMARY KEY, v INT)")
    db.fill("t", rows, f"{key}, n")
    assert db.value("SELECT SUM(LENGTH(id)) FROM t") > 16 * MIB
    engine = limited.start(loaded=["t"])
    db.script(
        "UPDATE t SET v = -v WHERE v % 20 = 0",
        "UPDATE t SET id = UPPER(id) WHERE v % 20 = 1",
        "DELETE FROM t WHERE v % 20 = 2",
    )
    engine.stop()
    # After a restart nothing is cached.
    db.script("DELETE FROM t WHERE v % 40 = 1", "UPDATE t SET v = 0 WHERE v % 40 IN (-20, 3)")
    limited.sync()
    engine = limited.start()
    commits = len(limited.table("t").commits())
    db.sql("UPDATE t SET id = LOWER(id), v = -1 WHERE v % 40 IN (21, 4)")
    engine.wait_until(lambda: len(limited.table("t").commits()) > commits, "the last commit")
    assert_within_limit(engine)
    limited.assert_exact("t")


@both_lakes
def test_loading_a_table_larger_than_memory(db, limited):
    db.sql("CREATE TABLE t (tenant INT, id INT, padding TEXT, PRIMARY KEY (tenant, id))")
    db.fill("t", 8000, "1, n, REPEAT(MD5(n), 250)")
    engine = limited.start(loaded=["t"])
    assert_within_limit(engine)
    limited.assert_exact("t")


@both_lakes
def test_many_tables(db, limited):
    tables = [f"t{number}" for number in range(100)]
    for table in tables:
        db.create(table, 500)
    engine = limited.start(loaded=tables)
    with db.transaction():
        for table in tables:
            change_every_way(db, table)
    limited.await_exact(engine, *tables[::11])
    assert_within_limit(engine)


@pytest.mark.slow
def test_two_million_rows_of_one_tenant(db, limited):
    db.sql("CREATE TABLE t (tenant INT, id INT, PRIMARY KEY (tenant, id))")
    db.fill("t", 2_000_000, "1, n")
    limited.configure(source={"scan.incremental.snapshot.chunk.size": 10_000})
    engine = limited.start(loaded=["t"])
    assert_within_limit(engine)
    assert limited.status("t")["chunks"]["largest"] <= 10_000
    limited.assert_exact("t")
