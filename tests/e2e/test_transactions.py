"""XA, savepoints and compressed transactions."""

import shutil

import pytest

from harness.servers import POSITION_KINDS
from harness.workload import change_every_way

every_server = pytest.mark.parametrize("server", [*POSITION_KINDS, "mysql-5.7"], indirect=True)


@pytest.fixture
def prepare(db, cleanup):
    """Prepares `work(session)` as an XA transaction; returns what ends it with the given verb."""

    def start(name, work):
        session = cleanup.enter_context(db.session())
        xid = f"'{db.name}-{name}', X'00ff27', 7"
        session.sql(f"XA START {xid}")
        work(session)
        session.script(f"XA END {xid}", f"XA PREPARE {xid}")
        ended = []

        def end(verb):
            if not ended:
                ended.append(session.sql(f"XA {verb} {xid}"))

        cleanup.callback(end, "ROLLBACK")
        return end

    return start


@every_server
def test_xa_is_visible_only_after_its_commit(db, pipeline, prepare):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    end_kept = prepare("kept", change_every_way)
    end_dropped = prepare("dropped", lambda session: session.sql("INSERT INTO t VALUES (50, 0)"))
    db.sql("INSERT INTO t VALUES (60, 0)")
    pipeline.await_exact(engine, "t")
    end_dropped("ROLLBACK")
    end_kept("COMMIT")
    db.script("XA START 'x'", "UPDATE t SET v = 9 WHERE id = -1", "XA END 'x'")
    db.sql("XA COMMIT 'x' ONE PHASE")
    pipeline.await_exact(engine, "t")
    engine.stop()


@every_server
@pytest.mark.parametrize("verb", ["COMMIT", "ROLLBACK"])
def test_xa_stays_pending_across_restarts(db, pipeline, prepare, verb):
    db.create("t", 20)
    pipeline.sync()
    end = prepare("a", change_every_way)
    for key in (50, 51):
        db.script("FLUSH BINARY LOGS", f"INSERT INTO t VALUES ({key}, 0)")
        db.sql("UPDATE t SET v = v + 1 WHERE id = 20")
        pipeline.sync()
        pipeline.assert_exact("t")
        shutil.rmtree(pipeline.state_folder)
    end(verb)
    pipeline.sync()
    pipeline.assert_exact("t")


@every_server
@pytest.mark.parametrize("rotations", [0, 2])
def test_xa_prepared_before_the_first_start(db, pipeline, prepare, rotations):
    db.create("t", 20)
    end = prepare("a", change_every_way)
    db.script(*["FLUSH BINARY LOGS"] * rotations)
    pipeline.sync()
    pipeline.assert_exact("t")
    end("COMMIT")
    pipeline.sync()
    pipeline.assert_exact("t")


def test_xa_whose_prepare_was_purged_reloads_the_table(own_server, make_pipeline):
    db = own_server("mysql-8.4").create_database()
    db.create("t", 20)
    with db.session() as session:
        session.script("XA START 'a'", "DELETE FROM t WHERE id = 1", "XA END 'a'", "XA PREPARE 'a'")
        db.server.purge_binlogs()
        pipeline = make_pipeline(db)
        pipeline.sync()
        session.sql("XA COMMIT 'a'")
    pipeline.sync()
    pipeline.assert_exact("t")
    pipeline.assert_reloaded("t", "XA")


@every_server
def test_savepoints(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    with db.transaction():
        db.script("INSERT INTO t VALUES (31, 1)", "SAVEPOINT s", "INSERT INTO t VALUES (32, 2)")
        db.script("ROLLBACK TO s", "SAVEPOINT u", "DELETE FROM t WHERE id = 1")
        db.sql("RELEASE SAVEPOINT u")
    pipeline.sync()
    pipeline.assert_exact("t")


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_rows_that_were_logged_and_then_rolled_back_to_a_savepoint(db, pipeline):
    """A write to a table without transactions makes MariaDB log the rows and ROLLBACK TO."""
    db.create("t", 20)
    db.sql("CREATE TABLE plain (id INT PRIMARY KEY) ENGINE=MyISAM")
    pipeline.sync()
    start = db.server.position()
    with db.transaction():
        db.script("INSERT INTO t VALUES (31, 1)", "SAVEPOINT `Outer ``s`")
        db.script("UPDATE t SET v = 0 WHERE id < 5", "SAVEPOINT s", "INSERT INTO t VALUES (32, 2)")
        db.script("INSERT INTO plain VALUES (1)", "ROLLBACK TO s", "DELETE FROM t WHERE id = 9")
        db.script("ROLLBACK TO `outer ``S`", "DELETE FROM t WHERE id = 10")
    events = db.sql("SHOW BINLOG EVENTS IN %s FROM %s", *start)
    assert any(event[5].startswith("ROLLBACK TO") for event in events)
    pipeline.sync()
    pipeline.assert_exact("t", "plain")


@pytest.mark.parametrize("server", ["mysql-8.0", "mysql-8.4 no-gtid", "mysql-9"], indirect=True)
def test_compressed_transactions(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    start = db.server.position()
    db.sql("SET SESSION binlog_transaction_compression = ON")
    with db.transaction():
        change_every_way(db)
        db.sql("SAVEPOINT s")
        db.fill("t", 5000, first=100)
    db.script("XA START 'z'", "UPDATE t SET v = 0 WHERE id > 4000", "XA END 'z'", "XA PREPARE 'z'")
    db.sql("XA COMMIT 'z'")
    assert "Transaction_payload" in db.server.event_types(start)
    pipeline.sync()
    db.sql("DELETE FROM t WHERE id % 2 = 0")
    pipeline.sync()
    pipeline.assert_exact("t")


def test_mariadbs_compressed_events(own_server, make_pipeline):
    server = own_server("mariadb", options=["--log-bin-compress", "--log-bin-compress-min-len=10"])
    db = server.create_database()
    db.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT)")  # Wide enough to be compressed.
    db.fill("t", 2000)
    pipeline = make_pipeline(db)
    pipeline.sync()
    start = server.position()
    db.fill("t", 2000, first=3000)
    db.script("UPDATE t SET v = -v WHERE id % 3 = 0", "DELETE FROM t WHERE id % 5 = 0")
    kinds = {f"{kind}_rows_compressed_v1" for kind in ("Write", "Update", "Delete")}
    assert kinds <= server.event_types(start)
    pipeline.sync()
    pipeline.assert_exact("t")
    db.sql("ALTER TABLE t COMMENT 'long enough to be compressed', ADD w INT")
    assert "Query_compressed" in server.event_types(start)
    pipeline.sync()
    pipeline.assert_exact("t")
    assert pipeline.reloads() == {"t": 0}


def test_one_statement_that_changes_several_tables(db, pipeline):
    for table in ("a", "b", "log", "unsynced"):
        db.create(table, 0 if table == "log" else 20)
    db.sql("CREATE TRIGGER audit AFTER UPDATE ON a FOR EACH ROW REPLACE log VALUES (NEW.id, OLD.v)")
    pipeline.configure(source={"tables.exclude": f"{db.name}.unsynced"})
    pipeline.sync()
    db.script(
        "UPDATE a JOIN b USING (id) JOIN unsynced u USING (id) SET a.v = 0, b.v = -b.v, u.v = 1",
        "INSERT INTO a VALUES (1, 5), (99, 5) ON DUPLICATE KEY UPDATE v = 6",
        "DELETE a, b FROM a JOIN b USING (id) WHERE id > 15",
    )
    pipeline.sync()
    pipeline.assert_exact("a", "b", "log")
