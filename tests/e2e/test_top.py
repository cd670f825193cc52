"""cdclake-top in tmux. Each figure is held against the server, the lake's folders or what the test
itself did."""

import contextlib
import math
import os
import re
import signal
import sqlite3
import struct
import subprocess
import time

import pytest

from harness.environment import LOOPBACK, ROOT, build_folder, program
from harness.lakes import iceberg_only, paimon_only, table_properties
from harness.process import Process
from harness.servers import PASSWORD, USER
from harness.tmux import Terminal, cells

CHUNK_SIZE = 100
DENSE_ROWS = 900
OUTLIER = 800_000
COMMITS = 4
ODD_NAME = "odd\x1b]2;title\x07\x1b[2J"


@pytest.fixture
def open_top(cleanup):
    def start(pipeline, *arguments, size=(80, 24), **environment):
        command = [program("cdclake-top"), "--interval", "200ms", *arguments, pipeline.file]
        return cleanup.enter_context(Terminal(command, size, pipeline.environment | environment))

    return start


def run_top(pipeline, *arguments, status=0, **environment):
    command = [program("cdclake-top"), "--no-defaults", *arguments]
    environment = pipeline.environment | {"LC_ALL": "C.UTF-8", "COLUMNS": "160"} | environment
    return Process(command, pipeline.folder / "top", environment).wait(status)


def size(count):
    return f"{count} B" if count < 1024 else f"{count / 1024:.1f} KiB"


def row(*fields):
    """A pattern for these fields in this order on one line, with any others between them."""
    return (
        r"(?<![\w.])" + r"\s(?:.*\s)?".join(re.escape(str(field)) for field in fields) + r"(\s|$)"
    )


def entry(label, value):
    return rf"{label} +{value} "


def data_files(folder):
    return [path.stat().st_size for path in folder.rglob("*.parquet")]


def column_of(screen, line_with, text):
    line = next(line for line in screen.splitlines() if line_with in line and text in line)
    return cells(line[: line.index(text)])


def act(top, key, question, answer="y"):
    top.press(key)
    top.expect(question)
    top.press(*answer)


class Sync:
    """A live Paimon sync with a skewed key, a backlog, and short retention."""

    def __init__(self, server, make_pipeline):
        self.server = server
        self.db = db = server.create_database("shop")
        db.create("events", rows=DENSE_ROWS)
        db.sql("INSERT INTO events VALUES (%s, 0)", OUTLIER)
        db.create("订单", rows=250)
        db.create(ODD_NAME, rows=1)
        db.sql("ANALYZE TABLE events, `订单`")
        options = {"bucket": 2, "write-only": "true", "num-sorted-run.compaction-trigger": 3}
        self.pipeline = make_pipeline(
            db,
            source={"scan.incremental.snapshot.chunk.size": CHUNK_SIZE},
            sink=table_properties(options | {"num-sorted-run.stop-trigger": 20}),
        )
        self.engine = self.pipeline.start(loaded=["events", "订单"])
        server.sql("FLUSH BINARY LOGS")
        db.sql("ALTER TABLE `订单` ADD COLUMN note VARCHAR(9)")
        db.script(
            "CREATE TABLE `_订单_gho` LIKE `订单`",
            "ALTER TABLE `_订单_gho` ADD COLUMN extra INT",
            "INSERT INTO `_订单_gho` SELECT *, 0 FROM `订单` WHERE id <= 100",
            "ANALYZE TABLE `_订单_gho`",
        )
        self.events = self.pipeline.table("events")
        for _ in range(COMMITS):
            self.commit_changes()

    def commit_changes(self):
        before = self.events.snapshots()[-1]
        files = len(data_files(self.events.folder))
        self.db.sql("UPDATE events SET v = v + 1 WHERE id <= 30")
        self.engine.wait_until(
            lambda: (
                len(data_files(self.events.folder)) >= files + 2
                and self.events.snapshots()[-1] != before
            ),
            "a commit",
        )


def check_overview(top, sync):
    top.press("1")
    screen = top.expect(
        entry("Phase", "streaming"),
        entry("Lag", r"\d\.\ds"),
        entry("Last commit", r"[\d.ms]+ ago"),
        entry("Binlog loss in", "(2h00m|1h5\\dm)"),
        entry("Tables", 3),
        row("✖", "binlog-retention"),
        row("shop.events", "streaming", 30 * COMMITS, size(sum(data_files(sync.events.folder)))),
        row("shop.订单", "streaming"),
        "shop.odd\ufffd]2;title\ufffd|shop.o.*….*\ufffd\\[2J",
        r"[⣀⣿⣾⣷]",
    )
    assert column_of(screen, "shop.订单", "streaming") == column_of(screen, "TABLE", "PHASE")


def check_chunks(top, sync):
    """By Flink CDC's rule for an even split, with the rows that the server believes in."""
    believed = sync.db.value(
        "SELECT TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_NAME = 'events'"
        " AND TABLE_SCHEMA = 'shop'"
    )
    factor = OUTLIER / believed
    count = math.ceil(OUTLIER / int(factor * CHUNK_SIZE))
    ours = sync.pipeline.status("events")["chunks"]
    top.press("2")
    top.expect(
        row("shop.events", round(factor), count, DENSE_ROWS, "9.0×", ours["count"]),
        row("Flink CDC", count, CHUNK_SIZE, DENSE_ROWS, "9.0×"),
        row("cdclake", ours["count"], CHUNK_SIZE, CHUNK_SIZE, "1.0×"),
        r"0\.05├─+●─*┤1\.0k|0\.05├─+●1\.0k",
        row("1", OUTLIER),
        row("8-16x", 1),
        row("empty", count - 2),
    )


def check_buckets(top, sync):
    buckets = [sum(data_files(sync.events.folder / f"bucket-{number}")) for number in (0, 1)]
    skew = f"{max(buckets) / (sum(buckets) / 2):.1f}×"
    top.press("3")
    top.expect(
        row("shop.events", 2, 1, skew, size(max(buckets))),
        f"{size(sum(buckets))} in 2 buckets",
        *(row(number, size(count)) for number, count in enumerate(buckets)),
    )


def check_compaction(top, sync):
    files = sync.events.files()
    level0 = [file for file in files if file.level == 0]
    runs = max(
        len({file.level or file.path for file in files if file.bucket == bucket})
        for bucket in (0, 1)
    )
    assert runs > COMMITS
    top.press("4")
    top.expect(
        row(
            "shop.events",
            runs,
            "3/20",
            size(sum(f.path.stat().st_size for f in level0)),
            len(files),
        ),
        "write-only",
        "Running jobs 0",
    )


def check_binlog(top, sync):
    files = sync.server.sql("SHOW BINARY LOGS")
    top.press("5")
    top.expect(
        entry("Retention", "2h00m"),
        entry("Files", len(files)),
        entry("Size", size(sum(file[1] for file in files))),
        entry("Behind", "0 B"),
        entry("Catch-up in", "caught up"),
        "reading {}:{}".format(*sync.server.position()),
        *(row(name, size(count)) for name, count, *_ in files),
    )


def check_schema(top, _):
    top.press("6", "/")
    top.type("订单")
    top.press("Enter")
    top.expect(
        r"shop.订单 → _订单_gho .* 100 of ≈250 rows",
        "gh-ost, for .* ALGORITHM=INSTANT would serve",
        r"schema-change.*\n.*note",
        row("note", "varchar(9)"),
    )
    top.press("Escape")
    top.expect("shop.events")


def check_findings(top, _):
    top.press("7")
    top.type("/retention\r")
    top.expect(
        row("✖", "binlog-retention"),
        r"Evidence +the source keeps its binlog for 2h00m",
        r"Fix +SET (PERSIST|GLOBAL) binlog_expire_logs_seconds = 604800",
        "Engine log",
    )
    for mark, finding in (("i", "chunk-skew"), ("▲", "sorted-runs")):
        top.type(f"/\x15{finding}\r")
        top.expect(rf"▸{mark} {finding} +shop.events")
    top.press("l")
    top.type("/\x15events: loaded\r")
    top.expect(r"\d\d:\d\d:\d\d +shop.events: loaded")
    top.press("Escape")
    top.expect("shop.订单")


def check_screens(top, sync):
    top.press("1")
    top.expect("shop.events")
    for check in (check_overview, check_chunks, check_buckets, check_compaction, check_binlog):
        top.press("1", "/")
        top.type("events\r")
        top.press("g", "Escape")
        top.expect(r"▸. shop.events", "shop.订单")
        check(top, sync)
    check_schema(top, sync)
    check_findings(top, sync)


def check_actions(top, sync):
    top.press("1")
    top.type("/events\r")
    act(top, "p", r"Pause the sync\?", "n")
    act(top, "p", r"Pause the sync\?")
    top.expect("✔ pause", entry("Phase", "paused"))
    sync.db.sql("DELETE FROM events WHERE id <= 5")
    top.press("5")
    top.expect(entry("Behind", r"[1-9]\d+ B"))
    top.press("1")
    act(top, "r", r"Resume the sync\?")
    top.expect(row("shop.events", "streaming", 30 * COMMITS + 5))
    act(top, "v", r"Verify shop.events\?")
    top.expect(f"✔ verify shop.events: .*{DENSE_ROWS + 1 - 5}")

    act(top, "L", "Limit the load", ["2", "0", "Enter"])
    top.expect("✔ limit", entry("Load limit", "20/s"))
    act(top, "R", r"Resync shop.events\?")
    top.press("2")
    top.expect(r"Our load .*[▓▒█].*░.* [1-9]\d?%, [\d.ms]+ left")
    act(top, "L", "Limit the load", ["0", "Enter"])
    top.expect("✔ resync shop.events")
    assert sync.events.tags()

    for _ in range(COMMITS):
        sync.commit_changes()
    top.press("4")
    act(top, "c", r"Compact shop.events\?")
    top.expect("✔ compact shop.events")
    assert sync.events.snapshots()[-1].is_upkeep


@paimon_only
def test_each_screen_of_a_live_sync(own_server, make_pipeline, open_top):
    sync = Sync(own_server(options=["--binlog-expire-logs-seconds=7200"]), make_pipeline)
    top = open_top(sync.pipeline)
    check_screens(top, sync)
    top.resize(200, 60)
    top.press("1")
    assert len(top.expect(r"^.{150,}q quit$", "Binlog read").splitlines()) == 60
    check_screens(top, sync)
    check_actions(top, sync)

    other = open_top(sync.pipeline)
    other.expect(entry("Phase", "streaming"))
    other.send_signal(signal.SIGTERM)
    assert other.wait_for_exit() == 128 + signal.SIGTERM
    sync.commit_changes()

    sync.engine.kill()
    top.press("1")
    top.expect(
        entry("Phase", "down"),
        entry("Lag", "unknown"),
        row("✖", "engine-down"),
        row("shop.events", size(sum(file.path.stat().st_size for file in sync.events.files()))),
    )

    sync.server.process.send_signal(signal.SIGSTOP)
    late = open_top(sync.pipeline)
    top.expect(r"STALE +source, as of [\d.]+s ago: no answer from the source")
    act(top, "v", r"Verify shop.events\?")
    top.press("5")
    top.expect(r"Binlog ─+ stale", entry("Retention", "2h00m"), "verify shop.events: under way")
    late.expect("NO DATA +source", row("shop.events", "loaded"))
    for terminal in (top, late):
        terminal.press("q")
        # The client library would wait for 30 seconds.
        assert terminal.wait_for_exit(timeout=15) == 0


@pytest.fixture
def synced(db, make_pipeline):
    db.sql("CREATE TABLE sales (id INT PRIMARY KEY, region CHAR(2) NOT NULL, v INT)")
    db.fill("sales", 300, "n, IF(n <= 100, 'eu', 'us'), n")
    db.create("订单", rows=7)
    pipeline = make_pipeline(db, sink={"partition.key": f"{db.name}.sales:region"})
    pipeline.sync()
    db.script("DELETE FROM sales WHERE id <= 3", "ANALYZE TABLE sales")
    pipeline.sync()
    return pipeline


@iceberg_only
def test_keys_mouse_and_plain_terminals(synced, open_top):
    top = open_top(synced, "--readonly")
    top.expect(entry("Phase", "finished"), r"▸.*\.sales .* \d+\.\d KiB")
    assert "38;5;" in top.text(colours=True)
    top.click("SIZE")
    top.expect("▾SIZE")
    top.type("\x1b[99;7~")  # A key that ncurses does not know.
    top.press("S")
    top.expect("▴SIZE", r"订单.*\n.*sales")
    top.click(".sales ")
    top.expect(r"▸.*\.sales")
    top.press("Up")
    top.expect(r"▸.*订单")
    top.press("j", "Enter")
    top.expect(entry("Rows loaded", 300), entry("Changes", 3))
    top.press("Escape")
    top.expect("PHASE")
    top.click("4 Compaction")
    top.expect("DELETE FILES", row("region=eu", 1, 3), row("region=us", 0, 0))
    top.press("R")
    top.expect("Actions are off: --readonly")
    top.press("?")
    top.expect("Step through the last 48 hours")
    top.press("q", "1", "Space")
    top.expect("FROZEN")
    top.resize(30, 5)
    top.expect("Too small")
    top.press("C-c")
    assert top.wait_for_exit() == 0

    plain = open_top(synced, NO_COLOR="1", LC_ALL="C")
    plain.expect(r"\+ Pipeline -+\+", r"\.\?\?\?\? +loaded")
    drawn = plain.text(colours=True)
    assert drawn.isascii()
    assert not re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", drawn)


@iceberg_only
def test_brackets_step_back_through_the_night(synced, open_top):
    """The night is written into the engine's store: an hour of lag, and before that no engine."""
    hour = int(time.time()) // 3600 * 3600 - 5 * 3600
    with contextlib.closing(sqlite3.connect(synced.state_folder / "state.db")) as store, store:
        for at in range(hour - 42 * 3600, hour + 3 * 3600, 30):
            figures = struct.pack("5d", 0, 250, 0, 0, 90_000 if hour < at <= hour + 3600 else 0)
            if not hour - 3600 < at <= hour:
                store.execute("INSERT INTO metrics VALUES (30000, ?, ?)", (at * 1000, figures))
    top = open_top(synced, TZ="UTC")
    top.expect(entry("Phase", "finished"))
    top.press("z", "z")

    def step_back_to(at):
        moment = time.strftime("%b %d %H:%M", time.gmtime(at))
        while moment not in (shown := top.text().split("\n")[2]):
            top.press("[")
            top.expect(rf"\A.*\n.*\n(?!{re.escape(shown)}$) HISTORY")

    step_back_to(hour + 3600)
    top.expect(entry("Lag", "1m30s"), entry("Changes", "250/s"), "peak 1m30s", "Nothing logged")
    step_back_to(hour)
    top.expect("No engine ran then")
    top.press("]", "]")
    top.expect(entry("Lag", r"0\.0s"))
    top.press("Escape")
    top.expect(entry("Phase", "finished"))


@iceberg_only
def test_once_with_a_warehouse_or_a_server_alone(synced, db):
    files = synced.table("sales").files()
    europe = [f for f in files if "eu" in str(f.path.parent.name) and not f.holds_deletes]
    warehouse = ["--warehouse", synced.folder / "lake", "--once"]
    buckets = run_top(synced, *warehouse, "--screen", "buckets", "--filter", "sales").output
    assert re.search(
        row("region=eu", size(sum(f.path.stat().st_size for f in europe)), 100), buckets
    )
    assert "订单" not in buckets and "\x1b" not in buckets
    assert "No server was given" in run_top(synced, *warehouse, "--screen", "5").output

    server = ["-h", LOOPBACK, "-P", db.server.port, "-u", USER, "--once", db.name]
    chunks = run_top(synced, *server, "--screen", "Chunks", MYSQL_PWD=PASSWORD).output
    assert re.search(row(f"{db.name}.sales", "id", 297), chunks)
    refused = run_top(synced, *server, status=1, MYSQL_PWD="wrong")
    assert re.search("NO DATA +source: .*denied", refused.output)

    assert "choose overview" in run_top(synced, "--screen", "bukets", synced.file, status=2).log
    assert "--once" in run_top(synced, synced.file, status=2).log


@pytest.mark.slow
def test_the_demo_shows_its_trouble_without_a_terminal():
    environment = os.environ | {"CDCLAKE_BUILD": str(build_folder("release")), "LC_ALL": "C.UTF-8"}
    shown = subprocess.check_output(
        [ROOT / "tools/demo"], env=environment, stdin=subprocess.DEVNULL, text=True
    )
    for finding in ("chunk-skew", "bucket-too-large", "bucket-skew", "binlog-retention"):
        assert finding in shown
