"""No row is lost or doubled by a kill during compaction or expiry."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from harness.environment import Unavailable
from harness.lakes import lakes
from harness.rows import difference
from harness.workload import SEEDS, Bank, Writers, change_every_way


@lakes("iceberg", "paimon dynamic", slow=["iceberg jdbc equality", "paimon fixed"])
@pytest.mark.parametrize("seed", SEEDS)
def test_kill_9_while_upkeep_runs_all_the_time(db, pipeline, seed):
    chance = random.Random(seed)
    bank = Bank(db, accounts=3000)
    pipeline.hasten_upkeep()
    pipeline.sync()
    table = pipeline.table("accounts")
    runs = {"all": 0, "compacted": 0, "expired": 0}

    def run_and_kill():
        before = set(table.snapshots())
        engine = pipeline.launch("run")
        engine.wait_until(lambda: set(table.commits()) - before, "a commit")
        time.sleep(chance.uniform(0, 0.6))
        assert engine.is_running and "upkeep failed" not in engine.log, engine.log
        engine.kill()
        if chance.random() < 0.3:
            shutil.rmtree(pipeline.state_folder)
        after = table.snapshots()
        bank.assert_balanced_at(table, after[-1])
        runs["all"] += 1
        runs["compacted"] += any(snapshot.is_upkeep for snapshot in set(after) - before)
        runs["expired"] += bool(before - set(after))

    with Writers(db, bank.step, seed, pause=0.01):
        while min(runs.values()) < 5:
            assert runs["all"] < 80, f"upkeep seldom ran: {runs}"
            run_and_kill()
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("accounts")
    bank.assert_balanced(table)


def killed_at(calls, number):
    """A wrapper that sends SIGKILL when a thread is about to make its `number`th such call."""
    tracer = ["strace", "--follow-forks", "--output", os.devnull, f"--trace={calls}"]
    if not shutil.which("strace") or subprocess.run([*tracer, "true"]).returncode != 0:
        raise Unavailable("needs strace, and the right to trace")
    return [*tracer, f"--inject={calls}:signal=KILL:when={number}"]


@lakes("iceberg", "paimon dynamic")
@pytest.mark.parametrize("calls", ["/^f(data)?sync$", "/^unlink"], ids=["sync", "removal"])
def test_kill_9_at_chosen_steps_of_compaction_and_expiry(db, make_pipeline, calls):
    """`compact` does nothing else, so each kill falls within upkeep. LeakSanitizer cannot be
    traced, so this takes the Release build."""
    db.create("t", 1500)
    pipeline = make_pipeline(db, build="release")
    table = pipeline.table("t")
    for turn in range(4):
        db.sql("UPDATE t SET v = v + 1 WHERE id %% 4 = %s", turn)
        pipeline.sync()
    table.set_options(pipeline.lake.EAGER_EXPIRY | pipeline.lake.KEEP_ONE_SNAPSHOT)
    expected, files = pipeline.source("t"), table.stored_files()
    saved = shutil.copytree(table.folder, pipeline.folder / "saved")
    kills_after_removals = 0

    for number in (1, 2, 3, 4, 6, 9, 13, 19, 1000):
        shutil.rmtree(table.folder)
        shutil.copytree(saved, table.folder)
        status = pipeline.launch("compact", "--full", wrapper=killed_at(calls, number)).end()
        assert status in (0, -signal.SIGKILL) and (status or number > 2)
        kills_after_removals += bool(status and files - table.stored_files())
        assert not difference(table.rows(), expected)
        pipeline.compact("--full")
        table.assert_holds(expected)
        assert len(table.snapshots()) == 1 and not any(f.holds_deletes for f in table.files())
        if status == 0:
            break
    assert kills_after_removals or "unlink" not in calls
    change_every_way(db)
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("t")
