"""Flink SQL scripts as pipelines. The lake is held against what MySQL computes from the source."""

import importlib
import json
from datetime import time
from pathlib import Path
from types import SimpleNamespace

from harness.checks import Checker
from harness.environment import LOOPBACK, program
from harness.lakes import both_lakes
from harness.process import Process
from harness.servers import PASSWORD, USER

PROJECT = Path(__file__).parents[2]
CATALOGS = {
    "iceberg": "'type' = 'iceberg', 'catalog-type' = 'hadoop'",
    "paimon": "'type' = 'paimon'",
}


def use_script(pipeline, text):
    pipeline.file = pipeline.folder / "job.sql"
    pipeline.file.write_bytes(text.encode())
    pipeline.environment |= {"MYSQL_PWD": PASSWORD, "XDG_STATE_HOME": str(pipeline.folder)}


def connection(db):
    return {"hostname": LOOPBACK, "port": str(db.server.port), "username": USER}


def head(db, lake_kind):
    """Declares the catalog `lake`, and the table `mysql` for sources to be LIKE."""
    login = "".join(f"'{key}' = '{value}', " for key, value in connection(db).items())
    return f"""
        SET 'execution.checkpointing.interval' = '300ms';
        CREATE CATALOG lake WITH ({CATALOGS[lake_kind]}, 'warehouse' = 'lake');
        CREATE TABLE mysql (id BIGINT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'mysql-cdc',
          {login}'password' = '${{MYSQL_PWD}}', 'database-name' = '{db.name}');
    """


def analyze(folder, *arguments):
    command = [program("cdclake-analyze"), "--budget", "5min", *arguments]
    environment = {"MYSQL_PWD": PASSWORD, "HOME": str(folder), "XDG_STATE_HOME": str(folder)}
    return Process(command, folder / f"analyze-{arguments[-2]}", environment).wait()


def test_the_example_saved_on_windows(db, pipeline, lake_kind):
    db.script(
        "CREATE TABLE orders (note TEXT, id BIGINT PRIMARY KEY, placed_at DATETIME(3) NOT NULL,"
        " customer_id INT, total DECIMAL(10, 2), status VARCHAR(16))",
        "CREATE VIEW wanted AS SELECT id, customer_id, total, status, placed_at,"
        " DATE(placed_at) AS placed_on FROM orders WHERE status <> 'cancelled'",
    )
    db.fill(
        "orders",
        300,
        "'undeclared', n, TIMESTAMP '2025-01-01 00:00:00.125' + INTERVAL n * 17 MINUTE, n % 7,"
        " n / 4, ELT(1 + n % 4, 'paid', 'cancelled', 'new')",
    )
    text = (PROJECT / "share/examples/orders-by-day.sql").read_text()
    text = text.replace("3306", str(db.server.port)).replace("'shop'", f"'{db.name}'")
    text = text.replace("'cdc'", f"'{USER}'").replace(CATALOGS["iceberg"], CATALOGS[lake_kind])
    use_script(pipeline, "\ufeff" + text.rstrip(";\n").replace("\n", "\r\n"))
    table = pipeline.lake.table("sales", "orders_by_day")

    assert [it["name"] for it in pipeline.report("validate")["tables"]] == [f"{db.name}.orders"]
    pipeline.sync()
    db.script(
        "UPDATE orders SET placed_at = placed_at + INTERVAL 1 DAY WHERE id % 5 = 0",
        "UPDATE orders SET status = IF(status = 'paid', 'cancelled', 'paid') WHERE id % 3 = 0",
        "DELETE FROM orders WHERE id % 11 = 0",
        "ALTER TABLE orders ADD extra INT",
        "INSERT INTO orders VALUES ('x', 1000, '1969-12-31 23:59:59.999', 1, 1, 'paid', 1)",
    )
    pipeline.sync()
    table.assert_holds(pipeline.source("wanted"))
    assert sorted(table.key()) == ["id", "placed_on"]
    assert table.types()["customer_id"] == "long"
    assert len({file.partition for file in table.files()}) >= 5

    pipeline.launch("verify").wait()
    assert pipeline.status("orders")["phase"] == "streaming"
    checker = Checker(pipeline.folder, pipeline.file)
    checker.environment |= pipeline.environment
    assert [it["name"] for it in checker.report()["tables"]] == [f"{db.name}.orders"]
    advice = json.loads(analyze(pipeline.folder, "--json", pipeline.file).output)
    assert [it["name"] for it in advice["tables"]] == [f"{db.name}.orders"]
    assert not any(PASSWORD in process.log + process.output for process in pipeline.processes)


@both_lakes
def test_a_statement_set_with_shards_metadata_and_time_zones(db, pipeline, lake_kind):
    for name in ("part_1", "part_2", "part_x"):
        db.create(name, rows=20)
    db.script(
        "CREATE TABLE Events (id INT PRIMARY KEY, flag TINYINT(1), sent TIMESTAMP NULL)",
        "INSERT INTO Events VALUES (1, 1, FROM_UNIXTIME(1700000000)), (2, 0, NULL)",
        "CREATE VIEW parts AS "
        + " UNION ALL ".join(
            f"SELECT '{name}' AS shard, id, v * 2 AS twice,"
            f" '{db.name}.{name}' AS _source_table FROM {name}"
            for name in ("part_1", "part_2")
        ),
        "CREATE VIEW clocks AS SELECT id, CAST(sent + INTERVAL 8 HOUR AS DATETIME) AS wall,"
        " CAST(DATE(sent + INTERVAL 1 HOUR) AS CHAR) AS day FROM Events WHERE flag",
    )
    script = """
        SET 'table.local-time-zone' = 'Europe/Paris';
        CREATE TABLE zoned WITH ('server-time-zone' = 'Asia/Shanghai') LIKE mysql;
        CREATE TABLE parts (v INT, shard STRING METADATA FROM 'table_name' VIRTUAL,
          twice AS v * 2, seen AS PROCTIME()) WITH ('table-name' = 'part_[0-9]+') LIKE zoned;
        CREATE TABLE events (flag BOOLEAN, sent TIMESTAMP(0)) WITH ('table-name' = 'events')
          LIKE zoned;
        CREATE TABLE lake.ods.parts (shard STRING, id BIGINT, twice INT, PRIMARY KEY (shard, id));
        CREATE TABLE lake.ods.clocks (id BIGINT PRIMARY KEY, wall TIMESTAMP(0), `day` STRING);
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO lake.ods.parts (id, twice, shard) SELECT id, twice, shard FROM parts;
          INSERT INTO lake.ods.clocks
            SELECT id, sent, FROM_UNIXTIME(1700000000, 'yyyy-MM-dd') FROM events WHERE flag;
        END;
    """
    use_script(pipeline, head(db, lake_kind) + script)
    pipeline.sync()
    db.script(
        "DELETE FROM part_1 WHERE id < 5",
        "UPDATE part_2 SET v = -v WHERE id > 10",
        "UPDATE Events SET flag = 1, sent = FROM_UNIXTIME(1700000001) WHERE id = 2",
    )
    pipeline.sync()
    for name in ("parts", "clocks"):
        pipeline.lake.table("ods", name).assert_holds(pipeline.source(name))


@both_lakes
def test_times_of_day_and_geometry(db, pipeline, lake_kind):
    db.script(
        "CREATE TABLE t (id INT PRIMARY KEY, opens TIME(3), spot POINT)",
        "INSERT INTO t VALUES (1, '01:02:03.456', POINT(1, 2)), (2, NULL, NULL)",
    )
    script = """
        CREATE TABLE t (opens TIME(3), spot BYTES) WITH ('table-name' = 't') LIKE mysql;
        CREATE TABLE lake.ods.t LIKE t (EXCLUDING OPTIONS);
        INSERT INTO lake.ods.t SELECT * FROM t;
    """
    use_script(pipeline, head(db, lake_kind) + script.replace("BYTES", "STRING"))
    assert "spot holds bytes or geometry" in pipeline.launch("validate").wait(2).log
    use_script(pipeline, head(db, lake_kind) + script)
    pipeline.sync()
    db.sql("INSERT INTO t VALUES (3, '23:59:59.999', NULL)")
    pipeline.sync()
    rows = pipeline.lake.table("ods", "t").rows()
    early, late = {
        "iceberg": (time(1, 2, 3, 456_000), time(23, 59, 59, 999_000)),
        "paimon": (3_723_456, 86_399_999),  # Its reader gives milliseconds.
    }[lake_kind]
    assert {row["id"]: row["opens"] for row in rows.as_dicts()} == {1: early, 2: None, 3: late}
    assert set(rows.column("spot")) == set(pipeline.source("t").column("spot"))


def test_a_join_is_refused_with_its_line(db, pipeline):
    script = head(db, "iceberg") + "CREATE TABLE lake.d.t (id BIGINT PRIMARY KEY);\n"
    script += "INSERT INTO lake.d.t SELECT a.id FROM mysql a\nJOIN mysql b ON a.id = b.id"
    use_script(pipeline, script)
    log = pipeline.launch("validate").wait(2).log
    assert f"line {len(script.splitlines())}, column 1: a join is not supported" in log


@both_lakes
def test_the_benchmarks_scripts(db, pipeline, lake_kind, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "tests/bench")
    flink, lakes, workload = map(importlib.import_module, ("flink", "lakes", "workload"))
    monkeypatch.setattr(workload, "DATABASE", db.name)
    monkeypatch.setattr(workload, "TABLE", f"{db.name}.{workload.NAME}")
    monkeypatch.setattr(flink, "compile_runner", lambda _: "")
    source = SimpleNamespace(login=connection(db) | {"password": PASSWORD}, tls=True)
    peer = flink.Flink(pipeline.folder / "peer", lakes.LAKES[lake_kind], source)
    peer._run = lambda _name, startup, *_: use_script(
        pipeline, flink.mirror_script(peer.lake, peer.login | startup)
    )
    pipeline.configure(sink={"catalog.properties.warehouse": str(peer.lake.warehouse)})
    work = workload.Workload(1000)
    with db.session() as session:
        session.script(*list(work.fill())[1:])

    peer.load()
    pipeline.launch("run").wait()
    start = db.value("SELECT @@gtid_executed")
    db.script(*work.backlog())
    peer.catch_up(start, work)
    pipeline.sync()
    pipeline.assert_exact(workload.NAME)


def test_what_the_analyzer_emits(db, pipeline):
    odd = "it: a.b, ${HOME}"
    db.create(odd, rows=5)
    db.script(
        "CREATE TABLE kinds (a INT, b VARCHAR(9), tiny TINYINT, big BIGINT UNSIGNED, f FLOAT,"
        " price DECIMAL(9, 2), born DATE, seen DATETIME(6), sent TIMESTAMP(3) NULL, raw BLOB,"
        " doc JSON, mood ENUM('up', 'down'), spot POINT, PRIMARY KEY (b, a))",
        "INSERT INTO kinds VALUES (1, 'é', -3, 18446744073709551615, 0.1, 1.25, '2024-02-29',"
        " '2024-01-01 01:02:03.456789', '2024-01-01 01:02:03.456', 0x00ff, '{\"a\": 1}', 'up',"
        " ST_GeomFromText('POINT(1 2)', 4326))",
    )
    pipeline.configure(source={"password": "${MYSQL_PWD}"})
    use_script(pipeline, analyze(pipeline.folder, "--emit", "flink-sql", pipeline.file).output)
    pipeline.sync()
    db.sql("INSERT INTO kinds (a, b) VALUES (2, '')")
    pipeline.sync()
    pipeline.assert_exact("kinds")
    assert {it["name"]: it["phase"] for it in pipeline.report()["tables"]} == {
        f"{db.name}.{name}": "streaming" for name in (odd, "kinds")
    }
    assert "NOT carried over" in analyze(pipeline.folder, "--emit", "yaml", pipeline.file).output
