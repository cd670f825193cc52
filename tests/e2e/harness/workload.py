"""Seeded writers that keep a table changing while a test goes on."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
from pymysql.constants import ER

_CLASHES = (ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT, ER.DUP_ENTRY)


class Writers:
    """Within a `with` block, threads call `step(session, random)`, once per transaction."""

    def __init__(self, database, step, seed=0, count=2, pause=0.005):
        self._database = database
        self._step = step
        self._seeds = [f"{seed}-{index}" for index in range(count)]
        self._pause = pause
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(count)

    def __enter__(self):
        self._threads = [self._pool.submit(self._write, seed) for seed in self._seeds]
        return self

    def __exit__(self, failure, *_):
        self._done.set()
        self._pool.shutdown()
        commits = sum(thread.result() for thread in self._threads)
        assert failure or commits > 0

    def _write(self, seed):
        chance = random.Random(seed)
        commits = 0
        with self._database.session() as session:
            session.sql("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
            while not self._done.wait(self._pause):
                try:
                    with session.transaction():
                        self._step(session, chance)
                    commits += 1
                except pymysql.MySQLError as error:
                    if error.args[0] not in _CLASHES:
                        raise
        return commits


def churn(table, keys):
    """A step that inserts, updates, deletes or changes a key of `table` (id, v), among `keys`."""

    def step(session, chance):
        key, other, value = chance.choice(keys), chance.choice(keys), chance.randrange(10**6)
        statements = [
            (f"INSERT INTO {table} (id, v) VALUES (%s, %s)", key, value),
            (f"UPDATE {table} SET v = %s WHERE id = %s", value, key),
            (f"UPDATE {table} SET id = %s WHERE id = %s", other, key),
            (f"DELETE FROM {table} WHERE id = %s", key),
        ]
        session.sql(*chance.choice(statements))

    return step


def change_every_way(session, table="t"):
    """One of each kind of change, for a table (id, v) that holds the ids 1 to 10 at least."""
    session.script(
        f"INSERT INTO {table} (id, v) VALUES (-1, 7), (-2, NULL)",
        f"UPDATE {table} SET v = v + 100 WHERE id BETWEEN 1 AND 3",
        f"DELETE FROM {table} WHERE id IN (4, 5)",
        f"UPDATE {table} SET id = -6 WHERE id = 6",
    )


class Bank:
    """The table `accounts`, whose balances add up to `total` after every transaction."""

    _SPREAD = 50

    def __init__(self, database, accounts):
        self.total = accounts * 1000
        self._span = accounts * self._SPREAD
        database.sql("CREATE TABLE accounts (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL)")
        database.fill("accounts", accounts, f"n * {self._SPREAD}, 1000")

    def step(self, session, chance):
        """Takes money from one account and, in several statements, puts it elsewhere."""
        for _ in range(chance.choice([1, 1, 1, 10])):
            found = [self._lock_one(session, chance) for _ in range(2)]
            if None not in found and found[0] != found[1]:
                (payer, balance), (payee, _) = found
                self._move(session, chance, payer, balance, payee)

    def assert_balanced(self, table):
        """Checks each snapshot from the end of the load on, and returns how many there are."""
        phases = [(snapshot, snapshot.phase) for snapshot in table.snapshots()]
        loaded = [index for index, (_, phase) in enumerate(phases) if phase == "streaming"]
        assert loaded, "the load never ended"
        for snapshot, phase in phases[loaded[0] :]:
            assert phase in ("streaming", None)
            rows = table.rows(snapshot)
            assert len(set(rows.column("id"))) == len(rows.rows), f"a key is twice in {snapshot}"
            assert sum(rows.column("balance")) == self.total, f"wrong total in {snapshot}"
        return len(phases) - loaded[0]

    def _lock_one(self, session, chance):
        rows = session.sql(
            "SELECT id, balance FROM accounts WHERE id >= %s ORDER BY id LIMIT 1 FOR UPDATE",
            chance.randrange(self._span),
        )
        return rows[0] if rows else None

    def _move(self, session, chance, payer, balance, payee):
        credit = "UPDATE accounts SET balance = balance + %s WHERE id = %s"
        amount, new_id = chance.randint(1, 500), chance.randrange(self._span)
        match chance.choice(["transfer", "transfer", "open", "close", "renumber"]):
            case "transfer":
                session.sql(credit, -amount, payer)
                session.sql(credit, amount, payee)
            case "open":
                session.sql(credit, -amount, payer)
                session.sql("INSERT INTO accounts VALUES (%s, %s)", new_id, amount)
            case "close":
                session.sql("DELETE FROM accounts WHERE id = %s", payer)
                session.sql(credit, balance, payee)
            case "renumber":
                session.sql("UPDATE accounts SET id = %s WHERE id = %s", new_id, payer)
