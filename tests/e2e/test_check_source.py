"""The health checks on a server and its binlog."""

import socket
import time

import pytest

from harness.checks import Checker, server_arguments
from harness.environment import LOOPBACK, wait_until
from harness.lakes import iceberg_only
from harness.servers import FLAVOURS

HOUR = 3600
DAY = 24 * HOUR


def flavours(*usual):
    return [
        pytest.param(flavour, marks=[] if flavour in usual else pytest.mark.slow)
        for flavour in FLAVOURS
    ]


def keep_binlog(server, days):
    if server.flavour == "mysql-5.7":
        server.sql("SET GLOBAL expire_logs_days = %s", days)
    else:
        server.sql("SET GLOBAL binlog_expire_logs_seconds = %s", days * DAY)


def apply_fix(server, finding):
    statement = finding["fix"].removeprefix("let the sync catch up, or ")
    server.sql(statement.partition(", and put")[0])


def rotate(server, ago=0):
    """Begins a binlog file whose header is dated so many seconds back."""
    with server.session() as session:
        session.sql("SET TIMESTAMP = %s", int(time.time()) - ago)
        session.sql("FLUSH BINARY LOGS")


def check_retention(server, check):
    keep_binlog(server, days=2)
    finding = check.fires("binlog-retention", "WARNING")
    assert finding["value"] == 2 * DAY
    check.fires("binlog-retention", "CRITICAL", "--critical", "binlog-retention=3d")
    apply_fix(server, finding)
    assert check.passes("binlog-retention") == 7 * DAY
    keep_binlog(server, days=0)
    assert check.passes("binlog-retention") is None


def check_loss_and_purge(server, pipeline, check):
    db = pipeline.database
    pipeline.sync()
    needed = server.position()[0]
    keep_binlog(server, days=1)
    assert check.passes("binlog-loss") == DAY
    db.sql("UPDATE t SET v = 0")
    rotate(server, ago=22 * HOUR)
    rotate(server)
    finding = check.fires("binlog-loss", "CRITICAL")
    assert 2 * HOUR - 600 < finding["value"] <= 2 * HOUR
    assert f"{db.name}.t needs {needed}" in finding["evidence"]
    check.passes("binlog-purged")
    apply_fix(server, finding)
    assert check.passes("binlog-loss") > 7 * DAY

    server.purge_binlogs()
    assert needed in check.fires("binlog-purged", "CRITICAL")["evidence"]
    assert check.fires("binlog-loss", "CRITICAL")["value"] == 0
    pipeline.sync()
    check.passes("binlog-purged")
    assert check.passes("binlog-loss") == 8 * DAY


def check_rds(server, check):
    """With the table in which RDS keeps its setting."""
    with server.session("mysql") as session:
        session.sql("SET sql_log_bin = 0")
        session.sql("CREATE TABLE rds_configuration (name TEXT, value TEXT, description TEXT)")
        session.sql("INSERT INTO rds_configuration VALUES ('binlog retention hours', NULL, '')")
        finding = check.fires("binlog-retention", "CRITICAL")
        assert finding["fix"] == "CALL mysql.rds_set_configuration('binlog retention hours', 168)"
        session.sql("UPDATE rds_configuration SET value = '168'")
        assert check.passes("binlog-retention") == 7 * DAY


@pytest.mark.parametrize("flavour", flavours("mariadb"))
@iceberg_only
def test_the_binlog_checks_fire_and_clear(flavour, own_server, make_pipeline, tmp_path):
    server = own_server(flavour)
    db = server.create_database()
    db.create("t", rows=3)
    pipeline = make_pipeline(db)
    alone = Checker(tmp_path, *server_arguments(server))

    check_retention(server, alone)
    check_loss_and_purge(server, pipeline, Checker(tmp_path, pipeline.file))
    server.sql("SET GLOBAL binlog_format = 'STATEMENT'")
    assert "binlog_format = 'ROW'" in alone.fires("source-unfit", "CRITICAL")["fix"]
    server.sql("SET GLOBAL binlog_format = 'ROW'")
    alone.passes("source-unfit")
    check_rds(server, alone)


@pytest.mark.slow
@pytest.mark.parametrize("flavour", FLAVOURS)
@iceberg_only
def test_headers_are_read_once_and_leave_the_stream_alone(
    flavour, own_server, make_pipeline, make_proxy, tmp_path
):
    server = own_server(flavour)
    db = server.create_database()
    db.create("t")
    server.purge_binlogs()
    rotate(server, ago=5 * HOUR)
    server.purge_binlogs(rotate=False)
    for _ in range(40):
        rotate(server)
    engine = make_pipeline(db).start()
    proxy = make_proxy(server)
    check = Checker(tmp_path, *server_arguments(proxy))
    connections = []
    for _ in range(100):
        before = proxy.accepted
        source = check.report("--only", "binlog-retention")["source"]
        connections.append(proxy.accepted - before)
        assert abs(time.time() - 5 * HOUR - source["binlog_begins_at_ms"] / 1000) < 600
        if connections[-1] == 1:
            break
    assert max(connections) <= 32 and connections[-1] == 1
    assert sum(connections) - len(connections) == 40
    assert engine.log.count("streaming from") == 1 and "warning" not in engine.log


@pytest.mark.slow
def test_the_settings_of_mysql_8_0(own_server, tmp_path):
    server = own_server("mysql-8.0")
    check = Checker(tmp_path, *server_arguments(server))
    server.sql("SET GLOBAL binlog_expire_logs_seconds = 0")
    server.sql("SET GLOBAL expire_logs_days = 3")
    finding = check.fires("binlog-retention", "WARNING")
    assert finding["value"] == 3 * DAY
    server.sql("SET GLOBAL binlog_expire_logs_auto_purge = OFF")
    assert check.passes("binlog-retention") is None
    server.sql("SET GLOBAL binlog_expire_logs_auto_purge = ON")
    apply_fix(server, finding)
    assert check.passes("binlog-retention") == 7 * DAY


@pytest.mark.slow
def test_rds_whose_setting_cannot_be_read(own_server, tmp_path):
    """RDS is known by the folder that its servers are installed in."""
    home = tmp_path / "rdsdbbin/mysql"
    home.mkdir(parents=True)
    server = own_server(options=[f"--basedir={home}"])
    finding = Checker(tmp_path, *server_arguments(server)).fires("binlog-retention", "UNKNOWN")
    assert "mysql.rds_configuration" in finding["fix"]


@pytest.mark.slow
def test_a_server_with_no_binlog(own_server, tmp_path):
    report = Checker(tmp_path, *server_arguments(own_server(binlog=False))).report()
    assert report["checks"]["source-unfit"]["state"] == "CRITICAL"
    assert report["checks"]["binlog-retention"]["state"] == "UNKNOWN"


@iceberg_only
def test_missing_grants_are_never_ok(server, db, pipeline, tmp_path):
    db.create("t", rows=1)
    pipeline.sync()
    server.create_user(f"client_{db.name}", "SELECT, REPLICATION CLIENT")
    server.create_user(f"reader_{db.name}", "SELECT")
    pipeline.configure(source={"username": f"client_{db.name}"})
    check = Checker(tmp_path, pipeline.file)
    assert "REPLICATION SLAVE" in check.fires("source-unfit", "CRITICAL")["fix"]
    pipeline.configure(source={"username": f"reader_{db.name}"})
    assert "REPLICATION CLIENT" in check.fires("binlog-loss", "UNKNOWN")["fix"]


def test_a_copy_by_an_online_schema_change(server, db, tmp_path):
    check = Checker(tmp_path, *server_arguments(server), db.name)
    db.create("t", rows=50)
    check.passes("online-schema-change")
    db.script("CREATE TABLE _t_new LIKE t", "ALTER TABLE _t_new ADD note TEXT")
    finding = check.fires("online-schema-change", "WARNING")
    assert finding["table"] == f"{db.name}.t"
    assert "pt-online-schema-change" in finding["evidence"] and "INSTANT" in finding["evidence"]
    db.sql("ALTER TABLE t ADD note TEXT, ALGORITHM = INSTANT")

    db.script("RENAME TABLE _t_new TO _t_gho", "ALTER TABLE _t_gho MODIFY v BIGINT, ADD w INT")
    finding = check.fires("online-schema-change", "WARNING")
    assert "gh-ost" in finding["evidence"] and "INSTANT" not in finding["evidence"]
    db.sql(finding["fix"].rpartition("and then ")[2])
    check.passes("online-schema-change")


@iceberg_only
def test_chunk_skew(server, db, pipeline, tmp_path):
    check = Checker(tmp_path, *server_arguments(server), db.name)
    db.create("t", rows=60_000)
    db.script("INSERT INTO t VALUES (30000000, 0)", "ANALYZE TABLE t")
    finding = check.fires("chunk-skew", "WARNING")
    assert finding["table"] == f"{db.name}.t" and finding["value"] > 3
    assert Checker(tmp_path, pipeline.file).state("chunk-skew") == "WARNING"
    pipeline.sync()
    report = Checker(tmp_path, pipeline.file).report("--only", "chunk-skew")
    assert (report["state"], report["findings"][0]["severity"]) == ("OK", "info")
    db.script("DELETE FROM t WHERE id = 30000000", "ANALYZE TABLE t")
    check.passes("chunk-skew")


def test_another_writers_stall_is_not_a_quiet_table(server, db, pipeline, tmp_path):
    """The Java writer stands for Flink, whose position we cannot see."""
    check = Checker(tmp_path, *server_arguments(server), "--warehouse", pipeline.lake.warehouse)
    limits = ["--warning", "stall=1.5s,checkpoint-age=1.5s"]
    for name in ("busy", "quiet"):
        db.create(name, rows=1)
        pipeline.table(name).create({"id": "int", "v": "int"}, ["id"])
        pipeline.table(name).write([(1, 1)])
    assert check.passes("stall", *limits) == 0

    def has_stalled():
        db.sql("UPDATE busy SET v = v + 1")
        return check.state("stall", *limits) == "WARNING"

    wait_until(has_stalled, "a stall of a table that is still being written to")
    report = check.report("--only", "stall,checkpoint-age", *limits)
    assert [(finding["id"], finding["table"]) for finding in report["findings"]] == [
        ("checkpoint-age", None),
        ("stall", f"{db.name}.busy"),
    ]
    pipeline.table("busy").write([(1, 2)])
    check.passes("stall", *limits)
    check.passes("checkpoint-age", *limits)


@iceberg_only
def test_a_server_that_hangs_holds_up_only_its_own_checks(db, pipeline, tmp_path):
    db.create("t", rows=1)
    pipeline.sync()
    with socket.create_server((LOOPBACK, 0)) as mute:
        pipeline.configure(source={"port": mute.getsockname()[1], "connect.timeout": "10min"})
        report = Checker(tmp_path, pipeline.file).report("--timeout", "2")
    assert report["state"] == report["checks"]["binlog-loss"]["state"] == "UNKNOWN"
    assert "no answer from the source" in report["checks"]["stall"]["unknown_because"]
    assert report["checks"]["small-files"]["state"] == "OK"
