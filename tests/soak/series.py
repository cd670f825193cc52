"""What the soak watches, and the rule by which a series has levelled off."""

from dataclasses import dataclass

import report

# One moment of one lake. A series that was not measured then is absent.
Sample = dict[str, float]


@dataclass(frozen=True)
class Series:
    name: str
    decimals: int
    tolerance: float
    slack: float = 0  # Small figures move in steps that are large beside themselves.

    def shown(self, value: float) -> str:
        return f"{value:,.{self.decimals}f}"


DATA_FILES = Series("Data files", 0, 0.2, slack=2)
DELETE_FILES = Series("Delete files", 0, 0.2, slack=2)
SORTED_RUNS = Series("Sorted runs", 0, 0.2, slack=1)
DISK_FILES = Series("Files on disk", 0, 0.2)
DISK_MB = Series("MB on disk", 0, 0.2)
METADATA_MB = Series("Metadata MB", 1, 0.2)
MEMORY_MIB = Series("RSS MiB", 0, 0.1)
CPU_PERCENT = Series("CPU %", 1, 0.25, slack=1)
READ_SECONDS = Series("Read s", 2, 0.25)
ALL = (
    DATA_FILES,
    DELETE_FILES,
    SORTED_RUNS,
    DISK_FILES,
    DISK_MB,
    METADATA_MB,
    MEMORY_MIB,
    CPU_PERCENT,
    READ_SECONDS,
)
MINUTE = Series("Minute", 1, 0)


@dataclass(frozen=True)
class Verdict:
    """The last third's peak may pass the middle third's only by the series' allowance.

    The first third is for filling up. Steady growth from nothing would make it 50% higher.
    """

    lake: str
    series: Series
    peaks: list[float]

    @property
    def limit(self) -> float:
        return self.peaks[1] * (1 + self.series.tolerance) + self.series.slack

    @property
    def is_level(self) -> bool:
        return self.peaks[2] <= self.limit


def _watched(samples: list[Sample]) -> list[Series]:
    return [series for series in ALL if any(series.name in sample for sample in samples)]


def judge(lake: str, samples: list[Sample]) -> list[Verdict]:
    count = len(samples)
    thirds = [samples[count * i // 3 : count * (i + 1) // 3] for i in range(3)]
    return [
        Verdict(lake, series, [max(s.get(series.name, 0) for s in third) for third in thirds])
        for series in _watched(samples)
    ]


def line(sample: Sample) -> str:
    return ", ".join(f"{it.name} {it.shown(sample[it.name])}" for it in _watched([sample]))


def sample_table(samples: list[Sample]) -> str:
    """Only the samples that have every series."""
    columns = [MINUTE, *_watched(samples)]
    rows = [
        {series.name: series.shown(sample[series.name]) for series in columns}
        for sample in samples
        if READ_SECONDS.name in sample
    ]
    return report.table(">" * len(columns), rows)


def verdict_table(verdicts: list[Verdict]) -> str:
    def row(verdict: Verdict) -> dict[str, str]:
        first, middle, last = map(verdict.series.shown, verdict.peaks)
        return {
            "Lake": verdict.lake,
            "Peak of": verdict.series.name,
            "First third": first,
            "Middle third": middle,
            "Last third": last,
            "Limit": f"{verdict.limit:,.2f}",
            "Verdict": "level" if verdict.is_level else "GROWING",
        }

    return report.table("<<>>>><", [row(verdict) for verdict in verdicts])
