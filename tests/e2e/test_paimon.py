"""What only Paimon has: buckets, their indexes, its partitions and its options.

Whenever rows are compared, the Java audit also works out each key's bucket again and looks keys up.
"""

from collections import Counter

import pytest

import values_data as data
from harness.lakes import lakes, paimon_only, table_properties
from harness.rows import Rows
from harness.workload import change_every_way

fixed_and_dynamic = lakes("paimon fixed", "paimon dynamic")
GIB = 1 << 30


def buckets(table):
    return {file.bucket for file in table.files()}


@paimon_only
def test_a_bucket_key_keeps_a_tenant_in_one_bucket(db, pipeline):
    db.sql("CREATE TABLE t (id INT, v INT, tenant VARCHAR(20), PRIMARY KEY (id, tenant))")
    db.sql("CREATE TABLE lone LIKE t")
    db.fill("t", 500, "n, n, CONCAT('tenant number ', n % 40)")
    db.fill("lone", 500, "n, n, 'only'")
    pipeline.configure(sink=table_properties({"bucket": 5, "bucket-key": "tenant"}))
    pipeline.sync()
    db.script("UPDATE t SET tenant = 'x' WHERE id % 7 = 0", "DELETE FROM t WHERE id % 11 = 0")
    pipeline.sync()
    pipeline.assert_exact("t", "lone")
    assert buckets(pipeline.table("t")) == set(range(5))
    assert len(buckets(pipeline.table("lone"))) == 1


# Each side of every length and precision at which Paimon lays a value out in another way.
HASHED_KEYS = {
    "TINYINT": [-128, -1, 0, 127],
    "SMALLINT": [-32768, -1, 0, 32767],
    "INT": [-1 << 31, -1, 0, 1],
    "INT UNSIGNED": [0, 1 << 31, (1 << 32) - 1],
    "BIGINT": [-1 << 63, -1, 1, (1 << 63) - 1],
    "BIGINT UNSIGNED": [0, 127, 128, 1 << 63, (1 << 64) - 1],
    "BIT(1)": [0, 1],
    "FLOAT": ["-1.5", "0", "3e38"],
    "DOUBLE": ["-1e300", "0", "0.1"],
    "DECIMAL(9,2)": ["-0.01", "0", "9999999.99"],
    "DECIMAL(18,0)": [-1, 0, 10**18 - 1],
    "DECIMAL(19,0)": [-129, -128, -1, 0, 128, 10**19 - 1],
    "DECIMAL(38,10)": ["-1", "0", f"{'9' * 28}.{'9' * 10}", f"-{'9' * 28}"],
    "DATE": data.quoted("1000-01-01", "1969-12-31", "2024-02-29"),
    "DATETIME": data.quoted("1969-12-31 23:59:59", "2024-01-01"),
    "DATETIME(3)": data.quoted("1969-12-31 23:59:59.999", "2024-01-01 00:00:00.001"),
    "DATETIME(4)": data.quoted("1969-12-31 23:59:59.9999", "2024-01-01 00:00:00.0001"),
    "TIMESTAMP(6)": data.quoted("2024-01-01", "2024-01-01 00:00:00.000001"),
    "VARCHAR(200) COLLATE utf8mb4_bin": data.quoted(
        "", "a", "7 bytes", "8 bytes.", "9 bytes..", "é", "😀😀", "z" * 16, "仓" * 200
    ),
    "VARBINARY(20)": [f"x'{'ff' * length}'" for length in (0, 1, 7, 8, 9, 17)],
    "BINARY(8)": ["x''", "x'80'", "x'7f'"],
}


@fixed_and_dynamic
def test_keys_of_every_type_are_hashed_as_paimon_hashes_them(db, pipeline):
    tables = [f"t{number}" for number in range(len(HASHED_KEYS))]
    for table, (kind, values) in zip(tables, HASHED_KEYS.items(), strict=True):
        db.sql(f"CREATE TABLE {table} (v INT, n INT, k {kind} NOT NULL, PRIMARY KEY (k, n))")
        db.sql(
            f"INSERT INTO {table} VALUES {', '.join(f'(0, 0, {v}), (0, 1, {v})' for v in values)}"
        )
    pipeline.sync()
    for table in tables:
        db.sql(f"UPDATE {table} SET n = -1 WHERE n = 1")
    pipeline.sync()
    pipeline.assert_exact(*tables)


@paimon_only
def test_dynamic_buckets_open_as_keys_arrive_and_keep_their_keys(db, pipeline):
    db.create("t", 450)
    options = {"bucket": -1, "dynamic-bucket.target-row-num": 100}
    pipeline.configure(sink=table_properties(options))
    table = pipeline.table("t")
    pipeline.sync()
    assert len(buckets(table)) == 5
    db.script("UPDATE t SET v = -v", "DELETE FROM t WHERE id % 3 = 0")
    pipeline.sync()
    db.sql("INSERT INTO t SELECT id + 2, 0 FROM t WHERE id % 3 = 1")
    pipeline.sync()
    assert len(buckets(table)) == 5
    db.fill("t", 300, first=1000)
    pipeline.sync()
    assert len(buckets(table)) == 8
    pipeline.assert_exact("t")


@paimon_only
def test_the_bucket_count_follows_the_size_of_the_source(db, pipeline):
    """The server is told that the tables are large."""
    sizes = {"small": 0, "large": 40 * GIB, "huge": 400 * GIB}
    for table, size in sizes.items():
        db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, v INT) STATS_AUTO_RECALC = 0")
        db.fill(table, 20)
        db.sql(
            "UPDATE mysql.innodb_table_stats SET n_rows = %s, clustered_index_size = %s"
            " WHERE database_name = %s AND table_name = %s",
            *(20 + size // 200, 1 + size // 16384, db.name, table),
        )
        db.sql(f"FLUSH LOCAL TABLE {table}")
    pipeline.sync()
    counts = {table: int(pipeline.table(table).schema()["options"]["bucket"]) for table in sizes}
    assert counts["small"] == 1
    for table in ("large", "huge"):
        # A bucket of 200 MB to 1 GB, if the lake takes from a fifth to all of the source's bytes.
        assert 0.2 * GIB <= sizes[table] / counts[table] <= 5 * GIB
    change_every_way(db, "large")
    pipeline.sync()
    pipeline.assert_exact("small", "large")


def partition_by_p(pipeline, *tables):
    rules = ";".join(f"{pipeline.database.name}.{table}:p" for table in tables)
    pipeline.configure(sink={"partition.key": rules})


PARTITION_COLUMNS = {
    "number": ("INT", "n % 4 * 7 - 15"),
    "name": ("VARCHAR(20)", "ELT(1 + n % 4, 'north', 'two words', '仓库', '2024-01-31')"),
}


@fixed_and_dynamic
@pytest.mark.parametrize("in_key", [True, False], ids=["in the key", "outside the key"])
def test_rows_move_between_partitions(db, pipeline, in_key):
    for table, (kind, value) in PARTITION_COLUMNS.items():
        key = "id, p" if in_key else "id"
        db.sql(f"CREATE TABLE {table} (id INT, v INT NOT NULL, p {kind}, PRIMARY KEY ({key}))")
        db.fill(table, 60, f"n, n, {value}")
    partition_by_p(pipeline, *PARTITION_COLUMNS)
    pipeline.sync()
    for offset in (1, 2):
        for table, (_, value) in PARTITION_COLUMNS.items():
            move = f"UPDATE {table} SET p = {value.replace('n %', '(id + {}) %')} WHERE id < 30"
            db.script(move.format(offset + 1), move.format(offset))  # Twice within one commit.
            db.sql(f"UPDATE {table} SET id = id + 101 WHERE id = {40 + offset}")
            db.sql(f"DELETE FROM {table} WHERE id IN ({offset}, {50 + offset})")
        pipeline.sync()
        pipeline.assert_exact(*PARTITION_COLUMNS)
    for table in map(pipeline.table, PARTITION_COLUMNS):
        assert table.schema()["partitionKeys"] == ["p"]
        assert len({file.partition for file in table.files()}) == 4


@lakes("paimon fixed")
def test_partition_folders_are_where_java_looks_for_them(db, pipeline):
    """pypaimon names these folders in another way than Java, and so cannot read them."""
    columns = {
        "VARCHAR(20)": data.quoted("", " ", "../a=b", "50%2F", 'a:b#c?[d]{e}^*"'),
        "DATE": data.quoted("1969-12-31", "2024-02-29"),
        "DATETIME(6)": data.quoted("2024-01-01", "2024-01-01 1:2:3", "1969-01-01 0:0:0.00012"),
        "DECIMAL(20,2)": ["-0.5", "0", "100"],
        "BIT(1)": [0, 1],
    }
    tables = [f"t{number}" for number in range(len(columns))]
    for table, (kind, values) in zip(tables, columns.items(), strict=True):
        db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, p {kind})")
        db.script(*(f"INSERT INTO {table} VALUES ({n}, {v})" for n, v in enumerate(values)))
    partition_by_p(pipeline, *tables)
    pipeline.sync()
    for table in tables:
        db.sql(f"UPDATE {table} SET id = id - 1 ORDER BY id")
    pipeline.sync()
    for table in tables:
        assert Counter(pipeline.table(table).rows().rows) == Counter(pipeline.source(table).rows)


@paimon_only
def test_null_in_a_partition_column_blocks_the_table(db, pipeline):
    """The column joins the table's key, as it does with Flink CDC."""
    db.script("CREATE TABLE t (id INT PRIMARY KEY, p INT)", "INSERT INTO t VALUES (1, 1)")
    partition_by_p(pipeline, "t")
    pipeline.sync()
    before = pipeline.source("t")
    db.sql("UPDATE t SET p = NULL")
    pipeline.sync(status=1)
    pipeline.assert_blocked("t", r"NULL.*partition\.key")
    pipeline.table("t").assert_holds(before)


@paimon_only
def test_a_partition_transform_is_refused(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, ts DATETIME)")
    pipeline.configure(sink={"partition.key": f"{db.name}.t:day(ts)"})
    assert "day(ts)" in pipeline.launch("validate").wait(status=2).error


UNIMPLEMENTED = {
    "deletion-vectors.enabled": "true",
    "merge-engine": "partial-update",
    "changelog-producer": "lookup",
    "sequence.field": "v",
    "file.format": "orc",
    "bucket-function.type": "mod",
    "bucket": "-2",
}


@paimon_only
@pytest.mark.parametrize(
    ("option", "value"), [*UNIMPLEMENTED.items(), ("bucket-key", "v"), ("target-file-size", "big")]
)
def test_an_option_that_cannot_be_honoured_is_refused_by_name(db, pipeline, option, value):
    db.create("t", 20)
    pipeline.configure(sink=table_properties({"bucket": 2, option: value}))
    assert option in pipeline.launch("validate").wait(status=2).error
    assert option in pipeline.sync(status=2).error
    assert not pipeline.table("t").folder.exists()


@paimon_only
def test_an_option_that_another_program_sets_later_blocks_that_table(db, pipeline):
    db.create("t", 20)
    db.create("other", 20)
    pipeline.sync()
    before = pipeline.source("t")
    pipeline.table("t").set_options({"changelog-producer": "input"})
    change_every_way(db)
    change_every_way(db, "other")
    assert "changelog-producer" in pipeline.sync(status=1).log
    assert Counter(pipeline.table("t").rows().rows) == Counter(before.rows)
    pipeline.assert_exact("other")


@paimon_only
def test_table_properties_reach_the_table(db, pipeline):
    db.create("t", 20)
    options = {
        "owner": 'data "team"',
        "file.compression": "snappy",
        "manifest.compression": "deflate",
        "metadata.stats-mode": "none",
        "data-file.thin-mode": "true",
    }
    pipeline.configure(sink=table_properties(options))
    pipeline.sync()
    change_every_way(db)
    pipeline.sync()
    assert options.items() <= pipeline.table("t").schema()["options"].items()
    pipeline.assert_exact("t")


@fixed_and_dynamic
@pytest.mark.parametrize("partition", [None, "p"], ids=["whole", "partitioned"])
def test_the_java_writer_continues_a_table(db, pipeline, partition):
    db.sql("CREATE TABLE t (id VARCHAR(20), p INT, v INT, PRIMARY KEY (id, p))")
    db.fill("t", 2500, "CONCAT('key ', n), n % 2, n")
    pipeline.configure(sink={"partition.key": partition and f"{db.name}.t:{partition}"})
    for divisor in (2, 3, 5):  # Our sequence numbers rise, and Java's must outdo them.
        pipeline.sync()
        db.sql(f"UPDATE t SET v = v + 1 WHERE v % {divisor} = 0")
    db.sql("DELETE FROM t WHERE v % 13 = 0")
    pipeline.sync()

    table = pipeline.table("t")
    rows = {row[:2]: row for row in pipeline.source("t").rows}
    for turn in range(1, 4):
        deletes = [rows.pop(key) for key in list(rows)[turn::9]]
        upserts = [(f"key {n}", n % 2, -turn) for n in range(turn, 3500, 4)]
        rows |= {row[:2]: row for row in upserts}
        table.write(upserts, deletes, compact=True)
        table.assert_holds(Rows(["id", "p", "v"], list(rows.values())))
    assert table.rewrite()
    table.assert_holds(Rows(["id", "p", "v"], list(rows.values())))
