"""Throwaway MySQL and MariaDB servers on loopback."""

import getpass
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pymysql

from .database import Database, Session
from .environment import CACHE, LOOPBACK, Unavailable, free_port, spawn, wait_until

FLAVOURS = ["mysql-5.7", "mysql-8.0", "mysql-8.4", "mysql-9", "mariadb"]
# Values for the `server` fixture: one for each way of naming a place in the binlog.
POSITION_KINDS = ["mysql-8.4", "mysql-8.4 no-gtid", "mariadb"]
# The distribution's server stands in where MySQL could not be installed.
DEFAULT_FLAVOUR = "mysql-8.4" if (CACHE / "mysql-8.4").exists() else "mariadb"
USER = "cdc"
PASSWORD = "Xq7-not-for-logs"
GRANTS = "SELECT, REPLICATION SLAVE, REPLICATION CLIENT"

_FAST = [
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=0",
    "--innodb-use-native-aio=0",
    "--sync-binlog=0",
    "--loose-innodb-redo-log-capacity=64M",
]


def parse_kind(kind):
    """The first two arguments of Servers.start, from a text such as "mysql-8.4 no-gtid"."""
    flavour, *traits = kind.split()
    return flavour, "no-gtid" not in traits


def _base(flavour):
    return CACHE / "mariadb/usr" if flavour == "mariadb" else CACHE / flavour


def _command(flavour, program, data):
    path = _base(flavour) / program
    if not path.exists():
        raise Unavailable(f"needs {flavour}")
    options = [f"--basedir={_base(flavour)}", f"--datadir={data}", f"--user={getpass.getuser()}"]
    # A starting server clears its temporary folder of what it takes for its own leftovers.
    temporary = data.with_suffix(".tmp")
    temporary.mkdir(parents=True, exist_ok=True)
    options.append(f"--tmpdir={temporary}")
    if flavour == "mysql-5.7":
        options.append(f"--lc-messages-dir={_base(flavour)}/share/mysql")
    return [path, "--no-defaults", *options, *_FAST]


def _initialise(flavour, data):
    if flavour == "mariadb":
        command = _command(flavour, "bin/mariadb-install-db", data)
        command += ["--auth-root-authentication-method=normal", "--skip-test-db"]
    else:
        command = [*_command(flavour, "bin/mysqld", data), "--initialize-insecure"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    # Without this file, each copy makes up its own server_uuid.
    (data / "auto.cnf").unlink(missing_ok=True)


class Server:
    """A running server. `root` may do anything, and USER only what GRANTS says."""

    def __init__(self, flavour, data, options, environment):
        self.flavour = flavour
        self.is_mariadb = flavour == "mariadb"
        self.data = data
        self.port = free_port()
        self._options = options
        self._environment = environment
        self._names = itertools.count(1)
        self.start()
        self.create_user(USER, GRANTS)

    def start(self):
        log = self.data.with_suffix(".log")
        program = "sbin/mariadbd" if self.is_mariadb else "bin/mysqld"
        command = _command(self.flavour, program, self.data) + [
            f"--bind-address={LOOPBACK}",
            f"--port={self.port}",
            f"--socket={self.data}.sock",
            f"--pid-file={self.data}.pid",
            "--loose-mysqlx=OFF",
            *self._options,
        ]
        with log.open("a") as output:
            self.process = spawn(
                command, stdout=output, stderr=output, env=os.environ | self._environment
            )

        def connected():
            assert self.process.poll() is None, log.read_text(errors="replace")
            try:
                return self.session()
            except pymysql.OperationalError:
                return None

        self.root = wait_until(connected, f"{self.flavour} to start", timeout=120)

    def stop(self):
        """Shuts down cleanly; `start` brings the same data back on the same port."""
        self.root.close()
        self.process.terminate()
        self.process.wait()

    def destroy(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.data, ignore_errors=True)

    def session(self, database=None):
        return Session(self.port, database)

    def sql(self, statement, *parameters):
        return self.root.sql(statement, *parameters)

    def value(self, statement, *parameters):
        return self.root.value(statement, *parameters)

    def create_user(self, name, grants, require=""):
        with self.session() as session:
            session.sql("SET sql_log_bin = 0")
            session.sql(f"CREATE USER %s IDENTIFIED BY %s {require}", name, PASSWORD)
            session.sql(f"GRANT {grants} ON *.* TO %s", name)

    def create_database(self, name=None):
        return Database(self, name or f"db{next(self._names)}")

    def position(self):
        """The binlog's end: (file, offset)."""
        renamed = self.flavour in ("mysql-8.4", "mysql-9")
        return self.sql("SHOW BINARY LOG STATUS" if renamed else "SHOW MASTER STATUS")[0][:2]

    def gtids(self):
        return self.value(
            "SELECT @@gtid_binlog_pos" if self.is_mariadb else "SELECT @@GLOBAL.gtid_executed"
        )

    def counter(self, pattern):
        """The sum of the global status variables that match a LIKE pattern."""
        return sum(int(value) for _, value in self.sql("SHOW GLOBAL STATUS LIKE %s", pattern))

    def event_types(self, since):
        """The kinds of event in the binlog file of the position `since`, from there on."""
        return {row[2] for row in self.sql("SHOW BINLOG EVENTS IN %s FROM %s", *since)}

    def purge_binlogs(self, rotate=True):
        """Removes every file but the newest, as soon as no reader holds one."""
        if rotate:
            self.sql("FLUSH BINARY LOGS")
        newest = self.position()[0]

        def is_purged():
            self.sql("PURGE BINARY LOGS TO %s", newest)
            return self.sql("SHOW BINARY LOGS")[0][0] == newest

        wait_until(is_purged, "old binlogs to go")


class Servers:
    """Starts servers, each from a copy of one initialised data folder, and destroys them."""

    def __init__(self):
        # Not a folder of the caller's, since a socket's path must be short.
        self._folder = Path(tempfile.mkdtemp(prefix="cdclake-servers-"))
        self._started = []
        self._shared = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._started:
            server.destroy()
        shutil.rmtree(self._folder)

    def start(self, flavour=DEFAULT_FLAVOUR, gtid=True, options=(), environment=None, binlog=True):
        """A server of the caller's own. MariaDB has GTIDs whatever `gtid` says."""
        template = self._folder / flavour
        if not template.exists():
            _initialise(flavour, template)
        number = len(self._started) + 1
        data = shutil.copytree(template, self._folder / f"server{number}")
        settings = [
            f"--server-id={number}",
            "--log-bin=binlog" if binlog else "--skip-log-bin",
            "--binlog-format=ROW",
            "--character-set-server=utf8mb4",
            "--max-allowed-packet=256M",
        ]
        if gtid and flavour != "mariadb":
            settings += ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
        self._started.append(Server(flavour, data, [*settings, *options], environment or {}))
        return self._started[-1]

    def shared(self, flavour=DEFAULT_FLAVOUR, gtid=True):
        """A server for callers that leave its settings and its old binlogs alone."""
        key = (flavour, gtid or flavour == "mariadb")
        if key not in self._shared:
            self._shared[key] = self.start(*key)
        return self._shared[key]
