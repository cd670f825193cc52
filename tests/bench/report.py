"""Turns the runs into figures, judges them against the targets and prints them."""

from dataclasses import asdict, dataclass
from typing import Any

from measure import Result

LOAD, CATCH_UP = "load", "catch-up"
DRAIN, CDCLAKE, FLINK = "bare drain", "cdclake", "Flink CDC"
MIB = 1 << 20
ABSENT = "-"


@dataclass
class Phase:
    rows: int  # Rows loaded, or changes applied.
    results: dict[str, Result]


@dataclass(frozen=True)
class Target:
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


def _targets(phases: dict[str, Phase]) -> list[Target]:
    def speed(phase: str, peer: str) -> float | None:
        results = phases[phase].results
        return results[peer].seconds / results[CDCLAKE].seconds if peer in results else None

    def size(phase: str) -> float | None:
        results = phases[phase].results
        return results[CDCLAKE].lake_bytes / results[FLINK].lake_bytes if with_flink else None

    def peak(program: str) -> int:
        return max(phase.results[program].peak_bytes for phase in phases.values())

    with_flink = FLINK in phases[LOAD].results
    memory = peak(CDCLAKE) / peak(FLINK) if with_flink else None
    return [
        Target("Load rate against Flink CDC", speed(LOAD, FLINK), 15, is_minimum=True),
        Target("Load rate against the drain", speed(LOAD, DRAIN), 0.65, is_minimum=True),
        Target("Catch-up rate against Flink CDC", speed(CATCH_UP, FLINK), 15, is_minimum=True),
        Target("Peak memory against Flink CDC", memory, 0.1, is_minimum=False),
        Target("Lake size against Flink CDC, loaded", size(LOAD), 1, is_minimum=False),
        Target("Lake size against Flink CDC, caught up", size(CATCH_UP), 1, is_minimum=False),
    ]


def summarize(phases: dict[str, Phase], setup: dict[str, str]) -> dict[str, Any]:
    """The whole report, as it is saved in JSON."""
    results = [
        {
            "phase": name,
            "program": program,
            "rows": phase.rows,
            "seconds": result.seconds,
            "rows_per_second": phase.rows / result.seconds,
            "cpu_seconds": result.cpu_seconds,
            "rows_per_cpu_second": phase.rows / result.cpu_seconds,
            "peak_bytes": result.peak_bytes,
            "lake_bytes": result.lake_bytes,
            "runs": [asdict(run) for run in result.runs],
        }
        for name, phase in phases.items()
        for program, result in phase.results.items()
    ]
    targets = [{**asdict(target), "verdict": target.verdict} for target in _targets(phases)]
    return {"results": results, "targets": targets, "setup": setup}


def _table(alignment: str, rows: list[dict[str, str]]) -> str:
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
        "Program": result["program"],
        "Seconds": f"{result['seconds']:.2f}",
        "Range": f"{min(times):.2f}-{max(times):.2f}" if len(times) > 1 else "1 run",
        "Rows/s": f"{result['rows_per_second']:,.0f}",
        "Rows/CPU-s": f"{result['rows_per_cpu_second']:,.0f}",
        "Peak MiB": f"{result['peak_bytes'] / MIB:,.0f}",
        "Lake MB": f"{result['lake_bytes'] / 1e6:,.1f}" if result["lake_bytes"] else ABSENT,
    }


def _target_row(target: dict[str, Any]) -> dict[str, str]:
    return {
        "cdclake": target["name"],
        "Ratio": ABSENT if target["ratio"] is None else f"{target['ratio']:.3f}",
        "Target": f"at {'least' if target['is_minimum'] else 'most'} {target['bound']:g}",
        "Verdict": target["verdict"],
    }


def markdown(summary: dict[str, Any]) -> str:
    return "\n\n".join(
        [
            _table("<<>>>>>>", [_result_row(result) for result in summary["results"]]),
            _table("<><<", [_target_row(target) for target in summary["targets"]]),
            "\n".join(f"- {name}: {value}" for name, value in summary["setup"].items()),
        ]
    )
