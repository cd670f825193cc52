"""Every Iceberg partition transform. The Java audit works out each row's partition again."""

import re

import pytest

from harness.lakes import both_lakes, iceberg_only

COLUMNS = (
    "id INT PRIMARY KEY, number INT, big BIGINT, amount DECIMAL(9,2), wide DECIMAL(30,4),"
    " name VARCHAR(20), bytes VARBINARY(8), flag BIT(1), born DATE, seen DATETIME(6),"
    " sent TIMESTAMP(3) NULL"
)
# Few distinct values, on both sides of zero and of 1970, with text that is awkward in a path.
VALUES = (
    "n, n % 5 * 7 - 15, (n % 5 - 2) * 5000000000, n % 5 * 1.28 - 2.56, n % 5 * 1e15 - 2e15,"
    " ELT(1 + n % 5, '', '../a=b', '仓库管理', '😀 x%2F', 'null'), UNHEX(HEX(n % 5 * 16711935)),"
    " n % 2, DATE '1969-12-31' + INTERVAL (n % 5 - 2) * 200 DAY,"
    " TIMESTAMP '1969-12-31 23:59:59.999999' + INTERVAL (n % 5 - 2) * 5000 HOUR,"
    " FROM_UNIXTIME(1700000000 + n % 5 * 20000000)"
)
SPECS = [
    *["number", "big", "amount", "wide", "name", "bytes", "flag", "born", "seen", "sent"],
    *[f"{unit}({c})" for unit in ("year", "month", "day") for c in ("born", "seen", "sent")],
    *["hour(seen)", "hour(sent)"],
    *[f"bucket[4]({c})" for c in ("id", "big", "amount", "wide", "name", "bytes", "born", "sent")],
    *[f"truncate[2]({c})" for c in ("number", "big", "amount", "name", "bytes")],
    "truncate[10](id)",
    "day(seen),bucket[2](id),flag",
]
# One run takes all the specs of a transform, each on a table of its own.
GROUPS = {}
for spec in SPECS:
    transform = "several" if "," in spec else re.match(r"(\w+(?=[\[(]))?", spec)[0] or "identity"
    GROUPS.setdefault(transform, []).append(spec)


def described(table):
    """The table's partition spec, in the words of `partition.key`."""
    terms = []
    for field in table.spec().fields:
        column, transform = table.schema().find_column_name(field.source_id), str(field.transform)
        terms.append(column if transform == "identity" else f"{transform}({column})")
    return ",".join(terms)


@iceberg_only
@pytest.mark.parametrize("mode", ["position", pytest.param("equality", marks=pytest.mark.slow)])
@pytest.mark.parametrize("transform", GROUPS)
def test_rows_move_between_partitions(db, pipeline, transform, mode):
    specs = {f"t{number}": spec for number, spec in enumerate(GROUPS[transform])}
    for table in specs:
        db.sql(f"CREATE TABLE {table} ({COLUMNS})")
        db.fill(table, 20, VALUES)
        db.sql(f"INSERT INTO {table} (id) VALUES (-1), (-2)")
    rules = ";".join(f"{db.name}.{table}:{spec}" for table, spec in specs.items())
    pipeline.configure(sink={"partition.key": rules, "delete-mode": mode})
    pipeline.sync()
    moves = ", ".join(f"a.{c} = b.{c}" for c in re.findall(r", (\w+) [A-Z]", COLUMNS))
    for table in specs:
        for step in (1, 2):  # Twice within one commit, to and from NULL too.
            db.sql(
                f"UPDATE {table} a JOIN (SELECT * FROM {table} LIMIT 99) b"
                f" ON b.id = a.id - {step} OR b.id = a.id + 8 AND a.id < 0"
                f" SET {moves} WHERE a.id < 8"
            )
        db.sql(f"UPDATE {table} SET id = id + 101 WHERE id IN (10, 11)")
        db.sql(f"DELETE FROM {table} WHERE id IN (3, 12, 13)")
    pipeline.sync()
    pipeline.assert_exact(*specs)
    assert {table: described(pipeline.table(table).load()) for table in specs} == specs


@iceberg_only
def test_a_filtered_scan_finds_a_moved_row_in_its_new_partition_only(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, ts DATETIME)")
    db.fill("t", 30, "n, TIMESTAMP '2024-02-27 12:00:00' + INTERVAL n % 3 DAY")
    pipeline.configure(sink={"partition.key": f"{db.name}.t:day(ts)"})
    pipeline.sync()
    db.sql("UPDATE t SET ts = ts + INTERVAL 1 DAY")
    pipeline.sync()
    scan = pipeline.table("t").load().scan("ts >= '2024-03-01T00:00:00'")
    assert len(list(scan.plan_files())) == 1
    assert sorted(scan.to_arrow()["id"].to_pylist()) == list(range(2, 31, 3))


@both_lakes
def test_more_partitions_than_open_files(db, pipeline):
    db.create("t", 600)
    pipeline.configure(sink={"partition.key": f"{db.name}.t:v"})
    few_files = ["prlimit", "--nofile=128"]
    pipeline.sync(wrapper=few_files)
    db.sql("UPDATE t SET v = v + 1 WHERE id % 3 = 0")
    pipeline.sync(wrapper=few_files)
    pipeline.assert_exact("t")


@pytest.mark.parametrize("spec", ["missing", "hour(id)"])
def test_validate_names_a_partition_key_that_cannot_work(db, pipeline, spec):
    db.create("t", 1)
    pipeline.configure(sink={"partition.key": f"{db.name}.t:{spec}"})
    run = pipeline.launch("validate").wait(status=2)
    assert spec.partition("(")[0] in run.error
