"""The peer: a tuned Flink CDC job on a local cluster.

A run is timed from the job's RUNNING state to its last lake commit, so neither start-up nor
shut-down counts against it.
"""

import json
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import harness.flink
import workload
from harness.flink import with_options
from harness.references import installed
from lakes import Lake
from measure import Run, measure
from source import Source

SOURCES = Path(__file__).with_name("flink")
JVM_OPTIONS = ("-Xmx2g", "-XX:+UseParallelGC", *harness.flink.JVM_OPTIONS)
CLUSTER = harness.flink.ON_LOOPBACK | {
    "parallelism.default": "2",
    "pipeline.object-reuse": "true",
    "table.exec.sink.upsert-materialize": "NONE",
    "execution.checkpointing.interval": "30s",
    "restart-strategy.type": "none",
}
SOURCE_TUNING = {
    "scan.incremental.snapshot.chunk.size": "20000",
    "scan.snapshot.fetch.size": "8192",
    "debezium.poll.interval.ms": "10",
    "debezium.max.batch.size": "8192",
    "debezium.max.queue.size": "65536",
}
HADOOP_SETTINGS = (
    "<configuration><property><name>fs.file.impl</name><value>QuickLocalFiles</value></property>"
    "</configuration>"
)
PAIMON_CDC_SINK = "org/apache/paimon/flink/sink/cdc/"
TLS = {"jdbc.properties.sslMode": "REQUIRED", "debezium.database.ssl.mode": "required"}


def _add_service(classes: Path, interface: str, implementation: str) -> None:
    services = classes / "META-INF" / "services"
    services.mkdir(parents=True, exist_ok=True)
    (services / interface).write_text(f"{implementation}\n")


def _compile(classpath: str, classes: Path, *names: str) -> None:
    sources = [SOURCES / f"{name}.java" for name in names]
    subprocess.run(["javac", "-proc:none", "-cp", classpath, "-d", classes, *sources], check=True)


def compile_runner(folder: Path, with_many_tables: bool = False) -> str:
    """Gives the class path."""
    classes = folder / "classes"
    classpath = ":".join(map(str, [classes, *harness.flink.jars()]))
    reporters = "org.apache.flink.metrics.reporter.MetricReporterFactory"
    _add_service(classes, reporters, "SqlJob$SourceWatcher")
    (classes / "core-site.xml").write_text(HADOOP_SETTINGS)
    _compile(classpath, classes, "SqlJob", "QuickLocalFiles")
    if with_many_tables:
        (older_paimon,) = installed("paimon-cdc-jars").glob("*.jar")
        with zipfile.ZipFile(older_paimon) as jar:
            jar.extractall(classes, [it for it in jar.namelist() if it.startswith(PAIMON_CDC_SINK)])
        _add_service(classes, "org.apache.flink.table.factories.Factory", "ManyTables")
        _compile(classpath, classes, "ManyTables", "ManyIcebergTables", "ManyPaimonTables")
    return classpath


def write_job(job: Path, cluster: dict[str, str], script: str) -> None:
    job.mkdir()
    (job / "job.properties").write_text("".join(f"{k}={v}\n" for k, v in cluster.items()))
    (job / "job.sql").write_text(script)


def _fields(columns: Sequence[workload.Column]) -> str:
    return ", ".join(f"`{it.name}` {it.flink_type}" for it in columns)


def _schema(fields: str, key: Sequence[str]) -> str:
    return f"({fields}, PRIMARY KEY ({', '.join(key)}) NOT ENFORCED)"


def _script(lake: Lake, source: dict[str, str], schema: str, *statements: str) -> str:
    """The statements follow the source `mysql_orders`, whose tuned options `source` adds to."""
    options = {
        "connector": "mysql-cdc",
        "database-name": workload.DATABASE,
        "table-name": workload.NAME,
        "server-id": "5400-5404",
        "server-time-zone": "UTC",
        **SOURCE_TUNING,
        **source,
    }
    head = (
        f"CREATE TABLE mysql_orders {schema} WITH ({with_options(options)})",
        f"CREATE CATALOG lake WITH ({with_options(lake.flink_catalog())})",
        f"CREATE DATABASE IF NOT EXISTS lake.{workload.DATABASE}",
    )
    return ";\n".join(head + statements)


def mirror_script(
    lake: Lake,
    source: dict[str, str],
    columns: Sequence[workload.Column] = workload.COLUMNS,
    key: Sequence[str] = ("id",),
    partition: str | None = None,
) -> str:
    schema = _schema(_fields(columns), key)
    written = schema + (f" PARTITIONED BY ({partition})" if partition else "")
    target = f"lake.{workload.TABLE}"
    options = with_options(lake.flink_table_options(is_partitioned=bool(partition)))
    return _script(
        lake,
        source,
        schema,
        f"CREATE TABLE IF NOT EXISTS {target} {written} WITH ({options})",
        f"INSERT INTO {target} SELECT * FROM mysql_orders",
    )


def many_tables_script(
    lake: Lake,
    source: dict[str, str],
    columns: Sequence[workload.Column],
    key: Sequence[str],
    tables: Sequence[str],
) -> str:
    """One source reads all the tables. The lake's are made before the job, and so are not timed."""
    fields = _fields(columns)
    written = f"{_schema(fields, key)} WITH ({with_options(lake.flink_small_table_options())})"
    sink = lake.flink_catalog() | {
        "connector": "many-tables",
        "database": workload.DATABASE,
        "only-inserts": source["scan.startup.mode"] == "snapshot",
    }
    return _script(
        lake,
        source | {"table-name": f"{workload.NAME}_[0-9]+"},
        _schema(f"{fields}, table_name STRING METADATA VIRTUAL", key),
        *(f"CREATE TABLE IF NOT EXISTS lake.{workload.DATABASE}.{it} {written}" for it in tables),
        f"CREATE TABLE every_table ({fields}, table_name STRING) WITH ({with_options(sink)})",
        "INSERT INTO every_table SELECT * FROM mysql_orders",
    )


def run_script(
    job: Path,
    classpath: str,
    cluster: dict[str, str],
    script: str,
    *arguments: str,
    options: Sequence[str] = (),
) -> Run:
    """The new folder `job` gets the log. The arguments are SqlJob's, and the options the JVM's."""
    write_job(job, cluster, script)
    java = ["java", *JVM_OPTIONS, *options, f"-Djava.io.tmpdir={job}", "-cp", classpath]
    return measure([*java, "SqlJob", job, *arguments], job / "log")


def until_commit(whole: Run, job: Path, lake: Lake) -> Run:
    timing = json.loads((job / "timing.json").read_text())
    seconds = (lake.last_commit_ms() - timing["running_ms"]) / 1000
    return replace(whole, seconds=seconds, cpu_seconds=timing["cpu_ms"] / 1000)


class Flink:
    def __init__(self, folder: Path, lake_type: type[Lake], source: Source) -> None:
        self.folder = folder
        self.login = source.login | (TLS if source.tls else {})
        self.lake = lake_type(folder / "lake")
        shutil.rmtree(folder, ignore_errors=True)
        self.classpath = compile_runner(folder)

    def load(self) -> Run:
        return self._run("load", {"scan.startup.mode": "snapshot"})

    def catch_up(self, start: str, backlog: workload.Workload) -> Run:
        startup = {
            "scan.startup.mode": "specific-offset",
            "scan.startup.specific-offset.gtid-set": start,
        }
        # The source emits an update as two records.
        return self._run("catch-up", startup, str(backlog.changes + backlog.updates))

    def _run(self, name: str, startup: dict[str, str], *arguments: str) -> Run:
        job = self.folder / name
        script = mirror_script(self.lake, self.login | startup)
        whole = run_script(job, self.classpath, CLUSTER, script, *arguments)
        return until_commit(whole, job, self.lake)
