"""The three tools on real Flink CDC jobs: healthy, and broken in each way that they should name."""

import base64
import contextlib
import itertools
import json
import re
import shutil
import ssl
import threading
import time

import pytest

from harness.certificates import make_server_context
from harness.checks import Checker, server_arguments
from harness.environment import LOOPBACK, free_port, program, wait_until
from harness.flink import source_options, with_options
from harness.http_proxy import HttpProxy, Mock, Reply
from harness.pipeline import Pipeline
from harness.process import Process
from harness.servers import PASSWORD
from harness.tmux import Terminal

DAY = 86400
# Any unread change that is two seconds old is a stall.
IMPATIENT = ("-c", "flink-stall=2s,stall=off", "-w", "flink-stall=2s")
_server_ids = itertools.count(7100)


def script(db, name, ports, sink=None, value="v", settings=None, options=None):
    """A job with a source for each table of `ports`, which it reads at that port."""
    settings = {
        "pipeline.name": name,
        "parallelism.default": 1,
        "execution.checkpointing.interval": "1s",
        "table.exec.sink.upsert-materialize": "NONE",
    } | (settings or {})
    lines = [f"SET '{key}' = '{text}'" for key, text in settings.items() if text]
    inserts = ""
    for table, port in ports.items():
        source = {
            **source_options(db, table),
            "port": port,
            "server-id": next(_server_ids),
            "server-time-zone": "UTC",
            "heartbeat.interval": "500ms",
            "debezium.poll.interval.ms": 50,
            # Or it would find out about a silent link within a minute.
            "debezium.connect.keep.alive.interval.ms": 3600_000,
        } | (options or {})
        target = sink or {"connector": "blackhole"}
        for prefix, given in (("from", source), ("to", target)):
            lines.append(
                f"CREATE TEMPORARY TABLE `{prefix}_{table}` (id INT, v INT, PRIMARY KEY (id)"
                f" NOT ENFORCED) WITH ({with_options(given)})"
            )
        inserts += f"INSERT INTO `to_{table}` SELECT id, {value} FROM `from_{table}`;"
    return ";\n".join([*lines, f"EXECUTE STATEMENT SET BEGIN {inserts} END"])


@contextlib.contextmanager
def busy(db, table, backdated=0):
    done = threading.Event()

    def write():
        with db.session() as session:
            session.sql(f"SET timestamp = {int(time.time()) - backdated if backdated else 0}")
            while not done.wait(0.05):
                session.sql(f"UPDATE {table} SET v = v + 1 WHERE id = 1")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def await_report(checker, condition, what, *arguments):
    reports = []

    def is_met():
        reports.append(checker.report(*arguments))
        return condition(reports[-1])

    try:
        wait_until(is_met, what, timeout=240, interval=0.5)
    except AssertionError as failure:
        raise AssertionError(f"{failure}\n{json.dumps(reports[-1:], indent=1)}") from None
    return reports[-1]


def await_critical(checker, check, *arguments):
    """The evidence, once the check is CRITICAL."""

    def evidence(report):
        found = [f for f in report["findings"] if (f["id"], f["severity"]) == (check, "critical")]
        return found and found[0]["evidence"]

    report = await_report(checker, evidence, f"{check} to be critical", *arguments)
    assert report["state"] == "CRITICAL"
    return evidence(report)


def await_position(checker, idle_ms=0):
    def is_placed(report):
        return report["flink"]["position"] and (report["flink"]["idle_ms"] or 0) >= idle_ms

    return await_report(checker, is_placed, "the job's position", "--only", "flink-stall")


def run(checker, name, *arguments, status=0):
    command = [program(name), *arguments, *checker.subject]
    environment = checker.environment | {"LC_ALL": "C.UTF-8", "COLUMNS": "140"}
    return Process(command, checker.folder / name, environment).wait(status)


def open_top(checker, *arguments, size=(80, 24)):
    command = [program("cdclake-top"), "--interval", "200ms", *arguments, *checker.subject]
    return Terminal(command, size, checker.environment)


class Healthy:
    """A job that took over a quiet table from cdclake, while another table is always changing."""

    NAME = 'shop "eu"'

    def __init__(self, stack, folder, flink, servers, references):
        self.folder = folder
        self.server = servers.start()
        stack.callback(self.server.destroy)
        self.db = db = self.server.create_database()
        db.create("orders", 5)
        db.create("noise", 1)
        self.pipeline = Pipeline(
            folder, db, references, "paimon fixed", source={"tables": f"{db.name}.orders"}
        )
        self.pipeline.sync()
        # The position that cdclake stored is gone.
        db.sql("INSERT INTO orders VALUES (6, 6)")
        self.server.purge_binlogs()
        sink = {"connector": "paimon", "path": self.pipeline.table("orders").folder.as_uri()}
        text = script(db, self.NAME, {"orders": self.server.port}, sink)
        self.job = stack.enter_context(flink.submit(text)).await_running()
        self.flink = ("--flink", flink.url, "--flink-job", self.NAME)
        stack.enter_context(busy(db, "noise"))
        await_position(self.on_server())
        db.sql("UPDATE orders SET v = 0 WHERE id = 2")
        await_report(self.alone(), lambda r: r["flink"]["records"] == 8, "the update to be read")
        await_position(self.on_server(), idle_ms=4000)

    def alone(self, *more):
        return Checker(self.folder, *self.flink, *more)

    def on_server(self):
        return self.alone(*server_arguments(self.server))


@pytest.fixture(scope="class")
def healthy(tmp_path_factory, flink, servers, references):
    with contextlib.ExitStack() as stack:
        yield Healthy(stack, tmp_path_factory.mktemp("healthy"), flink, servers, references)


class TestAHealthyJob:
    def test_checks_ok_while_its_table_is_quiet_and_another_is_busy(self, healthy):
        lake = ("--warehouse", healthy.pipeline.lake.warehouse)
        tight = (*IMPATIENT, "-w", "stall=2s,checkpoint-age=2s,flink-lag=2s")
        tight += ("--skip", "checkpoint-interval,bucket-too-small")
        server = server_arguments(healthy.server)
        for more in (server, (*server, *lake), (healthy.pipeline.file,)):
            report = healthy.alone(*more).report(*tight)
            assert report["state"] == "OK", report["findings"]
            assert report["checks"]["flink-stall"]["value"] == report["flink"]["lag_ms"] == 0
            assert report["engine"] is None
            assert not {"engine-down", "lag"} & report["checks"].keys()
        assert "a stall cannot show" in healthy.alone().output()
        healthy.alone(*lake).output(*tight)

    def test_its_figures_are_flinks_own(self, healthy):
        before = healthy.job.rest("/checkpoints")["counts"]["completed"]
        job = healthy.on_server().report("--only", "binlog-loss")["flink"]
        after = healthy.job.rest("/checkpoints")["counts"]["completed"]
        assert before <= job["checkpoints_completed"] <= after
        assert (job["id"], job["name"], job["state"]) == (healthy.job.id, healthy.NAME, "RUNNING")
        assert (job["records"], job["restarts"], job["checkpoint_interval_ms"]) == (8, 0, 1000)
        file, offset = re.match(r"([\w.]+):(\d+)", job["position"]).groups()
        assert healthy.server.sql("SHOW BINLOG EVENTS IN %s FROM %s LIMIT 1", file, int(offset))
        assert 0 < job["binlog_behind_bytes"] <= healthy.server.position()[1] - int(offset)
        assert job["binlog_loss_in_ms"] == pytest.approx(30 * DAY * 1000, abs=600_000)
        assert not job["binlog_loss_is_estimate"]
        page = healthy.alone().output("--prometheus")
        assert re.search(r'^cdclake_flink_records\{pipeline=".* shop \\"eu\\""\} 8$', page, re.M)
        assert re.search(r"^cdclake_flink_checkpoint_interval_seconds\{.*\} 1$", page, re.M)

    def test_a_log_past_the_limit_is_not_fetched_and_the_loss_is_an_estimate(self, healthy, flink):
        with HttpProxy(int(flink.url.rpartition(":")[2])) as proxy:
            checker = healthy.alone(*server_arguments(healthy.server), "--flink", proxy.endpoint)
            small = ("--flink-log-limit", "100")
            finding = checker.fires("binlog-loss", "WARNING", *small, "-w", "binlog-loss=40d")
            assert re.search(r"an estimate .* past --flink-log-limit", finding["evidence"])
            assert not [request for request in proxy.requests if "/logs/" in request.target]
            assert {request.method for request in proxy.requests} == {"GET"}
        # Without the log, nothing says which of the server's tables are the job's.
        unsure = healthy.on_server().fires("flink-stall", "UNKNOWN", *small)
        assert "name the job's server and tables" in unsure["fix"]
        named = healthy.alone(healthy.pipeline.file)
        assert "(an estimate)" in named.output("--only", "flink-stall", *small, *IMPATIENT)

    def test_is_reached_through_mutual_tls_and_an_account(self, healthy, flink, tmp_path):
        tls = make_server_context(tmp_path)
        tls.load_verify_locations(tmp_path / "ca.pem")
        tls.verify_mode = ssl.CERT_REQUIRED
        account = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        trust = ("--flink-ca", tmp_path / "ca.pem")
        own = ("--flink-cert", tmp_path / "client.pem", "--flink-key", tmp_path / "client.key")
        with HttpProxy(int(flink.url.rpartition(":")[2]), tls) as proxy:
            proxy.answer = lambda request: (
                proxy.forward(request)
                if request.headers["Authorization"] == account
                else Reply(401)
            )

            def checker(user, *more):
                return healthy.alone("--flink", proxy.endpoint.replace("//", f"//{user}@"), *more)

            # Process fails any run that prints the password.
            checker(f"ann:{PASSWORD}", *trust, *own).output("--prometheus")
            by_variable = checker("ann", *trust, *own)
            assert "HTTP 401" in by_variable.output(state="UNKNOWN")
            by_variable.environment["FLINK_PASSWORD"] = PASSWORD
            by_variable.output()
            assert "--flink-ca" in checker(f"ann:{PASSWORD}", *own).output(state="UNKNOWN")
            assert "--flink-cert" in checker(f"ann:{PASSWORD}", *trust).output(state="CRITICAL")

    def test_shows_on_the_dashboard_and_in_the_analysis(self, healthy):
        with open_top(healthy.alone(healthy.pipeline.file)) as top:
            top.expect(r"shop \"eu\".*RUNNING", r"State +RUNNING", r"Binlog loss in +(29d|30d)")
            top.press("Left")
            top.expect(r"Records +8 ", r"Every +1\.0s", r"Position +binlog\.\d+:\d+ at checkpoint")
            top.expect(r"Source: from_orders.* RUNNING")
            top.press("p")
            top.expect("a Flink job is the writer")
            top.press("q")
            assert top.wait_for_exit() == 0
        assert re.search(r"Restarts +0", run(healthy.alone(), "cdclake-top", "--once").output)
        assert healthy.NAME in run(healthy.alone(), "cdclake-analyze").output


def watch(folder, flink, job, *more):
    return Checker(folder, "--flink", flink.url, "--flink-job", job.id, *more)


def test_a_job_whose_link_went_silent_is_stalled_though_it_checkpoints(
    flink, db, make_proxy, tmp_path
):
    db.create("orders", 3)
    proxy = make_proxy(db.server)
    with flink.submit(script(db, "silent", {"orders": proxy.port})) as job:
        checker = watch(tmp_path, flink, job.await_running(), *server_arguments(db.server), db.name)
        await_position(checker)
        with busy(db, "orders", backdated=3600):
            assert "changes that are 1h00m old" in await_critical(checker, "flink-lag")
        # Flink's own figure now stays at an hour.
        assert await_position(checker, idle_ms=2000)["flink"]["lag_ms"] == 0
        proxy.blackhole()
        with busy(db, "orders"):
            began = time.monotonic()
            time.sleep(4)
            job.checkpoint()
            # The first run ever knows when the stall began, though the table changed just now.
            checker.environment["XDG_STATE_HOME"] = str(tmp_path / "fresh")
            finding = checker.fires("flink-stall", "CRITICAL", *IMPATIENT)
            assert 3 < finding["value"] < time.monotonic() - began + 1
            assert finding["table"] == f"{db.name}.orders"
            assert re.search(
                "RUNNING, but has not read .* checkpoints complete", finding["evidence"]
            )
            # Without the log, it takes a run to remember the first change by.
            await_critical(checker, "flink-stall", *IMPATIENT, "--flink-log-limit", "0")
        report = checker.report(*IMPATIENT)
        for check in ("flink-job", "flink-restarts", "flink-checkpoint-fails"):
            assert report["checks"][check]["state"] == "OK"
        assert report["flink"]["lag_ms"] > 4000
        proxy.cut()
    assert "is CANCELED" in await_critical(checker, "flink-job")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mysql-8.0 no-gtid", "mysql-5.7"], indirect=True)
def test_one_dead_source_shows_beside_one_that_reads(flink, db, make_proxy, tmp_path):
    db.create("dead", 3)
    db.create("alive", 3)
    proxy = make_proxy(db.server)
    with flink.submit(script(db, "half", {"dead": proxy.port, "alive": db.server.port})) as job:
        checker = watch(tmp_path, flink, job.await_running(), *server_arguments(db.server))
        await_position(checker, idle_ms=2000)
        db.sql("UPDATE dead SET v = 7")
        with busy(db, "alive"):
            time.sleep(4)
            assert checker.passes("flink-stall", *IMPATIENT) < 2
            proxy.blackhole()
            db.sql("UPDATE dead SET v = 8")
            await_critical(checker, "flink-stall", *IMPATIENT)
            assert (
                checker.fires("flink-stall", "CRITICAL", *IMPATIENT)["table"] == f"{db.name}.dead"
            )
        proxy.cut()


@pytest.mark.slow
def test_icebergs_empty_commits_hide_no_stall(flink, db, make_proxy, tmp_path):
    db.create("orders", 3)
    proxy, warehouse = make_proxy(db.server), tmp_path / "lake"
    sink = {
        "connector": "iceberg",
        "catalog-name": "lake",
        "catalog-type": "hadoop",
        "catalog-database": db.name,
        "catalog-table": "orders",
        "warehouse": warehouse.as_uri(),
        "write.upsert.enabled": "true",
        "flink.max-continuous-empty-commits": 1,
    }

    def commits():
        return len(list(warehouse.rglob("snap-*.avro")))

    with flink.submit(script(db, "hollow", {"orders": proxy.port}, sink)) as job:
        both = (*server_arguments(db.server), "--warehouse", warehouse)
        checker = watch(tmp_path, flink, job.await_running(), *both)
        await_position(checker, idle_ms=4000)
        assert checker.passes("stall", "-c", "stall=2s") == 0
        proxy.blackhole()
        db.sql("UPDATE orders SET v = 9")
        before = commits()
        job.wait_until(lambda: commits() > before + 5, "empty commits")
        assert checker.fires("stall", "CRITICAL", "-c", "stall=2s")["value"] > 2
        # With no log, only the lake says which tables are the job's.
        await_critical(checker, "flink-stall", *IMPATIENT, "--flink-log-limit", "0")
        proxy.cut()


@pytest.mark.slow
def test_a_table_that_is_rebuilt_with_no_new_rows_is_no_stall(flink, db, tmp_path):
    db.create("orders", 3)
    db.create("noise", 1)
    with flink.submit(script(db, "rebuilt", {"orders": db.server.port})) as job, busy(db, "noise"):
        checker = watch(tmp_path, flink, job.await_running(), *server_arguments(db.server))
        await_position(checker, idle_ms=3000)
        db.script(
            "CREATE TABLE _orders_new LIKE orders",
            "INSERT INTO _orders_new SELECT * FROM orders",
            "RENAME TABLE orders TO _orders_old, _orders_new TO orders",
            "DROP TABLE _orders_old",
        )
        time.sleep(4)
        assert checker.passes("flink-stall", *IMPATIENT) == 0
        # The server's time for the table has moved, and only the binlog shows that nothing came.
        await_critical(checker, "flink-stall", *IMPATIENT, "--flink-log-limit", "0", db.name)


@pytest.mark.slow
def test_a_quiet_job_without_heartbeats_loses_its_position(flink, own_server, tmp_path):
    db = own_server().create_database()
    db.create("orders", 3)
    db.create("noise", 1)
    text = script(db, "deaf", {"orders": db.server.port}, options={"heartbeat.interval": "0s"})
    with flink.submit(text) as job:
        checker = watch(tmp_path, flink, job.await_running(), *server_arguments(db.server))
        position = await_position(checker)["flink"]["position"]
        db.sql("UPDATE noise SET v = 2")
        db.server.purge_binlogs()
        assert position.split()[0] in await_critical(checker, "binlog-loss")
        assert checker.passes("flink-stall", *IMPATIENT) == 0


@pytest.mark.slow
def test_back_pressure_names_the_busy_task(flink, db, tmp_path):
    db.create("orders", 1)
    slow = "CHAR_LENGTH(SHA2(REPEAT(CAST(v AS STRING), 200000), 512))"
    apart = {"pipeline.operator-chaining.enabled": "false"}
    with flink.submit(script(db, "slow", {"orders": db.server.port}, None, slow, apart)) as job:
        checker = watch(tmp_path, flink, job.await_running(), *server_arguments(db.server))
        await_position(checker)
        db.fill("orders", 100_000, first=2)
        tight = ("--only", "flink-back-pressure", "-c", "flink-back-pressure=0.1")
        await_critical(checker, "flink-back-pressure", *tight)
        assert "Calc" in checker.fires("flink-back-pressure", "CRITICAL", *tight)["fix"]


def test_a_restarting_job_is_critical_with_its_cause(flink, db, tmp_path):
    db.create("orders", 3)
    again = {"restart-strategy.type": "fixed-delay", "restart-strategy.fixed-delay.attempts": 9999}
    text = script(db, "loop", {"orders": db.server.port}, value="1 / (v - 2)", settings=again)
    with flink.submit(text) as job:
        checker = watch(tmp_path, flink, job)
        assert re.search(r"is RESTARTING.*/ by zero", await_critical(checker, "flink-job"))
        assert "ArithmeticException: / by zero" in await_critical(checker, "flink-restarts")
        with open_top(checker, "--screen", "flink", size=(132, 40)) as top:
            top.expect(r"Restarts +[1-9]", r"critical +flink-", "/ by zero")
            top.press("Enter")
            top.expect(r"The job's failures(.|\n)* ago +java.lang.ArithmeticException")


def test_a_job_without_checkpoints_is_critical_and_so_is_its_end(flink, db, tmp_path):
    db.create("orders", 1)
    off = {"execution.checkpointing.interval": None}
    text = script(db, "forgetful", {"orders": db.server.port}, value="1 / (v - 2)", settings=off)
    with flink.submit(text) as job:
        checker = watch(tmp_path, flink, job.await_running())
        line = checker.output(state="CRITICAL").splitlines()[0]
        assert "CRITICAL - flink-no-checkpoints: the job forgetful takes no checkpoints" in line
        assert "takes no checkpoints" in run(checker, "cdclake-analyze").output
        db.sql("INSERT INTO orders VALUES (2, 2)")
        wait_until(lambda: job.state() == "FAILED", "the job to fail", timeout=240)
        assert re.search(r"is FAILED.*/ by zero", await_critical(checker, "flink-job"))
    missing = Checker(tmp_path, "--flink", flink.url, "--flink-job", "nameless")
    assert "has no job nameless" in missing.fires("flink-job", "CRITICAL")["evidence"]


def test_failing_checkpoints_are_critical(flink, db, tmp_path):
    db.create("orders", 3)
    storage = tmp_path / "checkpoints"
    settings = {
        "execution.checkpointing.interval": "300ms",
        "execution.checkpointing.dir": storage.as_uri(),
        "execution.checkpointing.tolerable-failed-checkpoints": 9999,
    }
    with flink.submit(script(db, "diskless", {"orders": db.server.port}, settings=settings)) as job:
        job.await_running().checkpoint()
        checker = watch(tmp_path, flink, job)
        shutil.move(storage, tmp_path / "moved")
        storage.write_text("no folder")
        evidence = await_critical(checker, "flink-checkpoint-fails")
        assert re.match(r"\d+ checkpoints have failed since the last that completed: \w", evidence)
        late = ("-c", "flink-checkpoint-age=1s")
        assert "one is due every 0.3s" in await_critical(checker, "flink-checkpoint-age", *late)


def test_what_is_no_flink_cluster_is_named_for_what_it_is(tmp_path):
    def output(url, state, *more):
        return Checker(tmp_path, "--flink", url, *more).output(state=state)

    def listing(*jobs):
        rows = [{"jid": f"{i:032x}", "name": n, "state": s} for i, (n, s) in enumerate(jobs)]
        return Reply(200, json.dumps({"jobs": rows}).encode())

    assert "flink-job: no answer from" in output(
        f"ann:{PASSWORD}@{LOOPBACK}:{free_port()}", "CRITICAL"
    )
    two = listing(("a", "RUNNING"), ("a", "RESTARTING"), ("b", "FAILED"))
    for reply, more, state, text in [
        (Reply(503, b'{"errors": ["no leader"]}'), (), "CRITICAL", "HTTP 503: no leader"),
        (Reply(200, b"<html>"), (), "UNKNOWN", "does not answer in JSON"),
        (Reply(404), (), "UNKNOWN", "Flink's web interface"),
        (Reply(307), (), "UNKNOWN", "redirects"),
        (listing(), (), "CRITICAL", "has no job"),
        (two, (), "UNKNOWN", "runs 2 jobs"),
        (two, ("--flink-job", "a"), "UNKNOWN", "give --flink-job the id of one"),
    ]:
        with Mock(lambda _, reply=reply: reply) as mock:
            assert text in output(mock.endpoint, state, *more)
