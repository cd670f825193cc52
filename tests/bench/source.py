"""The benchmark's server, which can be put back to before or after the backlog.

Each state is a copy of the data folder, saved after a slow shutdown. Starting from it leaves no
flushing or purging to compete with the timed programs, and a kept copy saves generating it again.
"""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

import workload
from harness.environment import LOOPBACK, program
from harness.servers import PASSWORD, USER, Servers
from measure import BenchError, Run, measure, progress

POOL_BYTES_PER_ROW = 250  # Twice what a row takes.
SMALLEST_POOL = 256 << 20


class Source:
    def __init__(self, servers: Servers, work: workload.Workload, folder: Path) -> None:
        options = [
            "--tls-version=",  # So that every client, on its defaults, talks plain text.
            "--default-time-zone=+00:00",
            f"--innodb-buffer-pool-size={max(SMALLEST_POOL, work.rows * POOL_BYTES_PER_ROW)}",
            "--innodb-buffer-pool-load-at-startup=OFF",
            "--innodb-redo-log-capacity=256M",
            "--innodb-fast-shutdown=0",
        ]
        recipe = hashlib.sha256(Path(workload.__file__).read_bytes()).hexdigest()[:8]
        self.server = servers.start("mysql-8.4", options=options)
        self.work = work
        self.login = {
            "hostname": LOOPBACK,
            "port": str(self.server.port),
            "username": USER,
            "password": PASSWORD,
        }
        self._saved = folder / f"mysql-{work.rows}-{recipe}"
        self._drain_log = folder / "drain.log"

    def fill(self) -> None:
        self._reach("filled", self.work.fill())

    def add_backlog(self) -> None:
        self._reach("changed", self.work.backlog())

    def checksum(self) -> list[int]:
        return [int(number) for number in self.server.sql(workload.CHECKSUM)[0]]

    def drain(self) -> Run:
        last_id = self.server.value(f"SELECT MAX(id) FROM {workload.TABLE}")
        arguments = [self.server.port, USER, workload.TABLE, last_id]
        command = ["env", f"MYSQL_PWD={PASSWORD}", program("tests/drain", "release"), *arguments]
        run = measure(command, self._drain_log)
        rows = int(self._drain_log.read_text())
        if rows != self.work.rows:  # The backlog deletes as many rows as it inserts.
            raise BenchError(f"the drain read {rows} rows of {self.work.rows}")
        return run

    def _reach(self, state: str, statements: Iterable[str]) -> None:
        saved = self._saved / state
        if saved.exists():
            self.server.stop()
            shutil.rmtree(self.server.data)
            shutil.copytree(saved, self.server.data)
        else:
            progress(f"generating the {state} table")
            with self.server.session() as session:
                for statement in statements:
                    session.sql(statement)
            self.server.stop()
            # Renamed into place, so that a copy cut short is never reused.
            partial = saved.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(self.server.data, partial).rename(saved)
        self.server.start()
        self.drain()  # Fills the buffer pool and the server's cache of passwords.
