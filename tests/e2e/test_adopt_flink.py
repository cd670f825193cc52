"""`run --adopt`, on tables that a real Flink CDC job created and filled."""

import datetime
import json

import pytest

from harness.flink import source_options, with_options
from harness.lakes import both_lakes
from harness.rows import Rows, difference
from harness.workload import Writers, change_every_way, churn
from test_adopt import adopt, here
from test_scripts import CATALOGS, use_script

pytestmark = pytest.mark.slow

# For each column: its type at the source, the type that Flink CDC gives it, and its value in row n.
TYPED = {
    "id": ("INT", "INT", "n"),
    "v": ("INT", "INT", "n"),
    "flag": ("TINYINT(1)", "BOOLEAN", "n % 2"),
    "small": ("SMALLINT", "SMALLINT", "-n"),
    "huge": ("BIGINT UNSIGNED", "DECIMAL(20, 0)", "18446744073709551615 - n"),
    "price": ("DECIMAL(12, 2)", "DECIMAL(12, 2)", "n / 4"),
    "ratio": ("DOUBLE", "DOUBLE", "n / 8"),
    "name": ("VARCHAR(20)", "VARCHAR(20)", "CONCAT('仓库 ', n)"),
    "size": ("ENUM('s', 'm')", "STRING", "1 + n % 2"),
    "bytes": ("BLOB", "BYTES", "UNHEX(MD5(n))"),
    "doc": ("JSON", "STRING", "JSON_OBJECT('n', n)"),
    "day": ("DATE NOT NULL DEFAULT '2024-01-31'", "DATE NOT NULL", "'2024-01-01' + INTERVAL n DAY"),
    "clock": ("TIME", "TIME(0)", "SEC_TO_TIME(n * 61)"),
    "seen": ("DATETIME(3)", "TIMESTAMP(3)", "'2024-01-01 00:00:00.125' + INTERVAL n HOUR"),
    "stamp": ("TIMESTAMP(6) NULL", "TIMESTAMP_LTZ(6)", "FROM_UNIXTIME(n * 1000.5)"),
}
PARTED = "id INT, v INT, p INT, PRIMARY KEY (id, p) NOT ENFORCED"


def create_sources(db):
    columns = ", ".join(f"{name} {kind}" for name, (kind, *_) in TYPED.items())
    db.sql(f"CREATE TABLE typed ({columns}, PRIMARY KEY (id))")
    db.fill("typed", 60, ", ".join(value for *_, value in TYPED.values()))
    db.sql("CREATE TABLE parted (id INT, v INT, p INT NOT NULL DEFAULT 0, PRIMARY KEY (id, p))")
    db.fill("parted", 60, "n, n, n % 3")


def job_script(pipeline, lake_kind):
    """Paimon's `typed` has dynamic buckets, and its `parted` fixed ones."""
    db = pipeline.database
    typed = ", ".join(f"`{name}` {kind}" for name, (_, kind, _) in TYPED.items())
    upsert = {"format-version": 2, "write.upsert.enabled": "true"}
    layouts = {
        "typed": (f"{typed}, PRIMARY KEY (id) NOT ENFORCED", "", {"bucket": -1}),
        "parted": (PARTED, "PARTITIONED BY (p)", {"bucket": 2}),
    }
    text = f"""
        SET 'execution.checkpointing.interval' = '1s';
        SET 'parallelism.default' = '1';
        SET 'table.local-time-zone' = 'UTC';
        CREATE CATALOG lake WITH ({CATALOGS[lake_kind]}, 'warehouse' = '{pipeline.lake.warehouse}');
        CREATE DATABASE IF NOT EXISTS lake.{db.name};
    """
    for number, (name, (columns, partition, buckets)) in enumerate(layouts.items()):
        source = source_options(db, name) | {
            "server-id": 7100 + number,
            "server-time-zone": "UTC",
        }
        text += f"""
            CREATE TABLE {name} ({columns}) WITH ({with_options(source)});
            CREATE TABLE IF NOT EXISTS lake.{db.name}.{name} ({columns}) {partition}
              WITH ({with_options(upsert if pipeline.is_iceberg else buckets)});
        """
    inserts = "".join(f"INSERT INTO lake.{db.name}.{it} SELECT * FROM {it};" for it in layouts)
    return f"{text} EXECUTE STATEMENT SET BEGIN {inserts} END;"


def comparable(rows):
    """Flink's types hold the same values in other forms."""

    def seconds(clock):
        if isinstance(clock, int):
            return clock // 1000
        clock = datetime.time.fromisoformat(str(clock))
        return clock.hour * 3600 + clock.minute * 60 + clock.second

    forms = {"flag": bool, "clock": seconds, "doc": lambda text: str(json.loads(text))}
    return Rows(
        rows.columns,
        [
            tuple(forms[it](v) if it in forms and v is not None else v for it, v in row.items())
            for row in rows.as_dicts()
        ],
    )


def assert_equal_to_source(pipeline):
    pipeline.assert_exact("parted")
    assert not difference(
        comparable(pipeline.table("typed").rows()), comparable(pipeline.source("typed"))
    )


def step(session, chance):
    for table in ("typed", "parted"):
        churn(table, range(20, 90))(session, chance)


@both_lakes
@pytest.mark.parametrize("way", ["position", "reload", "position by the job's script"])
def test_the_tables_of_a_flink_job(db, pipeline, flink, lake_kind, way):
    create_sources(db)
    script = job_script(pipeline, lake_kind)
    tables = [pipeline.table(name) for name in ("typed", "parted")]

    def await_commits(job, count):
        had = [len(table.commits()) for table in tables]
        job.wait_until(
            lambda: all(len(t.commits()) >= n + count for t, n in zip(tables, had, strict=True)),
            "Flink's commits",
        )

    with Writers(db, step, count=1, pause=0.05):
        with flink.submit(script) as job:
            await_commits(job, 2)
            start = here(db, "gtids")
            await_commits(job, 3)
            if way == "position":
                pipeline.configure(source=start)
                assert adopt(pipeline, "position", status=1).log.count("still writing") == 2
                assert not any(it.phase for table in tables for it in table.snapshots())
            job.stop()
        before = [(table.types(), table.commits()[-1]) for table in tables]
        theirs = tables[1].java_rows()
        pipeline.configure(source=start)
        if "script" in way:
            options = "'connector' = 'mysql-cdc', "
            script = script.replace(options, f"{options}{with_options(start)}, ")
            use_script(pipeline, script.replace("${secret}", "${MYSQL_PWD}"))
        log = adopt(pipeline, way.split()[0]).log
    assert ("loaded" in log) == (way == "reload")
    for name in ("typed", "parted"):
        change_every_way(db, name)
    db.sql("UPDATE typed SET clock = '23:59:59', flag = NOT flag WHERE id < 15")
    assert "reload" not in pipeline.sync().log.replace(str(pipeline.folder), "")
    assert_equal_to_source(pipeline)
    for table, (types, snapshot) in zip(tables, before, strict=True):
        assert table.types() == types and snapshot in table.snapshots()
    assert not difference(tables[1].java_rows(before[1][1]), theirs)
    pipeline.compact("--full")
    pipeline.launch("verify", "--repair").wait()
    assert_equal_to_source(pipeline)

    if "script" not in way:
        db.sql("UPDATE typed SET clock = '25:00:00' WHERE id = 1")
        assert "outside one day" in pipeline.sync(status=1).error
