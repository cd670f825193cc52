"""A transformed table equals a SELECT on its source, whatever befalls that."""

import random
import shutil
import time

import pytest

from harness.lakes import both_lakes, iceberg_only, lakes
from harness.rows import Rows
from harness.workload import Writers, change_every_way, churn

every_lake = lakes("iceberg", "paimon", slow=["iceberg equality", "paimon dynamic"])


def rule(db, table, **keys):
    named = {key.replace("_", "-"): value for key, value in keys.items()}
    return {"source-table": f"{db.name}.{table}"} | named


def selected(pipeline, query):
    pipeline.database.sql(f"CREATE OR REPLACE VIEW wanted AS {query}")
    return pipeline.source("wanted")


def assert_equals(pipeline, **queries):
    for table, query in queries.items():
        pipeline.table(table).assert_holds(selected(pipeline, query))


def create_orders(db):
    db.sql(
        "CREATE TABLE orders (id INT PRIMARY KEY, v INT, buyer VARCHAR(20), secret TEXT,"
        " made DATETIME(3) NOT NULL)"
    )
    db.insert(
        "orders",
        [(n, n, f"buyer {n}", "hidden", f"2024-01-0{n // 6 + 1} 10:00:00") for n in range(1, 21)],
    )


ORDERS = {
    "projection": "id, v, UPPER(buyer) AS buyer, CAST(made AS DATE) AS dt, __table_name__ AS src",
    "filter": "v < 15",
    "primary_keys": "id, dt",
    "partition_keys": "dt",
}
ORDERS_QUERY = (
    "SELECT id, v, UPPER(buyer) AS buyer, DATE(made) AS dt, 'orders' AS src"
    " FROM orders WHERE v < 15"
)


@every_lake
def test_rows_follow_their_source_through_changes_ddl_and_edits(db, pipeline):
    create_orders(db)
    for name in ("t", "plain"):
        db.create(name, 20)
    options = {"table-options": "owner=a,b; note = x=y", "table-options.delimiter": ";"}
    orders = rule(db, "orders", **ORDERS) | options
    star = rule(db, "t", projection=r"\*, id * 2 AS twice")
    pipeline.configure(transform=[orders, star, rule(db, "t", filter="FALSE")])
    assert "is the first match of no synced table" in pipeline.launch("validate").wait().output
    pipeline.sync()
    assert set(pipeline.table("orders").key()) == {"id", "dt"}
    files = pipeline.table("orders").stored_files()
    assert any("dt=" in str(path) for path in files)
    metadata = "".join(
        path.read_text() for path in files if path.name.endswith(".json") or "schema-" in path.name
    )
    assert '"a,b"' in metadata
    assert '"x=y"' in metadata

    change_every_way(db, "t")
    db.script(
        "UPDATE orders SET v = 99 WHERE id = 1",
        "UPDATE orders SET v = 0 WHERE id = 20",
        "UPDATE orders SET made = '2024-02-01' WHERE id IN (2, 19)",
        "UPDATE orders SET id = 100, buyer = NULL WHERE id = 3",
        "DELETE FROM orders WHERE id IN (4, 18)",
        "ALTER TABLE orders ADD unread INT DEFAULT 7, DROP secret, MODIFY buyer VARCHAR(50)",
        "INSERT INTO orders VALUES (50, 1, 'new', '2024-03-01', 8)",
        "ALTER TABLE t ADD note VARCHAR(9) DEFAULT 'old', RENAME COLUMN v TO w",
        "SET SESSION binlog_row_image = MINIMAL",
        "UPDATE t SET note = 'read' WHERE id < 8",
        "SET SESSION binlog_row_image = FULL",
    )
    shutil.rmtree(pipeline.state_folder)
    pipeline.sync()
    assert_equals(pipeline, orders=ORDERS_QUERY, t="SELECT *, id * 2 AS twice FROM t")
    assert pipeline.reloads() == {"orders": 0, "t": 0, "plain": 0}
    # The binlog explains what the lake has yet to get.
    db.script(
        "UPDATE orders SET v = 99 WHERE id = 5",
        "UPDATE orders SET v = 1 WHERE id = 1",
        "UPDATE orders SET made = '2024-04-01' WHERE id = 6",
    )
    pipeline.launch("verify").wait()

    edited = rule(db, "orders", **ORDERS | {"filter": "v >= 5"})
    pipeline.configure(transform=[edited, rule(db, "plain", projection="id, v + 1 AS next")])
    assert "its transform has changed" in pipeline.launch("verify").wait(1).output
    pipeline.sync()
    # Layout and comments are no edit.
    edited["filter"] = "v>=5 /* the same */"
    pipeline.configure(transform=[edited, rule(db, "plain", projection="id,v+1 AS next")])
    change_every_way(db, "plain")
    db.sql("UPDATE t SET w = 1")
    pipeline.sync()
    assert_equals(
        pipeline,
        orders=ORDERS_QUERY.replace("< 15", ">= 5"),
        t="SELECT * FROM t",
        plain="SELECT id, v + 1 AS next FROM plain",
    )
    assert pipeline.reloads() == {"orders": 1, "t": 1, "plain": 1}
    pipeline.launch("verify").wait()


@lakes("paimon", slow=["iceberg"])
def test_soft_deleted_rows_carry_over_a_reload(db, pipeline):
    db.create("t", 6)
    projection = r"\*, __data_event_type__ AS op, op_ts > 0 AS is_logged"
    soft = rule(
        db, "t", projection=projection, filter="v < 100", converter_after_transform="SOFT_DELETE"
    )
    pipeline.configure(transform=[soft])
    pipeline.sync()
    db.script(
        "DELETE FROM t WHERE id = 1",
        "UPDATE t SET v = 20 WHERE id = 2",
        "UPDATE t SET v = 300 WHERE id = 3",
        "REPLACE INTO t VALUES (7, 7)",
        "UPDATE t SET id = 8 WHERE id = 4",
    )
    pipeline.sync()
    columns = ["id", "v", "op", "is_logged"]
    gone = [(1, 1, "-D", True), (3, 3, "-D", True), (4, 4, "-D", True)]
    live = [(2, 20, "+U", True), (7, 7, "+I", True), (8, 4, "+I", True)]
    untouched = [(5, 5, "+I", False), (6, 6, "+I", False)]
    pipeline.table("t").assert_holds(Rows(columns, gone + live + untouched))
    pipeline.launch("verify").wait()

    db.script(
        "SET SESSION binlog_format = STATEMENT",
        "DELETE FROM t WHERE id = 5",
        "SET SESSION binlog_format = ROW",
        "UPDATE t SET v = 60 WHERE id = 6",
    )
    pipeline.sync()
    assert pipeline.reloads() == {"t": 1}
    reread = [(key, v, "+I", False) for key, v in [(2, 20), (6, 60), (7, 7), (8, 4)]]
    gone.append((5, 5, "-D", False))
    pipeline.table("t").assert_holds(Rows(columns, gone + reread))

    db.script("TRUNCATE t", "INSERT INTO t VALUES (1, 11)")
    pipeline.sync()
    emptied = [(key, v, "-D", False) for key, v, *_ in reread]
    pipeline.table("t").assert_holds(Rows(columns, [(1, 11, "+I", True), *gone[1:], *emptied]))


@iceberg_only
def test_refusals_name_their_cause(db, pipeline):
    db.create("t", 3)
    refusals = [
        ({"projection": "id, my_udf(v) AS w"}, "my_udf"),
        ({"projection": "id, nope"}, "nope"),
        ({"filter": "missing > 1"}, "missing"),
        ({"projection": "id, v + 1"}, "has no name"),
        ({"projection": "v"}, "leaves out the key column id"),
        ({"primary_keys": "id, day"}, "primary-keys names day"),
        ({"projection": "id, UUID() AS u", "primary_keys": "u"}, "UUID"),
        ({"partition_keys": "absent"}, "absent"),
        ({"table_options": "a=1,b"}, "b is not KEY=VALUE"),
        ({"converter_after_transform": "my.Class"}, "my.Class is not supported"),
        ({"projektion": "id"}, "the nearest is transform.projection"),
    ]
    for keys, cause in refusals:
        pipeline.configure(transform=[rule(db, "t", **keys)])
        assert cause.lower() in pipeline.launch("validate").wait(2).log.lower()

    pipeline.configure(transform=[rule(db, "t", filter="v > 1")])
    pipeline.sync()
    before = selected(pipeline, "SELECT * FROM t WHERE v > 1")
    pipeline.configure(transform=[rule(db, "t", filter="edited > 1")])
    assert "edited" in pipeline.launch("validate").wait(2).log

    pipeline.configure(transform=[rule(db, "t", filter="v > 1")])
    db.script("ALTER TABLE t DROP v", "INSERT INTO t VALUES (9)")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", "its transform needs column v")
    pipeline.table("t").assert_holds(before)


@lakes("iceberg", slow=["paimon"])
def test_what_the_binlog_does_not_tell_is_found_and_repaired(db, pipeline):
    create_orders(db)
    db.create("t", 20)
    db.sql("ALTER TABLE t ADD old INT DEFAULT 5")
    by_day = rule(db, "orders", **ORDERS | {"projection": r"\*, CAST(made AS DATE) AS dt"})
    del by_day["filter"]
    pipeline.configure(transform=[by_day, rule(db, "t", filter="v < 15")])
    pipeline.sync()
    db.script(
        "ALTER TABLE t DROP old",
        "SET SESSION binlog_row_image = MINIMAL",
        "UPDATE orders SET made = '2024-05-01' WHERE id = 1",
        "DELETE FROM orders WHERE id = 2",
        "UPDATE t SET v = 99 WHERE id = 1",
        "SET SESSION binlog_row_image = FULL",
    )
    pipeline.sync()
    queries = {
        "orders": "SELECT *, DATE(made) AS dt FROM orders",
        "t": "SELECT *, 5 AS old FROM t WHERE v < 15",
    }
    assert_equals(pipeline, **queries)
    assert pipeline.reloads() == {"orders": 0, "t": 0}

    db.script(
        "SET SESSION sql_log_bin = 0",
        "UPDATE orders SET made = '2024-06-01' WHERE id = 3",
        "UPDATE t SET v = 99 WHERE id = 2",
        "SET SESSION sql_log_bin = 1",
    )
    report = pipeline.launch("verify").wait(1).output
    assert "1 missing, 1 extra" in report
    pipeline.launch("verify", "--repair").wait()
    assert_equals(pipeline, **queries)
    assert pipeline.reloads() == {"orders": 1, "t": 1}


@both_lakes
def test_verify_finds_primary_keys_that_are_not_unique(db, pipeline):
    db.create("t", 6)
    pipeline.configure(transform=[rule(db, "t", primary_keys="v")])
    pipeline.sync()
    pipeline.launch("verify").wait()
    db.sql("UPDATE t SET v = 1 WHERE id = 6")
    pipeline.sync()
    assert "1 duplicate" in pipeline.launch("verify").wait(1).output
    pipeline.launch("resync", tables=["t"]).wait()
    assert "1 duplicate" in pipeline.launch("verify").wait(1).output


@iceberg_only
def test_shards_are_transformed_before_they_merge(db, pipeline):
    for name in ("s_0", "s_1"):
        db.create(name, 12)
    shards = rf"{db.name}.s_\d+"
    pipeline.configure(
        route=[{"source-table": shards, "sink-table": "ods.whole"}],
        transform=[
            rule(db, r"s_\d+", projection="id, v % 2 AS odd", filter="v > 2", partition_keys="odd")
        ],
    )
    pipeline.sync()
    change_every_way(db, "s_0")
    pipeline.sync()
    query = " UNION ALL ".join(
        f"SELECT id, v % 2 AS odd, '{db.name}.{name}' AS _source_table FROM {name} WHERE v > 2"
        for name in ("s_0", "s_1")
    )
    pipeline.lake.table("ods", "whole").assert_holds(selected(pipeline, query))
    pipeline.launch("verify").wait()


@pytest.mark.slow
@every_lake
def test_kills_under_writes_lose_and_double_nothing(db, pipeline):
    db.create("t", 3000)
    keys = {"primary_keys": "id, part", "partition_keys": "part"}
    pipeline.configure(
        source={"scan.incremental.snapshot.chunk.size": 100},
        transform=[rule(db, "t", projection=r"\*, v % 3 AS part", filter="v % 5 > 0", **keys)],
    )
    chance = random.Random(1)
    with Writers(db, churn("t", range(1, 3100))):
        for _ in range(5):
            engine = pipeline.start()
            time.sleep(chance.uniform(0, 0.8))
            engine.kill()
    pipeline.sync()
    assert_equals(pipeline, t="SELECT *, v % 3 AS part FROM t WHERE v % 5 > 0")
    assert pipeline.reloads() == {"t": 0}


@pytest.mark.slow
@every_lake
def test_a_soft_deleting_reload_beside_writes_keeps_every_row_once(db, pipeline):
    db.create("t", 5000)
    projection = r"\*, __data_event_type__ = '-D' AS is_gone"
    pipeline.configure(
        source={"scan.incremental.snapshot.chunk.size": 100},
        transform=[rule(db, "t", projection=projection, converter_after_transform="SOFT_DELETE")],
    )
    engine = pipeline.start(loaded=["t"])
    with Writers(db, churn("t", range(1, 5001))):
        for _ in range(2):
            pipeline.launch("resync", tables=["t"]).wait()
        engine.wait_for_log("t: reloaded")
    engine.kill()
    pipeline.sync()
    rows = pipeline.table("t").rows()
    assert sorted(rows.column("id")) == list(range(1, 5001))
    assert {row[:2] for row in rows.rows if not row[2]} == set(pipeline.source("t").rows)


@pytest.mark.slow
@both_lakes
def test_cascades_reach_through_a_filtered_table(db, pipeline):
    db.create("parent", 10)
    for name, above in [("child", "parent"), ("leaf", "child")]:
        db.script(
            f"CREATE TABLE {name} (id INT PRIMARY KEY, up INT,"
            f" FOREIGN KEY (up) REFERENCES {above} (id) ON DELETE CASCADE)",
            f"INSERT INTO {name} SELECT id, id FROM {above}",
        )
    leaf = rule(db, "leaf", projection=r"\*, up % 2 AS odd", primary_keys="id, odd")
    pipeline.configure(transform=[rule(db, "child", filter="id > 5"), leaf])
    pipeline.sync()
    db.sql("DELETE FROM parent WHERE id IN (1, 9)")
    pipeline.sync()
    assert_equals(
        pipeline, child="SELECT * FROM child WHERE id > 5", leaf="SELECT *, up % 2 AS odd FROM leaf"
    )


@pytest.mark.slow
@both_lakes
def test_a_blocked_table_goes_on_once_its_cause_is_gone(db, pipeline):
    db.create("t", 5)
    pipeline.configure(transform=[rule(db, "t", projection="id, v + 1 AS k", primary_keys="k")])
    pipeline.sync()
    before = selected(pipeline, "SELECT id, v + 1 AS k FROM t")
    db.script("BEGIN", "DELETE FROM t WHERE id = 2", "UPDATE t SET v = NULL WHERE id = 1", "COMMIT")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", r"\bk\b.*NULL|NULL.*\bk\b")
    pipeline.table("t").assert_holds(before)
    db.script("UPDATE t SET v = 10 WHERE id = 1", "ALTER TABLE t MODIFY v BIGINT")
    pipeline.sync()
    db.script("ALTER TABLE t MODIFY v DECIMAL(12, 0)", "UPDATE t SET v = 20 WHERE id = 1")
    pipeline.sync()
    assert_equals(pipeline, t="SELECT id, v + 1 AS k FROM t")

    db.sql("ALTER TABLE t RENAME COLUMN v TO w")
    for _ in range(2):
        pipeline.sync(status=1)
        pipeline.assert_blocked("t", r"transform.*\bv\b")
    pipeline.configure(transform=[rule(db, "t", projection="id, w AS k")])
    pipeline.sync()
    assert_equals(pipeline, t="SELECT id, w AS k FROM t")


@iceberg_only
def test_validate_warns_of_pitfalls_in_new_and_edited_rules(db, pipeline):
    def pitfalls(**keys):
        pipeline.configure(transform=[rule(db, "t", **keys)])
        findings = pipeline.report("validate")["findings"]
        return [entry["evidence"] for entry in findings if entry["id"] == "transform-pitfall"]

    db.sql("CREATE TABLE t (id INT PRIMARY KEY, code CHAR(4) NOT NULL UNIQUE, s CHAR(9) NOT NULL)")
    db.insert("t", [(1, "a", "Apple"), (2, "b", "Pear")])
    (like,) = pitfalls(filter="id > 0 AND s NOT LIKE 'A%'")
    assert "A%" in like
    assert pitfalls(filter="s LIKE 'A%' ESCAPE '!' OR s LIKE '^1[%]'", primary_keys="code") == []
    pipeline.sync()
    assert_equals(pipeline, t="SELECT * FROM t WHERE id = 1")
    key, like = pitfalls(projection=r"\*, s LIKE '%r' AS odd", primary_keys="s")
    assert f"no unique index of {db.name}.t" in key
    assert "%r" in like
