"""Real Flink CDC runs what `cdclake export-flink` prints, on tables that cdclake began."""

import random
import re

import pytest

import values_data
from harness.catalog_lake import CatalogPipeline
from harness.catalog_servers import HiveServer, RestServer
from harness.handover import await_rows, export, running
from harness.lakes import both_lakes, lakes
from harness.minio import ACCESS_KEY, SECRET_KEY
from harness.rows import Rows
from harness.s3_lake import S3Pipeline
from harness.workload import Writers, change_every_way, churn

pytestmark = pytest.mark.timeout(900)

ROWS = 60
# Flink fails on days that the calendar lacks.
BEYOND_FLINK = re.compile("02-31|1900-02-29")
USUAL_TYPES = re.compile(
    r"(TINY|SMALL|MEDIUM|BIG)?INT( UNSIGNED)?|TINYINT\(1\)|YEAR|BIT\((1|7|17|64)\)"
    r"|FLOAT(\(7,2\))?|DOUBLE|DECIMAL\((20,2|38,30|65,30)\)|DECIMAL\(45,3\) ZEROFILL"
    r"|DATE|(TIME|DATETIME|TIMESTAMP)\([036]\)|CHAR\(10\)|VARCHAR\(63\)|VARCHAR\(4\) CHARSET gbk"
    r"|BINARY\(4\)|VARBINARY\(256\)|TINYTEXT|TINYBLOB|ENUM\('a.*|SET\('a.*|JSON|GEOMETRY|POINT"
)


def every_type():
    labels = ["a'b", "c\\d", "e,f", "", " j", "é"]
    documents = ['{"b": [1, 2.5, null], "a": {"é\\\\n": true}}', "[]", '"x"', "-9007199254740993"]
    columns = values_data.integers() | values_data.fractions(random.Random(1))
    columns |= values_data.times() | values_data.strings() | values_data.shapes()
    columns |= {
        values_data.listing("ENUM", labels): range(len(labels) + 1),
        values_data.listing("SET", labels[:2]): range(4),
        "JSON": values_data.quoted(*documents),
    }
    for digits in range(7):
        columns[f"TIME({digits})"] += ["'-00:00:01'", "'09:59:59'", "'10:00:00'"]
    return {
        kind: [str(value) for value in values if not BEYOND_FLINK.search(str(value))] + ["NULL"]
        for kind, values in columns.items()
    }


class Kinds:
    """The table `kinds`, with a column of each type."""

    def __init__(self, database, columns):
        self._columns = list(columns.values())
        declared = ", ".join(f"c{index} {kind} NULL" for index, kind in enumerate(columns))
        database.sql(f"CREATE TABLE kinds (id INT PRIMARY KEY, {declared})")
        self.write_every_value(database, first=0)

    def _write(self, session, key, turn):
        values = ", ".join(values[turn % len(values)] for values in self._columns)
        session.script("SET sql_mode = '', time_zone = '+00:00'")
        session.sql(f"REPLACE INTO kinds VALUES ({key}, {values})")

    def write_every_value(self, session, first):
        for turn in range(max(map(len, self._columns))):
            self._write(session, first + turn, turn)

    def step(self, session, chance):
        self._write(session, chance.randrange(ROWS), chance.randrange(1000))
        session.sql("DELETE FROM kinds WHERE id = %s", chance.randrange(2 * ROWS))


def create_parts(database):
    database.sql(
        "CREATE TABLE parts (id INT PRIMARY KEY, v INT, region VARCHAR(9) NOT NULL DEFAULT 'r0',"
        " seen DATETIME NOT NULL DEFAULT '2024-01-01')"
    )
    database.fill("parts", ROWS, "n, n, CONCAT('r', n % 3), '2024-01-01' + INTERVAL n % 2 DAY")


def move_a_part(session, chance):
    session.sql(
        "UPDATE parts SET region = %s, seen = %s WHERE id = %s",
        *(f"r{chance.randrange(3)}", f"2024-01-0{chance.randint(1, 2)}", chance.randrange(ROWS)),
    )


def flink_commits(table):
    return sum(snapshot.phase is None for snapshot in table.commits())


def equality_deletes(table):
    return int(table.load().current_snapshot().summary["total-equality-deletes"])


def round_trip(db, pipeline, flink, lake_kind, columns):
    kinds = Kinds(db, columns)
    create_parts(db)
    db.create("idle", rows=ROWS)
    terms = "region" if "paimon" in lake_kind else "region,day(seen)"
    pipeline.configure(sink={"partition.key": f"{db.name}.parts:{terms}"})
    names = ("kinds", "parts", "idle")
    steps = (kinds.step, move_a_part, move_a_part, churn("parts", range(ROWS)))

    def workload(seed):
        return Writers(db, lambda s, chance: chance.choice(steps)(s, chance), seed, pause=0.03)

    with workload(seed=1):
        engine = pipeline.start(loaded=names)
        loaded = len(pipeline.table("parts").commits())
        engine.wait_until(lambda: len(pipeline.table("parts").commits()) > loaded + 1, "commits")
        assert "the engine is running" in export(pipeline, status=1).error
        engine.stop()
        script = export(pipeline).output
    with running(flink, script) as job:
        with workload(seed=2):
            kinds.write_every_value(db, first=1000)
            change_every_way(db, "idle")
            job.checkpoint()
        await_rows(job, pipeline, {name: pipeline.source(name) for name in names})
        assert all(flink_commits(pipeline.table(name)) for name in names)
        assert "--adopt" in export(pipeline, status=1).log
        with workload(seed=3):
            job.stop()
            engine = pipeline.launch("run", "--adopt", "position")
            engine.wait_for_log("streaming from")
            engine.wait_until(
                lambda: all(pipeline.table(name).commits()[-1].phase for name in names), "adoption"
            )
    if lake_kind == "iceberg":  # pyiceberg can read the tables only after that.
        engine.wait_until(
            lambda: not any(equality_deletes(pipeline.table(name)) for name in names),
            "Flink's deletes to be converted",
        )
    engine.stop()
    pipeline.sync()
    pipeline.lake.has_equality_deletes = "equality" in lake_kind
    pipeline.assert_exact(*names)
    assert pipeline.reloads() == dict.fromkeys(names, 0)


@pytest.fixture(scope="module")
def eastern_server(servers):
    """Flink CDC's SQL connector shifts timestamps by the server's zone."""
    started = servers.start(options=["--default-time-zone=+05:30"])
    yield started
    started.destroy()


@lakes("iceberg", slow=["paimon"])
def test_cdclake_then_flink_then_cdclake(eastern_server, make_pipeline, flink, lake_kind):
    db = eastern_server.create_database()
    usual = {kind: values for kind, values in every_type().items() if USUAL_TYPES.fullmatch(kind)}
    round_trip(db, make_pipeline(db), flink, lake_kind, usual)


@pytest.mark.slow
@lakes("iceberg equality jdbc", "paimon dynamic")
def test_every_width_of_every_type(db, pipeline, flink, lake_kind):
    round_trip(db, pipeline, flink, lake_kind, every_type())


def reference_rows(make_pipeline, db, configure, names):
    """What cdclake itself makes of the source as it is now."""
    reference = make_pipeline(db)
    configure(reference)
    reference.sync()
    return [reference.table(name).rows() for name in names]


@pytest.mark.slow
@lakes("iceberg", "paimon fixed")
def test_keys_routes_and_transforms(db, make_pipeline, flink):
    def configure(pipeline):
        pipeline.configure(
            source={
                "treat-tinyint1-as-boolean.enabled": True,
                "dates-as-string.columns": f"{db.name}.odd:born,sent",
            },
            pipeline={"local-time-zone": "Asia/Shanghai"},
            route=[
                {"source-table": f"{db.name}.shard_[0-9]", "sink-table": f"{db.name}.merged"},
                {"source-table": f"{db.name}.by_unique", "sink-table": f"{db.name}.it's renamed"},
            ],
            transform=[
                {
                    "source-table": f"{db.name}.made",
                    "projection": r"\*, CAST(seen AS DATE) AS dt, CONCAT(tag, '-', v) AS label,"
                    " v <> 3 AS other, tag = 'a' AS is_a, DATE_FORMAT(sent, 'HH:mm') AS clock,"
                    " CASE WHEN v BETWEEN 2 AND 4 THEN -v ELSE v * (id + 1) END AS sum,"
                    " UPPER(span) AS length, __table_name__ AS origin",
                    "filter": "NOT v IN (101, 9) AND (id < 100 OR tag IS NOT NULL)",
                    "primary-keys": "id, dt",
                    "partition-keys": "dt",
                }
            ],
        )

    for shard in (1, 2, 3):
        db.create(f"shard_{shard}", rows=12)
    db.script(
        "ALTER TABLE shard_3 MODIFY v BIGINT, ADD extra DATE DEFAULT '2024-02-29'",
        "CREATE TABLE by_unique (id INT NOT NULL UNIQUE, v INT)",
        "CREATE TABLE odd (id INT, v INT, at TIME(2) DEFAULT '-1:2:3', flag TINYINT(1) DEFAULT 5,"
        " born DATE DEFAULT '0044-03-15', sent TIMESTAMP(2) DEFAULT '2024-01-01 01:02:03.4',"
        " PRIMARY KEY (id, at))",
        "CREATE TABLE made (id INT PRIMARY KEY, v INT, tag CHAR(3), span TIME DEFAULT '100:0:0',"
        " seen DATETIME DEFAULT '1969-07-20 20:17:00', sent TIMESTAMP DEFAULT '2024-01-01')",
        "INSERT INTO by_unique SELECT * FROM shard_1",
        "INSERT INTO odd (id, v) SELECT * FROM shard_1",
        "INSERT INTO made (id, v) SELECT * FROM shard_1",
    )
    pipeline = make_pipeline(db)
    configure(pipeline)
    pipeline.sync()
    script = export(pipeline).output
    assert script.count("'mysql-cdc'") == 5, "like shards share a source"

    for table in ("shard_1", "shard_2", "shard_3", "by_unique", "odd", "made"):
        change_every_way(db, table)
    db.script(
        "UPDATE made SET seen = '2024-03-01 23:00:00', tag = 'a' WHERE id IN (7, 8)",
        "UPDATE made SET v = 3 WHERE id = 9",
    )
    names = ("merged", "it's renamed", "odd", "made")
    expected = reference_rows(make_pipeline, db, configure, names)
    with running(flink, script) as job:
        await_rows(job, pipeline, dict(zip(names, expected, strict=True)))
        committers = [it for it in job.rest()["vertices"] if "ommitter" in it["name"]]
        assert len(committers) == len(names), "a merged table has one sink"


@pytest.mark.slow
@both_lakes
def test_a_script_with_a_kept_column_beside_it(db, make_pipeline, flink, lake_kind):
    db.create("t", rows=12)
    db.script("ALTER TABLE t ADD gone VARBINARY(4) DEFAULT 'x', ADD at TIME DEFAULT '01:02:03'")
    plain = make_pipeline(db)
    plain.sync()
    db.sql("ALTER TABLE t DROP gone")
    plain.sync()

    def use_script(pipeline):
        pipeline.file = pipeline.folder / "job.sql"
        catalog = "'catalog-type' = 'hadoop'," * (lake_kind == "iceberg")
        pipeline.file.write_text(f"""
            SET 'pipeline.state-dir' = 'state';
            CREATE TABLE src (
              id BIGINT, v INT, `at` STRING, tb STRING METADATA FROM 'table_name',
              changed TIMESTAMP_LTZ(3) METADATA FROM 'op_ts', twice AS v * 2
            ) WITH (
              'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '{db.server.port}',
              'username' = 'cdc', 'password' = '${{CDC_PASSWORD}}',
              'database-name' = '{db.name}', 'table-name' = 't');
            CREATE CATALOG lake WITH ('type' = '{lake_kind}', {catalog} 'warehouse' = 'lake');
            CREATE TABLE lake.{db.name}.t (
              id BIGINT PRIMARY KEY NOT ENFORCED, twice BIGINT, words STRING, known BOOLEAN,
              due BIGINT);
            INSERT INTO lake.{db.name}.t SELECT id, twice,
              TRIM(LEADING '0' FROM SUBSTRING(`at` FROM 1 FOR 5)) || TRIM(tb)
                || CAST(POSITION(':' IN `at`) AS STRING), changed IS NOT NULL,
              EXTRACT(DAY FROM DATE '2024-01-31' + INTERVAL '1' DAY)
            FROM src WHERE `at` LIKE '0%' AND v IS DISTINCT FROM 102;""")

    scripted = make_pipeline(db)
    use_script(scripted)
    scripted.sync()
    assert "--format sql" in export(scripted, "yaml", status=2).error
    scripts = [export(pipeline).output for pipeline in (plain, scripted)]

    change_every_way(db)
    source = plain.source("t")
    kept = [(id_, v, b"x" if id_ > 6 else None, at) for id_, v, at in source.rows]
    expected = [Rows(["id", "v", "gone", "at"], kept)]
    expected += reference_rows(make_pipeline, db, use_script, ["t"])
    for pipeline, script, rows in zip((plain, scripted), scripts, expected, strict=True):
        with running(flink, script) as job:
            await_rows(job, pipeline, {"t": rows})


def continue_on_flink(db, pipeline, flink):
    db.create("t", rows=12)
    pipeline.sync()
    script = export(pipeline).output
    assert SECRET_KEY not in script
    script = script.replace("${secret_s3_access_key_id}", ACCESS_KEY)
    script = script.replace("${secret_s3_secret_access_key}", SECRET_KEY)
    flink.configure_clients(re.findall(r"^--   (flink\.hadoop\..*)$", script, re.MULTILINE))
    change_every_way(db)
    with running(flink, script) as job:
        await_rows(job, pipeline, {"t": pipeline.source("t")})
    return script


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mysql-5.7", "mysql-8.0 no-gtid", "mariadb"], indirect=True)
@lakes("iceberg")
def test_other_servers(db, pipeline, flink):
    script = continue_on_flink(db, pipeline, flink)
    assert ("gtid-set" in script) == ("5.7" in db.value("SELECT @@version"))


@pytest.mark.slow
@lakes("iceberg", "iceberg jdbc", "paimon", "iceberg rest", "iceberg hive", "paimon hive")
def test_other_catalogs_and_stores(db, tmp_path, references, minio, flink, lake_kind, cleanup):
    catalog = {"rest": RestServer, "hive": HiveServer}.get(lake_kind.split()[-1])
    arguments = (tmp_path, db, references, lake_kind, minio)
    if catalog:
        pipeline = CatalogPipeline(*arguments, cleanup.enter_context(catalog(minio)))
    else:
        pipeline = S3Pipeline(*arguments)
    cleanup.callback(pipeline.close)
    if catalog is not RestServer:
        keys = {"access-key-id": ACCESS_KEY, "secret-access-key": SECRET_KEY}
        pipeline.configure(sink={f"catalog.properties.s3.{k}": v for k, v in keys.items()})
    continue_on_flink(db, pipeline, flink)
