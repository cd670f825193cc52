"""The peer: a tuned Flink CDC job on a local cluster.

A run is timed from the job's RUNNING state to its last lake commit, so neither start-up nor
shut-down counts against it.
"""

import json
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import harness.flink
import workload
from harness.flink import with_options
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
TABLE_NAME = "table_name"  # The connector's name for this piece of metadata.
TLS = {"jdbc.properties.sslMode": "REQUIRED", "debezium.database.ssl.mode": "required"}


def compile_runner(folder: Path) -> str:
    """Gives the class path."""
    classes = folder / "classes"
    services = classes / "META-INF" / "services"
    services.mkdir(parents=True)
    factories = services / "org.apache.flink.metrics.reporter.MetricReporterFactory"
    factories.write_text("SqlJob$SourceWatcher\n")
    classpath = ":".join(map(str, [classes, *harness.flink.jars()]))
    (classes / "core-site.xml").write_text(HADOOP_SETTINGS)
    sources = [SOURCES / "SqlJob.java", SOURCES / "QuickLocalFiles.java"]
    javac = ["javac", "-proc:none", "-cp", classpath, "-d", classes, *sources]
    subprocess.run(javac, check=True)
    return classpath


def write_job(job: Path, cluster: dict[str, str], script: str) -> None:
    job.mkdir()
    (job / "job.properties").write_text("".join(f"{k}={v}\n" for k, v in cluster.items()))
    (job / "job.sql").write_text(script)


def mirror_script(
    lake: Lake,
    source: dict[str, str],
    columns: Sequence[workload.Column] = workload.COLUMNS,
    key: Sequence[str] = ("id",),
    partition: str | None = None,
) -> str:
    """`source` adds to the tuned options. A column called TABLE_NAME gets its row's table."""
    options = {
        "connector": "mysql-cdc",
        "database-name": workload.DATABASE,
        "table-name": workload.NAME,
        "server-id": "5400-5404",
        "server-time-zone": "UTC",
        **SOURCE_TUNING,
        **source,
    }

    def schema(suffixes: dict[str, str], key: Sequence[str]) -> str:
        fields = (f"`{it.name}` {it.flink_type}{suffixes.get(it.name, '')}" for it in columns)
        return f"({', '.join(fields)}, PRIMARY KEY ({', '.join(key)}) NOT ENFORCED)"

    read = schema({TABLE_NAME: " METADATA VIRTUAL"}, [it for it in key if it != TABLE_NAME])
    written = schema({}, key) + (f" PARTITIONED BY ({partition})" if partition else "")
    target = f"lake.{workload.TABLE}"
    target_options = with_options(lake.flink_table_options(is_partitioned=bool(partition)))
    statements = (
        f"CREATE TABLE mysql_orders {read} WITH ({with_options(options)})",
        f"CREATE CATALOG lake WITH ({with_options(lake.flink_catalog())})",
        f"CREATE DATABASE IF NOT EXISTS lake.{workload.DATABASE}",
        f"CREATE TABLE IF NOT EXISTS {target} {written} WITH ({target_options})",
        f"INSERT INTO {target} SELECT * FROM mysql_orders",
    )
    return ";\n".join(statements)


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
