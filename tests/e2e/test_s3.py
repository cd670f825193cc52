"""Both lakes in a real MinIO, judged by the reference readers through S3."""

import itertools
import json
import random
import re
import threading
import time
from collections import Counter

import pytest

from harness import scenarios
from harness.checks import Checker
from harness.environment import program
from harness.http_proxy import HttpProxy, s3_error
from harness.lakes import both_lakes, lakes, table_properties
from harness.minio import ACCESS_KEY, SECRET_KEY
from harness.process import Process
from harness.s3_lake import S3Pipeline
from harness.workload import SEEDS, Bank, Writers, change_every_way


@pytest.fixture
def proxy(minio):
    with HttpProxy(minio.port) as started:
        yield started


@pytest.fixture
def pipeline(request, tmp_path, db, references, lake_kind, minio, proxy):
    scheme = getattr(request, "param", "s3")
    made = S3Pipeline(tmp_path, db, references, lake_kind, minio, proxy.endpoint, scheme)
    yield made
    made.close()
    for process in made.processes[-3:]:
        print(process.log[-3000:])


def run_tool(pipeline, name, *arguments):
    logs = pipeline.folder / name
    return Process([program(name), *arguments], logs, pipeline.environment).wait().output


@lakes("iceberg", slow=["iceberg jdbc", "iceberg equality", "paimon", "paimon dynamic"])
def test_the_life_of_a_table(db, pipeline):
    db.create("t", 300)
    pipeline.hasten_upkeep()
    pipeline.configure(sink=table_properties({"cdclake.orphan-files.min-age": "1s"}))
    table = pipeline.table("t")
    engine = pipeline.start(loaded=["t"])
    first = table.snapshots()[0]
    (table.folder / "manifest/manifest-stray-0").write_text("")
    (table.folder / "data/stray.parquet").write_text("")
    change_every_way(db)
    db.sql("ALTER TABLE t ADD COLUMN w INT NOT NULL DEFAULT 5")
    db.sql("UPDATE t SET w = id WHERE id < 50")
    pipeline.await_exact(engine, "t")
    scenarios.truncate_resync_and_compact(pipeline, engine, first)
    assert sum("stray" in path for path in table.folder.sizes()) == 1  # In the other's folder.
    assert pipeline.status("t")["phase"] == "streaming"
    for path in pipeline.state_folder.rglob("*"):
        assert not path.is_file() or SECRET_KEY.encode() not in path.read_bytes()


@lakes("paimon", slow=["iceberg"])
@pytest.mark.parametrize("pipeline", ["s3a"], indirect=True)
def test_odd_names_and_the_tools_on_a_bare_warehouse(db, pipeline, proxy, tmp_path):
    name = "a b+c&d=é'(1)"
    db.sql(f"CREATE TABLE `{name}` (id INT PRIMARY KEY, v VARCHAR(20) NOT NULL)")
    db.sql(f"INSERT INTO `{name}` VALUES (1, 'x y'), (2, 'é+/&%41')")
    keys = {
        "hadoop.conf.fs.s3a.endpoint": proxy.endpoint,
        "hadoop.conf.fs.s3a.access.key": ACCESS_KEY,
        "catalog.properties.s3.secret-key": "${env:CDC_PASSWORD}",
    }
    pipeline.configure(sink=keys | {"partition.key": f"{db.name}.{name}:v"})
    environment = pipeline.environment
    pipeline.environment = environment | {"AWS_SECRET_ACCESS_KEY": "the file's come first"}
    pipeline.sync()
    db.sql(f"UPDATE `{name}` SET v = 'x y'")
    pipeline.sync()
    pipeline.launch("verify").wait()
    pipeline.environment = environment

    label, warehouse = f"{db.name}.{name}", ["--warehouse", f"{pipeline.warehouse}/"]
    for command in [["cdclake", "compact", "--full"], ["cdclake-analyze"]]:
        report = json.loads(run_tool(pipeline, *command, "--json", *warehouse))
        assert label in json.dumps(report, ensure_ascii=False)
    assert "a b+c" in run_tool(pipeline, "cdclake-top", "--once", *warehouse)
    checker = Checker(tmp_path, *warehouse)
    checker.environment |= environment
    assert label in json.dumps(checker.report()["tables"], ensure_ascii=False)
    pipeline.assert_exact(name)


@both_lakes
def test_many_tables_are_read_side_by_side(db, pipeline, proxy):
    names = [f"t{number}" for number in range(4)]
    for name in names:
        db.create(name, 10)
    pipeline.sync()
    change_every_way(db, "t3")

    def gather_readers_of(file):
        """The first such request of each table is answered only once all have come."""
        meeting, seen = threading.Barrier(len(names), timeout=20), set()

        def answer(request):
            table = re.search(rf"/(t\d)/{file}", request.target)
            if table and table[1] not in seen:
                seen.add(table[1])
                meeting.wait()
            return proxy.forward(request)

        proxy.answer = answer
        return lambda: seen == set(names) and not meeting.broken

    file = r"(snapshot/snapshot-|metadata/v)\d+[.\w]*$"
    have_met = gather_readers_of(file)
    pipeline.sync()
    assert have_met()
    have_met = gather_readers_of(file)
    assert len(pipeline.report()["tables"]) == len(names)
    assert have_met()
    pipeline.assert_exact("t3")


@lakes("iceberg", "paimon", slow=["iceberg jdbc", "paimon dynamic"])
@pytest.mark.parametrize("seed", SEEDS)
def test_faults_and_kills_lose_and_double_nothing(db, pipeline, proxy, seed):
    chance, faults = random.Random(seed), Counter()

    def misbehave(request):
        is_commit = "If-None-Match" in request.headers and not request.target.endswith(".tmp")
        kinds = ["500", "slow down", "slow", "cut", "cut body", "lost", "500 after"]
        kind = chance.choice(kinds) if chance.random() < 0.05 else None
        if is_commit and chance.random() < 0.4:
            kind = chance.choice(["lost", "500 after"])
            faults["commit"] += 1
        faults[kind] += 1
        time.sleep(0.2 if kind == "slow" else 0)
        early = {"500": s3_error(500, "InternalError"), "slow down": s3_error(503, "SlowDown")}
        if kind in early or kind == "cut":
            return early.get(kind)
        reply = proxy.forward(request)
        late = {"lost": None, "500 after": early["500"], "cut body": reply._replace(is_cut=True)}
        return late.get(kind, reply)

    bank = Bank(db, accounts=1000)
    pipeline.hasten_upkeep(expiry=False)
    pipeline.configure(source={"scan.incremental.snapshot.chunk.size": 200})
    table = pipeline.table("accounts")
    proxy.answer = misbehave
    with Writers(db, bank.step, seed, pause=0.02):
        kills = 0
        while kills < 3 or faults["commit"] < 4 or table.snapshots()[-1].phase == "loading":
            commits = len(table.commits()) + 2
            engine = pipeline.launch("run")
            engine.wait_until(lambda: len(table.commits()) >= commits, "commits", interval=0.2)  # noqa: B023
            time.sleep(chance.uniform(0, 0.3))
            assert engine.is_running, engine.log
            engine.kill()
            kills += 1
    pipeline.sync()
    pipeline.assert_exact("accounts")
    assert bank.assert_balanced(table) >= 2


@lakes("iceberg", slow=["paimon"])
def test_an_outage_that_begins_with_a_commit_s_reply_is_waited_out(pipeline, proxy):
    pipeline.configure(sink={"catalog.properties.s3.retry.num-retries": 1})

    def only_remove(request):
        """So that files are lost if the engine takes its commit for one that failed."""
        return proxy.forward(request) if request.method == "DELETE" else None

    def fail_after_a_commit(request):
        reply = proxy.forward(request)
        if "If-None-Match" not in request.headers:
            return reply
        proxy.answer = only_remove
        return None

    scenarios.wait_out_an_outage(
        pipeline, proxy.switch_to(fail_after_a_commit), proxy.switch_to(proxy.forward)
    )


@lakes(slow=["iceberg", "paimon"])
def test_an_outage_may_begin_at_any_request(db, pipeline, proxy):
    def fail_after(count):
        numbers = itertools.count()
        return lambda request: (
            proxy.forward(request) if next(numbers) < count else s3_error(503, "SlowDown")
        )

    bank = Bank(db, accounts=100)
    pipeline.configure(sink={"catalog.properties.s3.retry.num-retries": 0})
    engine = pipeline.start(loaded=["accounts"])
    with Writers(db, bank.step, pause=0.05):
        for count in range(40):
            proxy.answer = fail_after(count)
            engine.wait_for_log("starting again")
            proxy.answer = proxy.forward
            # A new run, since each outage in a row is waited for twice as long.
            engine.kill()
            engine = pipeline.start()
    pipeline.await_exact(engine, "accounts")
    bank.assert_balanced(pipeline.table("accounts"))


@lakes("iceberg", slow=["paimon"])
@pytest.mark.parametrize("fault", ["busy", pytest.param("silent", marks=pytest.mark.slow)])
def test_a_stop_cuts_the_retries_short(pipeline, proxy, fault):
    has_failed, is_over = threading.Event(), threading.Event()

    def fail(_):
        has_failed.set()
        is_over.wait(120 if fault == "silent" else 0)
        return s3_error(503, "SlowDown")

    try:
        scenarios.stop_in_an_outage(
            pipeline, proxy.switch_to(fail), has_failed.is_set, proxy.switch_to(proxy.forward)
        )
    finally:
        is_over.set()


@lakes(slow=["iceberg", "paimon"])
def test_merged_shards(pipeline):
    scenarios.merge_beside_a_java_compaction(pipeline)


@lakes(slow=["iceberg", "paimon"])
def test_a_commit_takes_few_requests(db, pipeline, proxy, lake_kind):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    counts = []
    for value in range(3):
        proxy.requests.clear()
        db.sql("UPDATE t SET v = %s WHERE id = 1", -value)
        pipeline.await_exact(engine, "t")
        counts.append(len(proxy.requests))
    assert min(counts) <= {"iceberg": 22, "paimon": 14}[lake_kind]


@pytest.mark.slow
@both_lakes
def test_of_two_engines_one_gives_way(db, pipeline):
    bank = Bank(db, accounts=500)
    with Writers(db, bank.step):
        first = pipeline.start(loaded=["accounts"])
        pipeline.configure(pipeline={"state-dir": "elsewhere"})
        second = pipeline.launch("run")
        while first.is_running and second.is_running:
            time.sleep(0.1)
    loser, winner = (second, first) if first.is_running else (first, second)
    assert loser.wait(status=1).error
    pipeline.await_exact(winner, "accounts")
    bank.assert_balanced(pipeline.table("accounts"))


@lakes("iceberg")
def test_mistakes_are_named_before_anything_is_written(db, pipeline, proxy):
    db.create("t", 1)
    good = dict(pipeline.environment)
    for change, remedy in [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "check the secret key"),
        ({"AWS_ACCESS_KEY_ID": "wrong"}, "check the access key"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "found no AWS credentials"),
    ]:
        pipeline.environment = good | change
        assert remedy in pipeline.sync(status=2).error
    pipeline.environment = good
    pipeline.configure(sink={"catalog.properties.warehouse": "s3://absent/lake"})
    assert "create the bucket" in pipeline.sync(status=2).error
    assert not pipeline.warehouse.sizes()
