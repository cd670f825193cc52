"""The fault soak's source: two servers that replicate in turn, and a light, varied workload."""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql

from harness.environment import LOOPBACK, wait_until
from harness.servers import PASSWORD, USER, Servers
from harness.workload import Bank, churn

DATABASE = "shop"
PAUSE_SECONDS = 0.04
STEPS_PER_DDL = 150
LOADED_ROWS = 5000
# The harness's default would lose rows in a crash that the binlog already has.
_SERVER_OPTIONS = ["--innodb-flush-log-at-trx-commit=2", "--skip-replica-start"]
_TABLES = [
    "accounts",  # Never reloaded, so that no reload can hide a fault.
    "events",  # Partitioned.
    "moulting",  # Takes the DDL.
    "parents",
    "children",  # Changed by cascades, which are re-read.
]
_DDL = [
    "ADD COLUMN extra INT",
    "RENAME COLUMN extra TO other",
    "MODIFY other BIGINT",
    "DROP COLUMN other",
    "ADD COLUMN filled INT NOT NULL DEFAULT 7",
    "DROP COLUMN filled",
]


class Shop:
    """Writes on a thread of its own while it is entered, except within `quiet`."""

    def __init__(self, servers: Servers, seed: int) -> None:
        self.primary, self._replica = (servers.start(options=_SERVER_OPTIONS) for _ in range(2))
        self.tables = list(_TABLES)
        self.transactions = self.schema_changes = 0
        self._chance = random.Random(seed)
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self._session = None
        self._follow()
        self._create_tables()

    def __enter__(self) -> "Shop":
        self._writer = self._pool.submit(self._write)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._writer.result()

    @contextlib.contextmanager
    def quiet(self):
        assert not self._writer.done(), self._writer.result()
        with self._lock:
            yield

    def add_table(self) -> None:
        """One that takes a few seconds to load, so that kills meet a load."""
        self.tables.append(f"loaded_{len(self.tables)}")
        self.database.create(self.tables[-1], LOADED_ROWS)

    def restart(self, is_crash: bool) -> None:
        if is_crash:
            self.primary.process.kill()
            self.primary.process.wait()
        else:
            self.primary.stop()
        self.primary.start()
        self.database = self.primary.create_database(DATABASE)

    def swap(self) -> None:
        """Promotes the replica, once it has all."""
        with self.quiet():
            gtids = self.primary.gtids()
            has_all = "SELECT GTID_SUBSET(%s, @@GLOBAL.gtid_executed)"
            wait_until(lambda: self._replica.value(has_all, gtids), "the replica", timeout=180)
            self._replica.root.script("STOP REPLICA", "RESET REPLICA ALL")
            self.primary, self._replica = self._replica, self.primary
            self._follow()
            self._session = None

    def _follow(self) -> None:
        self._replica.sql(
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %s, SOURCE_USER = %s,"
            " SOURCE_PASSWORD = %s, SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1,"
            " SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000",
            *(LOOPBACK, self.primary.port, USER, PASSWORD),
        )
        self._replica.sql("START REPLICA")
        self.database = self.primary.create_database(DATABASE)

    def _create_tables(self) -> None:
        database = self.database
        self.bank = Bank(database, accounts=1000)
        for name in ("moulting", "parents", "s_0", "s_1", "victim"):
            database.create(name, 300)
        database.script(
            "CREATE TABLE events (id INT, part INT, v INT, PRIMARY KEY (id, part))",
            "CREATE TABLE children (id INT PRIMARY KEY, parent INT,"
            " FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        )
        database.fill("children", 300)

    def _change_events(self, session, chance: random.Random) -> None:
        part = self.transactions // 200
        session.sql("REPLACE INTO events VALUES (%s, %s, RAND() * 1e6)", chance.randrange(99), part)
        session.sql("DELETE FROM events WHERE part < %s LIMIT 3", part - 2)

    def _change_family(self, session, chance: random.Random) -> None:
        keys = range(1, 400)
        churn("parents", keys)(session, chance)
        session.sql("REPLACE INTO children VALUES (%s, %s)", *chance.sample(keys, 2))

    def _step(self, session) -> None:
        chance = self._chance
        if self.transactions >= (self.schema_changes + 1) * STEPS_PER_DDL:
            self.schema_changes += 1
            session.sql(f"ALTER TABLE moulting {_DDL[(self.schema_changes - 1) % len(_DDL)]}")
        plain = chance.choice(["moulting", "s_0", "s_1", self.tables[-1]])
        steps = [self.bank.step, self._change_events, self._change_family]
        steps.append(churn("moulting" if plain == "children" else plain, range(1, 400)))
        with session.transaction():
            chance.choices(steps, weights=[6, 2, 1, 4])[0](session, chance)
        self.transactions += 1

    def _write(self) -> None:
        while not self._done.wait(PAUSE_SECONDS):
            with self._lock:
                try:
                    self._session = self._session or self.primary.session(DATABASE)
                    self._step(self._session)
                except pymysql.IntegrityError:
                    pass
                except (pymysql.OperationalError, pymysql.InterfaceError):
                    self._session = None
