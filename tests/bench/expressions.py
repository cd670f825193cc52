"""Runs the unit tests' expressions on one table, in cdclake, Flink SQL and Flink CDC's transform.

Exits with 1 if a type or a value differs without a reason in tests/unit/expr/cases.txt.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness.environment import CACHE
from harness.expression_cases import CASES, TABLE, ZONE, Case, read_cases

SOURCES = Path(__file__).with_name("flink")
JVM_OPTIONS = (
    "-XX:TieredStopAtLevel=1",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
    "-Duser.language=en",
    "-Duser.country=US",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
)
FLINK_JARS = f"{CACHE}/flink-jars/*"
PEERS = {
    "sql": ("SqlExpressions", FLINK_JARS),
    "transform": ("TransformExpressions", f"{CACHE}/transform-jars/*:{FLINK_JARS}"),
}


def answers(command: list[str | Path], cases: list[Case]) -> list[str]:
    texts = "".join(f"{case.text}\n" for case in cases)
    return subprocess.check_output(command, input=texts, encoding="utf-8").splitlines()


def flink_answers(dialect: str, cases: list[Case]) -> list[str]:
    program, jars = PEERS[dialect]
    with tempfile.TemporaryDirectory(prefix="cdclake-classes-") as classes:
        options = ["-proc:none", "-cp", jars, "-sourcepath", SOURCES, "-d", classes]
        subprocess.run(["javac", *options, SOURCES / f"{program}.java"], check=True)
        java = ["java", *JVM_OPTIONS, "-cp", f"{classes}:{jars}", program]
        return answers([*java, TABLE, ZONE], cases)


def cells(answer: str) -> list[str]:
    """The type, without a string's length, and then the values, without a decimal's last zeros."""
    kind, values = answer.split(": ", 1)
    if kind.startswith("DECIMAL"):
        values = re.sub(r"(\.\d*?)0+\b", r"\1", values)
    return [re.sub(r"(VAR)?CHAR\(\d+\)", "STRING", kind), *values.split(" | ")]


def verdict(ours: str, theirs: str) -> str:
    if theirs.startswith("REFUSED"):
        return "Flink refuses it"
    if ours.startswith("REFUSED"):
        return "different"
    pairs = list(zip(cells(ours), cells(theirs), strict=True))
    if any(mine != other != "CRASH" for mine, other in pairs):
        return "different"
    return "same wherever Flink does not crash" if "CRASH" in theirs else "same"


def compare(dialect: str, driver: Path, cases: list[Case]) -> bool:
    counts: Counter[str] = Counter()
    both = answers([driver, dialect], cases), flink_answers(dialect, cases)
    for case, ours, theirs in zip(cases, *both, strict=True):
        case.ours[dialect] = ours
        if dialect == "sql":
            case.is_flink_sql = not theirs.startswith("REFUSED")
        outcome, reason = verdict(ours, theirs), case.reasons.get(dialect)
        if outcome == "different" or reason:
            outcome = "different for a reason" if outcome == "different" and reason else "WRONG"
            print(f"{dialect}: {case.text}: {reason or 'WRONG'}")
            print(f"    cdclake {ours}\n    Flink   {theirs}")
        counts[outcome] += 1
    summary = "; ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print(f"{dialect}, {len(cases)} expressions: {summary}\n")
    return "WRONG" not in counts


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/expressions", description=__doc__)
    parser.add_argument(
        "--record", action="store_true", help="if all is well, write the results into cases.txt"
    )
    record = parser.parse_args().record
    driver = Path(os.environ["CDCLAKE_RELEASE_BUILD"]) / "tests/expr_driver"
    comments, cases = read_cases()
    agreed = [compare(dialect, driver, cases) for dialect in PEERS]
    if record and all(agreed):
        lines = comments + [line for case in cases for line in case.lines()]
        CASES.write_text("".join(f"{line}\n" for line in lines))
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
