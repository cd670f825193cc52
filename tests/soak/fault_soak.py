"""Runs an engine on each lake through kills and every other kind of fault, and requires the lakes
to end exact. Reports how many faults of each kind took effect."""

import argparse
import contextlib
import itertools
import random
import shutil
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
from harness.environment import program
from harness.faults import HARMS, STATE_TARGETS, STREAMING, Patient
from harness.lakes import table_properties
from harness.pipeline import Pipeline
from harness.proxy import Proxy
from harness.references import References
from harness.servers import Servers
from harness.shards import Shards
from harness.tmux import Terminal
from measure import progress, run_main
from shop import DATABASE, Shop

DAY = 86400
CLOCK_JUMPS = [90, 2 * 3600, 10 * DAY, 400 * DAY]
# So short that expiry and orphan removal are at work all the time.
RETENTION = {
    "cdclake.orphan-files.min-age": "30s",
    "history.expire.min-snapshots-to-keep": 5,
    "history.expire.max-snapshot-age-ms": 5000,
    "snapshot.num-retained.min": 5,
    "snapshot.time-retained": "5s",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/soak/faults", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--kills", type=int, default=1000, help="in all, shared among the lakes (1000)")
    add("--rounds", type=int, default=4, help="each has every other fault (4)")
    add("--seed", type=int, default=1, help="of the workload and the faults (1)")
    add("--lake", action="append", help='such as "iceberg jdbc"; repeat it (iceberg and paimon)')
    add("--no-clock", action="store_true", help="leave the clock alone")
    add("--keep", type=Path, metavar="FOLDER", help="keep lakes and logs in this new folder")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.kills < 0:
        parser.error("--rounds must be at least 1, and --kills at least 0")
    return arguments


class Subject:
    """One lake and its engine, behind a proxy of their own."""

    def __init__(self, kind: str, folder: Path, shop: Shop, seed: int, stack) -> None:
        self.kind = kind
        self.counts = Counter()
        self.proxy = stack.enter_context(Proxy(shop.primary.port))
        self._shop = shop
        self._chance = random.Random(f"{seed} {kind}")
        self.pipeline = pipeline = Pipeline(
            folder,
            shop.database,
            stack.enter_context(References()),
            kind,
            source={
                "port": self.proxy.port,
                "ssl-mode": "disabled",
                "heartbeat.interval": "1s",
                "connect.timeout": "5s",
                "scan.incremental.snapshot.chunk.size": 200,
                "scan.snapshot.max-rows-per-second": 2000,
            },
            sink={"partition.key": f"{DATABASE}.events:part"},
            pipeline={"parallelism": 2, "schema.change.behavior": "evolve"},
        )
        pipeline.configure(sink=table_properties(RETENTION | pipeline.lake.EAGER_COMPACTION))
        stack.callback(pipeline.close)
        self._shards = Shards(pipeline)
        self.patient = Patient(pipeline, "accounts")
        self._lake_harms = self._deck(pipeline.lake.FILE_KINDS, HARMS)
        self._state_harms = self._deck(STATE_TARGETS, HARMS)
        self._jumps = self._deck(CLOCK_JUMPS)
        self.patient.launch()

    def _deck(self, *choices):
        cards = list(itertools.product(*choices))
        self._chance.shuffle(cards)
        return itertools.cycle(cards)

    def kill(self, times: int) -> None:
        patient, chance = self.patient, self._chance
        for left in reversed(range(times)):
            engine = patient.engine
            if chance.random() < 0.8:
                patient.wait_until(lambda it=engine: STREAMING in it.log, "the stream", 0.02)
                time.sleep(chance.uniform(0, 0.6))
            else:
                time.sleep(chance.uniform(0, 0.05))
            assert engine.is_running, f"it ended by itself:\n{engine.log[-3000:]}"
            engine.kill()
            self.counts["Kills"] += 1
            self.counts["  before it streamed"] += STREAMING not in engine.log
            if chance.random() < 0.02:
                self._harm_state_at_rest()
            # The proxy is slow, and only the other faults need it.
            self.pipeline.configure(
                source={"port": (self._shop.primary if left else self.proxy).port}
            )
            patient.launch()

    def _harm_state_at_rest(self) -> None:
        if self.pipeline.state_folder.exists():
            shutil.rmtree(self.pipeline.state_folder)
            self.counts["State folder deleted between runs"] += 1

    def check_boundary(self) -> None:
        """The newest commit, cut by a kill or not, must hold whole transactions."""
        table = self.pipeline.table("accounts")
        self.patient.await_commit()
        with self.patient.engine.frozen():
            newest = table.snapshots()[-1]
            if newest.phase == "streaming":
                self._shop.bank.assert_balanced_at(table, newest)

    def suffer_disk(self) -> None:
        self.counts["Full disks"] += self.patient.fill_disk(self._chance.uniform(0, 2))
        for _ in range(3):
            self.counts["Failed syncs"] += self.patient.fail_sync(self._chance.randint(1, 40))

    def suffer_state(self) -> None:
        for target, how in itertools.islice(self._state_harms, 3):
            took_effect = self.patient.harm_state(target, how, self._chance)
            self.counts["State damaged or deleted while running"] += took_effect

    def suffer_clock(self) -> None:
        (seconds,) = next(self._jumps)
        self.counts["Clock jumps ahead, and back"] += self.patient.jump_clock(seconds)
        self.counts["Clock jumps behind, and forward"] += self.patient.jump_clock(-seconds)

    def suffer_silence(self) -> None:
        self.patient.await_commit()
        with self.patient.expecting(STREAMING):
            self.proxy.blackhole()
        self.counts["Silent links"] += 1

    def suffer_damage(self) -> None:
        """Alone, since it changes the table that every lake mirrors."""
        for kind, how in itertools.islice(self._lake_harms, 3):
            progress(f"{self.kind}: {kind} file {how}")
            self._shop.database.sql("UPDATE victim SET v = v + 1 WHERE id = 7")
            self.patient.await_exact("victim")
            if self.pipeline.table("victim").live_files(kind):
                is_met = self.patient.harm_lake("victim", kind, how, self._chance)
                self.counts["Damaged lake files"] += 1
                self.counts["  named, and mended by resync"] += is_met

    def be_watched(self) -> None:
        command = [program("cdclake-top"), self.pipeline.file]
        with Terminal(command, (120, 40), self.pipeline.environment) as terminal:
            self.pipeline.launch("verify", tables=["accounts", "events"]).wait()
            for key in "1234567":
                terminal.press(key)
                time.sleep(0.2)
            terminal.press("q")
            assert terminal.wait_for_exit() == 0

    def check_exact(self) -> None:
        for name in self._shop.tables:
            self.patient.await_exact(name)
        merged = self._shards.expected(["id", "v", "_source_table"])
        self.patient.await_exact("the merged table", merged, self._shards.table)
        assert self.pipeline.reloads()["accounts"] == 0

    def follow_shop(self) -> None:
        self.pipeline.database = self._shards.database = self._shop.database


class Soak:
    def __init__(self, arguments: argparse.Namespace, folder: Path, stack) -> None:
        self._arguments = arguments
        self._chance = random.Random(arguments.seed)
        # A child process dies with the thread that started it, so these last for the whole run.
        self._pool = ThreadPoolExecutor()
        self.shop = Shop(stack.enter_context(Servers()), arguments.seed)
        self.subjects = [
            Subject(kind, folder / kind.replace(" ", "-"), self.shop, arguments.seed, stack)
            for kind in arguments.lake or ["iceberg", "paimon"]
        ]
        stack.enter_context(self.shop)

    def _on_all(self, action, *arguments) -> None:
        list(self._pool.map(lambda subject: action(subject, *arguments), self.subjects))

    @contextlib.contextmanager
    def _losing_source(self, name: str):
        self._on_all(lambda subject: subject.patient.await_commit())
        with contextlib.ExitStack() as stack:
            for subject in self.subjects:
                stack.enter_context(subject.patient.expecting(STREAMING))
            yield
        for subject in self.subjects:
            subject.follow_shop()
            subject.counts[name] += 1

    def _restart_source(self, is_crash: bool) -> None:
        with self._losing_source("Source crashes" if is_crash else "Source restarts"):
            self.shop.restart(is_crash)

    def _fail_over(self) -> None:
        with self._losing_source("Failovers"):
            for subject in self.subjects:
                subject.proxy.repoint(None)
            time.sleep(0.5)  # Only the new server can tell of what is written meanwhile.
            self.shop.swap()
            for subject in self.subjects:
                subject.proxy.repoint(self.shop.primary.port)

    def run_round(self, number: int) -> None:
        arguments = self._arguments
        each = -(-arguments.kills // len(self.subjects))
        kills = each * number // arguments.rounds - each * (number - 1) // arguments.rounds
        faults = {
            "a full disk, and failing syncs": lambda: self._on_all(Subject.suffer_disk),
            "a damaged state folder": lambda: self._on_all(Subject.suffer_state),
            "a silent link": lambda: self._on_all(Subject.suffer_silence),
            "a restart of the source": lambda: self._restart_source(is_crash=False),
            "a crash of the source": lambda: self._restart_source(is_crash=True),
            "a failover": self._fail_over,
            "damaged lake files": lambda: [it.suffer_damage() for it in self.subjects],
            "verify and the dashboard": lambda: self._on_all(Subject.be_watched),
        }
        if not arguments.no_clock:
            faults["clock jumps"] = lambda: self._on_all(Subject.suffer_clock)
        progress(f"round {number}: {kills} kills of each engine")
        self.shop.add_table()
        self._on_all(Subject.kill, kills)
        self._on_all(Subject.check_boundary)
        for name in self._chance.sample(list(faults), len(faults)):
            progress(f"round {number}: {name}")
            faults[name]()
        progress(f"round {number}: comparing")
        with self.shop.quiet():
            self._on_all(Subject.check_exact)

    def finish(self) -> str:
        self._on_all(lambda subject: subject.patient.engine.stop())
        names = dict.fromkeys(name for subject in self.subjects for name in subject.counts)
        rows = [
            {"Fault": name} | {it.kind: f"{it.counts[name]:,}" for it in self.subjects}
            for name in names
        ]
        return report.table("<" + ">" * len(self.subjects), rows)


def main() -> None:
    arguments = parse_arguments()
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="cdclake-faults-"))
        if arguments.keep:
            arguments.keep.mkdir(parents=True)
        soak = Soak(arguments, (arguments.keep or Path(scratch)).resolve(), stack)
        for number in range(1, arguments.rounds + 1):
            soak.run_round(number)
        counts = soak.finish()
    facts = {
        "Seed": arguments.seed,
        "Workload": f"{soak.shop.transactions:,} transactions, {soak.shop.schema_changes} schema"
        f" changes and {arguments.rounds} new tables, in {time.monotonic() - began:,.0f} s",
        "Lakes": f"exact by the reference readers after each of {arguments.rounds} rounds",
    }
    print(counts, report.bullets(facts), sep="\n\n")


if __name__ == "__main__":
    run_main("faults", main)
