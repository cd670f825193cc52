"""One script with the unit tests' expressions, run by cdclake and by a real Flink job."""

import re
from datetime import datetime

import pytest

from harness.expression_cases import TABLE, ZONE, read_cases
from harness.flink import source_options, with_options
from harness.lakes import lakes
from harness.servers import PASSWORD

# MySQL's TIMESTAMP has too few years for these instants, so they travel as milliseconds.
INSTANT = "TIMESTAMP_LTZ(3)"
# Flink's snapshot would round a FLOAT column to six digits.
IN_MYSQL = {"STRING": "TEXT", "BYTES": "BLOB", "FLOAT": "DOUBLE", INSTANT: "BIGINT"}


def create_table(db):
    """Gives the columns as a script declares them."""
    stored, declared, values = ["id INT PRIMARY KEY"], ["id INT PRIMARY KEY NOT ENFORCED"], []
    for name, kind, *cells in (line.split("|") for line in TABLE.read_text().splitlines()):
        cells = [None if cell == "NULL" else cell for cell in cells]
        if kind == INSTANT:
            cells = [c and round(datetime.fromisoformat(f"{c}Z").timestamp() * 1000) for c in cells]
            declared += [f"{name}_ms BIGINT", f"{name} AS TO_TIMESTAMP_LTZ({name}_ms, 3)"]
            name += "_ms"
        else:
            declared.append(f"{name} {kind}")
        stored.append(f"{name} {IN_MYSQL.get(kind, kind.replace('TIMESTAMP', 'DATETIME'))}")
        values.append(cells)
    db.sql(f"CREATE TABLE t ({', '.join(stored)})")
    db.insert("t", [(row, *cells) for row, cells in enumerate(zip(*values, strict=True))])
    return declared


def selection():
    """Each expression that both can run and store, with its type. Rows that fail it give NULL."""
    for case in read_cases()[1]:
        kind, values = case.ours["sql"].split(": ", 1)
        if "sql" in case.reasons or not case.is_flink_sql or re.match(r"REFUSED|NULL|TIME\(", kind):
            continue
        sound = [str(row) for row, value in enumerate(values.split(" | ")) if value != "ERROR"]
        if "ERROR" not in values:
            yield case.text, kind
        elif sound:
            yield f"CASE WHEN id IN ({', '.join(sound)}) THEN {case.text} END", kind


def script(db, warehouse, declared, selected, target):
    source = source_options(db, "t") | {
        "server-time-zone": "UTC",
        "scan.startup.mode": "snapshot",
    }
    columns = ", ".join(f"e{n} {kind}" for n, (_, kind) in enumerate(selected))
    return f"""
        SET 'table.local-time-zone' = '{ZONE}';
        SET 'table.exec.sink.upsert-materialize' = 'NONE';
        SET 'execution.checkpointing.interval' = '1s';
        CREATE TABLE t ({", ".join(declared)}) WITH ({with_options(source)});
        CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = '{warehouse}');
        CREATE DATABASE IF NOT EXISTS lake.results;
        CREATE TABLE lake.results.{target} (id INT PRIMARY KEY NOT ENFORCED, {columns})
          WITH ('bucket' = '1');
        INSERT INTO lake.results.{target} SELECT id, {", ".join(text for text, _ in selected)}
          FROM t;
    """


@pytest.mark.slow
@lakes("paimon")
def test_a_flink_job_gives_the_same_rows(db, pipeline, flink):
    selected = list(selection())
    assert len(selected) > 250
    parts = db, pipeline.folder / "lake", create_table(db), selected
    pipeline.file = pipeline.folder / "job.sql"
    pipeline.file.write_text(script(*parts, "ours"))
    pipeline.environment |= {"secret": PASSWORD, "XDG_STATE_HOME": str(pipeline.folder)}
    pipeline.sync()
    with flink.submit(script(*parts, "theirs")) as job:
        job.await_finished()

    ours, theirs = (pipeline.lake.table("results", name).rows() for name in ("ours", "theirs"))
    assert sorted(ours.column("id")) == list(range(5))
    differing = {
        text: results
        for n, (text, _) in enumerate(selected)
        if (results := [by_id(rows, f"e{n}") for rows in (ours, theirs)])[0] != results[1]
    }
    assert not differing, "\n".join(f"{text}: {results}" for text, results in differing.items())


def by_id(rows, column):
    return dict(zip(rows.column("id"), rows.column(column), strict=True))
