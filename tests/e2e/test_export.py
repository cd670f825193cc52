"""What `cdclake export-flink` prints and refuses. test_round_trip.py has Flink run its jobs."""

import re

import pytest

from harness.flink import PipelineParser
from harness.handover import export
from harness.lakes import both_lakes, iceberg_only, lakes, paimon_only
from harness.servers import PASSWORD
from harness.workload import change_every_way

slow = pytest.mark.slow
MOST_VALUES = (
    "CREATE TABLE kinds (id INT PRIMARY KEY, t0 TIME, t2 TIME(2), bits BIT(17), spot POINT,"
    " year YEAR, sent TIMESTAMP(6) NULL, label ENUM('a,b', 'c\\\\d'), fixed CHAR(4),"
    " big DECIMAL(45, 3) ZEROFILL)",
    "INSERT INTO kinds VALUES (1, '-838:59:59', '-00:00:01', 258,"
    " ST_GeomFromText('POINT(1 2)', 4326), 0, '2024-01-01 01:02:03.456789', 2, 'ab', 1.5)",
)


def obstacles(pipeline, form="sql"):
    """Each subject, without the database, with its text."""
    refused = export(pipeline, form, status=1)
    assert refused.output == "" and "no job is written" in refused.error
    found = re.findall(r" warning (?:db\w*\.)?([\w .]+): (.*)", refused.log)
    assert found, refused.log
    return dict(found)


def start_of(job):
    return re.findall(r"specific-offset\.gtid-set\W+([-0-9a-f:]+)", job)


def run_in_cdclake(make_pipeline, pipeline, job, name):
    """Loads a new lake by the exported job."""
    other = make_pipeline(pipeline.database)
    other.file = other.folder / name
    other.environment |= {"secret": PASSWORD, "XDG_STATE_HOME": str(other.folder)}
    job = job.replace(str(pipeline.folder), str(other.folder))
    other.file.write_text(re.sub(r".*scan\.startup.*\n", "", job))
    other.sync()
    return other


@iceberg_only
def test_all_tables_start_at_one_position(db, pipeline):
    for name in ("busy", "idle"):
        db.create(name, rows=10)
    assert "has not been loaded" in obstacles(pipeline)["idle"]
    pipeline.sync()
    change_every_way(db, "busy")
    position = db.server.gtids()
    pipeline.sync()
    assert pipeline.status("idle")["position"] != pipeline.status("busy")["position"]
    db.sql("DELETE FROM idle WHERE id = 1")
    assert start_of(export(pipeline).output) == [position] * 2

    db.sql("DELETE FROM busy WHERE id = 1")
    pipeline.launch("resync", tables=["busy"]).wait()
    db.sql("ALTER TABLE busy ADD w INT")
    found = obstacles(pipeline)
    assert "lacks changes" in found["idle"] and "ALTER TABLE follows" in found["busy"]
    pipeline.sync()
    assert start_of(export(pipeline).output) == [db.server.gtids()] * 2


@iceberg_only
def test_what_flink_would_get_wrong_is_refused_by_name(db, pipeline):
    db.script(
        *MOST_VALUES,
        "SET sql_mode = ''",
        "CREATE TABLE odd (id INT PRIMARY KEY, zero DATE NOT NULL, fine DATE NOT NULL, maybe DATE,"
        " label ENUM('a\\nb'), swedish CHAR(1) CHARSET swe7, sent TIMESTAMP NULL)",
        "INSERT INTO odd VALUES (1, '2024-00-01', '1970-01-01', 0, 1, 'a', 0)",
        "CREATE TABLE child (id INT PRIMARY KEY, CONSTRAINT up FOREIGN KEY (id)"
        " REFERENCES odd (id) ON DELETE CASCADE)",
        "CREATE TABLE floating (id DOUBLE PRIMARY KEY)",
        "CREATE TABLE keyless (v INT)",
    )
    db.create("liked", rows=1)
    db.create("dated", rows=1)
    pipeline.configure(
        transform=[
            {"source-table": f"{db.name}.liked", "filter": "CAST(v AS STRING) LIKE '^1'"},
            {"source-table": f"{db.name}.dated", "projection": "id, NULLIF(v, 0) AS v"},
        ]
    )
    pipeline.sync(status=1)
    both = {
        "odd.zero": "holds zero dates.*allow NULL",
        "odd.label": "line break.*rename it",
        "odd.swedish": "swe7.*utf8mb4",
        "child": r"up \(ON DELETE CASCADE.*tables.exclude",
        "floating": "no identifier fields",
        "keyless": "blocked.*primary key",
    }
    needs_sql = ["odd.sent", "dated"]
    needs_sql += [f"kinds.{name}" for name in ("t0", "t2", "bits", "spot", "label", "big")]
    for form, expected in {
        "sql": both | {"liked": "LIKE.*--format yaml"},
        "yaml": both | dict.fromkeys(needs_sql, "--format sql"),
    }.items():
        found = obstacles(pipeline, form)
        assert found.keys() == expected.keys()
        for subject, pattern in expected.items():
            assert re.search(pattern, found[subject]), found[subject]


@both_lakes
def test_cdclake_runs_the_script_to_the_same_values(db, pipeline, make_pipeline):
    odd = "it's `a`.b;\n-- c"
    db.script(*MOST_VALUES)
    db.create(odd, rows=3)
    pipeline.sync()
    job = export(pipeline).output
    other = run_in_cdclake(make_pipeline, pipeline, job, "job.sql")
    other.assert_exact("kinds")
    assert other.status(odd)["phase"] == "streaming"


@paimon_only
def test_the_yaml_form_as_flink_cdc_parses_it(db, pipeline, make_pipeline):
    names = ["kept", "parts", "a-b c", "left"]
    for name in names:
        db.create(name, rows=10)
    db.sql("ALTER TABLE kept ADD gone INT, ADD doc JSON")
    pipeline.environment["TRUST"] = "hunter2"
    pipeline.configure(
        source={
            "tables": f"{db.name}.[kpa].*",
            "jdbc.properties.trustCertificateKeyStorePassword": "${TRUST}",
            "jdbc.properties.connectTimeout": 9000,
        },
        sink={"partition.key": f"{db.name}.parts:v"},
        route=[{"source-table": f"{db.name}.a-b c", "sink-table": f"{db.name}.abc"}],
    )
    pipeline.sync()
    db.sql("ALTER TABLE kept DROP gone")
    pipeline.sync()
    job = export(pipeline, "yaml").output
    assert "hunter2" not in job and f"# - {db.name}.kept.doc: Flink spells" in job

    with PipelineParser() as parser:
        read = parser.call(yaml=job, database=db.name, names=names)
    assert read["selected"] == names[:3]
    assert read["source"].items() >= {
        ("password", "${secret}"),
        ("scan.startup.mode", "specific-offset"),
        ("scan.startup.specific-offset.gtid-set", db.server.gtids()),
        ("jdbc.properties.connectTimeout", "9000"),
        ("debezium.message.key.columns", rf"{db.name}\.parts:id,v"),
    }
    assert {key: it for key, it in read["sink"].items() if "schema.changes" not in key} == {
        "catalog.properties.metastore": "filesystem",
        "catalog.properties.warehouse": f"file://{pipeline.lake.warehouse}",
    }
    assert read["routes"] == [[f"{db.name}.a-b c", f"{db.name}.abc"]]
    assert read["transforms"] == [
        [f"{db.name}.kept", "`id`, `v`, CAST(NULL AS INT) AS `gone`, `doc`", "id"],
        [f"{db.name}.parts", None, "id,v"],
    ]

    job = re.sub(r"\$\{secret_jdbc\w*password\}", "x", job)
    other = run_in_cdclake(make_pipeline, pipeline, job, "job.yaml")
    other.assert_exact("parts")
    other.table("abc").assert_holds(other.source("a-b c"))
    assert other.table("kept").columns() == pipeline.table("kept").columns()


@slow
@iceberg_only
def test_a_table_in_mid_load_or_behind_an_xa_commit(db, pipeline):
    db.create("t", rows=5000)
    limits = {"scan.snapshot.max-rows-per-second": 100, "scan.incremental.snapshot.chunk.size": 50}
    pipeline.configure(source=limits)
    engine = pipeline.start()
    engine.wait_until(pipeline.table("t").snapshots, "a commit")
    engine.stop()
    assert "still loading" in obstacles(pipeline)["t"]

    pipeline.configure(source=dict.fromkeys(limits))
    with db.session() as xa:
        xa.script("XA START 'x'", "DELETE FROM t WHERE id = 1", "XA END 'x'", "XA PREPARE 'x'")
        db.sql("DELETE FROM t WHERE id = 2")
        pipeline.sync()
        xa.sql("XA COMMIT 'x'")
    assert "XA COMMIT" in obstacles(pipeline)["t"]
    pipeline.sync()
    export(pipeline)


@slow
@lakes("iceberg jdbc")
def test_servers_and_catalogs_that_flink_cannot_use(own_server, make_pipeline):
    db = own_server(options=["--binlog-row-image=MINIMAL"]).create_database()
    db.create("t", rows=1)
    pipeline = make_pipeline(db)
    pipeline.sync()
    db.sql("SET GLOBAL binlog_transaction_compression = ON")
    log = export(pipeline, "yaml", status=1).log
    for cause in ("binlog_row_image is MINIMAL", "binlog_transaction_compression", "JDBC catalog"):
        assert cause in log


@iceberg_only
def test_the_format_must_be_named(pipeline):
    assert "needs --format" in pipeline.launch("export-flink").wait(2).error
    assert "yaml or sql, not xml" in export(pipeline, "xml", status=2).error
