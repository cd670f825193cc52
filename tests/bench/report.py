"""Turns the runs into figures, judges them against the targets and prints them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from lakes import Paimon
from measure import Result

LOAD, CATCH_UP, COMPACTION = "load", "catch-up", "compaction"
SMALL_BUCKET, LARGE_BUCKET = "small bucket", "10x bucket"
SCAN, KEPT_SCAN, COMPACTED_SCAN = "scan, caught up", "scan, after upkeep", "scan, compacted"
PHASES = (LOAD, CATCH_UP, SCAN, KEPT_SCAN, COMPACTED_SCAN, COMPACTION, SMALL_BUCKET, LARGE_BUCKET)
DRAIN, CDCLAKE, FLINK, JAVA = "bare drain", "cdclake", "Flink CDC", "Java library"
DUCKDB = "DuckDB"
MIB = 1 << 20
NO_LAKE = ABSENT = "-"


class Entry(NamedTuple):
    phase: str
    lake: str
    program: str

    def __str__(self) -> str:
        return ", ".join(part for part in self if part != NO_LAKE)


@dataclass(frozen=True)
class Target:
    lake: str
    name: str
    ratio: float | None  # None when the peer did not run.
    bound: float
    is_minimum: bool

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return "not measured"
        met = self.ratio >= self.bound if self.is_minimum else self.ratio <= self.bound
        return "met" if met else "missed"


def _targets(results: dict[Entry, Result], lake: str) -> list[Target]:
    own = {(e.phase, e.program): it for e, it in results.items() if e.lake in (lake, NO_LAKE)}

    def ratio(figure: Callable[[Result], float], *pair: tuple[str, str]) -> float | None:
        above, below = map(own.get, pair)
        return figure(above) / figure(below) if above and below else None

    def speed(phase: str, peer: str) -> float | None:
        return ratio(lambda result: result.seconds, (phase, peer), (phase, CDCLAKE))

    def size(phase: str) -> float | None:
        return ratio(lambda result: result.lake_bytes, (phase, CDCLAKE), (phase, FLINK))

    def peak(program: str) -> int:
        return max(own[phase, program].peak_bytes for phase in (LOAD, CATCH_UP))

    memory = peak(CDCLAKE) / peak(FLINK) if (LOAD, FLINK) in own else None
    growth = ratio(lambda it: it.peak_bytes, (LARGE_BUCKET, CDCLAKE), (SMALL_BUCKET, CDCLAKE))
    at_least = [
        ("Load rate against Flink CDC", speed(LOAD, FLINK), 15),
        ("Load rate against the drain", speed(LOAD, DRAIN), 0.65),
        ("Catch-up rate against Flink CDC", speed(CATCH_UP, FLINK), 20),
        ("Compaction rate against the Java library", speed(COMPACTION, JAVA), 3),
    ]
    at_most = [
        ("Peak memory against Flink CDC", memory, 0.1),
        ("Lake size against Flink CDC, loaded", size(LOAD), 1),
        ("Lake size against Flink CDC, caught up", size(CATCH_UP), 1),
    ]
    if lake == Paimon.name:
        at_most.append(("Peak memory, 10x bucket against small bucket", growth, 1.1))
    else:
        for phase in SCAN, KEPT_SCAN:
            slowdown = ratio(lambda it: it.seconds, (phase, DUCKDB), (COMPACTED_SCAN, DUCKDB))
            at_most.append((f"DuckDB's {phase}, against compacted", slowdown, 3))
    return [
        *(Target(lake, *target, is_minimum=True) for target in at_least),
        *(Target(lake, *target, is_minimum=False) for target in at_most),
    ]


def summarize(results: dict[Entry, Result], setup: dict[str, str]) -> dict[str, Any]:
    """The whole report, as it is saved in JSON."""
    ordered = sorted(results.items(), key=lambda item: (PHASES.index(item[0].phase), item[0].lake))
    figures = [
        {
            **entry._asdict(),
            "rows": result.rows,
            "seconds": result.seconds,
            "rows_per_second": result.rows / result.seconds,
            "cpu_seconds": result.cpu_seconds,
            "rows_per_cpu_second": result.rows / result.cpu_seconds,
            "peak_bytes": result.peak_bytes,
            "lake_bytes": result.lake_bytes,
            "runs": [asdict(run) for run in result.runs],
        }
        for entry, result in ordered
    ]
    targets = [
        {**asdict(target), "verdict": target.verdict}
        for lake in sorted({entry.lake for entry in results} - {NO_LAKE})
        for target in _targets(results, lake)
    ]
    return {"results": figures, "targets": targets, "setup": setup}


def bullets(facts: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {value}" for name, value in facts.items())


def table(alignment: str, rows: list[dict[str, str]]) -> str:
    """`alignment` has a < or a > for each column."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    columns = [(side, max(map(len, cells))) for side, *cells in zip(alignment, *lines, strict=True)]
    padded = [
        [f"{cell:{side}{width}}" for cell, (side, width) in zip(line, columns, strict=True)]
        for line in lines
    ]
    padded.insert(1, [(":" if side == ">" else "").rjust(width, "-") for side, width in columns])
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def _result_row(result: dict[str, Any]) -> dict[str, str]:
    times = [run["seconds"] for run in result["runs"]]
    return {
        "Phase": result["phase"],
        "Lake": result["lake"],
        "Program": result["program"],
        "Seconds": f"{result['seconds']:.2f}",
        "Range": f"{min(times):.2f}-{max(times):.2f}" if len(times) > 1 else "1 run",
        "Rows/s": f"{result['rows_per_second']:,.0f}",
        "Rows/CPU-s": f"{result['rows_per_cpu_second']:,.0f}",
        "Peak MiB": f"{result['peak_bytes'] / MIB:,.0f}" if result["peak_bytes"] else ABSENT,
        "Lake MB": f"{result['lake_bytes'] / 1e6:,.1f}" if result["lake_bytes"] else ABSENT,
    }


def _target_row(target: dict[str, Any]) -> dict[str, str]:
    return {
        "Lake": target["lake"],
        "cdclake": target["name"],
        "Ratio": ABSENT if target["ratio"] is None else f"{target['ratio']:.3f}",
        "Target": f"at {'least' if target['is_minimum'] else 'most'} {target['bound']:g}",
        "Verdict": target["verdict"],
    }


def markdown(summary: dict[str, Any]) -> str:
    return "\n\n".join(
        [
            table("<<<>>>>>>", [_result_row(result) for result in summary["results"]]),
            table("<<><<", [_target_row(target) for target in summary["targets"]]),
            bullets(summary["setup"]),
        ]
    )
