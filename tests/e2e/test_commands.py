"""What a person sees: help, reports, progress and manual pages."""

import re
import shutil

import pytest

from harness.environment import ROOT, program
from harness.lakes import both_lakes
from harness.process import Process
from harness.servers import GRANTS
from harness.terminal import on_terminal
from harness.workload import change_every_way

SLOW_LOAD = {"scan.incremental.snapshot.chunk.size": 100, "scan.snapshot.max-rows-per-second": 1000}


@pytest.fixture
def cdclake(tmp_path):
    return lambda *arguments: Process([program(), *arguments], tmp_path / "cdclake")


def test_help(cdclake):
    text = cdclake("--help").wait().output
    assert all(word in text for word in ("run", "validate", "status", "--version"))
    assert "--until-caught-up" in cdclake("run", "--help").wait().output


def test_version(cdclake):
    version = re.search(r"project\(cdclake VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert cdclake("--version").wait().output.startswith(f"cdclake {version}")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("", "--help"),
        ("walk a.yaml", "walk.*validate"),
        ("run", "PIPELINE|pipeline file"),
        ("run --fast a.yaml", "--fast.*--until-caught-up"),
        ("run a.yaml b.yaml", "b.yaml"),
    ],
)
def test_bad_usage(cdclake, arguments, hint):
    run = cdclake(*arguments.split()).wait(status=2)
    assert re.search(hint, run.log) and not run.output


@both_lakes
def test_validate_lists_the_tables_and_writes_nothing(db, pipeline):
    db.create("a", 5)
    db.create("b", 5)
    pipeline.configure(pipeline={"checkpoint.timeout": "180s"})
    text = pipeline.launch("validate").wait().output
    assert all(word in text for word in (f"{db.name}.a", f"{db.name}.b", "checkpoint.timeout"))
    tables = pipeline.report("validate")["tables"]
    assert [(t["name"], t["phase"]) for t in tables] == [(f"{db.name}.{n}", "new") for n in "ab"]
    assert not pipeline.lake.warehouse.exists() and not pipeline.state_folder.exists()


def test_many_new_tables_share_the_connections_that_the_server_allows(db, pipeline):
    names = [f"t{number:03}" for number in range(310)]
    for name in names:
        db.sql(f"CREATE TABLE {name} (id INT {'' if name == 't305' else 'PRIMARY KEY'})")

    def connections():
        return int(db.sql("SHOW GLOBAL STATUS LIKE 'Connections'")[0][1])

    opened = []
    for limit in (1, 2):
        user = f"{db.name}_{limit}"
        db.server.create_user(user, GRANTS, f"WITH MAX_USER_CONNECTIONS {limit}")
        pipeline.configure(source={"username": user})
        before = connections()
        report = pipeline.report("validate", status=1)
        opened.append(connections() - before)
        phases = {table["name"].partition(".")[2]: table["phase"] for table in report["tables"]}
        assert phases == dict.fromkeys(names, "new") | {"t305": "blocked"}
    assert min(opened) >= 2


def test_validate_gives_the_fix_for_a_table_without_a_key(db, pipeline):
    db.sql("CREATE TABLE t (v INT)")
    findings = pipeline.report("validate", status=1)["findings"]
    (finding,) = [finding for finding in findings if finding["table"] == f"{db.name}.t"]
    assert finding.keys() >= {"id", "severity", "table", "evidence", "fix"}
    assert "ALTER TABLE" in finding["fix"] + finding["evidence"]


@both_lakes
def test_status_while_running_when_down_and_without_the_state_folder(db, pipeline):
    db.create("t", 20)
    assert pipeline.report()["engine"]["running"] is False
    engine = pipeline.start(loaded=["t"])
    change_every_way(db)
    pipeline.await_exact(engine, "t")
    assert pipeline.report()["engine"]["running"] is True

    def check():
        entry = pipeline.status("t")
        assert (entry["phase"], entry["rows_loaded"], entry["changes"]) == ("streaming", 20, 8)
        assert entry["position"] and entry["lake_bytes"] > 0
        assert entry["location"].endswith(str(pipeline.table("t").folder))
        assert f"{db.name}.t" in pipeline.launch("status").wait().output

    check()
    engine.kill()
    assert pipeline.report()["engine"]["running"] is False
    check()
    shutil.rmtree(pipeline.state_folder)
    check()


@both_lakes
def test_a_run_with_nothing_to_do_commits_nothing(db, pipeline):
    db.create("t", 20)
    pipeline.sync()
    snapshots = pipeline.table("t").snapshots()
    pipeline.sync()
    assert pipeline.table("t").snapshots() == snapshots


def test_progress_bars_on_a_terminal(db, pipeline):
    db.create("t", 4000)
    db.sql("ANALYZE TABLE t")
    pipeline.configure(source=SLOW_LOAD)
    screen = on_terminal(pipeline, "run", "--until-caught-up")
    bars = [line for line in screen.splitlines() if f"{db.name}.t" in line and "%" in line]
    shares = [int(re.search(r"(\d+)%", bar)[1]) for bar in bars]
    assert len(set(shares)) >= 3 and shares == sorted(shares) and shares[-1] <= 100
    assert re.search(r"\d+% .* rows/s, .* left", screen)
    assert re.search(r"\x1b\[\d+A", screen), "the bars should be drawn in place"
    assert screen.count("\x1b[?7l") == screen.count("\x1b[?7h")


def test_plain_lines_elsewhere(db, pipeline):
    db.create("t", 2000)
    pipeline.configure(source=SLOW_LOAD)
    run = pipeline.sync()
    assert not run.output
    assert all(
        re.match(r"\d{4}-\d\d-\d\dT\S+ \w+ [^\x1b\r]+$", line) for line in run.log.splitlines()
    )
    assert "streaming from" in run.log and f"{db.name}.t: loaded" in run.log
