"""What the binlog tells only in part is read again from the source, with no reload."""

import random
import re
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest
from pymysql.constants import ER

from harness.lakes import both_lakes, lakes
from harness.rows import Rows
from harness.servers import DEFAULT_FLAVOUR
from harness.workload import SEEDS, Bank, Writers
from test_load import CHUNK_SIZE, KEYS, RATE

CASCADE = "ON DELETE CASCADE ON UPDATE CASCADE"
MINIMAL = "SET binlog_row_image = MINIMAL"
FULL = "SET binlog_row_image = FULL"
slow = pytest.mark.slow


def on(*slow_kinds):
    """Runs a test on the default server, and under --all on these too."""
    others = (pytest.param(kind, marks=slow) for kind in slow_kinds if kind != DEFAULT_FLAVOUR)
    return pytest.mark.parametrize("server", [DEFAULT_FLAVOUR, *others], indirect=True)


def repairs(pipeline):
    """Each table's status, with the repairs that its last commit stored."""
    shutil.rmtree(pipeline.state_folder, ignore_errors=True)
    return {t["name"].partition(".")[2]: t for t in pipeline.report()["tables"]}


def assert_mended(pipeline, *tables):
    """Returns the repairs."""
    pipeline.assert_exact(*tables)
    found = repairs(pipeline)
    assert {table: found[table]["history"] for table in found if found[table]["reloads"]} == {}
    return found


def child_of(db, name, parent, rule=CASCADE, rows=0, up="n"):
    db.sql(
        f"CREATE TABLE {name} (id INT PRIMARY KEY, up INT, v INT,"
        f" FOREIGN KEY (up) REFERENCES {parent} (id) {rule})"
    )
    if rows:
        db.fill(name, rows, f"n, {up}, 0")


def exclude(pipeline, *tables):
    names = ", ".join(f"{pipeline.database.name}.{table}" for table in tables)
    pipeline.configure(source={"tables.exclude": names})


@both_lakes
@on("mariadb", "mysql-5.7", "mysql-9")
def test_partial_images(db, pipeline):
    images = {"minimal": "MINIMAL", "noblob": "NOBLOB", "parted": "MINIMAL"}
    for table in images:
        db.sql(f"CREATE TABLE {table} (v INT DEFAULT 7, id VARCHAR(9) PRIMARY KEY, note TEXT)")
        db.fill(table, 20, "n, CONCAT('k', n), CONCAT('note ', n)")
    db.sql("CREATE TABLE documents (id INT PRIMARY KEY, doc JSON)")
    db.fill("documents", 5, "n, JSON_OBJECT('a', 1, 'padding', REPEAT('x', 500))")
    # Removing a row then takes its partition, which a partial image lacks.
    pipeline.configure(sink={"partition.key": f"{db.name}.parted:v"})
    if pipeline.lake.SETTINGS["type"] == "iceberg":
        pipeline.configure(sink={"delete-mode": "equality"})
    pipeline.sync()
    for table, image in images.items():
        db.script(
            f"SET binlog_row_image = {image}",
            f"UPDATE {table} SET v = 0 WHERE v <= 3",
            f"INSERT INTO {table} (id) VALUES ('defaults'), ('brief')",
            f"DELETE FROM {table} WHERE id IN ('k3', 'k4', 'brief')",
            f"UPDATE {table} SET id = 'moved' WHERE id = 'k5'",
            f"UPDATE {table} SET id = 'K6' WHERE id = 'k6'",
            FULL,
            f"UPDATE {table} SET v = 50 WHERE id IN ('k1', 'k7')",
        )
    logs_diffs = bool(db.sql("SHOW VARIABLES LIKE 'binlog_row_value_options'"))
    if logs_diffs:
        db.sql("SET binlog_row_value_options = PARTIAL_JSON")
    db.sql("UPDATE documents SET doc = JSON_SET(doc, '$.a', 2) WHERE id < 4")
    pipeline.sync()
    found = assert_mended(pipeline, *images, "documents")
    assert 8 <= found["minimal"]["reread_keys"] <= 10
    assert "binlog_row_image" in found["minimal"]["reread_reason"]
    assert found["documents"]["reread_keys"] == (3 if logs_diffs else 0)


@on("mariadb", "mysql-5.7", "mysql-8.0")
def test_keys_of_every_type_are_found_by_their_index(db, pipeline):
    db.sql("SET sql_mode = '', explicit_defaults_for_timestamp = ON")
    shapes = KEYS | {
        "decimal": ("id DECIMAL(30,3) PRIMARY KEY", "(n - 100) / 1000"),
        "full set": (
            f"s SET({', '.join(repr(f'm{n}') for n in range(64))}), id INT, PRIMARY KEY (s, id)",
            "IF(n % 2, 'm0,m63', 'm62'), n",
        ),
    }
    if db.server.is_mariadb:
        shapes["point"] = ("id POINT NOT NULL, PRIMARY KEY (id(25))", "POINT(n, -n)")
        shapes["uuid"] = ("id UUID PRIMARY KEY", "UUID()")
        shapes["address"] = ("id INET6 PRIMARY KEY", "CONCAT('2001:db8::', n)")
    tables = [f"t{number}" for number in range(len(shapes))]
    for table, (columns, key) in zip(tables, shapes.values(), strict=True):
        db.sql(f"CREATE TABLE {table} (v INT, w INT, {columns})")
        db.fill(table, 200, f"n, n, {key}")

    def rows_read_by_a_run():
        before = db.server.counter("Handler_read%")
        pipeline.sync()
        return db.server.counter("Handler_read%") - before

    pipeline.sync()
    idle = rows_read_by_a_run()
    db.script(MINIMAL, *(f"UPDATE {table} SET v = -v WHERE v % 47 < 2" for table in tables))
    assert rows_read_by_a_run() - idle < 3 * 9 * len(tables), "some tables were scanned"
    for table, shape in zip(tables, shapes, strict=True):
        assert sorted(pipeline.table(table).rows().column("v")) == sorted(
            pipeline.source(table).column("v")
        ), shape
    assert {(r["reloads"], r["reread_keys"]) for r in repairs(pipeline).values()} == {(0, 9)}


@both_lakes
@on("mariadb", "mysql-5.7")
def test_cascades(db, pipeline):
    db.create("top", 20)
    child_of(db, "deleted", "top", rows=40, up="1 + n % 20")
    child_of(db, "nulled", "top", "ON DELETE SET NULL ON UPDATE SET NULL", 40, "1 + n % 20")
    child_of(db, "below", "deleted", rows=80, up="1 + n % 40")
    child_of(db, "bottom", "below", "ON DELETE SET NULL", 80)
    child_of(db, "tree", "tree", rows=63, up="GREATEST(n DIV 2, 1)")
    exclude(pipeline, "top")
    pipeline.sync()
    db.script(
        "DELETE FROM top WHERE id IN (1, 2)",
        "UPDATE top SET id = id + 100 WHERE id IN (3, 4)",
        "DELETE FROM top WHERE id = 103",
        # Rows that the lake never had, and one that comes back just as it was.
        "INSERT INTO deleted VALUES (50, 5, 0)",
        "INSERT INTO below VALUES (100, 50, 0)",
        "DELETE FROM top WHERE id = 5",
        "INSERT INTO top VALUES (5, 0)",
        "INSERT INTO deleted VALUES (4, 5, 0)",
        "DELETE FROM tree WHERE id = 2",
        # A row that goes to another parent unseen, and then goes with it.
        MINIMAL,
        "UPDATE deleted SET up = 6 WHERE id = 10",
        "DELETE FROM top WHERE id = 6",
        FULL,
        "SET foreign_key_checks = 0",
        "DELETE FROM top WHERE id = 7",
    )
    pipeline.sync()
    found = assert_mended(pipeline, "deleted", "nulled", "below", "bottom", "tree")
    assert found["tree"]["reread_keys"] == 30
    assert found["nulled"]["reread_keys"] == 12
    assert f"{db.name}.top" in found["nulled"]["reread_reason"]


@lakes("iceberg", slow=["paimon"])
@on("mariadb", "mysql-5.7")
def test_cascades_that_change_keys_or_ignore_case(db, pipeline):
    code = "code VARCHAR(9) COLLATE utf8mb4_general_ci"
    db.script(
        f"CREATE TABLE countries ({code} PRIMARY KEY)",
        f"CREATE TABLE regions ({code}, r INT, PRIMARY KEY (code, r),"
        f" FOREIGN KEY (code) REFERENCES countries (code) {CASCADE})",
        f"CREATE TABLE cities ({code}, r INT, c INT, PRIMARY KEY (code, r, c),"
        f" FOREIGN KEY (code, r) REFERENCES regions (code, r) {CASCADE})",
        "INSERT INTO countries VALUES ('de'), ('fr'), ('es'), ('it'), ('pé'), ('nl')",
        "INSERT INTO regions SELECT code, 1 FROM countries",
        "INSERT INTO regions VALUES ('DE', 2), ('dé', 3), ('Fr ', 2), ('ÉS', 2), ('PE', 2)",
        "INSERT INTO cities SELECT UPPER(code), r, 1 FROM regions",
    )
    pipeline.sync()
    db.script(
        "DELETE FROM countries WHERE code = 'de'",
        "UPDATE countries SET code = 'FR' WHERE code = 'fr'",
        "UPDATE countries SET code = 'x' WHERE code = 'es'",
        "UPDATE countries SET code = 'y' WHERE code = 'x'",
        # The lake never has the value under which this city comes and goes.
        "UPDATE countries SET code = 'z' WHERE code = 'it'",
        "INSERT INTO cities VALUES ('z', 1, 2)",
        "DELETE FROM countries WHERE code = 'z'",
    )
    pipeline.sync()
    pipeline.assert_exact("regions", "cities")
    db.sql("UPDATE countries SET code = 'ü' WHERE code = 'pe'")
    pipeline.sync()
    assert_mended(pipeline, "regions", "cities")


@slow
@lakes("iceberg")
@on("mariadb")
def test_cascades_under_collations_that_take_one_letter_for_another(db, pipeline):
    db.create("ascii", 127)
    name = "FULL_COLLATION_NAME" if db.server.is_mariadb else "COLLATION_NAME"
    twins = {}
    for collation, charset in db.sql(
        f"SELECT {name}, CHARACTER_SET_NAME"
        " FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
    ):
        text = f"CONVERT(CONCAT('a', CHAR(id USING ascii), 'a') USING {charset})"
        groups = db.sql(f"SELECT GROUP_CONCAT(id) FROM ascii GROUP BY {text} COLLATE `{collation}`")
        for (group,) in groups:
            equal = sorted((chr(int(code)) for code in group.split(",")), key=str.lower)
            if equal[0].lower() != equal[-1].lower() and any(letter.isalnum() for letter in equal):
                twins[collation] = equal
    assert "macce_general_ci" in twins
    for collation, equal in twins.items():
        code = f"code VARCHAR(3) COLLATE {collation}"
        db.script(
            f"CREATE TABLE p_{collation} ({code} PRIMARY KEY)",
            f"CREATE TABLE {collation} (id INT PRIMARY KEY, {code},"
            f" FOREIGN KEY (code) REFERENCES p_{collation} (code) {CASCADE})",
        )
        db.insert(f"p_{collation}", [(f"a{equal[0]}a",)])
        db.insert(collation, [(1, f"a{equal[-1]}a"), (2, None)])
    pipeline.sync()
    db.script(*(f"DELETE FROM p_{collation}" for collation in twins))
    pipeline.sync()
    assert [name for name in twins if pipeline.table(name).rows().rows != [(2, None)]] == []


@on("mariadb")
def test_cascades_that_cannot_be_traced_are_found_by_comparing_rows(db, pipeline):
    db.create("top", 10)
    child_of(db, "middle", "top", rows=10)
    child_of(db, "past_unsynced", "middle", rows=10)
    db.sql("CREATE TABLE coded (code INT PRIMARY KEY, id INT UNIQUE)")
    db.fill("coded", 10, "-n, n")
    child_of(db, "past_minimal", "coded", rows=10)
    db.create("secret", 10)
    child_of(db, "past_ungranted", "secret", rows=10)
    children = ["past_unsynced", "past_minimal", "past_ungranted"]
    db.server.create_user(db.name, "REPLICATION SLAVE, REPLICATION CLIENT")
    for table in ["top", "middle", "coded", *children]:
        db.sql(f"GRANT SELECT ON {table} TO %s", db.name)
    pipeline.configure(source={"username": db.name})
    exclude(pipeline, "top", "middle")
    pipeline.sync()
    db.script("DELETE FROM top WHERE id = 1", "UPDATE secret SET id = 11 WHERE id = 2")
    db.script(MINIMAL, "DELETE FROM coded WHERE code = -3")
    assert f"{db.name}.secret cascade into synced tables" in pipeline.sync().log
    found = assert_mended(pipeline, *children)
    assert [found[table]["reread_keys"] for table in children] == [1, 1, 1]


@slow
def test_foreign_keys_follow_ddl(db, pipeline):
    db.sql("CREATE TABLE parent (a INT, id INT PRIMARY KEY)")
    db.fill("parent", 500, "-n, n")
    db.create("t", 500)
    exclude(pipeline, "parent", "renamed")
    engine = pipeline.start(loaded=["t"])
    db.script(
        f"ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES parent (id) {CASCADE}",
        "DELETE FROM parent WHERE id = 1",
    )
    pipeline.await_exact(engine, "t")
    engine.stop()
    # The parent's columns are no longer where the binlog has them, nor is it under that name.
    db.script(
        "UPDATE parent SET id = 600 WHERE id = 2",
        "ALTER TABLE parent MODIFY a INT AFTER id",
        "DELETE FROM parent WHERE id = 3",
        "RENAME TABLE parent TO renamed",
        "DELETE FROM renamed WHERE id = 4",
        "ALTER TABLE renamed CHANGE id number INT",
    )
    pipeline.sync()
    assert_mended(pipeline, "t")
    # Now its values are known again, so no other row is looked at.
    reads_before = db.server.counter("Handler_read_key")
    pipeline.sync()
    idle_reads = db.server.counter("Handler_read_key") - reads_before
    db.sql("DELETE FROM renamed WHERE number = 5")
    reads_before = db.server.counter("Handler_read_key")
    pipeline.sync()
    assert db.server.counter("Handler_read_key") - reads_before - idle_reads < 100
    assert_mended(pipeline, "t")


def test_ddl_while_keys_are_in_doubt(db, pipeline):
    changes = {
        "indexed": "ALTER TABLE indexed ADD INDEX (v)",
        "added": "ALTER TABLE added ADD w INT",
        "renamed": "ALTER TABLE renamed CHANGE v w BIGINT",
        "emptied": "TRUNCATE emptied",
    }
    db.create("top", 10)
    for table in changes:
        child_of(db, table, "top", rows=10)
    pipeline.sync()
    db.script(*(f"INSERT INTO {table} VALUES (20, 1, 0), (21, 2, 0)" for table in changes))
    db.script(MINIMAL, "DELETE FROM top WHERE id = 1")
    for table, statement in changes.items():
        db.script(f"UPDATE {table} SET v = 1 WHERE id = 2", statement)
        db.script(f"INSERT INTO {table} (id, up) VALUES (30, 3)")
    pipeline.sync()
    assert_mended(pipeline, *changes)


@slow
@both_lakes
def test_harder_ddl_while_keys_are_in_doubt(db, pipeline):
    changes = {
        "often": [
            f"ALTER TABLE often {change}"
            for change in ("ADD w INT", "ADD x INT FIRST", "CHANGE v y BIGINT", "CHANGE w v INT")
        ],
        "then_filled": [
            "ALTER TABLE then_filled ADD w INT, CHANGE v y BIGINT",
            "ALTER TABLE then_filled ADD x INT DEFAULT 4",
        ],
        "then_emptied": ["ALTER TABLE then_emptied ADD w INT", "TRUNCATE then_emptied"],
        "filled_first": [
            "ALTER TABLE filled_first ADD w INT DEFAULT 4",
            "ALTER TABLE filled_first ADD x INT",
        ],
        "rekeyed": ["ALTER TABLE rekeyed MODIFY id BIGINT"],
        "filled": ["ALTER TABLE filled ADD w INT NOT NULL DEFAULT 4"],
        "unlinked": ["ALTER TABLE unlinked DROP FOREIGN KEY unlinked_ibfk_1"],
        "dropped": ["DROP TABLE dropped"],
    }
    db.create("top", 10)
    for table in changes:
        child_of(db, table, "top", "ON DELETE SET NULL", 10)
    pipeline.sync()
    last_exact = pipeline.source("dropped")
    db.script(MINIMAL, "DELETE FROM top WHERE id = 1")
    for table, statements in changes.items():
        db.script(f"UPDATE {table} SET v = 1 WHERE id = 2", *statements)
    pipeline.sync()
    pipeline.assert_exact(*(table for table in changes if table != "dropped"))
    pipeline.table("dropped").assert_holds(last_exact)
    found = repairs(pipeline)
    assert {table for table in found if found[table]["reloads"]} == {"filled_first", "rekeyed"}
    assert found["dropped"]["phase"] == "dropped"


@slow
@both_lakes
def test_a_repair_keeps_the_values_of_dropped_columns(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, old VARCHAR(9))")
    db.fill("t", 5, "n, n, CONCAT('old ', n)")
    pipeline.sync()
    db.sql("ALTER TABLE t DROP old")
    pipeline.sync()
    db.script(
        "SET sql_log_bin = 0", "UPDATE t SET v = 0 WHERE id = 2", "DELETE FROM t WHERE id = 3"
    )
    db.script("INSERT INTO t VALUES (6, 6)", "SET sql_log_bin = 1")
    pipeline.launch("verify", "--repair").wait()
    rows = [(1, 1, "old 1"), (2, 0, "old 2"), (4, 4, "old 4"), (5, 5, "old 5"), (6, 6, None)]
    pipeline.table("t").assert_holds(Rows(["id", "v", "old"], rows))
    assert repairs(pipeline)["t"]["reread_keys"] == 3


@slow
@both_lakes
def test_cascades_while_tables_load(db, pipeline):
    db.create("top", 100)
    child_of(db, "t", "top", rows=3000, up="1 + n % 100")
    child_of(db, "tree", "tree", rows=2)
    # Children come before their parents, so they are in the lake when those go unseen.
    db.sql("SET foreign_key_checks = 0")
    db.fill("tree", 2998, "n, IF(n > 2900, NULL, n + 100 * LEAST(10, (3000 - n) DIV 100)), 0", 3)
    db.sql("SET foreign_key_checks = 1")
    pipeline.configure(source={CHUNK_SIZE: 100, RATE: 1000})
    engine = pipeline.start()
    for table, parent, first in (("t", "top", 1), ("tree", "tree", 2901)):
        engine.wait_until(pipeline.table(table).exists, "the first chunks")
        for number in range(first, first + 10):
            db.sql(f"DELETE FROM {parent} WHERE id = %s", number)
            time.sleep(0.1)
        commits = len(pipeline.table(table).commits())
        engine.wait_until(
            lambda table=table, commits=commits: (
                len(pipeline.table(table).commits()) > commits or f"{table}: loaded" in engine.log
            ),
            "a commit after the cascades",
        )
    engine.kill()
    pipeline.sync()
    assert_mended(pipeline, "t", "tree")


@slow
@both_lakes
def test_a_pause_and_a_resync_while_keys_are_in_doubt(db, pipeline):
    db.create("t", 20)
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    engine = pipeline.start(loaded=["t"])
    before = pipeline.source("t")
    db.script(MINIMAL, "UPDATE t SET v = 0 WHERE id = 1")
    engine.wait_until(lambda: pipeline.status("t")["changes"] == 1, "the change to be read")
    pipeline.launch("pause").wait()
    pipeline.table("t").assert_holds(before)
    pipeline.launch("resume").wait()
    pipeline.await_exact(engine, "t")

    def step(session, chance):
        session.script(MINIMAL, f"UPDATE t SET v = v + 1 WHERE id = {chance.randrange(20)}")

    with Writers(db, step):
        pipeline.launch("resync", tables=["t"]).wait()
        assert pipeline.table("t").snapshots()[-1].phase == "streaming"
        pipeline.launch("verify").wait()
    engine.stop()
    pipeline.sync()
    pipeline.assert_exact("t")


@slow
@lakes("iceberg")
@pytest.mark.parametrize("change", ["DELETE FROM top WHERE id = 1", "UPDATE t SET v = 1"])
def test_a_change_that_is_in_the_binlog_but_not_yet_visible(own_server, make_pipeline, change):
    """Semi-synchronous replication with no replica holds a commit in that state."""
    db = own_server("mysql-8.4").create_database()
    db.create("top", 10)
    child_of(db, "middle", "top", rows=10)
    child_of(db, "t", "middle", rows=10)
    pipeline = make_pipeline(db, source={"tables": f"{db.name}.t"})
    engine = pipeline.start(loaded=["t"])
    db.sql("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
    db.sql("SET GLOBAL rpl_semi_sync_source_timeout = 120000, rpl_semi_sync_source_enabled = ON")
    with ThreadPoolExecutor() as pool, db.session() as session:
        waiting = pool.submit(session.script, MINIMAL, change)
        try:
            engine.wait_for_log("waiting for the source to finish a commit")
        finally:
            db.sql("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
        waiting.result()
    pipeline.await_exact(engine, "t")


@slow
@both_lakes
def test_memory_does_not_grow_with_the_doubts(db, make_pipeline):
    rows = 600_000
    db.create("top", rows)
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, up INT, v INT, note VARCHAR(200),"
        f" FOREIGN KEY (up) REFERENCES top (id) {CASCADE})"
    )
    db.fill("t", rows, "n, n, 0, REPEAT(n, 30)")
    pipeline = make_pipeline(db, build="release", pipeline={"memory-limit": "32MiB"})
    exclude(pipeline, "top")
    engine = pipeline.start(loaded=["t"])
    db.script("DELETE FROM top WHERE id % 2", MINIMAL, "UPDATE t SET v = 1", FULL)
    db.sql("UPDATE t SET v = 2")
    engine.wait_until(lambda: pipeline.status("t")["changes"] == rows, "the changes", 300, 1)
    engine.wait_until(lambda: pipeline.status("t")["reread_keys"] >= rows, "the repair", 300, 1)
    assert engine.peak_memory() < 64 * 2**20
    engine.stop()
    pipeline.sync()
    assert_mended(pipeline, "t")


@lakes("iceberg", slow=["paimon"])
@on("mysql-8.4 no-gtid", "mariadb")
def test_hot_keys_do_not_hold_up_commits(db, pipeline, cleanup):
    db.sql("SET GLOBAL binlog_row_image = MINIMAL")
    cleanup.callback(db.server.sql, "SET GLOBAL binlog_row_image = FULL")
    bank = Bank(db, accounts=3000)
    db.sql("ALTER TABLE accounts ADD note VARCHAR(9) DEFAULT 'kept'")
    # Each transaction pays from one hot key, by a partial image and by a whole one.
    db.sql("""
        CREATE PROCEDURE pay(first INT) BEGIN
            DECLARE n INT DEFAULT first;
            WHILE n < first + 40 DO
                START TRANSACTION;
                UPDATE accounts SET balance = balance - 3 WHERE id = 50;
                UPDATE accounts SET balance = balance + 1 WHERE id = 50 * n;
                SET binlog_row_image = FULL;
                UPDATE accounts SET balance = balance + 2 WHERE id = 50 * (n + 1);
                SET binlog_row_image = MINIMAL;
                COMMIT;
                SET n = n + 2;
            END WHILE;
        END""")
    table = pipeline.table("accounts")

    def step(session, chance):
        session.sql("CALL pay(%s)", chance.randrange(2, 2900))

    def commits_that_are_ahead():
        stored = [*table.folder.glob("metadata/*.json"), *table.folder.glob("snapshot/snapshot-*")]
        texts = "".join(path.read_text() for path in stored)
        return len(set(re.findall(r"ahead\W+binlog[^}]*", texts)))

    pipeline.configure(pipeline={"checkpoint.interval": "50ms"})
    # With no pause they can outrun a sanitized engine, and a round needs it to catch up.
    with Writers(db, step):
        engine = pipeline.start(loaded=["accounts"])
        engine.wait_until(lambda: commits_that_are_ahead() >= 3, "commits among the writes", 150)
        engine.kill()
        pipeline.sync()
    pipeline.sync()
    assert_mended(pipeline, "accounts")
    bank.assert_balanced(table)


@slow
def test_a_table_does_not_rest_for_the_time_that_the_stream_was_behind(db, pipeline, make_proxy):
    stall_seconds = 4
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, note TEXT)")
    db.fill("t", 3, "n, 0, 'kept'")
    proxy = make_proxy(db.server)
    pipeline.configure(source={"port": proxy.port, "ssl-mode": "disabled"})
    engine = pipeline.start(loaded=["t"])

    def update(key):
        with db.session() as session:
            session.sql(MINIMAL)
            session.sql("UPDATE t SET v = 1 WHERE id = %s", key)

    # The first round has let go of its snapshot, and must wait for the second update.
    proxy.stall_others_at(b"ROLLBACK", stall_seconds, lambda: update(2))
    update(1)
    engine.wait_until(
        lambda: pipeline.status("t")["reread_keys"] == 2, "both rounds", 3 * stall_seconds
    )
    engine.stop()
    assert_mended(pipeline, "t")


class Ledger:
    """Tables in which cascades and partial images meet, over few keys that often come back.

    After each transaction, an owner has two accounts and an account two entries, and the amounts
    of each pair add up to 0. A folder's parent exists. An owner has both of its tags.
    """

    TABLES = ("owners", "accounts", "entries", "folders", "tags")
    _SPAN = 120
    # The last is for a cascade that would make a key twice.
    _REFUSALS = (ER.NO_REFERENCED_ROW_2, 1761)

    def __init__(self, db):
        db.create("owners")
        child_of(db, "accounts", "owners")
        child_of(db, "entries", "accounts")
        child_of(db, "folders", "folders")
        db.sql(
            "CREATE TABLE tags (up INT, id INT, v INT, PRIMARY KEY (up, id),"
            f" FOREIGN KEY (up) REFERENCES owners (id) {CASCADE})"
        )
        with db.transaction():
            for number in range(0, self._SPAN, 2):
                self._open(db, number, number)
        db.fill("folders", self._SPAN, "n, NULLIF(n DIV 2, 0), 0")

    def step(self, session, chance):
        session.sql(f"SET binlog_row_image = {chance.choice(['FULL', 'FULL', 'MINIMAL'])}")
        try:
            self._change(session, chance)
        except pymysql.MySQLError as error:
            if error.args[0] not in self._REFUSALS:
                raise
            session.connection.rollback()

    def _open(self, session, owner, first):
        session.sql("INSERT INTO owners VALUES (%s, 0)", owner)
        session.sql("INSERT INTO tags VALUES (%s, 1, 1), (%s, 2, -1)", owner, owner)
        for account, amount in ((2 * first, 5), (2 * first + 1, -5)):
            session.sql("INSERT INTO accounts VALUES (%s, %s, %s)", account, owner, amount)
            session.insert("entries", [(2 * account, account, 3), (2 * account + 1, account, -3)])

    def _change(self, session, chance):
        one, other = chance.randrange(self._SPAN), chance.randrange(self._SPAN)
        match chance.choice(["open", "open", "close", "reopen", "renumber", "pay", "file", "drop"]):
            case "open":
                self._open(session, one, other)
            case "close":
                session.sql("DELETE FROM owners WHERE id = %s", one)
            case "reopen":
                session.sql("DELETE FROM owners WHERE id = %s", one)
                self._open(session, one, one)
            case "renumber":
                session.sql("UPDATE owners SET id = %s WHERE id = %s", other, one)
            case "pay":
                for table in ("accounts", "entries", "tags"):
                    session.sql(f"UPDATE {table} SET v = v + SIGN(v) WHERE up = %s", one)
            case "file":
                rows = ", ".join(f"({n}, {n // 2 or 'NULL'})" for n in range(1, self._SPAN))
                session.sql(f"INSERT IGNORE INTO folders (id, up) VALUES {rows}")
            case "drop":
                session.sql("DELETE FROM folders WHERE id = %s", 2 + one // 4)

    def assert_consistent(self, pipeline, most):
        """Checks the last snapshots of each table, from the end of its load on."""
        for name in self.TABLES[1:]:
            table = pipeline.table(name)
            snapshots = [s for s in table.commits() if s.phase == "streaming"]
            assert len(snapshots) >= 2, name
            for snapshot in snapshots[-most:]:
                rows = table.rows(snapshot)
                ups, where = rows.column("up"), f"{name} at {snapshot}"
                if name == "folders":
                    assert set(ups) <= {None, *rows.column("id")}, where
                    continue
                assert set(Counter(ups).values()) <= {2}, where
                sums = Counter()
                for up, amount in zip(ups, rows.column("v"), strict=True):
                    sums[up] += amount
                assert set(sums.values()) <= {0}, where


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("server", "lake_kind", "kills", "pause"),
    [
        (DEFAULT_FLAVOUR, "iceberg", 3, 0.01),
        pytest.param("mariadb", "paimon fixed", 12, 0, marks=slow),
        pytest.param("mysql-8.4 no-gtid", "paimon dynamic", 12, 0, marks=slow),
        pytest.param(DEFAULT_FLAVOUR, "iceberg equality", 12, 0, marks=slow),
    ],
    indirect=["server"],
)
def test_random_changes_and_kills(db, pipeline, kills, pause, seed):
    chance = random.Random(seed)
    ledger = Ledger(db)
    pipeline.configure(
        source={CHUNK_SIZE: 20, RATE: 600}, pipeline={"checkpoint.interval": "100ms"}
    )

    def commits():
        return [len(pipeline.table(table).commits()) for table in ledger.TABLES]

    def is_loaded():
        last = [pipeline.table(table).snapshots()[-1:] for table in ledger.TABLES]
        return all(snapshots and snapshots[0].phase == "streaming" for snapshots in last)

    with Writers(db, ledger.step, seed, count=3, pause=pause):
        for run in range(kills):
            before = commits()
            engine = pipeline.launch("run")
            if run == 1:
                engine.wait_until(is_loaded, "the load to end among the writes")
                before = commits()
            engine.wait_until(
                lambda before=before: sum(commits()) >= sum(before) + 8, "commits", interval=0.2
            )
            time.sleep(chance.uniform(0, 0.2))
            engine.kill()
    pipeline.sync()
    assert_mended(pipeline, *ledger.TABLES)
    ledger.assert_consistent(pipeline, most=3 * kills)
