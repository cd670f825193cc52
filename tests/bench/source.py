"""The benchmark's server, which can be put back to before or after the backlog.

Each state is a copy of the data folder, saved after a slow shutdown. Starting from it leaves no
flushing or purging to compete with the timed programs, and a kept copy saves generating it again.

A kept backlog was logged by another run of the server than the one that was just loaded, and a
reader takes a file of the same name but another age for a reset binlog. So the load always sees
only the first file, the backlog begins with the second, and the first is purged before the
catch-up. GTIDs bridge the two.
"""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

import workload
from drain import Drain, halves
from harness.environment import LOOPBACK
from harness.servers import PASSWORD, USER, Server, Servers
from measure import Run, progress

POOL_BYTES_PER_ROW = 250  # Twice what a row takes.
SMALLEST_POOL = 256 << 20
PLAIN_TEXT = "--tls-version="  # Then every client's defaults give plain text.


def login(server: Server) -> dict[str, str]:
    return {"hostname": LOOPBACK, "port": str(server.port), "username": USER, "password": PASSWORD}


class Source:
    def __init__(
        self, servers: Servers, work: workload.Workload, folder: Path, tls: bool = False
    ) -> None:
        options = [
            "--default-time-zone=+00:00",
            f"--innodb-buffer-pool-size={max(SMALLEST_POOL, work.rows * POOL_BYTES_PER_ROW)}",
            "--innodb-buffer-pool-load-at-startup=OFF",
            "--innodb-redo-log-capacity=256M",
            "--innodb-fast-shutdown=0",
        ]
        if not tls:
            options.append(PLAIN_TEXT)
        recipe = hashlib.sha256(Path(workload.__file__).read_bytes()).hexdigest()[:8]
        self.server = servers.start("mysql-8.4", options=options)
        self.work = work
        self.tls = tls
        self.login = login(self.server)
        self._saved = folder / f"mysql-{work.rows}-{recipe}"
        self._drain = Drain(self.server, folder, tls)

    def fill(self) -> None:
        self._reach("filled", self.work.fill())
        for file in self.server.data.glob("binlog.*"):
            file.unlink()
        self._start()

    def add_backlog(self) -> None:
        self.server.sql("FLUSH BINARY LOGS")
        backlog_file = self.server.position()[0]
        self._reach("changed", self.work.backlog())
        self._start()
        self.server.sql("PURGE BINARY LOGS TO %s", backlog_file)

    def checksum(self) -> list[int]:
        return [int(number) for number in self.server.sql(workload.checksum())[0]]

    def drain(self) -> Run:
        rows = self.work.rows  # The backlog deletes as many rows as it inserts.
        return self._drain.rows(halves(self.server, workload.TABLE, "id", rows), rows)

    def _reach(self, state: str, statements: Iterable[str]) -> None:
        """Leaves the server stopped."""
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

    def _start(self) -> None:
        self.server.start()
        with self.server.session() as session:
            session.sql("SET sql_log_bin = 0")
            # So that no program is timed on plain text by mistake.
            session.sql(f"ALTER USER %s REQUIRE {'SSL' if self.tls else 'NONE'}", USER)
        self.drain()  # Fills the buffer pool and the server's cache of passwords.
