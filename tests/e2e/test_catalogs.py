"""Tables in a real REST catalog and a real Hive metastore, read back through the same."""

import itertools
import json
import random
import time
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest
from hive_metastore import ttypes as hive

from harness import scenarios
from harness.catalog_lake import CatalogPipeline
from harness.catalog_servers import HiveServer, RestServer
from harness.checks import Checker
from harness.environment import LOOPBACK, free_port, program
from harness.http_proxy import HttpProxy, Mock, Reply
from harness.lakes import lakes, table_properties
from harness.process import Process
from harness.servers import PASSWORD, USER
from harness.shards import create_shards
from harness.thrift_proxy import ThriftProxy
from harness.workload import SEEDS, Bank, Writers, change_every_way

REST, ICEBERG_HIVE, PAIMON_HIVE = "iceberg rest", "iceberg hive", "paimon hive"


@pytest.fixture(scope="module")
def rest(minio):
    with RestServer(minio) as started:
        yield started


@pytest.fixture(scope="module")
def metastore(minio):
    with HiveServer(minio) as started:
        yield started


@pytest.fixture
def pipeline(request, tmp_path, db, references, lake_kind, minio):
    server = request.getfixturevalue("rest" if lake_kind == REST else "metastore")
    made = CatalogPipeline(tmp_path, db, references, lake_kind, minio, server)
    yield made
    made.close()
    for process in made.processes[-3:]:
        print(process.log[-3000:])


def as_json(document, status=200):
    return Reply(status, json.dumps(document).encode())


def is_commit(request):
    return request.method == "POST" and "/tables/" in request.target


def rest_proxy(pipeline, cleanup):
    proxy = cleanup.enter_context(HttpProxy(pipeline.server.port))
    pipeline.configure(sink={"uri": f"{proxy.endpoint}/v1/"})
    return proxy


def entry_of(metastore, database, table):
    with metastore.client() as client:
        return client.get_table(database, table)


@lakes(REST, slow=[ICEBERG_HIVE, PAIMON_HIVE])
def test_the_life_of_a_table(db, pipeline, tmp_path):
    db.create("t", 300)
    pipeline.hasten_upkeep()
    pipeline.configure(pipeline={"schema.change.behavior": "evolve"})
    pipeline.launch("validate").wait()
    table = pipeline.table("t")
    engine = pipeline.start(loaded=["t"])
    first = table.snapshots()[0]
    change_every_way(db)
    for change in ["ADD a TEXT", "DROP a", "ADD b DATE", "ADD w INT DEFAULT 5", "DROP b"]:
        db.script(f"ALTER TABLE t {change}", "UPDATE t SET v = v + 1 WHERE id < 50")
    db.script("ALTER TABLE t MODIFY v BIGINT", "UPDATE t SET v = v + (1 << 40)")
    pipeline.await_exact(engine, "t")
    scenarios.truncate_resync_and_compact(pipeline, engine, first)

    for name, option in [("cdclake-analyze", "--json"), ("cdclake-top", "--once")]:
        run = Process([program(name), option, pipeline.file], tmp_path / name, pipeline.environment)
        assert f"{db.name}.t" in run.wait().output
    checker = Checker(tmp_path, pipeline.file)
    checker.environment |= pipeline.environment
    assert f"{db.name}.t" in json.dumps(checker.report()["tables"])
    for path in pipeline.state_folder.rglob("*"):
        assert not path.is_file() or PASSWORD.encode() not in path.read_bytes()


@lakes(ICEBERG_HIVE)
def test_a_whole_database_job_with_the_short_spellings(db, pipeline, metastore):
    names = ["Sales_0", "Sales_1", "sale_lines_0"]
    for name in [*names, "other"]:
        db.create(name, 100)
    target = f"lake_{db.name}"
    pipeline.file.write_text(f"""
source:
  type: mysql
  hostname: {LOOPBACK}
  port: {db.server.port}
  username: {USER}
  password: "${{env:CDC_PASSWORD}}"
  tables: "{db.name}.Sales_.*, {db.name}.sale_lines_.*"
sink:
  type: iceberg
  catalog-type: hive
  uri: "thrift://{LOOPBACK}:{free_port()},{metastore.uri}"
  warehouse: "{pipeline.warehouse}"
  database-name: {target}
  table.properties:
    format-version: "2"
    write.metadata.previous-versions-max: "5"
pipeline:
  state-dir: state
  schema.change.behavior: evolve
""")
    pipeline.sync()
    change_every_way(db, "Sales_1")
    db.script("ALTER TABLE Sales_1 ADD at DECIMAL(9, 2)", "ALTER TABLE Sales_1 DROP v")
    pipeline.sync()
    for name in names:
        pipeline.lake.table(target, name).assert_holds(pipeline.source(name))

    entry = entry_of(metastore, target, "sales_1")
    assert [(c.name, c.type) for c in entry.sd.cols] == [("id", "int"), ("at", "decimal(9,2)")]
    assert entry.sd.location == f"{pipeline.warehouse}/{target}.db/Sales_1"
    assert entry.tableType == "EXTERNAL_TABLE"
    assert entry.parameters["write.metadata.previous-versions-max"] == "5"
    with metastore.client() as client:
        assert len(client.get_all_tables(target)) == len(names)
        assert not client.show_locks(hive.ShowLocksRequest(target)).locks


@lakes(slow=[REST])
def test_a_sql_script_with_a_computed_day(db, pipeline):
    db.sql("CREATE TABLE visits (id BIGINT PRIMARY KEY, seen DATETIME(3))")
    db.fill("visits", 200, "n, '2026-03-01 10:00' + INTERVAL (n % 4) DAY")
    pipeline.environment["XDG_STATE_HOME"] = str(pipeline.state_folder)
    pipeline.file = pipeline.folder / "job.sql"
    pipeline.file.write_text(f"""
CREATE TABLE visits (id BIGINT, seen TIMESTAMP(3), PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '{LOOPBACK}', 'port' = '{db.server.port}',
  'username' = '{USER}', 'password' = '${{CDC_PASSWORD}}',
  'database-name' = '{db.name}', 'table-name' = 'visits');
CREATE CATALOG c WITH ('type' = 'iceberg', 'catalog-type' = 'rest',
  'uri' = '{pipeline.server.uri}/v1');
CREATE TABLE c.{db.name}.daily (
  id BIGINT, seen TIMESTAMP(3), dt DATE, PRIMARY KEY (id, dt) NOT ENFORCED) PARTITIONED BY (dt);
INSERT INTO c.{db.name}.daily SELECT id, seen, CAST(seen AS DATE) AS dt FROM visits;
""")
    pipeline.sync()
    db.script("UPDATE visits SET seen = '2020-01-01' LIMIT 50", "DELETE FROM visits WHERE id > 180")
    pipeline.sync()
    db.sql("CREATE TABLE daily AS SELECT *, DATE(seen) AS dt FROM visits")
    pipeline.assert_exact("daily")
    assert len({file.partition for file in pipeline.table("daily").files()}) == 5


@lakes(slow=[REST, ICEBERG_HIVE, PAIMON_HIVE])
def test_partitions_beside_a_java_compaction(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL, at TIMESTAMP(3) NULL, c CHAR(3))")
    db.fill("t", 60, "n, n % 3, NULL, 'a'")
    pipeline.configure(
        sink={"partition.key": f"{db.name}.t:v"},
        pipeline={"schema.change.behavior": "evolve"},
    )
    engine = pipeline.start(loaded=["t"])
    for round_number in range(2):
        db.sql("UPDATE t SET c = %s WHERE id < 30", str(round_number))
        pipeline.await_exact(engine, "t")
        pipeline.table("t").rewrite()
    db.script("ALTER TABLE t MODIFY v BIGINT NOT NULL", "DELETE FROM t WHERE id > 50")
    pipeline.await_exact(engine, "t")
    engine.stop()


@lakes(slow=[REST, ICEBERG_HIVE, PAIMON_HIVE])
@pytest.mark.parametrize("seed", SEEDS)
def test_faults_lose_and_double_nothing(db, pipeline, lake_kind, cleanup, seed):
    chance, faults = random.Random(seed), Counter()

    def choose(kinds, is_decisive):
        kind = chance.choice(kinds) if chance.random() < 0.05 else None
        if is_decisive and chance.random() < 0.5:
            kind = chance.choice([*kinds, "lost", "lost", "lost"])
            faults[kind] += 1
        return kind

    def misbehave(request):
        kinds = ["500", "429", "slow", "cut", "cut body", "500 after"]
        kind = choose(kinds, is_commit(request))
        time.sleep(0.2 if kind == "slow" else 0)
        if kind in ("500", "429", "cut"):
            return None if kind == "cut" else Reply(int(kind))
        reply = proxy.forward(request)
        late = {"lost": None, "500 after": Reply(502), "cut body": reply._replace(is_cut=True)}
        return late.get(kind, reply)

    def fault(method):
        return choose(["cut", "cut body"], method.startswith(("alter_", "create_", "lock")))

    if lake_kind == REST:
        proxy = rest_proxy(pipeline, cleanup)
        proxy.answer = misbehave
    else:
        proxy = cleanup.enter_context(ThriftProxy(pipeline.server.port, fault))
        pipeline.configure(sink={"uri": proxy.uri})
    bank = Bank(db, accounts=500)
    pipeline.hasten_upkeep(expiry=False)
    engine = pipeline.start(loaded=["accounts"])
    with Writers(db, bank.step, seed, pause=0.02):
        engine.wait_until(lambda: faults["lost"] >= 6, "lost replies", timeout=180)
    pipeline.await_exact(engine, "accounts")
    engine.stop()
    assert bank.assert_balanced(pipeline.table("accounts")) >= 2


@lakes(slow=[REST])
@pytest.mark.parametrize("rival", ["engine", "compaction"])
def test_a_commit_that_is_overtaken_on_its_way(db, pipeline, cleanup, rival):
    """The reply is lost too, so only the table can tell who won."""
    db.create("t", 20)
    pipeline.sync()
    direct = pipeline.folder / "direct.yaml"
    direct.write_text(pipeline.file.read_text().replace('"state"', '"other-state"'))
    proxy = rest_proxy(pipeline, cleanup)

    def overtake(request):
        if not is_commit(request):
            return proxy.forward(request)
        proxy.answer = proxy.forward
        if rival == "engine":
            command = [program(), "run", "--until-caught-up", direct]
            Process(command, pipeline.folder / "rival", pipeline.environment).wait()
        statuses.append(proxy.forward(request).status)
        if rival == "compaction":
            pipeline.table("t").rewrite()
        return None

    statuses = []
    proxy.answer = overtake
    db.sql("UPDATE t SET v = v + 1")
    run = pipeline.sync(status=1 if rival == "engine" else 0)
    assert statuses == [409 if rival == "engine" else 200]
    assert ("another engine" in run.log) == (rival == "engine")
    db.sql("DELETE FROM t WHERE id < 5")
    pipeline.sync()
    pipeline.assert_exact("t")


@lakes(slow=[REST, ICEBERG_HIVE, PAIMON_HIVE])
def test_merged_shards(pipeline):
    scenarios.merge_beside_a_java_compaction(pipeline)


@lakes(slow=[REST])
def test_a_refused_commit_blocks_only_the_shards_of_its_table(db, pipeline, cleanup):
    shards = create_shards(pipeline, count=2, into=db.name)
    db.create("t", 20)
    proxy = rest_proxy(pipeline, cleanup)
    engine = pipeline.start(loaded=["t"])
    shards.await_exact(engine)
    refusal = as_json({"error": {"message": "it is frozen"}}, 400)
    proxy.answer = lambda request: (
        refusal if is_commit(request) and "/whole" in request.target else proxy.forward(request)
    )
    change_every_way(db, "s_0")
    engine.wait_for_log("is blocked", count=2)
    change_every_way(db)
    pipeline.await_exact(engine, "t")
    pipeline.assert_blocked("s_1", "it is frozen")
    engine.stop(status=1)
    assert "it is frozen" in pipeline.sync(status=1).log
    proxy.answer = proxy.forward
    pipeline.sync()
    shards.assert_exact()


@lakes(slow=[REST, ICEBERG_HIVE, PAIMON_HIVE])
def test_an_outage_is_waited_out_unless_it_is_told_to_stop(pipeline, lake_kind, cleanup):
    outage = Counter()

    def is_down():
        outage["failures"] += outage["is on"]
        return outage["is on"]

    def begin():
        outage["is on"] = 1

    if lake_kind == REST:
        proxy = rest_proxy(pipeline, cleanup)
        proxy.answer = lambda request: Reply(503) if is_down() else proxy.forward(request)
    else:
        proxy = ThriftProxy(pipeline.server.port, lambda _: "cut" if is_down() else None)
        pipeline.configure(sink={"uri": cleanup.enter_context(proxy).uri})
    scenarios.wait_out_an_outage(pipeline, begin, outage.clear)
    scenarios.stop_in_an_outage(pipeline, begin, lambda: outage["failures"], outage.clear)


class Gateway:
    """What a production catalog adds to the reference one: OAuth2, a prefix and short pages."""

    def __init__(self, proxy):
        self._proxy = proxy
        self._numbers = itertools.count()
        self.tokens = {}  # To the requests that each may still make.
        self.pages = 0
        proxy.answer = self._answer

    def _answer(self, request):
        url = urlsplit(request.target)
        if url.path == "/v1/oauth/tokens":
            form = parse_qs(request.body.decode())
            if form["client_secret"] != [f"{PASSWORD}&+"] or form["scope"] != ["ROLE:all"]:
                return as_json({"error": request.body.decode()}, 401)
            token = f"{PASSWORD}-{next(self._numbers)}"
            self.tokens[token] = 15
            return as_json({"access_token": token, "expires_in": 3600})
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.tokens.get(token, 0) <= 0 or request.headers["X-Team"] != "lake":
            return as_json({"error": {"message": f"bad token {token}"}}, 401)
        self.tokens[token] -= 1
        if url.path == "/v1/config":
            assert parse_qs(url.query) == {"warehouse": ["main & co"]}
            return as_json({"defaults": {"prefix": "no"}, "overrides": {"prefix": "a/b"}})
        assert url.path.startswith("/v1/a/b/")
        self.pages += bool(parse_qs(url.query).get("pageToken"))
        target = request.target.replace("/a/b/", "/").replace("pageSize=1000", "pageSize=1")
        return self._proxy.forward(request._replace(target=target))


@lakes(slow=[REST])
def test_oauth2_a_prefix_and_pages(db, pipeline, cleanup):
    names = ["a", "b é+c", "d"]
    for name in names:
        db.create(name, 5)
    gateway = Gateway(rest_proxy(pipeline, cleanup))
    pipeline.configure(
        sink={
            "catalog.properties.warehouse": "main & co",
            "catalog.properties.credential": "id:${env:CDC_PASSWORD}",
            "catalog.properties.scope": "ROLE:all",
            "catalog.properties.header.X-Team": "lake",
        }
    )
    assert "catalog.properties.credential" in pipeline.sync(status=2).error
    pipeline.configure(sink={"catalog.properties.credential": "id:${env:CDC_PASSWORD}&+"})
    pipeline.sync()
    assert len(gateway.tokens) > 1
    assert len(pipeline.compact()["tables"]) == len(names)
    assert gateway.pages >= 2
    pipeline.assert_exact("a", "d")

    token = {
        "catalog.properties.credential": None,
        "catalog.properties.token": "${env:CDC_PASSWORD}",
    }
    pipeline.configure(sink=token)
    assert "catalog.properties.token" in pipeline.sync(status=2).error
    gateway.tokens[PASSWORD] = 1000
    pipeline.launch("verify").wait()


@lakes(slow=[REST])
def test_signed_requests_and_vended_credentials_that_expire(db, pipeline, cleanup):
    db.create("t", 5)
    proxy = rest_proxy(pipeline, cleanup)

    def shorten(request):
        reply = proxy.forward(request)
        result = json.loads(reply.body or "{}")
        if "metadata" not in result:
            return reply
        expiry = {"s3.session-token-expires-at-ms": str(int(time.time() * 1000) + 500)}
        keys = result["config"] | expiry if "config" in result else {}
        wrong = {"s3.secret-access-key": "outranked"}
        credentials = [{"prefix": "s3", "config": wrong}, {"prefix": "s3://", "config": keys}]
        return as_json(result | {"config": keys | wrong, "storage-credentials": credentials})

    proxy.answer = shorten
    signing = {"sigv4-enabled": "TRUE", "signing-name": "glue", "signing-region": "eu-west-1"}
    signing |= {"access-key-id": "signer", "secret-access-key": "${env:CDC_PASSWORD}"}
    pipeline.configure(sink={f"catalog.properties.rest.{k}": v for k, v in signing.items()})
    engine = pipeline.start(loaded=["t"])
    time.sleep(1)
    db.sql("UPDATE t SET v = 0")
    pipeline.await_exact(engine, "t")
    engine.stop()
    for request in proxy.requests:
        assert "Credential=signer/" in request.headers["Authorization"]
        assert "/eu-west-1/glue/aws4_request" in request.headers["Authorization"]


@lakes(slow=[ICEBERG_HIVE, PAIMON_HIVE])
def test_a_live_lock_is_waited_for_and_a_killed_engines_is_removed(db, pipeline, metastore):
    def lock(agent):
        table = hive.LockComponent(hive.LockType.EXCLUSIVE, hive.LockLevel.TABLE, db.name, "t")
        return client.lock(hive.LockRequest([table], None, "user", "host", agent)).lockid

    db.create("t", 5)
    engine = pipeline.start(loaded=["t"])
    commits = len(pipeline.table("t").commits())
    with metastore.client() as client:
        lock("cdclake-killed")
        foreign = lock("Iceberg-alive")
        db.sql("UPDATE t SET v = 0")
        engine.wait_for_log("has gone silent")
        time.sleep(3)
        assert len(pipeline.table("t").commits()) == commits
        client.unlock(hive.UnlockRequest(foreign))
    pipeline.await_exact(engine, "t")
    engine.stop()


@lakes(slow=[ICEBERG_HIVE, PAIMON_HIVE])
def test_entries_keep_what_others_set_and_are_never_shared(db, pipeline, metastore, lake_kind):
    db.create("t", 5)
    if lake_kind == ICEBERG_HIVE:
        pipeline.configure(sink=table_properties({"engine.hive.enabled": "true"}))
    pipeline.sync()
    entry = entry_of(metastore, db.name, "t")
    assert entry.parameters["storage_handler"].endswith("StorageHandler")
    entry.owner, entry.sd.cols[1].comment, entry.parameters["team"] = "someone", "noted", "ours"
    with metastore.client() as client:
        client.alter_table(db.name, "t", entry)
    db.script("ALTER TABLE t ADD w INT", "UPDATE t SET w = 1")
    pipeline.sync()
    entry = entry_of(metastore, db.name, "t")
    assert (entry.owner, entry.parameters["team"]) == ("someone", "ours")
    assert [column.comment for column in entry.sd.cols] == [None, "noted", None]

    db.create("T", 9)
    db.create("订单", 9)
    db.sql("DELETE FROM t WHERE id = 1")
    log = pipeline.sync(status=1).log
    assert "Hive ignores letter case" in log
    assert "not a valid object name" in log
    pipeline.assert_exact("t")


@lakes(slow=[REST, ICEBERG_HIVE, PAIMON_HIVE])
def test_a_table_that_turns_out_to_be_a_shadow_is_dropped(db, pipeline, lake_kind):
    db.create("t", 5)
    db.create("copy")
    engine = pipeline.start(loaded=["t", "copy"])
    assert any("/copy/" in path for path in pipeline.stored_files())
    db.sql(
        f"CREATE TRIGGER `pt_osc_{db.name}_t_ins` AFTER INSERT ON `{db.name}`.`t` FOR EACH ROW"
        f" REPLACE INTO `{db.name}`.`copy` (`id`, `v`) VALUES (NEW.`id`, NEW.`v`)"
    )
    db.sql("INSERT INTO copy SELECT * FROM t")
    db.script("RENAME TABLE t TO _t_old, copy TO t", "DROP TABLE _t_old")
    engine.wait_for_log("removed from the lake")
    engine.stop()
    assert not [path for path in pipeline.stored_files() if "/copy/" in path]
    if lake_kind == REST:
        assert not pipeline.table("copy").exists()
    else:
        with pipeline.server.client() as client:
            assert "copy" not in client.get_all_tables(db.name)


@lakes(slow=["iceberg"])
def test_a_server_that_is_no_catalog(db, make_pipeline):
    db.create("t")
    with Mock(lambda _: Reply(200, b"<html>")) as server:
        sink = {"catalog-type": "rest", "uri": server.endpoint}
        assert "not a REST catalog" in make_pipeline(db, sink=sink).sync(status=2).error
