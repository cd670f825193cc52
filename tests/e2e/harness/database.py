"""Sessions on a test server, as root, in autocommit mode."""

import contextlib

import pymysql

from .environment import LOOPBACK


def quote(name):
    return "`" + name.replace("`", "``") + "`"


class Session:
    def __init__(self, port, database=None):
        self.connection = pymysql.connect(
            host=LOOPBACK,
            port=port,
            user="root",
            database=database,
            charset="utf8mb4",
            autocommit=True,
            ssl_disabled=True,
            max_allowed_packet=1 << 30,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if self.connection.open:
            self.connection.close()

    def sql(self, statement, *parameters):
        """Runs one statement, with %s for each parameter, and returns its rows."""
        with self.connection.cursor() as cursor:
            cursor.execute(statement, parameters or None)
            return list(cursor.fetchall())

    def script(self, *statements):
        for statement in statements:
            self.sql(statement)

    def value(self, statement, *parameters):
        return self.sql(statement, *parameters)[0][0]

    def insert(self, table, rows):
        rows = list(rows)
        marks = ", ".join(["%s"] * len(rows[0]))
        with self.connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {quote(table).replace('%', '%%')} VALUES ({marks})", rows
            )

    def fill(self, table, count, columns="n, n", first=1):
        """Inserts `count` rows in one statement; `columns` are SQL expressions of the counter n."""
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(count - 1)))
        counter = " + ".join(f"p{place}.d * {10**place}" for place in places)
        tables = ", ".join(f"({digits}) p{place}" for place in places)
        self.sql(
            f"INSERT INTO {quote(table)} SELECT {columns}"
            f" FROM (SELECT {first} + {counter} AS n FROM {tables}) counter"
            f" WHERE n < {first + count} ORDER BY n"
        )

    @contextlib.contextmanager
    def transaction(self):
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()


class Database(Session):
    """A new database, and a session that uses it."""

    def __init__(self, server, name):
        server.sql(f"CREATE DATABASE IF NOT EXISTS {quote(name)}")
        super().__init__(server.port, name)
        self.server = server
        self.name = name

    def session(self):
        return self.server.session(self.name)

    def create(self, table, rows=0):
        """The plainest table, (id, v), with the rows (1, 1) to (rows, rows)."""
        self.sql(f"CREATE TABLE {quote(table)} (id INT PRIMARY KEY, v INT)")
        if rows:
            self.fill(table, rows)

    def drop(self):
        self.close()
        # A test that failed may have left a lock behind.
        with self.server.session() as session, contextlib.suppress(pymysql.MySQLError):
            session.sql("SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")
            session.sql(f"DROP DATABASE {quote(self.name)}")
