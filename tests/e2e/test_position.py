"""Keeping the place in the binlog through cuts, stalls, rotations, purges and failovers."""

import re
import signal
import time
import uuid

import pytest

from harness.environment import LOOPBACK, wait_until
from harness.servers import PASSWORD, POSITION_KINDS, USER, parse_kind
from harness.workload import Bank, Writers, change_every_way

PATIENT = {"heartbeat.interval": "500ms", "connect.max-retries": 100}


@pytest.fixture
def proxy(db, pipeline, make_proxy):
    """Stands between the `pipeline` fixture and its server."""
    made = make_proxy(db.server)
    pipeline.configure(source={"port": made.port} | PATIENT)
    return made


@pytest.mark.parametrize("rows", [50_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("ending", ["cut", "kill -9"])
@pytest.mark.parametrize("server", POSITION_KINDS, indirect=True)
def test_interrupted_inside_a_transaction(db, pipeline, proxy, rows, ending):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    db.fill("t", rows, "n, 0")
    pipeline.configure(pipeline={"memory-limit": "16MiB"})
    engine = pipeline.start(loaded=["t"])
    proxy.cut_after(rows * 9)  # Each row has two images of nine bytes.
    db.sql("UPDATE t SET v = v + 1")
    assert proxy.has_cut.wait(60)
    if ending == "kill -9":
        engine.kill()
        engine = pipeline.start()
    pipeline.await_exact(engine, "t", timeout=120)
    engine.stop()
    table = pipeline.table("t")
    for snapshot in table.snapshots():
        if snapshot.phase != "loading":
            values = table.rows(snapshot).column("v")
            assert len(values) == rows and len(set(values)) == 1


@pytest.mark.parametrize("server", POSITION_KINDS, indirect=True)
def test_links_cut_again_and_again_during_load_and_stream(db, pipeline, proxy):
    bank = Bank(db, accounts=3000)
    pipeline.configure(
        source={
            "scan.incremental.snapshot.chunk.size": 100,
            "scan.snapshot.max-rows-per-second": 2000,
        }
    )
    with Writers(db, bank.step):
        engine = pipeline.start()
        for _ in range(5):
            proxy.cut_after(15_000)
            engine.wait_until(proxy.has_cut.is_set, "the next cut")
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    bank.assert_balanced(pipeline.table("accounts"))


@pytest.mark.parametrize("build", ["default", "oracle"])
def test_missed_heartbeats_force_a_reconnect(db, pipeline, proxy, build):
    db.create("t", 20)
    pipeline.build = build
    engine = pipeline.start(loaded=["t"])
    links = proxy.accepted
    time.sleep(2.5)
    assert proxy.accepted == links, "heartbeats should keep an idle link open"
    proxy.blackhole()
    change_every_way(db)
    pipeline.await_exact(engine, "t", timeout=20)
    engine.stop()


def test_the_server_id_is_the_first_of_its_range(db, pipeline, make_pipeline):
    """A server ends a binlog connection when another one comes with the same id."""
    db.create("t", 20)
    pipeline.configure(source={"server-id": "5400-5408"} | PATIENT)
    engine = pipeline.start(loaded=["t"])
    make_pipeline(db, source={"server-id": 5401}).sync()
    assert engine.log.count("streaming from") == 1
    make_pipeline(db, source={"server-id": 5400}).start()
    engine.wait_until(lambda: re.search("server.id", engine.log), "word of the clash")


def test_reconnects_back_off(db, pipeline, proxy):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    links = proxy.accepted
    proxy.repoint(None)
    change_every_way(db)
    time.sleep(3)
    assert 1 <= proxy.accepted - links <= 15
    proxy.repoint(db.server.port)
    pipeline.await_exact(engine, "t")


def test_sigterm_while_the_server_is_away(db, pipeline, proxy):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    links = proxy.accepted
    proxy.repoint(None)
    engine.wait_until(lambda: proxy.accepted > links, "an attempt to reconnect")
    engine.send_signal(signal.SIGTERM)
    engine.wait(timeout=10)


@pytest.mark.parametrize(
    "kind",
    [
        POSITION_KINDS[0],
        *(pytest.param(kind, marks=pytest.mark.slow) for kind in POSITION_KINDS[1:]),
    ],
)
def test_the_server_restarts(own_server, make_pipeline, kind):
    server = own_server(*parse_kind(kind))
    db = server.create_database()
    db.create("t", 20)
    db.create("other", 1)
    pipeline = make_pipeline(db, source=PATIENT)
    engine = pipeline.start(loaded=["t", "other"])
    db.script("UPDATE t SET v = 0 WHERE id > 15", "DELETE FROM other")
    server.stop()
    server.start()
    # Table ids are handed out afresh, so this order gives each table the other's.
    with db.session() as session:
        session.sql("INSERT INTO other VALUES (5, 5)")
        change_every_way(session)
    pipeline.await_exact(engine, "t", "other")


def test_a_stall_past_the_servers_write_timeout(own_server, make_pipeline):
    db = own_server(options=["--net-write-timeout=1"]).create_database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, padding TEXT)")
    pipeline = make_pipeline(db, source=PATIENT)
    engine = pipeline.start(loaded=["t"])
    engine.send_signal(signal.SIGSTOP)
    db.fill("t", 1000, "n, REPEAT('x', 20000)")
    time.sleep(3)
    engine.send_signal(signal.SIGCONT)
    pipeline.await_exact(engine, "t")


@pytest.mark.parametrize("kind", ["mysql-8.4 no-gtid", "mariadb"])
def test_file_numbers_grow_a_digit(own_server, make_pipeline, kind):
    server = own_server(*parse_kind(kind))
    server.sql(f"RESET {'MASTER' if server.is_mariadb else 'BINARY LOGS AND GTIDS'} TO 999999")
    db = server.create_database()
    db.create("t", 20)
    pipeline = make_pipeline(db)
    pipeline.sync()
    db.script("UPDATE t SET v = 0 WHERE id > 15", "FLUSH BINARY LOGS")
    change_every_way(db)
    assert server.position()[0] == "binlog.1000000"
    pipeline.sync()
    db.sql("DELETE FROM t WHERE id = 20")
    pipeline.sync()
    pipeline.assert_exact("t")


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("kind", POSITION_KINDS)
def test_a_transaction_over_4_gib(own_server, make_pipeline, kind):
    """Offsets in event headers have 32 bits, and wrap."""
    server = own_server(*parse_kind(kind), options=["--max-binlog-cache-size=16G"])
    db = server.create_database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, padding LONGBLOB)")
    db.sql("INSERT INTO t VALUES (0, 0, REPEAT('x', 1 << 20))")
    pipeline = make_pipeline(db, build="release")
    pipeline.sync()
    with db.transaction():
        for number in range(1, 2101):
            db.sql("UPDATE t SET v = v + 1 WHERE id = 0")
            db.sql("INSERT INTO t VALUES (%s, 0, '')", number)
    assert max(row[1] for row in db.sql("SHOW BINARY LOGS")) > 1 << 32
    pipeline.sync(timeout=600)
    pipeline.assert_exact("t")
    change_every_way(db)
    pipeline.sync(timeout=600)
    pipeline.assert_exact("t")


@pytest.mark.parametrize("tag", ["", ":batch"], ids=["plain", "tagged"])
def test_a_gap_in_the_gtid_set_is_filled_later(own_server, make_pipeline, tag):
    db = own_server("mysql-8.4").create_database()
    db.create("t")
    pipeline = make_pipeline(db)
    pipeline.sync()
    origin = uuid.uuid4()
    for numbers in ([1, 2, 3, 4, 6], [5], [7]):
        for number in numbers:
            db.sql(f"SET gtid_next = '{origin}{tag}:{number}'")
            db.sql("REPLACE INTO t VALUES (%s, 0), (0, %s)", number, number)
        pipeline.sync()
        pipeline.assert_exact("t")


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_mariadbs_gtid_domains_advance_apart(db, pipeline):
    db.create("t")
    pipeline.sync()
    for number, domain in enumerate([0, 7, 0, 9, 7], start=1):
        db.sql(f"SET gtid_domain_id = {domain}")
        db.sql("REPLACE INTO t VALUES (%s, 0), (0, %s)", number, number)
        pipeline.sync()
    pipeline.assert_exact("t")


@pytest.mark.parametrize("kind", POSITION_KINDS)
def test_an_idle_tables_position_keeps_moving(own_server, make_pipeline, kind):
    server = own_server(*parse_kind(kind))
    db, busy = server.create_database(), server.create_database()
    db.create("t", 20)
    busy.create("t", 20)
    pipeline = make_pipeline(db, source=PATIENT)
    engine = pipeline.start(loaded=["t"])
    table = pipeline.table("t")
    snapshots = table.snapshots()
    change_every_way(busy)
    time.sleep(1.5)
    assert table.snapshots() == snapshots, "an idle table needs no commit without a rotation"
    server.sql("FLUSH BINARY LOGS")
    engine.wait_until(lambda: table.snapshots() != snapshots, "a commit of the position")
    engine.kill()
    server.purge_binlogs(rotate=False)
    change_every_way(db)
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")


@pytest.mark.parametrize("kind", POSITION_KINDS)
def test_a_purged_binlog_reloads_the_table(own_server, make_pipeline, kind):
    db = own_server(*parse_kind(kind)).create_database()
    db.create("t", 20)
    pipeline = make_pipeline(db)
    pipeline.sync()
    before = pipeline.source("t")
    change_every_way(db)
    db.server.purge_binlogs()
    db.sql("DELETE FROM t WHERE id = 20")
    pipeline.sync()
    pipeline.assert_exact("t")
    reload = pipeline.assert_reloaded("t", "purged")
    pipeline.table("t").assert_holds(before, pipeline.table("t").tags()[reload["tag"]])


def test_an_incident_reloads_the_tables(own_server, make_pipeline):
    small_cache = ["--binlog-stmt-cache-size=4096", "--max-binlog-stmt-cache-size=4096"]
    db = own_server("mariadb", options=small_cache).create_database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, padding TEXT) ENGINE=MyISAM")
    pipeline = make_pipeline(db)
    pipeline.sync()
    start = db.server.position()
    with pytest.raises(Exception, match="max_binlog_stmt_cache_size"):
        db.fill("t", 100, "n, REPEAT('x', 1000)")
    assert "Incident" in db.server.event_types(start)
    pipeline.sync()
    pipeline.assert_exact("t")
    pipeline.assert_reloaded("t", "incident")


class Pair:
    """A primary with the table t, and a replica whose binlog has other files and offsets."""

    def __init__(self, own_server, kind):
        self.primary = own_server(*parse_kind(kind))
        self.replica = own_server(*parse_kind(kind), options=["--log-slave-updates"])
        for _ in range(3):
            self.replica.sql("FLUSH BINARY LOGS")
        login = f"HOST='{LOOPBACK}', PORT={self.primary.port}, USER='{USER}', PASSWORD='{PASSWORD}'"
        if self.primary.is_mariadb:
            change, prefix, more = "MASTER", "MASTER_", "MASTER_USE_GTID=slave_pos"
        else:
            change, prefix, more = "REPLICATION SOURCE", "SOURCE_", "GET_SOURCE_PUBLIC_KEY=1"
        settings = [prefix + setting for setting in login.split(", ")]
        self.replica.sql(f"CHANGE {change} TO {', '.join(settings)}, {more}")
        self.replica.sql("START REPLICA")
        self.db = self.primary.create_database()
        self.db.create("t", 20)

    def promote(self):
        """Returns the database on the replica, which has caught up and then stopped following."""
        self.db.sql("CREATE DATABASE marker")
        wait_until(lambda: self.replica.sql("SHOW DATABASES LIKE 'marker'"), "the replica")
        self.replica.sql("STOP REPLICA")
        return self.replica.create_database(self.db.name)


@pytest.mark.parametrize("moment", ["running", "stopped"])
@pytest.mark.parametrize("kind", ["mysql-8.4", "mariadb"])
def test_failover_by_gtid(own_server, make_pipeline, make_proxy, kind, moment):
    pair = Pair(own_server, kind)
    proxy = make_proxy(pair.primary)
    pipeline = make_pipeline(pair.db, source={"port": proxy.port} | PATIENT)
    engine = pipeline.start(loaded=["t"])
    pair.db.sql("UPDATE t SET v = v + 1")
    pipeline.await_exact(engine, "t")
    if moment == "stopped":
        engine.stop()
    proxy.repoint(None)
    pair.db.sql("DELETE FROM t WHERE id = 20")  # Only the replica can tell of this one.
    pipeline.database = pair.promote()
    change_every_way(pipeline.database)
    proxy.repoint(pair.replica.port)
    if moment == "stopped":
        engine = pipeline.start()
    pipeline.await_exact(engine, "t")
    engine.stop()
    pipeline.database.sql("DELETE FROM t WHERE id = 19")
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")


@pytest.mark.parametrize("kind", ["mysql-8.4", "mariadb"])
def test_failover_to_a_replica_that_lacks_what_the_lake_has(own_server, make_pipeline, kind):
    pair = Pair(own_server, kind)
    promoted = pair.promote()
    pipeline = make_pipeline(pair.db)
    pipeline.sync()
    change_every_way(pair.db)
    pipeline.sync()
    promoted.sql("DELETE FROM t WHERE id = 20")
    pipeline.configure(source={"port": pair.replica.port, "connect.timeout": "2s"})
    pipeline.database = promoted
    pipeline.sync()
    pipeline.assert_exact("t")
    pipeline.assert_reloaded("t", "lacks")


@pytest.mark.parametrize("moment", ["running", "stopped"])
def test_failover_without_gtids_reloads_the_tables(own_server, make_pipeline, make_proxy, moment):
    pair = Pair(own_server, "mysql-8.4 no-gtid")
    proxy = make_proxy(pair.primary)
    pipeline = make_pipeline(pair.db, source={"port": proxy.port} | PATIENT)
    engine = pipeline.start(loaded=["t"])
    if moment == "stopped":
        engine.stop()
    pipeline.database = pair.promote()
    change_every_way(pipeline.database)
    proxy.repoint(pair.replica.port)
    if moment == "stopped":
        engine = pipeline.start()
    pipeline.await_exact(engine, "t")
    pipeline.assert_reloaded("t", "server")
