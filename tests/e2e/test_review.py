"""cdclake-analyze on Flink CDC's job files."""

import re
import shlex
import subprocess

import pytest

from harness import flink, key_shapes
from harness.analyzer import Analyzer
from harness.environment import LOOPBACK, program, wait_until
from harness.lakes import paimon_only, table_properties
from harness.references import JAVA_OPTIONS, compile_java
from harness.servers import PASSWORD, USER

PARSING = "scan.parse.online.schema.changes.enabled"
AS_FOR_FLINK = {"state-dir": None, "checkpoint.interval": None}


def review(path, *arguments):
    """The report, with `found` for the list of findings under each id."""
    report = Analyzer(path.parent, path).report(*arguments)
    report["found"] = {}
    for finding in report["all_findings"]:
        report["found"].setdefault(finding["id"], []).append(finding)
    return report


def troubles(report):
    return {it["id"] for it in report["all_findings"] if it["severity"] != "info"}


def source(db, name, table, **options):
    settings = flink.source_options(db, table, "${MYSQL_PWD}")
    settings |= {key.replace("_", "-"): value for key, value in options.items()}
    return (
        f"CREATE TEMPORARY TABLE {name} (id BIGINT, PRIMARY KEY (id) NOT ENFORCED)\n"
        f"WITH ({flink.with_options(settings)});\n"
    )


def lake_table(name, options="'bucket' = '-1'"):
    return (
        f"CREATE TABLE IF NOT EXISTS lake.d.{name} (id BIGINT PRIMARY KEY NOT ENFORCED)\n"
        f"WITH ({options});\n"
    )


def write_script(folder, *statements, warehouse="./lake"):
    path = folder / "job.sql"
    catalog = f"CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = '{warehouse}');\n"
    path.write_text(catalog + "".join(statements))
    return path


def test_a_pipeline_that_flink_would_refuse_and_its_mended_form(db, tmp_path):
    for name in ("orders_1", "orders_2", "_orders_1_gho"):
        db.create(name, rows=5)
    job = tmp_path / "job.yaml"
    job.write_text(
        f"""source:
  type: mysql
  hostname: {LOOPBACK}
  port: {db.server.port}
  username: {USER}
  password: "${{env:MYSQL_PWD}}"
  tables: "{db.name}._?orders_.*"
  server-id: 5400-5401
  scan.incremental.snapshot.enabled: true
sink:
  type: paimon
  warehouse: ./lake
  exclude.schema.changes: drop.column
  table.properties:
    bucket: -1
pipeline:
  parallelism: 4
  checkpoint.interval: 60s
  checkpoint.timeout: 180s
"""
    )
    report = review(job)
    found = report["found"]

    def lines(rule):
        return [int(n) for it in found[rule] for n in re.findall(r"^line (\d+)", it["evidence"])]

    assert report["judged_for"] == "flink"
    assert {rule: lines(rule) for rule in troubles(report)} == {
        "job-variable": [6],
        "job-pattern": [7],
        "job-server-id": [8],
        "job-key": [9, 12, 14],
        "job-ignored-key": [13, 19],
        "job-checkpointing": [18],
        "job-online-ddl": [],
        "job-shadow-tables": [],
    }
    assert found["job-server-id"][0]["severity"] == "critical"
    assert "never reaches the binlog" in found["job-checkpointing"][0]["evidence"]
    assert "-D execution.checkpointing.interval=" in found["job-checkpointing"][0]["fix"]
    assert "Judged as Flink CDC's job" in Analyzer(tmp_path, job).run().output

    def setting(rule):
        return found[rule][-1]["fix"].removeprefix("set ")

    rules = ("job-pattern", "job-server-id", "job-online-ddl", "job-shadow-tables")
    job.write_text(
        job.read_text().split("  tables:")[0].replace("env:", "")
        + "".join(f"  {setting(rule)}\n" for rule in rules)
        + f"sink:\n  type: paimon\n  catalog.properties.warehouse: ./lake\n  {setting('job-key')}\n"
        + "pipeline:\n  parallelism: 4\n"
    )
    mended = review(job)
    assert troubles(mended) == set()
    assert sorted(mended["tables"]) == ["orders_1", "orders_2"]


def test_each_source_of_a_script_is_judged_by_its_own_options(db, tmp_path):
    key_shapes.create(db, "outlier", 12_000)
    for name in ("a", "b", "c"):
        db.create(name, rows=300)
    size, poll = "scan.incremental.snapshot.chunk.size", "debezium.poll.interval.ms"
    own_id = db.server.value("SELECT @@server_id")
    job = write_script(
        tmp_path,
        "SET 'parallelism.default' = '4';\nSET 'execution.checkpointing.interval' = '2 s';\n",
        source(db, "first", "a", server_id="5400-5403", **{poll: 10, PARSING: "true"}),
        source(db, "second", "outlier", server_id="5403-5410", **{size: 1000, poll: 200}),
        source(db, "third", "b", server_id=f"{own_id}-{own_id + 3}", **{poll: 10}),
        source(db, "fourth", "c.*", server_id="6000-6002", **{poll: 10, "metadata.list": "op_ts"}),
        lake_table("first", "'bucket' = '2'"),
        lake_table("second", "'bucket' = '2', 'sink.parallelism' = '2'"),
        lake_table("third", "'bucket' = '6'"),
        lake_table("fourth"),
        *(
            f"INSERT INTO lake.d.{name} SELECT id FROM {name};\n"
            for name in ("first", "second", "third", "fourth")
        ),
    )
    report = review(job, "--growth", 1000000)
    found = report["found"]

    sizes = {name: table["chunks"]["chunk_size"] for name, table in report["tables"].items()}
    assert sizes == {"a": 8096, "outlier": 1000, "b": 8096, "c": 8096}
    assert "of 200 ms" in found["poll-interval"][0]["evidence"]
    assert "every 2" in found["job-checkpoint-interval"][0]["evidence"]
    assert "job-checkpointing" not in found and "job-shadow-tables" not in found
    assert ["metadata.list" in it["evidence"] for it in found["job-key"]] == [True]
    assert {it["table"].split(".")[1]: it["severity"] for it in found["job-buckets"]} == {
        "a": "warning",
        "b": "info",
    }
    assert "'sink.parallelism' = '3'" in report["findings"]["job-buckets", "b"]["fix"]

    ids = found["job-server-id"]
    for finding, words in zip(
        ids, ("second and first share the server-id 5403", "server itself", "3 ids"), strict=True
    ):
        assert words in finding["evidence"]
    offered = [re.search(r"'(\d+)-(\d+)'", it["fix"]).groups() for it in ids]
    taken = [*range(5400, 5407), *(n for a, b in offered for n in range(int(a), int(b) + 1))]
    assert len(set(taken)) == len(taken) == 7 + 3 * 4


def test_a_script_with_a_join_and_other_servers_is_reviewed_as_far_as_it_can_be(db, tmp_path):
    for name in ("a", "b", "unread"):
        db.create(name, rows=5)
    start = [
        "CREATE FUNCTION mask AS 'example.Mask';\n",
        source(db, "a", "a", server_id=5400, **{"debezium.column.exclude.list": "x.y.z"}),
        source(db, "b", ".*b.*", server_id=5400, **{"scan.startup.mode": "latest-offset"}),
        source(db, "model", "unread", server_id=5400),
        source(db, "far", "unread", server_id=5400, hostname="other.invalid"),
        lake_table("t"),
    ]
    join = "INSERT INTO lake.d.t SELECT mask(a.id) FROM a JOIN b ON a.id = b.id JOIN far ON TRUE;\n"
    report = review(write_script(tmp_path, *start, join, warehouse="hdfs:///lake"))

    assert sorted(report["tables"]) == ["a", "b"]
    assert troubles(report) == {"job-checkpointing", "job-server-id", "job-shadow-tables"}
    (shared,) = report["found"]["job-server-id"]
    assert "b and a share" in shared["evidence"]
    pattern = re.search(r"= '(.*)' on the table b", report["found"]["job-shadow-tables"][0]["fix"])
    assert [bool(re.fullmatch(pattern[1], name)) for name in ("b", "_b", "_b_new")] == [1, 1, 0]

    twice = "INSERT INTO lake.d.t SELECT id FROM a;\n" * 2
    (shared,) = review(write_script(tmp_path, *start, twice))["found"]["job-server-id"]
    assert "STATEMENT SET" in shared["fix"]
    together = f"EXECUTE STATEMENT SET BEGIN {twice} END;"
    assert "job-server-id" not in review(write_script(tmp_path, *start, together))["found"]


@paimon_only
def test_buckets_in_the_lake_count_and_our_own_jobs_are_left_in_peace(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, span TIME)")
    db.fill("t", 50, "n, '30:00:00'")
    pipeline.configure(sink=table_properties({"bucket": 1}), pipeline={"parallelism": 2})

    before = review(pipeline.file)
    assert before["judged_for"] == "cdclake" and troubles(before) == set()
    assert not any(rule.startswith("job-") for rule in before["found"])
    pipeline.sync()
    pipeline.configure(source={"server-id": "1-2"}, pipeline=AS_FOR_FLINK)
    after = review(pipeline.file)
    assert (after["judged_for"], after["found"]) == ("cdclake", {})

    function = [{"name": "mask", "classpath": "example.Mask"}]
    pipeline.configure(
        sink=table_properties({"bucket": 2}), pipeline={"user-defined-function": function}
    )
    found = review(pipeline.file, "--for", "flink")["found"]
    assert found["lossy-type"][0]["severity"] == "warning"
    kept, idle = found["job-buckets"]
    assert "1 bucket for 2 writers" in idle["evidence"] and "keeps its own: 1" in kept["evidence"]

    _, *rescale = shlex.split(re.search("`(.*)`", idle["fix"])[1])
    subprocess.run([program(), *rescale], check=True)
    assert "job-buckets" not in review(pipeline.file, "--for", "flink")["found"]


@paimon_only
def test_an_exported_job_passes_the_review(db, pipeline, monkeypatch):
    db.create("t", rows=5)
    pipeline.configure(pipeline={"checkpoint.interval": "60s"})
    pipeline.sync()
    monkeypatch.setenv("secret", PASSWORD)
    for form in ("yaml", "sql"):
        job = pipeline.folder / f"exported.{form}"
        job.write_text(pipeline.launch("export-flink", "--format", form).wait().output)
        report = review(job, "--for", "flink")
        assert "job-variable" in report["found"] and report["tables"]["t"]["lake"]
        # A pipeline file cannot hold its checkpoint interval.
        assert troubles(report) == ({"job-checkpointing"} if form == "yaml" else set())


@paimon_only
def test_the_last_rule_for_a_chunk_key_holds(db, pipeline):
    db.create("t", rows=5)
    rules = rf"{db.name}.\.*:id;{db.name}.t:v"
    pipeline.configure(source={"scan.incremental.snapshot.chunk.key-column": rules})
    assert review(pipeline.file, "--for", "flink")["tables"]["t"]["chunks"]["key"] == "v"


@paimon_only
def test_shards_that_share_keys_are_reported_only_where_rows_would_be_lost(db, pipeline):
    for name in ("t1", "t2"):
        db.create(name, rows=5)
    shards = rf"{db.name}.t\.*"

    def reported_for():
        runners = ("flink", "cdclake")
        return [
            it for it in runners if "shard-overlap" in review(pipeline.file, "--for", it)["found"]
        ]

    assert reported_for() == []
    pipeline.configure(route=[{"source-table": shards, "sink-table": "all.t"}])
    assert reported_for() == ["flink"]
    pipeline.configure(transform=[{"source-table": shards, "primary-keys": "id"}])
    assert reported_for() == ["flink", "cdclake"]
    rule = {"projection": "*, __table_name__ AS shard", "primary-keys": "id, shard"}
    pipeline.configure(transform=[{"source-table": shards} | rule])
    assert reported_for() == []


@pytest.mark.slow
def test_a_running_job_tells_what_its_script_leaves_to_the_cluster(db, tmp_path):
    db.create("t", rows=5)
    statements = [
        source(db, "t", "t", server_id="5400-5401", **{"server-time-zone": "UTC"}),
        "CREATE DATABASE IF NOT EXISTS lake.d;\n",
        lake_table("t", "'bucket' = '1'"),
        "INSERT INTO lake.d.t SELECT id FROM t;\n",
    ]
    job = write_script(tmp_path, *statements, warehouse=tmp_path / "lake")
    assert troubles(review(job)) == {"job-checkpointing"}

    def submit(cluster, parallelism):
        settings = f"SET 'parallelism.default' = '{parallelism}';"
        settings += "SET 'execution.checkpointing.interval' = '5s';"
        return cluster.submit(settings + job.read_text().replace("MYSQL_PWD", "secret"))

    with flink.FlinkCluster() as cluster:
        with submit(cluster, 3) as running:
            running.await_running()
            found = review(job, "--flink", cluster.url)["found"]
            for key in range(100, 106):
                db.sql(f"INSERT INTO t (id) VALUES ({key})")
                count = len(list(tmp_path.glob("lake/d.db/t/snapshot/snapshot-*")))
                running.wait_until(
                    (tmp_path / f"lake/d.db/t/snapshot/snapshot-{count + 1}").exists, "a commit"
                )
        by_lake = review(job)
        assert "job-checkpointing" not in by_lake["found"] and by_lake["tables"]["t"]["lake"]
        assert "since Flink has written its tables" in Analyzer(tmp_path, job).run().output
        assert "job-checkpointing" not in found
        assert (
            "cluster takes a checkpoint every 5" in found["job-checkpoint-interval"][0]["evidence"]
        )
        assert "1 bucket for 3 writers" in found["job-buckets"][0]["evidence"]
        assert "2 ids for 3 readers, so the last takes" in found["job-server-id"][0]["evidence"]

        with submit(cluster, 4) as failing:
            assert "out of server id range" in wait_until(failing.failures, "a failure", 240)[0]
            (finding,) = review(job, "--flink", cluster.url)["found"]["job-server-id"]
        assert "4 readers, so the job fails" in finding["evidence"]


@pytest.mark.slow
def test_a_server_id_of_a_replica(own_server, tmp_path):
    primary, replica = own_server(), own_server()
    db = primary.create_database()
    db.create("t", rows=1)
    replica.sql(
        f"CHANGE REPLICATION SOURCE TO SOURCE_HOST='{LOOPBACK}', SOURCE_PORT={primary.port},"
        f" SOURCE_USER='{USER}', SOURCE_PASSWORD='{PASSWORD}', GET_SOURCE_PUBLIC_KEY=1"
    )
    replica.sql("START REPLICA IO_THREAD")
    wait_until(lambda: primary.sql("SHOW REPLICAS"), "the replica to connect")
    job = write_script(
        tmp_path, source(db, "t", "t", server_id=replica.value("SELECT @@server_id"))
    )
    (finding,) = review(job)["found"]["job-server-id"]
    assert finding["severity"] == "critical" and "a replica" in finding["evidence"]


@pytest.mark.slow
@paimon_only
def test_verdicts_on_patterns_and_keys_are_those_of_flink_cdc(db, pipeline, tmp_path):
    names = ["a", "ab", "t_1", "t_12", "t_1234", "xaxa", "xaxaxa"]
    for name in names:
        db.create(name)
    tails = ["*", r"\.*", "t_.*", r"t_\.*", "t_.+", "t_[0-9]+", r"t_\d{1,3}", r"t_\d{2,}", "(a|ab)"]
    tails += ["(xa){1,2}", "[a,]b?", "[.a]", "(a.)", r"t_\d{2}", f"a, {db.name}.t_1"]
    patterns = [f"{db.name}.{tail}" for tail in tails] + [
        rf"{db.name}\.a",
        f"{db.name}.a\n{db.name}.ab",
    ]
    ours, fixes = [], []
    for pattern in patterns:
        pipeline.configure(source={"tables": pattern})
        report = review(pipeline.file, "--for", "flink")
        ours.append(" ".join(f"{db.name}.{name}" for name in sorted(report["tables"])))
        fix = report["found"].get("job-pattern", [{"fix": pattern}])[0]["fix"]
        fixes.append(fix.removeprefix("set tables: ").strip("'"))

    path = ":".join(map(str, flink.jars()))
    compile_java("FlinkVerdicts", path, tmp_path)
    labels = " ".join(f"{db.name}.{name}" for name in names)
    command = ["java", *JAVA_OPTIONS, "-cp", f"{tmp_path}:{path}", "FlinkVerdicts", labels]
    run = subprocess.run([*command, *patterns, *fixes], check=True, capture_output=True, text=True)
    keys, *lines = run.stdout.splitlines()
    verdicts = list(zip(lines[::2], lines[1::2], strict=True))
    for at, (pattern, fix, tables) in enumerate(zip(patterns, fixes, ours, strict=True)):
        assert (verdicts[at] == (tables, tables)) == (fix == pattern), pattern
        assert verdicts[len(patterns) + at] == (tables, tables), fix

    values = {"port": db.server.port, "scan.startup.mode": "initial", "server-time-zone": "UTC"}
    values |= {"scan.startup.specific-offset.file": "f", "connect.timeout": "1s"}
    switches = ("enabled", "skip", "format")
    options = {
        key: values.get(key, "true" if key.endswith(switches) else 1 if "bound" in key else 5000)
        for key in keys.split()
    }
    options["scan.incremental.snapshot.chunk.key-column"] = "id"
    job = write_script(tmp_path, source(db, "a", "a", **options))
    assert len(options) > 25 and "job-key" not in review(job)["found"]
