"""The bare drain: what the server can deliver to a client that does nothing with it."""

from pathlib import Path

from harness.environment import program
from harness.servers import PASSWORD, USER, Server
from measure import BenchError, Run, measure


class Drain:
    def __init__(self, server: Server, folder: Path, tls: bool = False) -> None:
        self._login = [server.port, USER, "tls" if tls else "plain"]
        self._log = folder / "drain.log"

    def rows(self, queries: list[str], expected: int) -> Run:
        run = self._run("rows", *queries)
        rows = int(self._log.read_text())
        if rows != expected:
            raise BenchError(f"the drain read {rows} rows of {expected}")
        return run

    def binlog(self, start: tuple[str, int], transactions: int) -> Run:
        return self._run("binlog", *start, transactions)

    def _run(self, *arguments: object) -> Run:
        command = ["env", f"MYSQL_PWD={PASSWORD}", program("tests/drain", "release"), *self._login]
        return measure([*command, *arguments], self._log)


def halves(server: Server, table: str, column: str, rows: int) -> list[str]:
    """A query for each of the drain's connections. The column is a number that leads the key."""
    middle = server.value(f"SELECT {column} FROM {table} ORDER BY 1 LIMIT 1 OFFSET {rows // 2}")
    return [f"SELECT * FROM {table} WHERE {column} {side} {middle}" for side in ("<", ">=")]
