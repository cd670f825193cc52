"""What the first release stored opens whole, and goes on.

The Java libraries write the tables. The texts here are those that the release put into its commits
and its state folder, with this server's names and places filled in. Never adapt them to new code.
"""

import contextlib
import ctypes
import json
import sqlite3
import struct

import pytest

from harness.workload import change_every_way

COLUMNS = "id INT PRIMARY KEY, v INT, s VARCHAR(20) CHARSET latin1, e ENUM('a','b')"
VALUES = "n, n, CONCAT('é', n), 1 + n % 2"
LAKE_COLUMNS = {
    "iceberg": {"id": "int", "v": "int", "s": "string", "e": "string"},
    "paimon": {"id": "INT NOT NULL", "v": "INT", "s": "VARCHAR(20)", "e": "STRING"},
}
PRIMARY = '{"name":"PRIMARY","parts":[{"column":0,"descending":false,"prefix":false}]}'
DEFINITION = (
    '{"database":"%s","name":"%s","columns":[{"name":"id","type":"int","nullable":false},'
    '{"name":"v","type":"int","nullable":true},{"name":"s","type":"varchar(20)",'
    '"charset":"latin1","collation":"latin1_swedish_ci","nullable":true},'
    '{"name":"e","type":"enum(\'a\',\'b\')","charset":"utf8mb4","collation":"utf8mb4_0900_ai_ci",'
    '"nullable":true,"labels":["a","b"]}],"hidden":0,"key":' + PRIMARY + "}"
)
PLACE = '"binlog":{"server":"%s","file":"%s","file_time":%d,"offset":%d},"gtids":"%s"'
STREAMING = (
    '{"version":1,"pipeline":"test","phase":"streaming",%s,'
    '"rows_loaded":100,"chunks":1,"largest_chunk":100,"changes":0,"zero_dates":0}'
)
LOADING = (
    '{"version":1,"pipeline":"test","phase":"loading",%s,"to_load":{"order":' + PRIMARY + ","
    '"ranges":[{"after":["25"],"through":["50"]},{"after":["65"],"through":[]}],'
    '"rows_expected":100},"rows_loaded":40,"chunks":8,"largest_chunk":5,"changes":0,"zero_dates":0}'
)
BLOCKED = (
    '{"version":1,"pipeline":"test","phase":"blocked","reason":"at binlog.000001:4775, it was '
    "changed by ALTER TABLE, and this version follows no DDL; move its lake table away, and the "
    'next run loads it afresh",%s,'
    '"rows_loaded":100,"chunks":1,"largest_chunk":100,"changes":0,"zero_dates":0}'
)
STATE = """
PRAGMA user_version = 1;
CREATE TABLE engine (id INTEGER PRIMARY KEY, saved_at_ms, lag_ms);
CREATE TABLE progress (database_name TEXT, table_name TEXT, json TEXT,
  PRIMARY KEY (database_name, table_name));
INSERT INTO engine VALUES (1, 1799065257325, 2375);
"""
# For each table: its progress, and the rows that the lake has.
TABLES = {
    "streaming": (STREAMING, "TRUE"),
    "idle": (STREAMING, "TRUE"),
    "altered_meanwhile": (STREAMING, "TRUE"),
    "loading": (LOADING, "id <= 25 OR id BETWEEN 51 AND 65"),
    "blocked": (BLOCKED, "TRUE"),
}


def place_of(server):
    name, offset = server.position()
    with (server.data / name).open("rb") as binlog:
        [created] = struct.unpack("<4xI", binlog.read(8))
    gtids = server.gtids().replace("\n", "")
    return PLACE % (server.value("SELECT @@server_uuid"), name, created, offset, gtids)


@contextlib.contextmanager
def editing(path):
    document = json.loads(path.read_text())
    yield document
    path.write_text(json.dumps(document))
    path.with_name(f".{path.name}.crc").unlink(missing_ok=True)  # Hadoop's own checksum.


def sign_iceberg(table, progress, definition):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    with editing(table.folder / "metadata/v2.metadata.json") as metadata:
        metadata["snapshots"][0]["summary"] |= {
            "cdclake.progress": progress,
            "cdclake.definition-hash": f"{xxh3(definition.encode(), len(definition)):016x}",
        }
        metadata["properties"] |= {
            "cdclake.progress": progress,
            "cdclake.sequence-number": "1",
            "cdclake.definition": definition,
        }


def sign_paimon(table, progress, definition):
    name = "definition-1-9078f7c2-55e0-4fc8-a2a2-affbffbe0b8d-0"
    (table.folder / "cdclake").mkdir()
    (table.folder / "cdclake" / name).write_text(definition)
    with editing(table.folder / "snapshot/snapshot-1") as snapshot:
        snapshot["commitUser"], snapshot["commitIdentifier"] = "cdclake", 1
        snapshot["properties"] = {"cdclake.progress": progress, "cdclake.definition-file": name}


def store_as_released(db, pipeline, lake):
    place = place_of(db.server)
    pipeline.state_folder.mkdir()
    state = sqlite3.connect(pipeline.state_folder / "state.db")
    with contextlib.closing(state), state:
        state.executescript(STATE)
        for name, (progress, loaded) in TABLES.items():
            table = pipeline.table(name)
            table.create(
                LAKE_COLUMNS[lake], ["id"], options={"bucket": 1} if lake == "paimon" else {}
            )
            table.write(pipeline.source(name, where=loaded).rows)
            sign = sign_iceberg if lake == "iceberg" else sign_paimon
            sign(table, progress % place, DEFINITION % (db.name, name))
            state.execute(
                "INSERT INTO progress VALUES (?, ?, ?)", (db.name, name, progress % place)
            )


@pytest.mark.parametrize("server", ["mysql-8.4"], indirect=True)
def test_the_first_releases_tables_go_on_and_then_follow_ddl(db, pipeline, lake_kind):
    for table in TABLES:
        db.sql(f"CREATE TABLE {table} ({COLUMNS})")
        db.fill(table, 100, VALUES)
    store_as_released(db, pipeline, lake_kind)
    found = {t["name"]: (t["phase"], t["rows_loaded"]) for t in pipeline.report(status=1)["tables"]}
    assert found[f"{db.name}.streaming"] == ("streaming", 100)
    assert found[f"{db.name}.loading"] == ("loading", 40)
    assert found[f"{db.name}.blocked"] == ("blocked", 100)

    for table in ("blocked", "altered_meanwhile"):
        db.sql(f"ALTER TABLE {table} ADD w INT DEFAULT 3")
    for table in TABLES.keys() - {"idle"}:
        change_every_way(db, table)
    pipeline.sync()
    pipeline.assert_exact(*TABLES)
    # The release kept too little of a definition to follow DDL from it.
    reloads = dict.fromkeys(TABLES, 0) | {"blocked": 1, "altered_meanwhile": 1}
    assert pipeline.reloads() == reloads
    assert pipeline.status("loading")["rows_loaded"] == 100

    for table in TABLES:
        db.script(
            f"ALTER TABLE {table} RENAME COLUMN s TO name, MODIFY v BIGINT, ADD z VARCHAR(5)",
            f"ALTER TABLE {table} ADD a INT DEFAULT 7",
            f"UPDATE {table} SET z = '仓' WHERE id = 1",
        )
    pipeline.sync()
    pipeline.assert_exact(*TABLES)
    assert pipeline.reloads() == reloads
