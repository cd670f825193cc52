"""A pipeline file in a folder of its own, the programs that run on it, and the lake it fills."""

import json
import re
import time

from .environment import LOOPBACK, program
from .lakes import FORMATS, sink_settings, table_properties
from .process import Process
from .rows import Rows, difference, source_rows
from .servers import PASSWORD, USER


class Pipeline:
    """Mirrors every table of `database` unless the settings say otherwise.

    Table names in its methods are those within that database.
    """

    def __init__(self, folder, database, references, lake="iceberg", build="default", **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.database = database
        self.build = build
        self.file = folder / "pipeline.yaml"
        self.state_folder = folder / "state"
        self.environment = {"CDC_PASSWORD": PASSWORD}
        self.processes = []
        self._last_run = None
        self._references = references
        self._settings = {
            "source": {
                "type": "mysql",
                "hostname": LOOPBACK,
                "port": database.server.port,
                "username": USER,
                "password": "${env:CDC_PASSWORD}",
                "tables": rf"{re.escape(database.name)}.\.*",
            },
            "sink": sink_settings(lake),
            "pipeline": {"name": "test", "state-dir": "state", "checkpoint.interval": "300ms"},
        }
        self._lists = {}
        self.configure(**settings)

    def configure(self, **sections):
        """Changes keys of `source`, `sink` or `pipeline`; None removes a key.

        A list, such as `route`, is replaced whole.
        """
        for name in [name for name, value in sections.items() if isinstance(value, list)]:
            self._lists[name] = sections.pop(name)
        lines = [f"{name}: {json.dumps(entries)}" for name, entries in self._lists.items()]
        for section, settings in self._settings.items():
            settings.update(sections.pop(section, {}))
            lines.append(f"{section}:")
            for key, value in settings.items():
                if value is not None:
                    lines.append(f"  {key}: {json.dumps(value, ensure_ascii=False, default=str)}")
        assert not sections, f"unknown sections: {sections}"
        self.file.write_text("\n".join(lines) + "\n")
        sink = self._settings["sink"]
        self.lake = FORMATS[sink["type"]](self.folder, sink, self._references)
        self.is_iceberg = sink["type"] == "iceberg"

    def hasten_upkeep(self, expiry=True):
        """Gives new tables options under which compaction, and expiry, run all the time."""
        options = self.lake.EAGER_COMPACTION | (self.lake.EAGER_EXPIRY if expiry else {})
        self.configure(sink=table_properties(options), pipeline={"checkpoint.interval": "100ms"})

    def launch(self, *arguments, tables=(), wrapper=(), last=(), **options):
        """Starts `cdclake ARGUMENTS FILE TABLES LAST`, under the command `wrapper`, if any."""
        command = [*wrapper, program(build=self.build), *arguments, self.file]
        command += [f"{self.database.name}.{table}" for table in tables] + [*last]
        logs = self.folder / f"{len(self.processes) + 1}-{arguments[0]}"
        self.processes.append(Process(command, logs, self.environment, **options))
        if arguments[0] == "run":
            self._last_run = self.processes[-1]
        return self.processes[-1]

    def sync(self, status=0, timeout=120, **options):
        """Runs until caught up."""
        return self.launch("run", "--until-caught-up", **options).wait(status, timeout)

    def start(self, loaded=()):
        """Returns the engine once it streams, and has finished loading the tables `loaded`."""
        engine = self.launch("run")
        engine.wait_for_log("streaming from")
        for table in loaded:
            engine.wait_for_log(f"{self.database.name}.{table}: loaded")
        return engine

    def report(self, command="status", status=0):
        return json.loads(self.launch(command, "--json").wait(status).output)

    def compact(self, *options, tables=()):
        """The report of a `cdclake compact` that succeeds."""
        return json.loads(self.launch("compact", "--json", *options, tables=tables).wait().output)

    def status(self, table, status=0):
        """One table's entry in the status report."""
        tables = {entry["name"]: entry for entry in self.report(status=status)["tables"]}
        return tables[f"{self.database.name}.{table}"]

    def reloads(self):
        """How often each table has been reloaded."""
        report = self.report()
        return {entry["name"].partition(".")[2]: entry["reloads"] for entry in report["tables"]}

    def table(self, name):
        return self.lake.table(self.database.name, name)

    def source(self, table, **options):
        return source_rows(self.database, table, **options)

    def assert_exact(self, *tables, **options):
        """The reference readers must return exactly the source's rows; see rows.source_rows."""
        assert tables
        for table in tables:
            self.table(table).assert_holds(self.source(table, **options))

    def assert_exact_in_source_columns(self, name):
        """As assert_exact, but the lake may keep dropped columns. The source needs an `id`."""
        table, source = self.table(name), self.source(name)
        found = table.rows()
        assert [column for column in found.columns if column in source.columns] == source.columns
        kept = {row["id"]: row for row in found.as_dicts()}
        rows = [kept.get(row["id"], {}) | row for row in source.as_dicts()]
        table.assert_holds(
            Rows(found.columns, [tuple(map(row.get, found.columns)) for row in rows])
        )

    def assert_reloaded(self, table, reason):
        """Once, with a reason that matches the pattern. Returns that entry of its history."""
        [entry] = [entry for entry in self.status(table)["history"] if entry["kind"] == "reload"]
        assert re.search(reason, entry["text"], re.IGNORECASE), entry["text"]
        return entry

    def assert_blocked(self, table, reason):
        """Both the status report and the last run's log must name it; `reason` is a pattern."""
        assert f"{self.database.name}.{table}" in self._last_run.log
        entry = self.status(table, status=1)
        assert entry["phase"] == "blocked"
        assert re.search(reason, entry["reason"], re.IGNORECASE), entry["reason"]

    def await_exact(self, engine, *tables, timeout=60):
        """Waits for a running engine to catch up with a source that has stopped changing."""
        for table in tables:
            self._await_rows(engine, table, self.source(table), timeout)

    def close(self):
        for process in self.processes:
            process.kill()

    def _await_rows(self, engine, name, expected, timeout):
        table = self.table(name)
        look_again_at = {}

        def has_caught_up():
            newest = table.snapshots()[-1:]
            # One look is not enough: Paimon's new schema may come just after its snapshot.
            if not newest or time.monotonic() < look_again_at.get(newest[0], 0):
                return False
            look_again_at[newest[0]] = time.monotonic() + 3
            return newest[0].phase != "loading" and not difference(table.rows(), expected)

        try:
            engine.wait_until(has_caught_up, f"{name} to catch up", timeout, interval=0.1)
        except AssertionError as failure:
            fault = difference(table.rows(), expected) if table.exists() else "does not exist"
            raise AssertionError(f"{failure}\n{name} {fault}") from None
        table.assert_holds(expected)
