"""Streams random changes into both lakes with a commit each second, and judges whether files,
memory and read time level off."""

import argparse
import contextlib
import json
import math
import sys
import tempfile
import time
from pathlib import Path

import report
import series
import setup_facts
import workload
from harness.servers import Servers
from lakes import LAKES, Paimon
from measure import progress, run_main
from mirror import Mirror
from source import Source
from traffic import Traffic

SAMPLE_SECONDS = 30
SAMPLES_PER_READ = 4
# An engine that has kept up needs one commit more; one that has fallen behind fails the check.
SETTLE_SECONDS = 10
RETAINED_SHARE_OF_RUN = 6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/soak/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--minutes", type=int, default=30, help="Iceberg cannot level off in much less (30)")
    add("--rows", type=int, default=1_000_000, help="table size (1000000)")
    add("--rate", type=int, default=5000, help="changes a second (5000)")
    add("--lake", choices=list(LAKES), help="only this lake (both)")
    add("--json", type=Path, metavar="FILE", help="also save every sample as JSON")
    add("--keep", type=Path, metavar="FOLDER", help="keep lakes and logs here, and reuse the data")
    arguments = parser.parse_args()
    if arguments.minutes < 1:
        parser.error("--minutes must be at least 1")
    if min(arguments.rows, arguments.rate) < workload.TRANSACTION_SIZE:
        parser.error(f"--rows and --rate must be at least {workload.TRANSACTION_SIZE}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


def watch(mirrors: list[Mirror], traffic: Traffic, seconds: int) -> None:
    """Each third of the run gets the same number of samples, and of reads."""
    step = 3 * SAMPLES_PER_READ
    count = math.ceil(seconds / SAMPLE_SECONDS / step) * step
    gap = seconds / count
    start = time.monotonic()
    for number in range(1, count + 1):
        # After a slow read, samples in quick succession would show spikes of CPU.
        time.sleep(max(gap / 2, start + number * gap - time.monotonic()))
        traffic.check_running()
        for mirror in mirrors:
            minute = (time.monotonic() - start) / 60
            sample = mirror.sample(minute, with_read=number % SAMPLES_PER_READ == 0)
            progress(f"{mirror.lake.name}, minute {minute:.1f}: {series.line(sample)}")


def soak(
    arguments: argparse.Namespace, folder: Path, stack: contextlib.ExitStack
) -> tuple[list[Mirror], dict[str, str]]:
    """Gives the stopped mirrors, and the facts of the run."""
    source = Source(stack.enter_context(Servers()), workload.Workload(arguments.rows), folder)
    source.fill()
    seconds = arguments.minutes * 60
    retention = f"{seconds // RETAINED_SHARE_OF_RUN}s"
    options = {Paimon.name: {"table.properties.snapshot.time-retained": retention}}
    mirrors = []
    for name in [arguments.lake] if arguments.lake else LAKES:
        mirror = Mirror(folder / f"soak-{name}", LAKES[name], source.login, options.get(name, {}))
        mirrors.append(stack.enter_context(mirror))
        mirror.wait_for_load()

    with Traffic(source.server, arguments.rows, arguments.rate) as traffic:
        watch(mirrors, traffic, seconds)
    time.sleep(SETTLE_SECONDS)
    for mirror in mirrors:
        mirror.stop()
    return mirrors, {
        "Workload": f"{arguments.rows:,} rows, {traffic.changes:,} changes at"
        f" {traffic.achieved_rate():,.0f} a second, a commit each second",
        "Retention": f"Iceberg's defaults; Paimon's snapshot.time-retained is {retention}",
        "Lakes": check_rows(mirrors, source),
        **setup_facts.describe(source),
    }


def check_rows(mirrors: list[Mirror], source: Source) -> str:
    expected = source.checksum()
    for mirror in mirrors:
        mirror.lake.check(expected, mirror.lake.name)
    return f"all rows exact {SETTLE_SECONDS} s after the last change"


def main() -> None:
    arguments = parse_arguments()
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="cdclake-soak-"))
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        mirrors, facts = soak(arguments, folder, stack)

    samples = {mirror.lake.name: mirror.samples for mirror in mirrors}
    verdicts = [verdict for lake in samples for verdict in series.judge(lake, samples[lake])]
    tables = [f"{lake}:\n\n{series.sample_table(samples[lake])}" for lake in samples]
    print(*tables, series.verdict_table(verdicts), report.bullets(facts), sep="\n\n")
    if arguments.json:
        arguments.json.write_text(json.dumps({"samples": samples, "setup": facts}, indent=2) + "\n")
    growing = [f"{it.series.name} ({it.lake})" for it in verdicts if not it.is_level]
    if growing:
        sys.exit(f"soak: did not level off: {', '.join(growing)}")


if __name__ == "__main__":
    run_main("soak", main)
