"""cdclake-analyze on real servers. tests/bench/advisor holds the same shapes against Flink CDC."""

import re

import pytest

from harness import key_shapes
from harness.analyzer import Analyzer
from harness.checks import Checker, server_arguments
from harness.key_shapes import SHAPES, flink_chunks
from harness.lakes import both_lakes, paimon_only, table_properties
from harness.servers import DEFAULT_FLAVOUR, PASSWORD

ROWS = 40_000
# Scaled down with the tables, which then have as many chunks as 160,000 rows at the default.
SIZE = 2000
OTHER_SERVERS = [
    pytest.param(name, marks=pytest.mark.slow) for name in ("mysql-5.7", "mysql-9", "mariadb")
]


def on_server(folder, database, *tables, **account):
    names = [f"{database.name}.{table}" for table in tables] or [database.name]
    return Analyzer(folder, *server_arguments(database.server, **account), *names)


@pytest.fixture(scope="module", params=[DEFAULT_FLAVOUR, *OTHER_SERVERS])
def shapes(request, servers):
    database = servers.shared(request.param).create_database()
    database.sql("SET sql_log_bin = 0")
    for name in SHAPES:
        key_shapes.create(database, name, ROWS)
    yield database
    database.drop()


def test_chunks_are_predicted_without_a_scan_and_counted_exactly(shapes, tmp_path):
    analyzer = on_server(tmp_path, shapes)
    before = shapes.server.counter("Handler_read%")
    report = analyzer.report("--chunk-size", SIZE)
    reads = shapes.server.counter("Handler_read%") - before
    exact = analyzer.report("--chunk-size", SIZE, "--exact")["tables"]

    assert reads < len(SHAPES) * ROWS / 6
    assert shapes.server.counter("Handler_read%") - before > len(SHAPES) * ROWS
    for name, shape in SHAPES.items():
        real = flink_chunks(shapes, name, shape.chunk_key, SIZE)
        counted, table = exact[name]["chunks"], report["tables"][name]
        assert (counted["count"], counted["largest"]) == (len(real), max(real)), name
        assert counted["median"] == sorted(real)[len(real) // 2], name
        assert counted["exact"] and exact[name]["rows"] == ROWS
        assert not table["chunks"]["exact"] and not table["chunks"]["rough"]
        assert table["rows"] == pytest.approx(ROWS, rel=0.2), name
        assert table["chunks"]["count"] == pytest.approx(len(real), rel=0.2), name
        assert table["chunks"]["largest"] == pytest.approx(max(real), rel=0.2), name
        assert (("chunk-skew", name) in report["findings"]) == shape.is_skewed, name
        assert sum(exact[name]["density"]) in (0, ROWS)
    skewed = [SHAPES[name].is_skewed for name in report["tables"]]
    assert skewed == sorted(skewed, reverse=True)

    advised = {name: table["recommended"] for name, table in report["tables"].items()}
    assert {advised[name]["upper_bound"] for name in ("outlier", "eras", "cluster")} == {2}
    assert {advised[name]["upper_bound"] for name in ("dense", "sparse", "snowflake")} == {1000}
    assert advised["tenants"]["chunk_key"] == "id"
    assert "upper-bound: 2" in report["findings"]["chunk-skew", "outlier"]["fix"]
    for name, settings in advised.items():
        key, size, bound = (settings[it] for it in ("chunk_key", "chunk_size", "upper_bound"))
        largest = max(flink_chunks(shapes, name, key, size, bound))
        assert settings["chunks"]["largest"] == pytest.approx(largest, rel=0.2), name


def test_what_ifs_the_report_and_the_health_check(shapes, tmp_path):
    outlier, tenants = (on_server(tmp_path, shapes, name) for name in ("outlier", "tenants"))
    chunks = outlier.table("--upper-bound", 2)["chunks"]
    assert (chunks["path"], chunks["largest"]) == ("uneven", 8095)
    assert tenants.table("--chunk-key", "id")["chunks"]["skew"] < 1.5
    unindexed = tenants.report("--chunk-key", "amount")
    assert unindexed["tables"]["tenants"]["chunks"]["count"] is None
    assert "unindexed" in unindexed["findings"]["chunk-key", "tenants"]["evidence"]
    assert "no table has a column amont" in tenants.run("--chunk-key", "amont", status=2).log
    assert outlier.table("--budget", "1ms")["chunks"]["rough"]

    text = outlier.run(LC_ALL="C.UTF-8").output
    assert re.search(r"outlier +~\d+\.\dk +7\d\d\.\d\d +even +~\d+ +~\d+\.\dk +\d\.\dx +█", text), (
        text
    )
    assert re.search(r"density +█·+▁ ", text) and "\033" not in text
    assert outlier.run(LC_ALL="C").output.isascii()

    for table, state in (("outlier", "WARNING"), ("sparse", "OK")):
        subject = [*server_arguments(shapes.server), f"{shapes.name}.{table}"]
        assert Checker(tmp_path, *subject).state("chunk-skew") == state


def test_where_no_column_gives_even_chunks_the_index_to_add_does(db, tmp_path):
    db.sql("CREATE TABLE t (tenant INT, id INT, PRIMARY KEY (tenant, id))")
    db.fill("t", 80_000, "n DIV 75000, n")
    analyzer = on_server(tmp_path, db)
    report = analyzer.report()
    statement = report["tables"]["t"]["recommended"]["index_to_add"]
    assert statement in report["findings"]["chunk-skew", "t"]["fix"]

    db.sql(statement)
    advised = analyzer.table()["recommended"]
    assert (advised["chunk_key"], advised["index_to_add"]) == ("id", None)
    assert ("chunk-skew", "t") not in analyzer.report("--chunk-key", "id")["findings"]


def test_a_key_that_cannot_be_probed_is_unknown_rather_than_scanned(db, tmp_path):
    db.sql("CREATE TABLE t (tenant INT, id INT, PRIMARY KEY (tenant DESC, id))")
    db.fill("t", 20_000, "n % 3, n")
    before = db.server.counter("Handler_read_next")
    report = on_server(tmp_path, db).report()

    assert db.server.counter("Handler_read_next") - before < 10_000
    assert "--exact" in report["findings"]["unmeasured", "t"]["fix"]
    assert on_server(tmp_path, db).table("--exact")["chunks"]["largest"] == 13_334


def create_orders(db, rows):
    db.sql(
        "CREATE TABLE orders (id BIGINT PRIMARY KEY, buyer INT, amount DECIMAL(12,2),"
        " status ENUM('new', 'paid', 'sent'), note VARCHAR(64), region VARCHAR(4),"
        " made DATETIME(3))"
    )
    db.fill(
        "orders",
        rows,
        "n, CRC32(n) % 50000, CRC32(-n) % 100000 / 100, 1 + CRC32(n * 3) % 3,"
        # Later rows are wider, so a sample of the first ones would fall far short.
        f" LEFT(SHA2(n, 256), 40 * n DIV {rows}), IF(CRC32(n * 7) % 10 < 8, 'eu', CRC32(n) % 9),"
        f" TIMESTAMP '2025-01-01 00:00:00' + INTERVAL n * 100 * 86400 DIV {rows} SECOND",
    )


@both_lakes
def test_the_lake_size_is_within_a_quarter_of_what_a_sync_writes(db, pipeline):
    create_orders(db, ROWS)
    key_shapes.create(db, "hashes", ROWS // 2)
    db.sql("CREATE TABLE visits (id INT PRIMARY KEY, agent VARCHAR(200))")
    db.fill("visits", ROWS, "n, SHA2(CRC32(n) % 3000, 512)")
    db.create("few", rows=900)
    db.sql("ANALYZE TABLE orders, visits")
    analyzer = Analyzer(pipeline.folder, pipeline.file)
    predicted = analyzer.report()["tables"]

    pipeline.configure(pipeline={"checkpoint.interval": "10min"})
    pipeline.sync()
    for name, table in analyzer.report()["tables"].items():
        written = sum(file.path.stat().st_size for file in pipeline.table(name).files())
        assert table["lake"]["bytes"] == written
        assert predicted[name]["lake_bytes"] == pytest.approx(written, rel=0.25), name


def test_buckets_follow_the_partitions_and_growth(db, tmp_path):
    create_orders(db, ROWS)
    analyzer = on_server(tmp_path, db)

    def plan(*arguments):
        table = analyzer.table("--growth", 20000, *arguments)
        return table | table["lake_forecast"] | table["recommended"]

    whole = plan()
    assert 500 << 20 < whole["lake_bytes"] * 20000 / whole["buckets"] <= 1 << 30
    assert whole["buckets"] > 1 and whole["buckets"] % whole["sink_parallelism"] == 0

    by_region = plan("--partition-by", "region")
    assert (by_region["partitions"], by_region["buckets"]) == (10, -1)
    assert by_region["largest_partition_bytes"] == pytest.approx(0.8 * whole["lake_bytes"], rel=0.1)
    assert 200e6 < by_region["dynamic_bucket_rows"] * by_region["bytes_per_row"] < 1e9

    assert plan("--partition-by", "month(made),bucket[4](id)", "--exact")["partitions"] == 16
    for _ in ("from the sample", "from the index"):
        by_day = plan("--partition-by", "day(made)")
        assert by_day["partitions"] == pytest.approx(101, rel=0.2)
        assert by_day["buckets"] == 1
        db.sql("ALTER TABLE orders ADD INDEX (made)")
    assert "no table can be" in analyzer.run("--partition-by", "day(note)", status=2).log


def test_readiness(db, tmp_path):
    db.script(
        "SET sql_mode = ''",
        "CREATE TABLE keyless (v INT)",
        "CREATE TABLE coded (code INT NOT NULL UNIQUE)",
        "CREATE TABLE parent (id INT PRIMARY KEY, flag TINYINT(1))",
        "CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id)"
        " ON DELETE CASCADE)",
        "CREATE TABLE lossy (id INT PRIMARY KEY, flag TINYINT(1), span TIME, born DATE)",
        "INSERT INTO lossy VALUES (1, 5, '30:00:00', '0000-00-00')",
        "CREATE TABLE choice (a INT, b INT NOT NULL, c INT, d INT NOT NULL, e INT NOT NULL,"
        " f TIMESTAMP NOT NULL DEFAULT NOW() ON UPDATE NOW(), PRIMARY KEY (a), UNIQUE (b), KEY (c),"
        " KEY (d), KEY (f))",
    )
    for name, keys in (
        ("turns_0", "2 * n"),
        ("turns_1", "2 * n + 1"),
        ("same0", "n"),
        ("same1", "n + 5"),
    ):
        db.create(name)
        db.fill(name, 10, f"{keys}, n")
    db.sql("ALTER TABLE turns_1 MODIFY v BIGINT")
    # Flink CDC's LIKE takes the first of these for the second.
    db.create("a10", rows=20)
    db.create("a_0")
    db.fill("a_0", 3000)
    db.sql("ANALYZE TABLE a10, a_0")

    report = on_server(tmp_path, db).report("--chunk-size", 100)
    findings = {key: it["severity"] for key, it in report["findings"].items() if key[1]}
    assert findings == {
        ("no-primary-key", "keyless"): "critical",
        ("no-primary-key", "coded"): "warning",
        ("chunk-key", "coded"): "critical",
        ("cascading-foreign-key", "child"): "warning",
        ("lossy-type", "lossy"): "warning",
        ("lossy-type", "parent"): "info",
        ("shard-schema", "turns_1"): "warning",
        ("shard-overlap", "same1"): "warning",
        ("stale-statistics", "a_0"): "info",
        ("chunk-skew", "a_0"): "warning",
    }
    lossy = [it for it in report["all_findings"] if it["table"] == f"{db.name}.lossy"]
    assert [it["severity"] for it in lossy] == ["warning"] * 3
    assert report["tables"]["a_0"]["status_rows"] == 20
    assert "poll.interval.ms: 10" in report["findings"]["poll-interval", None]["fix"]
    verdicts = [
        (it["column"], (it["rejected"] or it["caution"] or "fit").split()[0].strip(","))
        for it in report["tables"]["choice"]["candidates"]
    ]
    assert verdicts == list(
        zip("abdfce", ["fit", "safe", "may", "changes", "nullable", "unindexed"], strict=True)
    )

    db.script(*(report["findings"]["no-primary-key", name]["fix"] for name in ("keyless", "coded")))
    assert not any(
        table for _, table in on_server(tmp_path, db, "keyless", "coded").report()["findings"]
    )


def test_a_table_that_flink_cdc_refuses_has_no_chunks_in_either_report(db, tmp_path):
    db.sql("CREATE TABLE keyless (v INT)")
    checked = Checker(tmp_path, *server_arguments(db.server), db.name).report()["tables"][0]
    for table in (on_server(tmp_path, db).table(), checked):
        assert (table["chunks"]["count"], table["chunks"]["largest"]) == (None, None)


def test_the_copy_of_an_online_schema_change_goes_into_no_job(db, tmp_path):
    for name in ("orders", "_orders_gho"):
        db.create(name, rows=1)
    job = on_server(tmp_path, db).run("--emit", "flink-sql").output
    assert "`orders`" in job and "_orders_gho" not in job
    assert "`_orders_gho`" in on_server(tmp_path, db, "_orders_gho").run("--emit=flink-sql").output


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_a_system_versioned_table_is_not_passed_over(db, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING")
    report = on_server(tmp_path, db).report()
    assert "DROP SYSTEM VERSIONING" in report["findings"]["unmeasured", "t"]["fix"]


@pytest.mark.slow
def test_server_settings_and_grants_are_reported_with_their_fixes(own_server, tmp_path):
    server = own_server(options=["--binlog-row-image=MINIMAL", "--binlog-format=MIXED"])
    database = server.create_database()
    database.create("t", rows=3)
    server.create_user("reader", "SELECT")
    analyzer = on_server(tmp_path, database, user="reader")

    def problems():
        return [it for it in analyzer.report()["all_findings"] if it["severity"] == "critical"]

    found = problems()
    assert [it["id"] for it in found] == ["binlog-settings", "binlog-settings", "missing-grant"]
    database.script(*(it["fix"] for it in found))
    assert problems() == []


@paimon_only
def test_emitted_jobs_run_and_hold_no_secret(db, pipeline):
    odd = "it: a.b, ${HOME}"
    db.create(odd, rows=5)
    db.create("plain", rows=5)
    db.create("it's")
    db.script("CREATE TABLE keyless (v INT)", "CREATE TABLE coded (code INT NOT NULL UNIQUE)")
    secret = "not-for-output"
    pipeline.configure(
        source={"password": PASSWORD, "jdbc.properties.trustCertificateKeyStorePassword": secret},
        sink=table_properties({"snapshot.time-retained": "2 h"}),
    )
    pipeline.environment["MYSQL_PWD"] = PASSWORD
    by_file = Analyzer(pipeline.folder, pipeline.file)
    by_name = on_server(pipeline.folder, db, "it.+", "plain")

    script = by_file.run("--emit", "flink-sql").output
    assert script.count("INSERT INTO") == 3 and script.count("is left out") == 2
    assert r"'table-name' = 'it\x3a\x20a\x2eb\x2c\x20\x24\x7bHOME\x7d'" in script
    jobs = [analyzer.run("--emit", "yaml").output for analyzer in (by_name, by_file)]
    assert "table.properties.snapshot.time-retained: '2 h'" in jobs[1]
    assert not any(secret in text or PASSWORD in text for text in (script, *jobs))

    for job, names in zip(jobs, ([odd, "plain"], ["coded", odd, "plain"]), strict=True):
        pipeline.file.write_text(job)
        pipeline.environment["XDG_STATE_HOME"] = str(pipeline.folder)
        assert [it["name"] for it in pipeline.report("validate")["tables"]] == [
            f"{db.name}.{name}" for name in names
        ]
    pipeline.sync()
    pipeline.assert_exact("plain")
    assert ("poll-interval", None) not in by_file.report("--for", "flink")["findings"]

    in_lake = Analyzer(pipeline.folder, "--warehouse", pipeline.lake.warehouse)
    assert in_lake.report()["tables"]["plain"]["lake"]["buckets"] == 1
    assert "SORTED RUNS" in in_lake.run().output


def test_a_flink_job_that_cdclake_could_not_run_is_still_analyzed(db, pipeline):
    db.create("t", rows=1500)
    route = "route:\n  - source-table: a.b\n    sink-table: c.d\n"
    pipeline.configure(
        source={
            "scan.incremental.snapshot.chunk.size": 100,
            "split-key.even-distribution.factor.upper-bound": 1.5,
        },
        sink={"catalog.properties.warehouse": "hdfs:///lake"},
    )
    pipeline.file.write_text(route + pipeline.file.read_text())
    analyzer = Analyzer(pipeline.folder, pipeline.file)

    chunks = analyzer.table()["chunks"]
    assert (chunks["chunk_size"], chunks["upper_bound"]) == (100, 1.5)
    emitted = analyzer.run("--emit", "yaml")
    assert "route:\n  -\n    source-table: a.b\n    sink-table: c.d\n" in emitted.output
    assert "hdfs:///lake" in emitted.output
    assert "${CDC_PASSWORD}" in emitted.output and "only the source" in emitted.log
    assert "no table matches" in analyzer.run("absent", status=2).log


def test_an_option_file_names_the_server_by_its_socket(db, tmp_path):
    db.create("t", rows=3)
    options = tmp_path / "my.cnf"
    options.write_text(f'\ufeff[Client]\r\nsocket = "{db.server.data}.sock"\r\nuser = cdc # us\r\n')
    options.chmod(0o600)
    analyzer = Analyzer(tmp_path, f"--defaults-file={options}", db.name)

    assert analyzer.table()["rows"] == 3
    assert f"port: {db.server.port}\n" in analyzer.run("--emit", "yaml").output
    assert "Access denied" in analyzer.run("-pwrong", status=2).log
