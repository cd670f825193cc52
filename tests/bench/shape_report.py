"""Judges each shape against the targets, and prints the figures."""

from dataclasses import asdict, dataclass, field
from typing import Any

from measure import Result
from report import ABSENT, CDCLAKE, DRAIN, FLINK, MIB, NO_LAKE, Entry, table
from shapes import Shape

TIMES_FLINK = 8
SHARE_OF_DRAIN = 0.65
SIZE_STEP = 10
LONGEST_GROWTH = 12
MEASURED, ESTIMATED, AT_LEAST, FAILED = "", "~", ">", "failed"  # What is known of a Flink job.


@dataclass
class Trial:
    """One shape at one size."""

    shape: Shape
    results: dict[Entry, Result] = field(default_factory=dict)
    marks: dict[Entry, str] = field(default_factory=dict)


def _figures(name: str, trial: Trial, own: Entry) -> dict[str, Any]:
    result = trial.results[own]
    peer = own._replace(program=FLINK)
    return {
        "shape": name,
        "phase": own.phase,
        "lake": own.lake,
        "rows": result.rows,
        "seconds": result.seconds,
        "cpu_seconds": result.cpu_seconds,
        "peak_bytes": result.peak_bytes,
        "memory_limit": trial.shape.memory_limit_mib * MIB,
        "drain_seconds": trial.results[Entry(own.phase, NO_LAKE, DRAIN)].seconds,
        "flink_seconds": trial.results[peer].seconds if peer in trial.results else None,
        "flink_mark": trial.marks.get(peer, ABSENT),
        "runs": [asdict(run) for run in result.runs],
    }


def _verdict(smaller: dict[str, Any], larger: dict[str, Any]) -> str:
    """Speed is judged at the larger size, where Flink's fixed costs weigh least."""
    seconds, flink = larger["seconds"], larger["flink_seconds"]
    is_at_limit = larger["drain_seconds"] / seconds >= SHARE_OF_DRAIN
    is_fast = is_at_limit or (flink is not None and flink / seconds >= TIMES_FLINK)
    misses = {
        "speed": not is_fast and larger["flink_mark"] in (MEASURED, ESTIMATED),
        "memory": max(smaller["peak_bytes"], larger["peak_bytes"]) > larger["memory_limit"],
        "growth": seconds / smaller["seconds"] > LONGEST_GROWTH,
    }
    if any(misses.values()):
        return "missed: " + ", ".join(target for target, missed in misses.items() if missed)
    return "met" if is_fast else "speed not judged"


def summarize(name: str, small: Trial, large: Trial) -> list[dict[str, Any]]:
    """An item for each phase and lake, as it is saved in JSON."""
    pairs = [
        (_figures(name, small, entry), _figures(name, large, entry))
        for entry in large.results
        if entry.program == CDCLAKE
    ]
    return [{"smaller": a, "larger": b, "verdict": _verdict(a, b)} for a, b in pairs]


def _row(figures: dict[str, Any], growth: str, verdict: str) -> dict[str, str]:
    seconds, flink = figures["seconds"], figures["flink_seconds"]
    mark = figures["flink_mark"]
    return {
        "Shape": figures["shape"],
        "Phase": figures["phase"],
        "Lake": figures["lake"],
        "Rows": f"{figures['rows']:,}",
        "Seconds": f"{seconds:.2f}",
        "CPU-s": f"{figures['cpu_seconds']:.2f}",
        "Drain s": f"{figures['drain_seconds']:.2f}",
        "Flink s": mark if flink is None else f"{mark}{flink:.1f}",
        "Of drain": f"{figures['drain_seconds'] / seconds:.0%}",
        "x Flink": ABSENT if flink is None else f"{mark}{flink / seconds:.1f}",
        "Peak MiB": f"{figures['peak_bytes'] // MIB} of {figures['memory_limit'] // MIB}",
        "Growth": growth,
        "Verdict": verdict,
    }


def markdown(summary: list[dict[str, Any]]) -> str:
    rows = []
    for item in summary:
        growth = item["larger"]["seconds"] / item["smaller"]["seconds"]
        rows += [
            _row(item["smaller"], "", ""),
            _row(item["larger"], f"{growth:.1f}", item["verdict"]),
        ]
    return table("<<<>>>>>>>>><", rows)
