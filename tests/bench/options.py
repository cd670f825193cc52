"""The command-line options that the headline benchmark and the shapes share."""

import argparse
from pathlib import Path

from lakes import LAKES
from report import CATCH_UP, LOAD


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _new_file(text: str) -> Path:
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {Path(text).parent}")
    return Path(text)


def shared_parser(description: str, repeat: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tests/bench/run", description=description, allow_abbrev=False)
    add = parser.add_argument
    add("--lake", choices=list(LAKES), help="only this lake (both)")
    add(
        "--repeat",
        type=_count,
        default=repeat,
        help=f"most runs of the drain and of cdclake in a phase ({repeat})",
    )
    add("--without-flink", action="store_true", help="leave out Flink CDC")
    add("--without-check", action="store_true", help="do not check the lakes' rows")
    add("--json", type=_new_file, metavar="FILE", help="also save the report and every run as JSON")
    add(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="keep lakes and logs here; the headline also reuses its data",
    )
    add(
        "--hold",
        choices=[LOAD, CATCH_UP],
        help="instead of timing this phase, print its commands and keep the servers up",
    )
    return parser
