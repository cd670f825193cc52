"""The unit tests' expressions, with their recorded results, and the table that they read."""

import re
from dataclasses import dataclass, field
from pathlib import Path

_FOLDER = Path(__file__).parents[2] / "unit/expr"
CASES = _FOLDER / "cases.txt"
TABLE = _FOLDER / "table.txt"
ZONE = "America/New_York"
DIALECTS = ("sql", "transform")
_NOT_FLINK_SQL = "    Flink SQL refuses it"


@dataclass
class Case:
    """By dialect: why Flink gives another result, and ours as `TYPE: value | value`."""

    text: str
    reasons: dict[str, str] = field(default_factory=dict)
    ours: dict[str, str] = field(default_factory=dict)
    is_flink_sql: bool = True

    def lines(self) -> list[str]:
        sql, transform = self.ours["sql"], self.ours["transform"]
        results = {"both": sql} if sql == transform else self.ours
        return [
            self.text,
            *(f"    {dialect}: {result}" for dialect, result in results.items()),
            *(f"    differs in {dialect}: {why}" for dialect, why in self.reasons.items()),
            *([] if self.is_flink_sql else [_NOT_FLINK_SQL]),
        ]


def read_cases() -> tuple[list[str], list[Case]]:
    """The file's comments, and its cases."""
    comments: list[str] = []
    cases: list[Case] = []
    for line in CASES.read_text().splitlines():
        if line.startswith("#"):
            comments.append(line)
        elif line == _NOT_FLINK_SQL:
            cases[-1].is_flink_sql = False
        elif reason := re.fullmatch(r" +differs in (\w+): (.*)", line):
            cases[-1].reasons[reason[1]] = reason[2]
        elif result := re.fullmatch(r" +(\w+): (.*)", line):
            for dialect in DIALECTS if result[1] == "both" else [result[1]]:
                cases[-1].ours[dialect] = result[2]
        else:
            cases.append(Case(line))
    return comments, cases
