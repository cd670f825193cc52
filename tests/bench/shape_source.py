"""A server of its own for one shape at one size."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import shape_sql
import workload
from drain import Drain, halves
from harness.servers import Servers
from measure import Run, wait_for_rest
from shapes import Shape, piece_rows
from source import PLAIN_TEXT, login
from workload import DATABASE, SEED

SESSIONS = 2
OPTIONS = (
    PLAIN_TEXT,
    "--default-time-zone=+00:00",
    "--innodb-buffer-pool-size=1536M",
    # The rest only make the data quicker to generate, and the server quicker to come to rest.
    "--innodb-redo-log-capacity=1G",
    "--innodb-flush-method=nosync",
    "--innodb-log-writer-threads=OFF",
    "--innodb-stats-auto-recalc=OFF",
)


class ShapeSource:
    tls = False

    def __init__(self, servers: Servers, shape: Shape, folder: Path) -> None:
        self.server = servers.start("mysql-8.4", options=OPTIONS)
        self.login = login(self.server)
        self.shape = shape
        self.backlog_start = self.server.position()  # The fill is not logged.
        self.updates = 0
        self._drain = Drain(self.server, folder)
        self._queries = [f"SELECT * FROM {DATABASE}.{table}" for table in shape.tables]

    def fill(self) -> None:
        shape = self.shape
        with self.server.session() as session:
            session.script("SET sql_log_bin = 0", "ALTER INSTANCE DISABLE INNODB REDO_LOG")
            session.script(*shape_sql.seed_tables(shape), "USE seed")
            if shape.pieces:
                session.insert("pieces", piece_rows(shape))
            self._run(shape_sql.create(shape), is_logged=False)
            self._run(shape_sql.fill(shape), is_logged=False)
            session.script(f"USE {DATABASE}", f"ANALYZE TABLE {', '.join(shape.tables)}")
        if shape.times_load and shape.table_count == 1:
            self._queries = halves(self.server, workload.TABLE, shape.key[0].name, shape.rows)
        self._settle()

    def add_backlog(self) -> None:
        jobs = shape_sql.backlog(self.shape)
        self.updates = sum(job.updates for job in jobs)
        self._run(jobs, is_logged=True)
        self._settle()

    def drain_rows(self) -> Run:
        return self._drain.rows(self._queries, self.shape.rows)

    def drain_binlog(self) -> Run:
        transactions = int(re.split("[:-]", self.server.gtids())[-1])
        return self._drain.binlog(self.backlog_start, transactions)

    def checksums(self) -> list[list[int]]:
        queries = (workload.checksum(self.shape.columns, name) for name in self.shape.tables)
        return [[int(number) for number in self.server.sql(query)[0]] for query in queries]

    def _run(self, jobs: list[shape_sql.Job], is_logged: bool) -> None:
        def run_share(share: int) -> None:
            with self.server.session(DATABASE) as session:
                session.sql(f"SET sql_log_bin = {int(is_logged)}")
                session.sql("SET transaction_isolation = 'READ-COMMITTED'")
                session.sql(f"SET @piece_count = {self.shape.piece_count}")
                seed = (SEED + share + SESSIONS * is_logged) * 123_456_789
                session.sql(f"SET rand_seed1 = {seed}, rand_seed2 = {seed // 7}")
                for job in jobs[
                    len(jobs) * share // SESSIONS : len(jobs) * (share + 1) // SESSIONS
                ]:
                    session.script(*job.statements)

        with ThreadPoolExecutor(SESSIONS) as pool:
            list(pool.map(run_share, range(SESSIONS)))

    def _settle(self) -> None:
        """Purging and flushing must not compete with the timed programs."""
        with self.server.session(DATABASE) as session:
            session.sql(f"FLUSH TABLES {self.shape.tables[0]} FOR EXPORT")
        wait_for_rest(self.server.process.pid, patience=600)
