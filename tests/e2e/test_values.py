"""Every type arrives exactly, and the same by the load as by the binlog."""

import struct
from decimal import Decimal
from random import Random

import pytest

import values_data as data
from harness.lakes import both_lakes
from harness.rows import Date, Instant, Rows
from harness.servers import DEFAULT_FLAVOUR, FLAVOURS


def on(*flavours):
    """Runs a test on these servers. The default one, MariaDB and a lone one are not slow."""
    quick = {DEFAULT_FLAVOUR, "mariadb"} if len(flavours) > 1 else set(flavours)
    servers = [pytest.param(f, marks=() if f in quick else pytest.mark.slow) for f in flavours]
    return pytest.mark.parametrize("server", servers, indirect=True)


MYSQL = [flavour for flavour in FLAVOURS if flavour != "mariadb"]
MODERN_MYSQL = MYSQL[1:]
everywhere = on(*FLAVOURS)


@pytest.fixture
def db(db):
    """A session that stores whatever it is given."""
    db.sql("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'")
    return db


def create(db, table, columns):
    """A table with a column of each type. Its rows hold all their literals, and one only NULLs."""
    names = ", ".join(f"c{number} {kind} NULL" for number, kind in enumerate(columns))
    db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, {names})")
    lists = [list(values) for values in columns.values()]
    rows = [[values[n % len(values)] for values in lists] for n in range(max(map(len, lists)))]
    rows.append(["NULL"] * len(lists))
    tuples = (f"({n}, {', '.join(map(str, row))})" for n, row in enumerate(rows))
    db.sql(f"INSERT INTO {table} VALUES {', '.join(tuples)}")


def mirror_both_ways(db, pipeline, columns, **options):
    """Each row reaches the lake by the load, an insert and an update, and a copy is deleted."""
    create(db, "t", columns)
    names = ", ".join(f"c{number}" for number in range(len(columns)))

    def copy(offset):
        db.sql(f"INSERT INTO t SELECT id + {offset}, {names} FROM t WHERE id < 10000")

    copy(10000)
    copy(20000)
    pipeline.sync()
    copy(30000)
    db.sql("UPDATE t SET id = id + 30000 WHERE id DIV 10000 = 1")
    db.sql("DELETE FROM t WHERE id DIV 10000 = 2")
    pipeline.sync()
    pipeline.assert_exact("t", **options)


def blocked(pipeline):
    """What a run that leaves a table blocked says."""
    return pipeline.sync(status=1).log


@both_lakes
@everywhere
def test_numbers(db, pipeline):
    mirror_both_ways(db, pipeline, data.integers() | data.fractions(Random(1)))


@both_lakes
@everywhere
def test_dates_and_times(db, pipeline):
    mirror_both_ways(db, pipeline, data.times())


@everywhere
def test_dates_as_strings(db, pipeline):
    columns = {
        kind: values for kind, values in data.times().items() if not kind.startswith("TIME(")
    }
    names = [f"c{number}" for number in range(len(columns))]
    pipeline.configure(source={"dates-as-string.columns": f"{db.name}.t:{','.join(names)}"})
    mirror_both_ways(db, pipeline, columns, as_text=names)


@both_lakes
@everywhere
def test_strings_and_geometry(db, pipeline):
    db.sql("SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'")
    mirror_both_ways(db, pipeline, data.strings() | data.shapes())


@both_lakes
@everywhere
def test_enums_and_sets(db, pipeline):
    mirror_both_ways(db, pipeline, data.labels())


@both_lakes
@on(*MYSQL)
def test_json_is_the_servers_text(db, pipeline):
    mirror_both_ways(db, pipeline, {"JSON": data.json_documents(Random(2))})


@on(*MYSQL)
def test_json_edited_in_place_or_never_given(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, j JSON NOT NULL)")
    db.script(
        "INSERT INTO t (id) VALUES (1)", """INSERT INTO t VALUES (2, '["long text", {"a": 1}]')"""
    )
    pipeline.sync()
    db.sql("INSERT INTO t (id) VALUES (3)")
    db.sql("UPDATE t SET j = JSON_REMOVE(JSON_SET(j, '$[0]', 'x'), '$[1].a') WHERE id = 2")
    pipeline.sync()
    pipeline.assert_exact("t")


def test_json_too_large_for_the_server_to_print_blocks_the_table(own_server, make_pipeline):
    db = own_server("mysql-8.4", options=["--max-allowed-packet=1M"]).create_database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, j JSON)")
    db.sql("INSERT INTO t VALUES (1, JSON_ARRAY(REPEAT(CHAR(1 USING utf8mb4), 300000)))")
    assert "max_allowed_packet" in blocked(make_pipeline(db))


@both_lakes
@on("mariadb")
def test_mariadb_types(db, pipeline):
    mirror_both_ways(db, pipeline, data.mariadb_types(Random(3)))


@on("mysql-9")
def test_vectors(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v VECTOR(3), s VARCHAR(3))")
    for number in (1, 2):
        db.sql(f"INSERT INTO t VALUES ({number}, STRING_TO_VECTOR('[1.5, -2, 3e38]'), 'é')")
        pipeline.sync()
    rows = [(number, struct.pack("<3f", 1.5, -2, 3e38), "é") for number in (1, 2)]
    pipeline.table("t").assert_holds(Rows(["id", "v", "s"], rows))


def every_character(db, name, longest):
    if name.startswith(("utf", "ucs")):
        points = [*range(0, 0xD800, 7), 0xD7FF, *range(0xE000, 0x110000, 251), 0xFFFF, 0x10FFFF]
        return [data.utf8("".join(map(chr, points))), "'plain'"]
    twice = f"CONVERT(CONCAT(b, b) USING {name})"
    texts = db.sql(
        f"SELECT HEX(GROUP_CONCAT(b SEPARATOR '')) FROM sequences WHERE LENGTH(b) <= {longest}"
        f" AND CHAR_LENGTH({twice}) = 2 AND HEX({twice}) = HEX(CONCAT(b, b)) GROUP BY part"
    )
    assert sum(len(text) for (text,) in texts) >= 2 * 127, name
    return [*(f"x'{text}'" for (text,) in texts), "'plain'"]


@everywhere
def test_every_character_of_every_character_set(db, pipeline):
    db.sql("SET group_concat_max_len = 1000000")
    db.sql("CREATE TEMPORARY TABLE sequences (part INT, b VARBINARY(4))")
    db.insert("sequences", data.byte_sequences())
    columns = {
        f"TEXT CHARSET {name}": every_character(db, name, longest)
        for name, _, _, longest in db.sql("SHOW CHARACTER SET")
    }
    assert len(columns) >= 40
    mirror_both_ways(db, pipeline, columns)


@both_lakes
@everywhere
def test_lake_types(db, pipeline):
    expected = {
        "TINYINT(1)": "int",
        "MEDIUMINT UNSIGNED": "int",
        "YEAR": "int",
        "INT ZEROFILL": "long",
        "BIGINT UNSIGNED": "decimal(20, 0)",
        "FLOAT": "float",
        "FLOAT(7,2)": "double",
        "DECIMAL(38,2)": "decimal(38, 2)",
        "DECIMAL(39,2)": "string",
        "BIT(1)": "boolean",
        "BIT(2)": "binary",
        "DATE": "date",
        "TIME": "string",
        "DATETIME": "timestamp",
        "TIMESTAMP": "timestamptz",
        "SET('a')": "string",
        "JSON": "string",
        "POINT": "binary",
    }
    create(db, "t", dict.fromkeys(expected, ["NULL"]))
    pipeline.sync()
    assert list(pipeline.table("t").types().values())[1:] == list(expected.values())


@both_lakes
def test_tinyint1_as_boolean_outlasts_the_option(db, pipeline):
    db.script("CREATE TABLE t (id INT PRIMARY KEY, v BOOL)", "INSERT INTO t VALUES (1, 0), (2, 2)")
    pipeline.configure(source={"treat-tinyint1-as-boolean.enabled": True})
    pipeline.sync()
    db.sql("INSERT INTO t VALUES (3, 1), (4, 0)")
    pipeline.configure(source={"treat-tinyint1-as-boolean.enabled": None})
    pipeline.sync()
    assert pipeline.table("t").types()["v"] == "boolean"
    pipeline.table("t").assert_holds(
        Rows(["id", "v"], [(1, False), (2, True), (3, True), (4, False)])
    )


@both_lakes
def test_zero_dates_become_null_and_are_counted(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, d DATE NOT NULL)")
    db.sql("INSERT INTO t VALUES (1, '0000-00-00'), (2, '2024-00-10'), (3, '1970-01-02')")
    pipeline.sync()
    assert pipeline.status("t")["zero_dates"] == 2
    db.sql("INSERT INTO t VALUES (4, '2023-02-31'), (5, '0000-01-01')")
    pipeline.sync()
    rows = [(1, None), (2, None), (3, Date(1)), (4, None), (5, None)]
    pipeline.table("t").assert_holds(Rows(["id", "d"], rows))


def test_zero_date_in_a_key_needs_the_option(db, pipeline, make_pipeline):
    db.sql("CREATE TABLE t (d DATE PRIMARY KEY)")
    db.sql("INSERT INTO t VALUES ('0000-00-00'), ('2023-00-05'), ('2023-02-00'), ('2024-01-01')")
    db.sql("INSERT INTO t VALUES ('2023-02-29'), ('2023-02-30'), ('2023-02-31'), ('2023-03-01')")
    assert "dates-as-string.columns" in blocked(pipeline)
    settings = {
        "dates-as-string.columns": f"{db.name}.t:d",
        "scan.incremental.snapshot.chunk.size": 2,
    }
    with_option = make_pipeline(db, source=settings)
    with_option.sync()
    with_option.assert_exact("t", as_text=["d"])


def test_instants_stay_put_in_the_repeated_autumn_hour(own_server, make_pipeline):
    db = own_server(environment={"TZ": "CST6CDT,M3.2.0,M11.1.0"}).create_database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, at TIMESTAMP NULL, wall DATETIME)")
    db.sql("SET time_zone = '+00:00'")
    for number, hour in enumerate([6, 7, 6, 7]):
        db.sql(f"INSERT INTO t VALUES ({number}, 0, '2024-11-03 {hour}:30', '2024-03-10 02:30')")
    db.sql("SET time_zone = SYSTEM")
    assert db.value("SELECT COUNT(DISTINCT CAST(at AS CHAR)) FROM t") == 1
    pipeline = make_pipeline(db)
    pipeline.sync()
    db.sql("UPDATE t SET v = 1 WHERE id >= 2")
    pipeline.sync()
    pipeline.assert_exact("t")
    instants = {Instant(seconds * 10**6) for seconds in (1730615400, 1730619000)}
    assert set(pipeline.table("t").rows().column("at")) == instants


KEYS = {
    "BIGINT UNSIGNED": [0, 1 << 63, (1 << 64) - 2, (1 << 64) - 1],
    "MEDIUMINT": [-1 << 23, -1, 0, 5],
    "YEAR": [0, 1901, 2000, 2155],
    "FLOAT": ["-1e-45", "0.1", "8.765432", "8.765433"],
    "DOUBLE": ["-1e300", "5e-324", "0.1", "0.10000000000000002"],
    "BIT(64)": [0, 255, 256, (1 << 64) - 1],
    "DECIMAL(65,30)": [f"{sign}{'9' * 35}.{'0' * 29}{last}" for sign in "-+" for last in "12"],
    "TIME(6)": data.quoted("-838:59:59", "-00:00:00.000001", "00:00:00", "100:00:00"),
    "DATETIME(6)": data.quoted("1000-01-01", "2024-01-01", "2024-01-01 00:00:00.000001"),
    "TIMESTAMP(3) DEFAULT 0": data.quoted(
        "1970-01-01 00:00:01", "2024-01-01", "2024-01-01 00:00:00.001"
    ),
    "VARCHAR(5) CHARSET gbk": data.quoted("", "a", "B", "\\\\", "仓", "库"),
    "CHAR(5) CHARSET utf16 COLLATE utf16_unicode_ci": data.quoted("a", "B", "é", "z"),
    "VARCHAR(5) CHARSET sjis": data.quoted("a", "ｱ", "亜"),
    "BINARY(2)": ["x''", "x'0001'", "x'27'", "x'ff'"],
    "ENUM('z', 'b', 'a')": [0, 1, 2, 3],
    "SET('z', 'a')": [0, 1, 2, 3],
}
MARIADB_KEYS = {
    "UUID": data.quoted(*(f"{a}1223344-5566-1788-99aa-{b}bccddeeff00" for a in "1f" for b in "2e")),
    "INET6": data.quoted("::", "::1.2.3.4", "1::", "ffff::1"),
}


@both_lakes
@everywhere
def test_keys_of_each_type_bound_chunks_and_find_their_rows(db, pipeline):
    keys = KEYS | (MARIADB_KEYS if db.server.is_mariadb else {})
    tables = [f"t{number}" for number in range(len(keys))]
    for table, (kind, values) in zip(tables, keys.items(), strict=True):
        db.sql(f"CREATE TABLE {table} (k {kind} NOT NULL, n INT, v INT, PRIMARY KEY (k, n))")
        rows = (f"({value}, {n}, 0)" for value in values for n in range(3))
        db.sql(f"INSERT INTO {table} VALUES {', '.join(rows)}")
    pipeline.configure(source={"scan.incremental.snapshot.chunk.size": 2})
    pipeline.sync()
    for table in tables:
        db.sql(f"UPDATE {table} SET v = 1 WHERE n = 1")
    pipeline.sync()
    pipeline.assert_exact(*tables)


@pytest.mark.parametrize(
    ("kind", "sound", "twin"),
    [
        ("VARCHAR(2) CHARSET cp932 COLLATE cp932_bin", "x'81e0'", "x'8790'"),
        ("VARCHAR(2) CHARSET cp1250 COLLATE cp1250_bin", "'?'", "x'81'"),
        ("VARCHAR(2) CHARSET ucs2 COLLATE ucs2_bin", "'?'", "x'd800'"),
        ("ENUM('', 'a')", 1, 0),
    ],
)
def test_keys_that_would_collapse_block_the_table(db, pipeline, make_pipeline, kind, sound, twin):
    db.script(f"CREATE TABLE t (k {kind} PRIMARY KEY)", f"INSERT INTO t VALUES ({sound})")
    pipeline.sync()
    db.sql(f"INSERT INTO t VALUES ({twin})")
    assert "two keys could become one" in blocked(pipeline)
    assert "two keys could become one" in blocked(make_pipeline(db))


def change_and_check(db, pipeline, *tables, key="id"):
    for table in tables:
        db.sql(f"INSERT INTO {table} (id, v) VALUES (1, 1), (2, 2), (3, 3)")
    pipeline.sync()
    for table in tables:
        db.script(
            f"INSERT INTO {table} (id, v) VALUES (4, 4)",
            f"UPDATE {table} SET v = 20 WHERE id = 2",
            f"DELETE FROM {table} WHERE id = 3",
        )
    pipeline.sync()
    pipeline.assert_exact(*tables)
    for table in tables:
        assert pipeline.table(table).key() == {key}


@everywhere
def test_generated_columns(db, pipeline):
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, w INT AS (id * 10) VIRTUAL, v INT,"
        " g INT AS (v * 2) STORED, s TEXT AS (CONCAT('v', v)) VIRTUAL)"
    )
    change_and_check(db, pipeline, "t")


@on(*MODERN_MYSQL, "mariadb")
def test_invisible_columns_and_those_behind_indexes(db, pipeline):
    index = "UNIQUE (b)" if db.server.is_mariadb else "KEY ((v + 1), (v * 1.5))"
    db.sql(
        f"CREATE TABLE t (id INT PRIMARY KEY, h INT INVISIBLE DEFAULT 4, v INT, b TEXT, {index})"
    )
    change_and_check(db, pipeline, "t")
    assert set(pipeline.table("t").rows().column("h")) == {4}


def test_generated_invisible_key_that_the_server_hides(own_server, make_pipeline):
    db = own_server("mysql-8.4").create_database()
    db.script("SET sql_generate_invisible_primary_key = ON", "CREATE TABLE t (v INT)")
    db.sql("SET GLOBAL show_gipk_in_create_table_and_information_schema = OFF")
    db.sql("INSERT INTO t VALUES (7)")
    pipeline = make_pipeline(db)
    pipeline.sync()
    db.sql("INSERT INTO t VALUES (7)")
    pipeline.sync()
    rows = [(Decimal(1), 7), (Decimal(2), 7)]
    pipeline.table("t").assert_holds(Rows(["my_row_id", "v"], rows))


@everywhere
def test_a_unique_key_stands_in_for_the_primary_key(db, pipeline):
    db.sql("CREATE TABLE t (v INT, id INT NOT NULL, UNIQUE a (v), UNIQUE b (id))")
    change_and_check(db, pipeline, "t")


@everywhere
def test_tables_that_differ_only_in_case(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    db.sql("CREATE TABLE T (x TEXT, v BIGINT, id INT PRIMARY KEY)")
    pipeline.sync()
    assert list(pipeline.table("t").types()) == ["id", "v"]
    assert list(pipeline.table("T").types()) == ["x", "v", "id"]


@pytest.mark.parametrize(
    ("server", "definition", "reason"),
    [
        (DEFAULT_FLAVOUR, "(v INT, UNIQUE (v))", "ALTER TABLE"),
        (DEFAULT_FLAVOUR, "(id INT PRIMARY KEY, e ENUM('a\\0b'))", "holds a NUL"),
        ("mysql-8.4", "(id INT PRIMARY KEY, e ENUM('😀'))", "4-byte character"),
        ("mariadb", "(id INT PRIMARY KEY) WITH SYSTEM VERSIONING", "system-versioned"),
        ("mariadb", "(id INT PRIMARY KEY, y YEAR(2))", "year(2) is not supported"),
    ],
    indirect=["server"],
)
def test_a_table_that_cannot_be_mirrored_is_blocked_alone(db, pipeline, definition, reason):
    db.sql(f"CREATE TABLE t {definition}")
    db.create("other", rows=2)
    assert reason in blocked(pipeline)
    pipeline.assert_exact("other")


@everywhere
@pytest.mark.parametrize("grants", ["SELECT (id, v)", "INSERT, SELECT (id, v)"])
def test_grants_on_columns_are_refused(db, pipeline, grants):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, secret INT)")
    db.server.create_user(db.name, "REPLICATION SLAVE, REPLICATION CLIENT")
    db.sql(f"GRANT {grants} ON t TO %s", db.name)
    pipeline.configure(source={"username": db.name})
    assert "GRANT SELECT ON" in pipeline.sync(status=2).error


@everywhere
@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
def test_partial_row_images_are_followed_while_they_suffice(db, pipeline, image):
    db.sql("CREATE TABLE t (v INT, b TEXT, id INT PRIMARY KEY)")
    db.sql("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")
    pipeline.sync()
    db.script(
        f"SET binlog_row_image = {image}",
        "DELETE FROM t WHERE id = 1",
        "INSERT INTO t VALUES (4, 'd', 4)",
        "UPDATE t SET v = 5, b = 'e', id = 5 WHERE id = 2",
    )
    pipeline.sync()
    pipeline.assert_exact("t")
    assert pipeline.status("t")["reread_keys"] == 0


@on(*MODERN_MYSQL)
def test_partial_json_is_followed_while_values_are_whole(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, j JSON)")
    db.sql("INSERT INTO t VALUES (1, 1, JSON_ARRAY(1, REPEAT('x', 200))), (2, 2, '[]')")
    pipeline.sync()
    db.script("SET binlog_row_value_options = PARTIAL_JSON", "UPDATE t SET j = JSON_ARRAY(v, j)")
    pipeline.sync()
    pipeline.assert_exact("t")
    assert pipeline.status("t")["reread_keys"] == 0


@on(*MODERN_MYSQL, "mariadb")
def test_full_row_metadata_agrees_with_the_definition(db, pipeline, cleanup):
    db.sql("SET GLOBAL binlog_row_metadata = FULL")
    cleanup.callback(db.server.sql, "SET GLOBAL binlog_row_metadata = DEFAULT")
    columns = {"BIT(3)": [1], "YEAR": [2000], "ENUM('a')": [1], "POINT": ["POINT(1, 2)"]}
    columns |= data.mariadb_types(Random(4)) if db.server.is_mariadb else {"JSON": ["'1'"]}
    columns |= {"TEXT CHARSET latin1": ["'é'"], "BLOB": ["'a'"], "CHAR(1)": ["'é'"]}
    mirror_both_ways(db, pipeline, columns | data.integers())


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("INT", "INT UNSIGNED", "another signedness"),
        ("VARCHAR(5) CHARSET latin1", "VARCHAR(5) CHARSET cp1251", "another character set"),
        ("DECIMAL(9,2)", "DECIMAL(9,3)", "another type"),
        ("INT", "INT, ADD w INT", "3 columns where 2"),
    ],
)
@on("mysql-8.4")
def test_a_change_that_was_never_logged_is_caught_by_the_table_map(db, pipeline, old, new, reason):
    db.sql(f"CREATE TABLE t (id INT PRIMARY KEY, v {old})")
    engine = pipeline.start(loaded=["t"])
    db.script("SET sql_log_bin = 0", f"ALTER TABLE t MODIFY v {new}", "SET sql_log_bin = 1")
    db.sql("INSERT INTO t (id, v) VALUES (1, 1)")
    engine.wait_for_log(reason)


@on("mariadb")
def test_times_in_the_format_before_mysql_56(db, pipeline, cleanup):
    db.sql("SET GLOBAL mysql56_temporal_format = OFF")
    cleanup.callback(db.server.sql, "SET GLOBAL mysql56_temporal_format = DEFAULT")
    mirror_both_ways(db, pipeline, {k: v for k, v in data.times().items() if k.endswith("(0)")})
    db.sql("CREATE TABLE fractional (id INT PRIMARY KEY, v DATETIME(3))")
    assert "mysql56_temporal_format" in blocked(pipeline)


@on("mariadb")
def test_compressed_row_events(db, pipeline, cleanup):
    db.sql("SET GLOBAL log_bin_compress = ON")
    cleanup.callback(db.server.sql, "SET GLOBAL log_bin_compress = DEFAULT")
    mirror_both_ways(db, pipeline, data.strings())


def test_a_value_larger_than_a_protocol_packet(db, pipeline):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, b LONGBLOB)")
    for number in (1, 2):
        db.sql(f"INSERT INTO t VALUES ({number}, REPEAT('{number}', 17 << 20))")
        pipeline.sync()
    pipeline.assert_exact("t")


@both_lakes
def test_the_widest_table(db, pipeline):
    mirror_both_ways(db, pipeline, {f"INT COMMENT '{n}'": range(n, n + 9) for n in range(1000)})
