"""A real Flink cluster with Flink CDC and both lakes' connectors, in one long-lived JVM.

with flink.submit(script) as job:
    job.await_running()
    ...
    job.checkpoint()
"""

import json
import re
import urllib.error
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

from .environment import CACHE, LOOPBACK, wait_until
from .references import JAVA_OPTIONS, Program, compile_java, installed
from .servers import PASSWORD, USER

_OPENED = ("java.lang", "java.util", "java.net", "java.io", "java.nio", "java.time", "sun.nio.ch")
JVM_OPTIONS = (
    "-Duser.timezone=UTC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED),
)
ON_LOOPBACK = dict.fromkeys(
    (
        "rest.address",
        "rest.bind-address",
        "jobmanager.bind-host",
        "taskmanager.host",
        "taskmanager.bind-host",
    ),
    LOOPBACK,
)
_READERS = "org.apache.flink.cdc.connectors.mysql.source"
_TOKEN = re.compile(r"--[^\n]*|/\*(?!\+).*?\*/|'[^']*'|`[^`]*`|.", re.DOTALL)
_SET = re.compile(r"SET\s+'((?:[^']|'')*)'\s*=\s*'((?:[^']|'')*)'", re.IGNORECASE)
_OPEN_STATEMENT_SET = re.compile(r"EXECUTE\s+STATEMENT\s+SET\b(?!.*;\s*END$)", re.I | re.DOTALL)
_ENDED = ("FINISHED", "CANCELED", "FAILED")
_PATIENCE = 240


def versions():
    """By the names that the pom gives them."""
    pom = ElementTree.parse(Path(__file__).with_name("java") / "flink.xml")
    return {
        item.tag.split("}")[1].removesuffix(".version"): str(item.text)
        for item in pom.findall("{*}properties/*")
    }


def jars():
    """In class path order: Flink CDC's jars replace some of Debezium's classes."""
    own = versions()["flink-cdc"]
    found = installed("flink-jars").glob("*.jar")
    return sorted(found, key=lambda jar: (own not in jar.name, jar.name))


def _class_path():
    """Requests.java needs a newer Jackson than Debezium's. SQLite holds the JDBC catalogs."""
    readers = installed("iceberg-jars")
    return ":".join(map(str, [*readers.glob("jackson-*"), *readers.glob("sqlite-*"), *jars()]))


def with_options(options):
    """What goes between the brackets of a WITH clause."""

    def quoted(text):
        return "'" + str(text).replace("'", "''") + "'"

    return ", ".join(f"{quoted(key)} = {quoted(value)}" for key, value in options.items())


def source_options(db, table, password="${secret}"):
    """What a source needs to read a table of a test's database."""
    return {
        "connector": "mysql-cdc",
        "hostname": LOOPBACK,
        "port": db.server.port,
        "username": USER,
        "password": password,
        "database-name": db.name,
        "table-name": table,
    }


def statements(script):
    """Splits a script as Flink's SQL client does. A statement set stays whole."""
    pending = ""
    for token in [*_TOKEN.findall(script), ";"]:
        if token == ";" and not _OPEN_STATEMENT_SET.match(pending.strip()):
            if pending.strip():
                yield pending.strip()
            pending = ""
        else:
            pending += " " if token.startswith(("--", "/*")) else token


class Job:
    """As a context manager, it is cancelled at the end: an idle job still costs CPU."""

    def __init__(self, cluster, job_id):
        self.id = job_id
        self._cluster = cluster

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cancel()

    def rest(self, path="", body=None, method=None):
        return self._cluster.rest(f"/jobs/{self.id}{path}", body, method)

    def state(self):
        return self.rest("/status")["status"]

    def failures(self):
        entries = self.rest("/exceptions")["exceptionHistory"]["entries"]
        return [entry["stacktrace"] for entry in entries]

    def wait_until(self, condition, what):
        """Fails at once, with Flink's own exception, if the job has failed or restarted."""

        def holds():
            assert not (failures := self.failures()), failures[-1]
            return condition()

        return wait_until(holds, what, _PATIENCE, interval=0.25)

    def await_running(self):
        """Until every task runs, which is when a checkpoint can be taken."""

        def runs():
            return {vertex["status"] for vertex in self.rest()["vertices"]} == {"RUNNING"}

        self.wait_until(runs, "the job's tasks to run")
        return self

    def await_finished(self):
        self.wait_until(lambda: self.state() == "FINISHED", "the job to finish")

    def checkpoint(self):
        """Returns when one is complete. The sinks commit to the lake shortly afterwards."""
        self._await_operation("/checkpoints", self.rest("/checkpoints", {}))

    def stop(self):
        """Stops with a savepoint, so that all that the job has read is in the lake."""
        target = {"targetDirectory": (self._cluster.folder / "savepoints").as_uri()}
        self._await_operation("/savepoints", self.rest("/stop", target))
        self.await_finished()

    def cancel(self):
        if self.state() not in _ENDED:
            self.rest("?mode=cancel", method="PATCH")
            wait_until(lambda: self.state() in _ENDED, "the job to end", _PATIENCE, interval=0.25)

    def _await_operation(self, path, trigger):
        def outcome():
            return self.rest(f"{path}/{trigger['request-id']}").get("operation")

        result = self.wait_until(outcome, f"{path} of the job")
        assert not (result.get("failure-cause") or result.get("failureCause")), result


class FlinkCluster(Program):
    """`url` is its REST API. `log_file` is the TaskManager's log, which that API serves too."""

    def __init__(self):
        super().__init__("FlinkCluster")
        self.folder = Path(self._scratch.name)
        self.log_file = self.folder / "taskmanager.log"
        settings = ON_LOOPBACK | {
            "rest.bind-port": "0",
            "taskmanager.log.path": str(self.log_file),
            "taskmanager.memory.network.min": "256mb",
            "taskmanager.memory.network.max": "256mb",
            "taskmanager.memory.managed.size": "1gb",
            "metrics.fetcher.update-interval": "200ms",
            "web.refresh-interval": "100ms",
            "heartbeat.timeout": "10min",
            "pekko.ask.timeout": "2min",
        }
        self.configure_clients([])
        self.url = f"http://{LOOPBACK}:{self.call(start=settings)}"

    def _prepare(self, scratch):
        path = _class_path()
        compile_java(self._name, path, scratch)
        stores = [f"{CACHE}/{name}-jars/*" for name in ("flink-s3", "s3", "hive-client")]
        path = ":".join([scratch, path, *stores])
        logger = "-Dorg.slf4j.simpleLogger"
        return [
            f"FLINK_CONF_DIR={scratch}",
            *("java", "-Xmx3g", *JAVA_OPTIONS, *JVM_OPTIONS, f"-Djava.io.tmpdir={scratch}"),
            f"{logger}.logFile={self.log_file}",
            f"{logger}.log.{_READERS}=info",
            f"{logger}.showDateTime=true",
            f"{logger}.dateTimeFormat=yyyy-MM-dd HH:mm:ss,SSS",
            *("-cp", path, self._name),
        ]

    def configure_clients(self, lines):
        """Replaces config.yaml, from which Iceberg's catalogs take Hadoop's settings."""
        (self.folder / "config.yaml").write_text("".join(f"{line}\n" for line in lines))

    def rest(self, path, body=None, method=None):
        """The answer's JSON. A body makes it a POST."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, method=method)
        try:
            with urllib.request.urlopen(request, timeout=_PATIENCE) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as refusal:
            raise AssertionError(f"{path}: {refusal.read().decode()}") from None

    def submit(self, script):
        """Runs a script in a new session. Returns its one job, or None if it starts none.

        `${secret}` stands for the test servers' password.
        """
        steps = []
        for statement in statements(script.replace("${secret}", PASSWORD)):
            setting = _SET.fullmatch(statement)
            steps.append([t.replace("''", "'") for t in setting.groups()] if setting else statement)
        job_ids = self.call(submit=steps)
        assert len(job_ids) <= 1, "several INSERTs belong in a statement set"
        return Job(self, job_ids[0]) if job_ids else None


class PipelineParser(Program):
    """Flink CDC's own reader of YAML jobs; `call` takes yaml, database and names."""

    def __init__(self):
        super().__init__("PipelineParser")

    def _prepare(self, scratch):
        path = f"{installed('flink-cli-jars')}/*:{_class_path()}"
        compile_java(self._name, path, scratch)
        return ["java", *JAVA_OPTIONS, "-cp", f"{scratch}:{path}", self._name]
