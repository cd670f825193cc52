"""Times the load of one table as it is, with a computed day, and partitioned and keyed by that day.
The target is a cost of under 10%. `cdclake verify` checks the last lake of each format."""

from collections import defaultdict

import workload
from cdclake import Cdclake, default_threads
from lakes import LAKES
from measure import Result, progress, run_main
from preparation import filled_source, parse_arguments

PLAIN = "none"
_DAY = {"source-table": workload.TABLE, "projection": r"\*, CAST(created_at AS DATE) AS dt"}
TRANSFORMS = {
    PLAIN: [],
    "computed column": [_DAY],
    "computed partition": [_DAY | {"primary-keys": "id, dt", "partition-keys": "dt"}],
}


def print_report(results: dict[tuple[str, str], Result]) -> None:
    print("| Lake | Transform | Seconds | More time | cdclake's CPU seconds | More CPU |")
    print("|---|---|--:|--:|--:|--:|")
    for (lake, name), result in results.items():
        plain = results[lake, PLAIN]
        print(
            f"| {lake} | {name} | {result.seconds:.2f} | {result.seconds / plain.seconds - 1:+.1%}"
            f" | {result.cpu_seconds:.2f} | {result.cpu_seconds / plain.cpu_seconds - 1:+.1%} |"
        )
    print(f"\nMedians, with {default_threads()} threads. MySQL shares the same cores.")


def main() -> None:
    arguments = parse_arguments("transform", __doc__, rows=1_000_000, repeat=5)
    results: dict[tuple[str, str], Result] = defaultdict(lambda: Result(arguments.rows))
    with filled_source(arguments) as (source, folder):
        for lake in arguments.lakes:
            progress(f"loading {lake}")
            cdclake = Cdclake(folder / f"transform-{lake}", LAKES[lake])
            for name in [*TRANSFORMS] * arguments.repeat:
                cdclake.follow(source.login, transforms=TRANSFORMS[name])
                results[lake, name].runs.append(cdclake.sync())
            cdclake.verify()
    print_report(results)


if __name__ == "__main__":
    run_main("transform", main)
