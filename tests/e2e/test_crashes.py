"""Exactly once, however the engine ends."""

import random
import shutil
import signal
import time

import pytest

from harness.environment import wait_until
from harness.lakes import both_lakes, lakes
from harness.workload import SEEDS, Bank, Writers, change_every_way

# The server, the lake and the partition key.
CASES = [
    ("mysql-8.4", "iceberg", None),
    ("mysql-8.4 no-gtid", "iceberg equality", None),
    ("mariadb", "iceberg jdbc", "bucket[3](balance)"),
    ("mysql-8.4", "paimon fixed", None),
    ("mariadb", "paimon dynamic", None),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("server", "lake_kind", "partition"), CASES, indirect=["server"])
def test_kill_9_at_random_moments(db, pipeline, partition, seed):
    chance = random.Random(seed)
    bank = Bank(db, accounts=2000)
    pipeline.configure(
        source={
            "scan.incremental.snapshot.chunk.size": 50,
            "scan.snapshot.max-rows-per-second": 1000,
        },
        sink={"partition.key": partition and f"{db.name}.accounts:{partition}"},
        pipeline={"checkpoint.interval": "100ms", "parallelism": 3},
    )
    table = pipeline.table("accounts")
    kills = {"loading": 0, "streaming": 0}

    def run_and_kill():
        # With no commit to wait for, it may die while it starts.
        is_loading = not kills["streaming"]
        most = 3 + kills["loading"] // 2  # On a slow machine, loaders need longer to connect.
        commits = len(table.commits()) + chance.choice([0, 1, most] if is_loading else [0, 1])
        engine = pipeline.launch("run")
        engine.wait_until(lambda: len(table.commits()) >= commits, "its commits")
        time.sleep(chance.uniform(0, 0.3))
        assert engine.is_running, engine.log
        engine.kill()
        if chance.random() < 0.3:
            shutil.rmtree(pipeline.state_folder, ignore_errors=True)
        kills[table.snapshots()[-1].phase if table.snapshots() else "loading"] += 1

    with Writers(db, bank.step, seed, pause=0.02):
        while kills["streaming"] < 8:
            assert kills["loading"] < 100, "the load makes no progress"
            run_and_kill()
    assert kills["loading"] >= 2
    pipeline.sync()
    pipeline.assert_exact("accounts")
    assert bank.assert_balanced(table) >= 2


@both_lakes
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_commits_and_exits(db, pipeline, number):
    db.create("t", 20)
    pipeline.configure(pipeline={"checkpoint.interval": "1h"})
    pipeline.sync()
    before = pipeline.source("t")
    engine = pipeline.start()
    change_every_way(db)
    engine.wait_until(lambda: pipeline.status("t")["changes"] >= 8, "the changes to be read")
    pipeline.table("t").assert_holds(before)
    engine.stop(number)
    pipeline.assert_exact("t")


def test_a_second_engine_is_refused(db, pipeline):
    db.create("t", 20)
    engine = pipeline.start(loaded=["t"])
    assert "already running" in pipeline.sync(status=1).error
    change_every_way(db)
    pipeline.await_exact(engine, "t")


@lakes("iceberg", "iceberg jdbc", "paimon")
def test_two_engines_with_separate_state_folders_do_no_harm(db, pipeline):
    bank = Bank(db, accounts=500)
    with Writers(db, bank.step):
        first = pipeline.start(loaded=["accounts"])
        pipeline.configure(pipeline={"state-dir": "elsewhere"})
        second = pipeline.launch("run")
        wait_until(lambda: not (first.is_running and second.is_running), "one of them to give way")
    loser, winner = (second, first) if first.is_running else (first, second)
    assert loser.wait(status=1).error
    pipeline.await_exact(winner, "accounts")
    bank.assert_balanced(pipeline.table("accounts"))
