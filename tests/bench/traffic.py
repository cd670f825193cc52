"""Random changes to the benchmark's table at a steady rate. Its row count stays the same."""

import random
import threading
import time
from array import array
from collections.abc import Iterable

from harness.servers import Server
from measure import BenchError
from workload import COLUMNS, DATABASE, DELETES, INSERTS, SEED, TABLE, TRANSACTION_SIZE, UPDATES

LEAST_SHARE_OF_RATE = 0.95

_NEW_VALUES = ", ".join(column.value for column in COLUMNS)
_CHANGE = "amount = FLOOR(RAND() * 100000) / 100, updated_at = updated_at + INTERVAL 1 SECOND"


class Traffic:
    """Runs on a thread of its own while it is entered. Only keys are sent to the server."""

    def __init__(self, server: Server, rows: int, changes_per_second: int) -> None:
        self.changes = 0
        self.commit_times: list[float] = []  # By time.monotonic, just before each COMMIT is sent.
        self._server = server
        self._rate = changes_per_second
        self._keys = array("q", range(1, rows + 1))
        self._next_key = rows + 1
        self._random = random.Random(SEED)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._seconds = 0.0

    def __enter__(self) -> "Traffic":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def check_running(self) -> None:
        if not self._thread.is_alive():
            raise BenchError("the changes have stopped")

    def achieved_rate(self) -> float:
        """Once it has stopped. A run at a lower rate than the stated one proves less."""
        rate = self.changes / self._seconds
        if rate < self._rate * LEAST_SHARE_OF_RATE:
            raise BenchError(f"the server made only {rate:,.0f} changes a second; lower --rate")
        return rate

    def _run(self) -> None:
        start = time.monotonic()
        with self._server.session() as session:
            while not self._stop.wait(start + self.changes / self._rate - time.monotonic()):
                with session.transaction():
                    session.script(*self._statements())
                    self.commit_times.append(time.monotonic())
                self.changes += TRANSACTION_SIZE
                self._seconds = time.monotonic() - start

    def _statements(self) -> list[str]:
        places = self._random.sample(range(len(self._keys)), UPDATES + DELETES)
        ids = f"SELECT {self._next_key} + n AS id FROM {DATABASE}.numbers WHERE n < {INSERTS}"
        statements = [
            f"INSERT INTO {TABLE} SELECT {_NEW_VALUES} FROM ({ids}) AS ids",
            f"UPDATE {TABLE} SET {_CHANGE} WHERE id IN ({self._listed(places[:UPDATES])})",
            f"DELETE FROM {TABLE} WHERE id IN ({self._listed(places[UPDATES:])})",
        ]
        for place in places[UPDATES:]:  # Each new key takes the place of a deleted one.
            self._keys[place] = self._next_key
            self._next_key += 1
        return statements

    def _listed(self, places: Iterable[int]) -> str:
        return ",".join(str(self._keys[place]) for place in places)
