"""The initial load: even chunks, watermarks, resuming, and gentleness toward the source."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.environment import wait_until
from harness.lakes import both_lakes, lakes
from harness.servers import DEFAULT_FLAVOUR, POSITION_KINDS, USER, parse_kind
from harness.workload import Writers, change_every_way, churn

CHUNK_SIZE = "scan.incremental.snapshot.chunk.size"
RATE = "scan.snapshot.max-rows-per-second"
ROWS = 3000
MIXED_CASE = "CONCAT(ELT(1 + n % 6, 'ant', 'Bee', 'cat', 'Dog', '_x', 'Émeu'), n)"

# For each shape: the columns and key, and the key's values in terms of the row number n.
KEYS = {
    "dense": ("id INT PRIMARY KEY", "n"),
    "sparse": ("id BIGINT PRIMARY KEY", "n * 500"),
    "dense with an outlier": ("id BIGINT PRIMARY KEY", "IF(n = 1, 150000000, n)"),
    "sparse then dense": ("id BIGINT PRIMARY KEY", "IF(n < 700, n * 1000, 700000 + n)"),
    "snowflake": ("id BIGINT PRIMARY KEY", "(400000000000 + n * 997) * 4194304 + n % 4096"),
    "signed extremes": (
        "id BIGINT PRIMARY KEY",
        "CASE n % 3 WHEN 0 THEN 9223372036854775807 - (n - 3) WHEN 1"
        " THEN -9223372036854775808 + (n - 1) ELSE n END",
    ),
    "unsigned extremes": (
        "id BIGINT UNSIGNED PRIMARY KEY",
        "IF(n % 2, 18446744073709551615 - (n - 1), n - 2)",
    ),
    "wide decimal": ("id DECIMAL(50,20) PRIMARY KEY", "1 + (n - 1500) * 0.00000000000000000001"),
    "double": ("id DOUBLE PRIMARY KEY", "(n - 1500) / 7e0"),
    "float": ("id FLOAT PRIMARY KEY", "8 + n / 300000e0"),
    "date": ("id DATE PRIMARY KEY", "DATE '1965-01-01' + INTERVAL n DAY"),
    "datetime": (
        "id DATETIME(6) PRIMARY KEY",
        "TIMESTAMP '1969-12-31 23:59:59.999' + INTERVAL n MICROSECOND",
    ),
    "timestamp": ("id TIMESTAMP(3) PRIMARY KEY", "FROM_UNIXTIME(1700000000 + n / 8)"),
    "time": ("id TIME(2) PRIMARY KEY", "SEC_TO_TIME((n - 1500) * 700.25)"),
    "uuid text": ("id CHAR(32) CHARSET ascii PRIMARY KEY", "MD5(n)"),
    "uuid bytes": ("id BINARY(16) PRIMARY KEY", "UNHEX(MD5(n))"),
    "case-blind": ("id VARCHAR(20) COLLATE utf8mb4_general_ci PRIMARY KEY", MIXED_CASE),
    "unicode collation": ("id VARCHAR(20) COLLATE utf8mb4_unicode_ci PRIMARY KEY", MIXED_CASE),
    "latin1": ("id VARCHAR(20) COLLATE latin1_german2_ci PRIMARY KEY", MIXED_CASE),
    "utf16": ("id VARCHAR(20) COLLATE utf16_bin PRIMARY KEY", MIXED_CASE),
    "gbk": (
        "id VARCHAR(20) CHARSET gbk PRIMARY KEY",
        "CONCAT(ELT(1 + n % 3, '仓', '库', '阿'), n)",
    ),
    "quotes and controls": (
        "id VARCHAR(20) COLLATE utf8mb4_bin PRIMARY KEY",
        "CONCAT(n DIV 6, ELT(1 + n % 6, '', '\\t', '\\'', '\\\\', '\\0', '?'))",
    ),
    "one tenant": ("tenant INT, id INT, PRIMARY KEY (tenant, id)", "IF(n % 10, 7, n), n"),
    "three columns": (
        "a VARCHAR(5), b DATE, c INT, PRIMARY KEY (b, a, c)",
        "ELT(1 + n % 2, 'x', 'Y'), DATE '2024-01-01' + INTERVAL n % 3 DAY, n",
    ),
    "enum": (
        "e ENUM('zebra', 'ant', '2', 'mouse'), id INT, PRIMARY KEY (e, id)",
        "1 + n % 4, n",
    ),
    "set": ("s SET('z', 'a', 'm'), id INT, PRIMARY KEY (s, id)", "n % 8, n"),
    "bit": ("id BIT(64) PRIMARY KEY", "(n << 52) | n"),
    "year": ("y YEAR, id INT, PRIMARY KEY (y, id)", "ELT(1 + n % 3, 0, 1901, 2155) + 0, n"),
    "descending": ("id INT, PRIMARY KEY (id DESC)", "n"),
    "mixed directions": ("a INT, b INT, PRIMARY KEY (a, b DESC)", "n % 3, n"),
    "prefix": ("id TEXT, PRIMARY KEY (id(12))", "CONCAT(MD5(n), ' and a tail')"),
    "unique, not primary": ("id INT NOT NULL, UNIQUE KEY (id)", "n * 3"),
}


@pytest.mark.parametrize("shape", KEYS)
def test_chunks_are_even_for_any_key(db, pipeline, shape):
    columns, key = KEYS[shape]
    db.sql(f"CREATE TABLE t (v INT, {columns})")
    db.fill("t", ROWS, f"n, {key}")
    pipeline.configure(source={CHUNK_SIZE: 100})
    reads_before = db.server.counter("Handler_read%")
    pipeline.sync()
    reads = db.server.counter("Handler_read%") - reads_before

    status = pipeline.status("t")
    assert status["rows_loaded"] == ROWS
    assert status["chunks"]["largest"] <= 100
    assert ROWS / 100 <= status["chunks"]["count"] <= ROWS / 100 * 1.2
    # The same key must then be recognised when it comes by binlog.
    db.script("UPDATE t SET v = -v WHERE v % 3 = 0", "DELETE FROM t WHERE v % 7 = 1")
    pipeline.sync()
    pipeline.assert_exact("t")
    assert reads < 10 * ROWS, "each chunk scans much more than its own rows"


def test_large_rows_make_shorter_chunks(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMBLOB)")
    db.fill("t", 400, "n, REPEAT(MD5(n), 4096)")
    db.sql("ANALYZE TABLE t")
    pipeline.sync()

    status = pipeline.status("t")
    assert status["rows_loaded"] == 400
    assert 100 <= status["chunks"]["largest"] <= 200


@pytest.mark.parametrize("rows", [0, 1, 99, 100, 101, 200])
def test_tables_around_the_size_of_a_chunk(db, pipeline, rows):
    db.create("t", rows)
    pipeline.configure(source={CHUNK_SIZE: 100})
    pipeline.sync()
    pipeline.assert_exact("t")


@both_lakes
def test_a_chosen_chunk_key_that_changes_during_the_load(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL, KEY (v))")
    db.fill("t", ROWS, "n, n * 300")
    chunk_key = {"scan.incremental.snapshot.chunk.key-column": f"{db.name}.t:v"}
    pipeline.configure(source={CHUNK_SIZE: 50, RATE: 2000} | chunk_key)
    with Writers(db, churn("t", range(ROWS))):
        engine = pipeline.start(loaded=["t"])
    pipeline.await_exact(engine, "t")


@lakes("iceberg", "paimon dynamic", slow=["iceberg equality", "paimon fixed"])
@pytest.mark.parametrize("server", POSITION_KINDS, indirect=True)
def test_load_under_inserts_updates_deletes_and_key_changes(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    db.fill("t", ROWS, "n * 2, n")
    pipeline.configure(source={CHUNK_SIZE: 50, RATE: 1500}, pipeline={"parallelism": 4})
    with Writers(db, churn("t", range(-100, 2 * ROWS + 100)), count=3, pause=0):
        engine = pipeline.start(loaded=["t"])
    pipeline.await_exact(engine, "t")
    engine.stop()


@both_lakes
def test_case_blind_keys_updated_while_chunks_of_two_are_read(db, pipeline):
    db.sql("CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT)")
    db.fill("t", 60, f"{MIXED_CASE}, 0")

    def step(session, chance):
        session.sql(f"UPDATE t SET v = v + 1, id = {chance.choice(['UPPER', 'LOWER'])}(id)")

    pipeline.configure(source={CHUNK_SIZE: 2, RATE: 50})
    with Writers(db, step, count=1, pause=0.1):
        engine = pipeline.start(loaded=["t"])
    pipeline.await_exact(engine, "t")
    engine.stop()
    assert pipeline.status("t")["chunks"]["largest"] <= 2


@pytest.mark.parametrize("server", ["mysql-8.4 no-gtid"], indirect=True)
def test_rows_inserted_during_the_load_arrive_once(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    db.fill("t", 10_000, "n * 2, n")
    pipeline.configure(source={CHUNK_SIZE: 200, RATE: 8000})
    engine = pipeline.start()
    for batch in range(100):
        db.fill("t", 100, f"n * 200 + {batch * 2 + 1}, -1", first=0)
    pipeline.await_exact(engine, "t")


@both_lakes
def test_keys_move_between_read_and_unread_chunks(db, pipeline):
    db.create("t", ROWS)
    pipeline.configure(source={CHUNK_SIZE: 100, RATE: 1000})
    engine = pipeline.start()
    table = pipeline.table("t")
    engine.wait_until(lambda: table.exists() and table.rows().rows, "the first chunks")
    db.script(
        "UPDATE t SET id = id + 100000 WHERE id <= 50",
        f"UPDATE t SET id = -id WHERE id BETWEEN {ROWS - 50} AND {ROWS}",
    )
    assert table.snapshots()[-1].phase == "loading"
    pipeline.await_exact(engine, "t")


@both_lakes
@pytest.mark.parametrize("ending", ["SIGTERM", "kill -9 and no state folder"])
def test_an_interrupted_load_resumes_by_chunk(db, pipeline, ending):
    rows, width = 4000, 1000
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, padding TEXT)")
    db.fill("t", rows, f"n, n, REPEAT('x', {width})")
    pipeline.configure(source={CHUNK_SIZE: 100, RATE: 1000})
    engine = pipeline.start()
    table = pipeline.table("t")
    engine.wait_until(lambda: table.exists() and len(table.rows().rows) > 1000, "a partial load")
    if ending == "SIGTERM":
        engine.stop(signal.SIGTERM)
    else:
        engine.kill()
        shutil.rmtree(pipeline.state_folder)
    left = rows - len(table.rows().rows)
    assert left > 0
    assert pipeline.status("t")["phase"] == "loading"

    change_every_way(db)
    db.sql("DELETE FROM t WHERE id > %s", rows - 5)
    pipeline.configure(source={RATE: None})
    sent_before = db.server.counter("Bytes_sent")
    pipeline.sync()
    assert db.server.counter("Bytes_sent") - sent_before < (left + 500) * width
    pipeline.assert_exact("t")


def test_the_rate_limit_holds_for_all_tables_and_readers_together(db, pipeline):
    db.create("a", 3000)
    db.create("b", 3000)
    pipeline.configure(source={RATE: 2000}, pipeline={"parallelism": 4})
    started = time.monotonic()
    pipeline.sync()
    assert time.monotonic() - started > 2  # Three seconds' worth, less a burst of one.
    pipeline.assert_exact("a", "b")


def test_a_slow_load_holds_no_lock_and_no_transaction(db, pipeline):
    db.create("t", ROWS)
    pipeline.configure(source={CHUNK_SIZE: 50, RATE: 100})
    position = db.server.position()
    engine = pipeline.start()
    db.sql("SET lock_wait_timeout = 2")
    for _ in range(5):
        time.sleep(0.3)
        db.script("LOCK TABLES t WRITE", "UNLOCK TABLES")
    old = (
        "SELECT 1 FROM information_schema.innodb_trx WHERE trx_started < NOW() - INTERVAL 1 SECOND"
    )
    assert not db.sql(old)
    assert db.server.position() == position
    db.sql("ALTER TABLE t ADD w INT")
    assert "t: loaded" not in engine.log


def test_one_binlog_connection_serves_every_table(own_server, make_pipeline):
    db = own_server().create_database()
    tables = [f"t{number}" for number in range(5)]
    for table in tables:
        db.create(table, 10)
    make_pipeline(db).start(loaded=tables)
    dumps = db.value(
        "SELECT COUNT(*) FROM information_schema.processlist"
        " WHERE user = %s AND command LIKE 'Binlog Dump%%'",
        USER,
    )
    assert dumps == 1


@pytest.mark.parametrize("kind", POSITION_KINDS)
def test_a_commit_that_is_in_the_binlog_but_not_yet_visible(own_server, make_pipeline, kind):
    """Semi-synchronous replication with no replica holds a commit in that state."""
    server = own_server(*parse_kind(kind))
    db = server.create_database()
    db.create("t", 100)
    prefix = "rpl_semi_sync_master" if server.is_mariadb else "rpl_semi_sync_source"
    if not server.is_mariadb:
        server.sql(f"INSTALL PLUGIN {prefix} SONAME 'semisync_source.so'")
    for setting in ("wait_point = AFTER_SYNC", "timeout = 120000", "enabled = ON"):
        server.sql(f"SET GLOBAL {prefix}_{setting}")
    pipeline = make_pipeline(db)
    position = server.position()

    def commit():
        with db.session() as session, session.transaction():
            change_every_way(session)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(commit)
        try:
            wait_until(lambda: server.position() != position, "the commit to reach the binlog")
            # It may wait for the commit or not, but gets the time to read the old rows.
            engine = pipeline.launch("run")
            engine.wait_until(lambda: engine.log, "a sign of life")
            time.sleep(1.5)
            assert not waiting.done()
            assert not db.sql("SELECT 1 FROM t WHERE id < 0")
        finally:
            server.sql(f"SET GLOBAL {prefix}_enabled = OFF")
        waiting.result()
    pipeline.await_exact(engine, "t")


@pytest.mark.parametrize("server", [DEFAULT_FLAVOUR, "mysql-8.4 no-gtid"], indirect=True)
def test_changes_from_before_the_first_start_are_not_replayed(db, pipeline):
    db.create("t", 20)
    db.script("DELETE FROM t WHERE id = 1", "TRUNCATE t", "ALTER TABLE t ADD w INT FIRST")
    db.sql("INSERT INTO t VALUES (1, 1, 1)")
    pipeline.sync()
    pipeline.assert_exact("t")


def test_a_table_added_to_the_pipeline_later_is_loaded(db, pipeline):
    db.create("a", 20)
    db.create("b", 20)
    pipeline.configure(source={"tables.exclude": f"{db.name}.b"})
    pipeline.sync()
    assert not pipeline.table("b").exists()
    change_every_way(db, "a")
    change_every_way(db, "b")
    pipeline.configure(source={"tables.exclude": None})
    log = pipeline.sync().log
    assert "b: loaded" in log and "a: loaded" not in log
    pipeline.assert_exact("a", "b")
