"""Source tables that a route merges, and what their lake table should hold."""

from .rows import Rows, difference


class Shards:
    """The tables s_0, s_1, ... of the pipeline's database, merged into the lake table `whole`."""

    def __init__(self, pipeline, into="ods"):
        self.pipeline = pipeline
        self.database = pipeline.database
        self.dropped = {}
        route = {"source-table": rf"{self.database.name}.s_\d+", "sink-table": f"{into}.whole"}
        pipeline.configure(route=[route])
        self.table = pipeline.lake.table(into, "whole")

    def drop(self, name):
        self.dropped[name] = self.pipeline.source(name)
        self.database.sql(f"DROP TABLE {name}")

    def expected(self, columns, as_text=()):
        names = [name for (name,) in self.database.sql(r"SHOW TABLES LIKE 's\_%'")]
        sources = {name: self.pipeline.source(name, as_text=as_text) for name in names}
        rows = [
            row | {"_source_table": f"{self.database.name}.{name}"}
            for name, source in (self.dropped | sources).items()
            for row in source.as_dicts()
        ]
        assert {column for row in rows for column in row} <= set(columns)
        return Rows(columns, [tuple(map(row.get, columns)) for row in rows])

    def assert_exact(self, **options):
        self.table.assert_holds(self.expected(self.table.columns(), **options))

    def await_exact(self, engine, **options):
        """For a source that has stopped changing."""

        def has_caught_up():
            if not self.table.exists() or not self.table.snapshots():
                return False
            # Expiry may overtake the reader, and a metastore lists a table after its first commit.
            try:
                found = self.table.rows()
                return not difference(found, self.expected(found.columns, **options))
            except AssertionError:
                return False

        engine.wait_until(has_caught_up, "the merged table to catch up", 90, interval=0.2)


def create_shards(pipeline, count=3, rows=20, **options):
    for number in range(count):
        pipeline.database.create(f"s_{number}", rows)
    return Shards(pipeline, **options)
