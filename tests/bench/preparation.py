"""The set-up that the benchmarks on the headline table share: options, a folder and the source."""

import argparse
import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import workload
from harness.servers import Servers
from lakes import LAKES
from source import Source


def parse_arguments(name: str, description: str, rows: int, repeat: int) -> argparse.Namespace:
    """`lakes` in the result lists those to write."""
    parser = argparse.ArgumentParser(
        f"tests/bench/{name}", description=description, allow_abbrev=False
    )
    add = parser.add_argument
    add("--rows", type=int, default=rows, help=f"table size ({rows})")
    add("--lake", choices=list(LAKES), help="only this lake (both)")
    add("--repeat", type=int, default=repeat, help=f"runs of each kind ({repeat})")
    add("--keep", type=Path, metavar="FOLDER", help="keep lakes and logs here, and reuse the data")
    arguments = parser.parse_args()
    if arguments.rows < workload.ROWS_PER_TRANSACTION or arguments.repeat < 1:
        parser.error(f"--rows starts at {workload.ROWS_PER_TRANSACTION}, and --repeat at 1")
    arguments.lakes = [arguments.lake] if arguments.lake else list(LAKES)
    return arguments


@contextlib.contextmanager
def workplace(keep: Path | None) -> Iterator[tuple[Servers, Path]]:
    """The folder is `keep`, or else one that is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="cdclake-bench-") as scratch, Servers() as servers:
        folder = (keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        yield servers, folder


@contextlib.contextmanager
def filled_source(arguments: argparse.Namespace) -> Iterator[tuple[Source, Path]]:
    with workplace(arguments.keep) as (servers, folder):
        source = Source(servers, workload.Workload(arguments.rows), folder)
        source.fill()
        yield source, folder
