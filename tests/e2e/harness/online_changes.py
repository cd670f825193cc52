"""Online schema change tools that can be held in mid-copy, and sysbench to keep tables busy."""

import itertools
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from .database import quote
from .environment import LOOPBACK, Unavailable, wait_until
from .process import Process

CHUNK_ROWS = 100
_numbers = itertools.count(1)

# It holds the copy after its second chunk, for as long as the file `hold` exists.
_PT_OSC_PLUGIN = """
package pt_online_schema_change_plugin;
sub new { return bless {}, shift }
sub before_copy_rows {
    my ($chunks, $next_chunk) = (0, \\&NibbleIterator::_next_boundaries);
    no warnings 'redefine';
    *NibbleIterator::_next_boundaries = sub {
        if (++$chunks == 3) {
            open my $held, '>', 'held';
            select undef, undef, undef, 0.05 while -e 'hold';
            die 'told to give up' if -e 'abort';
        }
        goto &$next_chunk;
    };
}
1;
"""


def _installed(name):
    if not shutil.which(name):
        raise Unavailable(f"needs {name}")
    return name


class Sysbench:
    """Makes the tables sbtest1, sbtest2 and so on, and writes to them within a `with` block."""

    def __init__(self, folder, database, tables=1, rows=1000):
        self.tables = [f"sbtest{number + 1}" for number in range(tables)]
        self._folder = folder
        self._command = [
            _installed("sysbench"),
            "oltp_write_only",
            f"--mysql-host={LOOPBACK}",
            f"--mysql-port={database.server.port}",
            "--mysql-user=root",
            f"--mysql-db={database.name}",
            f"--tables={tables}",
            f"--table-size={rows}",
            "--rand-type=uniform",
            "--db-ps-mode=disable",
            # Clashes of locks and keys, and the instant of a two-step swap that has no table.
            "--mysql-ignore-errors=1020,1062,1146,1205,1213",
        ]
        self._launch("prepare").wait()

    def __enter__(self):
        self._run = self._launch("--threads=2", "--rate=60", "--time=0", "run")
        self._run.wait_until(lambda: "Threads started" in self._run.output, "sysbench to start")
        return self

    def __exit__(self, failure, *_):
        was_running = self._run.is_running
        self._run.kill()
        assert failure or was_running, self._run.output + self._run.log

    def _launch(self, *arguments):
        command = ["stdbuf", "-oL", *self._command, *arguments]
        return Process(command, self._folder / f"sysbench{next(_numbers)}")


class PtOsc:
    """The real pt-online-schema-change. Once made, it is in mid-copy."""

    def __init__(self, folder, database, table, change, *options):
        self._folder = folder / f"pt-osc{next(_numbers)}"
        self._folder.mkdir()
        (self._folder / "plugin.pl").write_text(_PT_OSC_PLUGIN)
        (self._folder / "hold").touch()
        database.sql(f"ANALYZE TABLE {quote(table)}")  # Or it may take the table for one chunk.
        command = [
            _installed("pt-online-schema-change"),
            "--execute",
            "--no-version-check",
            "--recursion-method=none",
            "--no-check-alter",
            "--no-check-plan",
            f"--chunk-size={CHUNK_ROWS}",
            "--set-vars=innodb_lock_wait_timeout=20",
            f"--plugin={self._folder / 'plugin.pl'}",
            f"--alter={change}",
            *options,
            f"h={LOOPBACK},P={database.server.port},u=root,D={database.name},t={table},A=utf8mb4",
        ]
        self._run = Process(command, self._folder / "run", cwd=self._folder)
        self._run.wait_until((self._folder / "held").exists, "the copy to begin")

    def finish(self):
        (self._folder / "hold").unlink()
        assert "Successfully altered" in self._run.wait().output

    def abort(self):
        """It removes its triggers and its copy."""
        (self._folder / "abort").touch()
        (self._folder / "hold").unlink()
        assert self._run.end() != 0
        assert "was not altered" in self._run.output

    def kill(self):
        self._run.kill()


class GhOst:
    """Issues gh-ost's statements in gh-ost's order, for a table whose key is `id`.

    Where gh-ost reads the binlog to learn which rows have changed, this compares the two tables.
    Once made, it is in mid-copy. `renamed` maps old column names to new ones.
    """

    def __init__(self, database, table, change, renamed=None, base=None, timestamp=False):
        """`base` is --force-table-names, and `timestamp` is --timestamp-old-table."""
        self._database = database
        self._table, self._mark = self._name(table), f"/* gh-ost {self._name(table)} */"
        base = base or table
        self._old_name = f"_{base}{time.strftime('_%Y%m%d%H%M%S') * timestamp}_del"
        self._old, self._ghost = self._name(self._old_name), self._name(f"_{base}_gho")
        self._changelog = self._name(f"_{base}_ghc")
        self._session = database.session()
        self._drop(self._changelog)
        self._session.script(
            f"create /* gh-ost */ table {self._changelog} (\n\t\t\t"
            "id bigint unsigned auto_increment,\n\t\t\t"
            "last_update timestamp not null DEFAULT CURRENT_TIMESTAMP"
            " ON UPDATE CURRENT_TIMESTAMP,\n\t\t\t"
            "hint varchar(64) charset ascii not null,\n\t\t\t"
            "value varchar(4096) charset ascii not null,\n\t\t\t"
            "primary key(id),\n\t\t\tunique key hint_uidx(hint)\n\t\t"
            ") auto_increment=256 comment='gh-ost changelog'",
            f"create /* gh-ost */ table {self._ghost} like {self._table}",
            f"alter /* gh-ost */ table {self._ghost} {change}",
            f"alter /* gh-ost */ table {self._ghost} AUTO_INCREMENT=100000",
        )
        self._note_state("GhostTableMigrated")
        heirs = {name: (renamed or {}).get(name, name) for name in self._columns(self._table)}
        self._heirs = {old: new for old, new in heirs.items() if new in self._columns(self._ghost)}
        keys = [key for (key,) in self._session.sql(f"select id from {self._table} order by id")]
        chunks = [keys[start : start + CHUNK_ROWS] for start in range(0, len(keys), CHUNK_ROWS)]
        self._copy(chunks[: len(chunks) // 2])
        self._chunks_left = chunks[len(chunks) // 2 :]

    def finish(self, cut_over="atomic", drops_old=True, between_steps=lambda: None):
        self._copy(self._chunks_left)
        self._session.sql(f"analyze /* gh-ost */ table {self._ghost}")
        with self._database.session() as locker:
            if cut_over == "atomic":
                self._cut_over_at_once(locker)
            else:
                self._cut_over_in_two_steps(locker, between_steps)
        self._note_state("Migrated")
        self._drop(self._changelog)
        if drops_old:
            self._drop(self._old)
        self._session.close()

    def time_out_at_cut_over(self):
        """An attempt that is given up, as when the lock takes too long."""
        self._create_sentry()
        self._drop(self._old)

    def abort(self):
        """What the next run does with --initially-drop-ghost-table."""
        self._drop(self._ghost)
        self._drop(self._changelog)
        self._session.close()

    def _cut_over_at_once(self, locker):
        def rename():
            with self._database.session() as session:
                session.sql(
                    f"rename /* gh-ost */ table {self._table} to {self._old},"
                    f" {self._ghost} to {self._table}"
                )

        self._create_sentry()
        locker.sql(f"lock /* gh-ost */ tables {self._table} write, {self._old} write")
        self._catch_up_under_lock(locker)
        waiting = (
            "select 1 from information_schema.processlist where db = database()"
            " and state like '%metadata lock%' and info like 'rename%'"
        )
        with ThreadPoolExecutor() as pool:
            renaming = pool.submit(rename)
            wait_until(lambda: self._session.sql(waiting), "the rename to wait")
            locker.sql(f"drop /* gh-ost */ table if exists {self._old}")
            wait_until(self._waits_for_table, "the rename to reach the table")
            locker.sql("unlock /* gh-ost */ tables")
            renaming.result()

    def _waits_for_table(self):
        """Until the rename is in the table's queue, a writer could get in before it."""
        return self._database.server.flavour in ("mariadb", "mysql-5.7") or self._session.sql(
            "select 1 from performance_schema.metadata_locks where lock_status = 'PENDING'"
            " and lock_type = 'EXCLUSIVE'"
            " and concat('`', object_schema, '`.`', object_name, '`') = %s",
            self._table,
        )

    def _cut_over_in_two_steps(self, locker, between_steps):
        locker.sql(f"lock /* gh-ost */ tables {self._table} write")
        self._catch_up_under_lock(locker)
        locker.sql(f"alter /* gh-ost */ table {self._table} rename {quote(self._old_name)}")
        between_steps()
        name = self._table.partition(".")[2]
        self._session.sql(f"alter /* gh-ost */ table {self._ghost} rename {name}")
        locker.sql("unlock /* gh-ost */ tables")

    def _create_sentry(self):
        self._session.sql(
            f"\n\t\tcreate /* gh-ost */ table {self._old} (\n\t\t\t"
            "id int auto_increment primary key\n\t\t) engine=InnoDB comment='ghost-cut-over-sentry'"
        )

    def _copy(self, chunks):
        old, new = (", ".join(map(quote, names)) for names in (self._heirs, self._heirs.values()))
        for keys in chunks:
            self._session.sql(
                f"insert {self._mark} ignore into {self._ghost} ({new}) (select {old} from"
                f" {self._table} force index (PRIMARY) where (id >= %s and id <= %s)"
                " lock in share mode)",
                keys[0],
                keys[-1],
            )
            self._note(1, "heartbeat", str(time.time()))

    def _catch_up_under_lock(self, locker):
        def rows(session, table, names):
            found = session.sql(f"select id, {', '.join(map(quote, names))} from {table}")
            return {row[0]: row[1:] for row in found}

        self._note_state(f"AllEventsUpToLockProcessed:{time.time_ns()}")
        names = [quote(name) for name in self._heirs.values()]
        wanted = rows(locker, self._table, self._heirs)
        present = rows(self._session, self._ghost, self._heirs.values())
        insert = (
            f"insert {self._mark} ignore into {self._ghost} ({', '.join(names)})"
            f" values ({', '.join(['%s'] * len(names))})"
        )
        update = f"update {self._mark} {self._ghost} set {'=%s, '.join(names)}=%s where (id = %s)"
        with self._session.transaction():
            for key in present.keys() - wanted.keys():
                self._session.sql(f"delete {self._mark} from {self._ghost} where (id = %s)", key)
            for key, row in wanted.items():
                if key not in present:
                    self._session.sql(insert, *row)
                elif row != present[key]:
                    self._session.sql(update, *row, key)

    def _note_state(self, state):
        self._note(2, "state", state)
        self._note(0, f"state at {time.time_ns()}", state)

    def _note(self, *values):
        self._session.sql(
            f"insert /* gh-ost */ into {self._changelog} (id, hint, value) values"
            " (NULLIF(%s, 0), %s, %s)"
            " on duplicate key update last_update=NOW(), value=VALUES(value)",
            *values,
        )

    def _drop(self, table):
        self._session.sql(f"drop /* gh-ost */ table if exists {table}")

    def _columns(self, table):
        found = self._session.sql(f"show columns from {table}")
        return [column[0] for column in found if not column[5].endswith(" GENERATED")]

    def _name(self, table):
        return f"{quote(self._database.name)}.{quote(table)}"
