"""`cdclake verify` finds every real difference, and raises no false alarm."""

import contextlib
import json
import time
from random import Random

import pyarrow as pa
import pytest

import values_data as data
from harness.lakes import both_lakes, lakes
from harness.servers import USER
from harness.workload import Bank, Writers, change_every_way, churn
from test_memory import MIB, OVERHEAD
from test_values import create

KINDS = ("missing", "extra", "different", "duplicate", "unsettled")
SERVERS = [
    "mysql-8.4",
    *(
        pytest.param(kind, marks=pytest.mark.slow)
        for kind in ("mysql-5.7", "mysql-8.0 no-gtid", "mysql-9", "mariadb")
    ),
]


class Verdict:
    """The JSON report of one run, by table name."""

    def __init__(self, pipeline, *options, status, tables=()):
        run = pipeline.launch("verify", "--json", *options, tables=tables).wait(status)
        report = json.loads(run.output)
        self.tables = {entry["name"].split(".", 1)[1]: entry for entry in report["tables"]}
        self.findings = report["findings"]

    def outcomes(self):
        return {name: entry["outcome"] for name, entry in self.tables.items()}

    def counts(self, table, part="differences"):
        return {kind: count for kind in KINDS if (count := self.tables[table][part][kind])}

    def keys(self, table, part="differences"):
        return [
            (entry["kind"], *entry["key"].values(), *entry["columns"])
            for entry in self.tables[table][part]["keys"]
        ]

    def finding(self, name):
        (found,) = [finding for finding in self.findings if finding["id"] == name]
        return found


def unlogged(db, *statements):
    with db.session() as session:
        session.script("SET sql_log_bin = 0", *statements)


def damage(db):
    """One difference of each kind in a table `t` that holds the ids 1 to 100 at least."""
    unlogged(
        db,
        "UPDATE t SET v = -1 WHERE id = 20",
        "DELETE FROM t WHERE id = 30",
        "INSERT INTO t (id, v) VALUES (-40, 1)",
    )


DAMAGE = [("missing", "-40"), ("extra", "30"), ("different", "20", "v")]


@both_lakes
def test_names_the_differing_keys_and_columns_in_a_lake_that_lags(db, pipeline):
    pipeline.configure(source={"scan.incremental.snapshot.chunk.size": 200})
    db.create("t", 5000)
    db.create("same", 10)
    db.create("empty")
    db.sql(
        "CREATE TABLE wide (a VARCHAR(9), b VARBINARY(4), c DATETIME(3), d DECIMAL(30, 2),"
        " f FLOAT, j JSON, n INT, PRIMARY KEY (a, b, c, d))"
    )
    db.fill("wide", 300, "CONCAT('é', n), x'00ff', '2020-01-02 03:04:05.6', -n, 0.1, '[1]', 0")
    pipeline.sync()
    assert set(Verdict(pipeline, status=0).outcomes().values()) == {"equal"}

    change_every_way(db)
    change_every_way(db, "same")
    db.sql("UPDATE t SET v = 0 WHERE id = 50")
    damage(db)
    unlogged(
        db,
        "UPDATE t SET v = 1 WHERE id = 50",  # After a change that the lake has yet to get.
        "UPDATE t SET v = 1 WHERE id = 60",  # And before one.
        "UPDATE wide SET f = 0.10000001, n = NULL WHERE a = 'é7'",
        "UPDATE wide SET a = 'É8' WHERE a = 'é8'",
    )
    db.sql("UPDATE t SET v = 2 WHERE id = 60")

    verdict = Verdict(pipeline, status=1)
    assert verdict.outcomes() == {
        "empty": "equal",
        "same": "equal",
        "t": "different",
        "wide": "different",
    }
    assert verdict.keys("t") == [*DAMAGE, ("different", "50", "v"), ("different", "60", "v")]
    assert (verdict.tables["t"]["rows"], verdict.tables["t"]["lake_rows"]) == (5000, 5000)
    rest = ("0x00ff", "2020-01-02 03:04:05.600")
    assert [key[:3] + (key[3][:23],) + key[4:] for key in verdict.keys("wide")] == [
        ("missing", "É8", *rest, "-8.00"),
        ("extra", "é8", *rest, "-8.00"),
        ("different", "é7", *rest, "-7.00", "f", "n"),
    ]
    text = pipeline.launch("verify", tables=["t"]).wait(1).output
    assert "1 missing, 1 extra, 3 different" in text
    assert "id=20  in v" in text
    assert "wide" not in text
    assert "has no table" in pipeline.launch("verify", tables=["nil"]).wait(2).error


@pytest.mark.parametrize("server", SERVERS, indirect=True)
def test_every_type_is_equal_by_every_path_until_one_value_is_not(db, pipeline):
    db.sql("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'")
    groups = {
        "numbers": data.integers() | data.fractions(Random(1)),
        "times": data.times(),
        "strings": data.strings() | data.shapes() | data.labels(),
    }
    for table, columns in groups.items():
        create(db, table, columns)
    pipeline.sync()
    for table in groups:
        db.sql(f"UPDATE {table} SET id = id + 10000 WHERE id % 2 = 0")
    Verdict(pipeline, status=0)

    expected = {}
    for table, columns in groups.items():
        names = [f"c{number}" for number in range(len(columns))]
        row = pipeline.table(table).rows()
        (values,) = [values for values in row.rows if values[0] == 1]
        nulled = [name for name, value in zip(names, values[1:], strict=True) if value is not None]
        unlogged(db, f"UPDATE {table} SET {' = NULL, '.join(names)} = NULL WHERE id = 1")
        expected[table] = [("different", "1", *nulled)]
    verdict = Verdict(pipeline, status=1)
    assert {table: verdict.keys(table) for table in groups} == expected


@lakes("iceberg", "paimon fixed", slow=["iceberg equality", "paimon dynamic"])
def test_finds_and_repairs_what_another_writer_did_to_the_lake(db, pipeline):
    db.create("t", 100)
    pipeline.sync()
    pipeline.table("t").edit(upserts=[[20, -1], [200, 1]], deletes=[[30, 30]])
    found = [("missing", "30"), ("extra", "200"), ("different", "20", "v")]
    assert Verdict(pipeline, status=1).keys("t") == found

    verdict = Verdict(pipeline, "--repair", status=0)
    assert verdict.outcomes() == {"t": "repaired"}
    assert verdict.keys("t", "before_repair") == found
    pipeline.assert_exact("t")
    status = pipeline.status("t")
    assert (status["reloads"], status["reread_keys"]) == (0, 3)


@lakes(slow=["iceberg jdbc"])
def test_finds_and_repairs_a_key_that_the_lake_holds_twice(db, pipeline):
    db.create("t", 10)
    pipeline.sync()
    table = pipeline.table("t").load()
    table.append(pa.Table.from_pylist([{"id": 7, "v": 7}], table.schema().as_arrow()))
    assert Verdict(pipeline, status=1).keys("t") == [("duplicate", "7")]
    Verdict(pipeline, "--repair", status=0)
    pipeline.assert_exact("t")


@pytest.mark.parametrize("server", SERVERS, indirect=True)
def test_under_writes_it_reports_the_damage_and_nothing_else(db, pipeline):
    pipeline.configure(source={"scan.incremental.snapshot.chunk.size": 50, "server-id": 4711})
    db.create("t", 2000)
    bank = Bank(db, 500)
    engine = pipeline.start(loaded=["t", "accounts"])
    with Writers(db, churn("t", range(1900, 2010))), Writers(db, bank.step):
        Verdict(pipeline, status=0)
        damage(db)
        verdict = Verdict(pipeline, status=1)
        assert verdict.outcomes() == {"accounts": "equal", "t": "different"}
        assert verdict.keys("t") == DAMAGE
        assert Verdict(pipeline, "--repair", status=0).keys("t", "before_repair") == DAMAGE
        assert engine.log.count("streaming from") == 1
        engine.stop()
        Verdict(pipeline, status=0)
    pipeline.sync()
    pipeline.assert_exact("t", "accounts")


@pytest.mark.parametrize("image", ["MINIMAL", pytest.param("NOBLOB", marks=pytest.mark.slow)])
def test_partial_images_of_hot_keys_raise_no_alarm(db, pipeline, image):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, note TEXT, w INT DEFAULT 5)")
    db.fill("t", 200, "n, n, 'note', n")
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    pipeline.sync()
    engine = pipeline.start()
    move = churn("t", range(150, 210))

    def step(session, chance):
        session.sql(f"SET binlog_row_image = {image}")
        session.sql("UPDATE t SET v = v + 1 WHERE id = 1")
        move(session, chance)

    with Writers(db, step):
        Verdict(pipeline, status=0)
        damage(db)
        assert Verdict(pipeline, status=1).keys("t") == DAMAGE
    engine.stop()


@pytest.mark.slow
def test_a_partial_json_update_leaves_only_its_own_key_unsettled(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, j JSON)")
    db.fill("t", 100, "n, n, JSON_OBJECT('a', 1, 'b', REPEAT('b', 200))")
    pipeline.sync()
    db.sql("SET binlog_row_value_options = PARTIAL_JSON")
    db.sql("UPDATE t SET j = JSON_REPLACE(j, '$.a', 2) WHERE id = 5")
    damage(db)
    assert Verdict(pipeline, status=1).keys("t") == [*DAMAGE, ("unsettled", "5")]


def test_a_cascade_explains_only_what_a_cascade_can_do(db, pipeline):
    db.create("parent", 100)
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, p INT, FOREIGN KEY (p) REFERENCES parent (id)"
        " ON DELETE CASCADE ON UPDATE CASCADE)"
    )
    db.fill("t", 100, "n, n, n")
    pipeline.configure(source={"tables": f"{db.name}.t"}, pipeline={"checkpoint.interval": "1h"})
    pipeline.sync()
    db.script("DELETE FROM parent WHERE id = 1", "UPDATE parent SET id = 200 WHERE id = 2")
    verdict = Verdict(pipeline, status=1)
    assert verdict.outcomes() == {"t": "unverified"}
    assert "cascade" in verdict.finding("keys-unsettled")["evidence"]

    damage(db)
    assert Verdict(pipeline, status=1).keys("t") == [
        DAMAGE[0],
        DAMAGE[2],
        ("unsettled", "1"),
        ("unsettled", "2", "p"),
        ("unsettled", "30"),
    ]
    engine = pipeline.start()
    db.sql("DELETE FROM parent WHERE id = 3")
    assert Verdict(pipeline, status=1).keys("t") == DAMAGE
    engine.stop()


@pytest.mark.slow
def test_steady_cascades_raise_no_alarm_and_hide_no_damage(db, pipeline):
    db.create("parent", 300)
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, p INT, FOREIGN KEY (p) REFERENCES parent (id)"
        " ON DELETE CASCADE ON UPDATE CASCADE)"
    )
    db.fill("t", 3000, "n, n, IF(n <= 100, NULL, 1 + n % 300)")
    engine = pipeline.start(loaded=["parent", "t"])
    with Writers(db, churn("parent", range(1, 400)), count=1, pause=0.02):
        Verdict(pipeline, status=0)
        unlogged(db, "UPDATE t SET v = -1 WHERE id = 20", "DELETE FROM t WHERE id = 30")
        keys = Verdict(pipeline, status=1).keys("t")
        assert keys in ([DAMAGE[1], DAMAGE[2]], [DAMAGE[2], ("unsettled", "30")])
        Verdict(pipeline, "--repair", status=0)
    engine.stop()


def test_what_cannot_be_compared_is_no_success(db, pipeline):
    for table in ("altered", "truncated", "dropped", "fine"):
        db.create(table, 5)
    db.sql("ALTER TABLE altered ADD old INT DEFAULT 1, ADD wide BIGINT DEFAULT 2")
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    pipeline.sync()
    db.sql("CREATE TABLE new (name CHAR(3) PRIMARY KEY)")
    db.create("_fine_old", 5)
    db.script(
        "ALTER TABLE altered DROP old, MODIFY wide INT",
        "TRUNCATE truncated",
        "DROP TABLE dropped",
        "CREATE INDEX by_v ON fine (v)",
        "UPDATE fine SET v = 0",
    )
    verdict = Verdict(pipeline, status=1)
    assert verdict.outcomes() == dict.fromkeys(
        ("altered", "dropped", "new", "truncated"), "unverified"
    ) | {"fine": "equal"}
    assert "TRUNCATE" in verdict.finding("keys-unsettled")["evidence"]

    engine = pipeline.start(loaded=["new"])
    db.sql("ALTER TABLE fine ADD more INT DEFAULT 3")
    verdict = Verdict(pipeline, status=0)
    assert verdict.outcomes()["dropped"] == "dropped"
    assert verdict.finding("columns-not-in-source")["evidence"].endswith(": old")
    engine.stop()


def kill_idle_sessions(db):
    for (number,) in db.sql(
        "SELECT id FROM information_schema.PROCESSLIST WHERE user = %s AND command = 'Sleep'", USER
    ):
        db.sql("KILL %s", number)


UPHEAVALS = {
    "add": lambda db: db.sql("ALTER TABLE t ADD w INT DEFAULT 4 FIRST"),
    "drop": lambda db: db.sql("ALTER TABLE t DROP v"),
    "retype": lambda db: db.sql("ALTER TABLE t MODIFY id BIGINT"),
    "truncate": lambda db: db.sql("TRUNCATE t"),
    "statement": lambda db: db.script("SET binlog_format = STATEMENT", "UPDATE t SET v = -v"),
    "cut": kill_idle_sessions,
}


@pytest.mark.slow
@pytest.mark.parametrize("upheaval", UPHEAVALS)
def test_an_upheaval_in_mid_sweep_raises_no_alarm(db, pipeline, upheaval):
    db.create("t", 3000)
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    engine = pipeline.start(loaded=["t"])
    pipeline.configure(source={"scan.snapshot.max-rows-per-second": 1000})
    before = db.server.counter("Com_stmt_execute")
    run = pipeline.launch("verify")
    run.wait_until(lambda: db.server.counter("Com_stmt_execute") > before, "the first chunk")
    UPHEAVALS[upheaval](db)
    db.sql("DELETE FROM t WHERE id % 100 = 0")
    assert run.is_running
    assert run.wait(0).output.splitlines()[0].endswith("rows, equal")
    engine.stop()


@pytest.mark.slow
def test_a_paused_engine_is_neither_resumed_nor_waited_for(db, pipeline):
    db.create("t", 5)
    engine = pipeline.start(loaded=["t"])
    pipeline.launch("pause").wait()
    db.sql("TRUNCATE t")
    pipeline.launch("verify").wait(1, timeout=30)
    assert "paused" in Verdict(pipeline, "--repair", status=1).finding("not-repaired")["evidence"]
    assert "resumed" not in engine.log
    engine.stop()


@pytest.mark.slow
def test_a_purged_binlog_leaves_differences_unsettled(own_server, make_pipeline):
    db = own_server().create_database()
    db.create("t", 5)
    db.create("idle", 5)
    pipeline = make_pipeline(db)
    pipeline.sync()
    db.sql("UPDATE t SET v = 0 WHERE id = 1")
    db.server.purge_binlogs()
    verdict = Verdict(pipeline, status=1)
    assert verdict.outcomes() == {"idle": "equal", "t": "unverified"}
    assert "purged" in verdict.finding("keys-unsettled")["evidence"]
    Verdict(pipeline, "--repair", status=0)
    pipeline.assert_exact("t")


@pytest.mark.slow
def test_counts_all_of_more_differences_than_memory_holds(db, make_pipeline):
    rows = 1_000_000
    db.create("t", rows)
    pipeline = make_pipeline(db, build="release", pipeline={"memory-limit": "16MiB"})
    pipeline.sync()
    unlogged(db, "UPDATE t SET v = 0 WHERE id > 1", "DELETE FROM t WHERE id = 1")
    run = pipeline.launch("verify")
    peaks = []
    with contextlib.suppress(TypeError):  # A process that has ended shows no memory.
        while run.is_running:
            peaks.append(run.peak_memory())
            time.sleep(0.01)
    run.wait(1)
    assert peaks[-1] <= 16 * MIB + OVERHEAD
    verdict = Verdict(pipeline, status=1)
    assert verdict.counts("t") == {"extra": 1, "different": rows - 1}
    assert verdict.keys("t")[0] == ("extra", "1")
    assert [key[2:] for key in verdict.keys("t")[1:]] == [("v",)] * 100
    Verdict(pipeline, "--repair", status=0)
    pipeline.assert_exact("t")


@pytest.mark.slow
def test_many_lagging_tables_share_their_readings_of_the_binlog(db, pipeline):
    tables = [f"t{number}" for number in range(70)]
    for table in tables:
        db.create(table, 10)
    pipeline.sync()
    for table in tables:
        change_every_way(db, table)
    before = db.server.counter("Connections")
    assert Verdict(pipeline, status=0).outcomes() == dict.fromkeys(tables, "equal")
    assert db.server.counter("Connections") - before < 20
