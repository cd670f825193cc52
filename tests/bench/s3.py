"""Times the load of one table to a MinIO on this machine, beside the load to the same disk. The
target is 70% of the disk's rate. `cdclake verify` checks each lake in MinIO."""

import os
from collections import defaultdict

from cdclake import Cdclake, default_threads
from harness.minio import Minio
from lakes import LAKES
from measure import Result, progress, run_main
from preparation import filled_source, parse_arguments

PLACES = DISK, MINIO = "disk", "MinIO"


def print_report(results: dict[tuple[str, str], Result]) -> None:
    print("| Lake | To | Seconds | Rows/s | cdclake's CPU seconds | Peak MiB | Rate / disk's |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for (lake, place), result in results.items():
        figures = [f"{result.seconds:.2f}", f"{result.rows / result.seconds:,.0f}"]
        figures += [f"{result.cpu_seconds:.2f}", result.peak_bytes >> 20]
        figures += [f"{results[lake, DISK].seconds / result.seconds:.0%}"]
        print("|", " | ".join(map(str, [lake, place, *figures])), "|")
    print(f"\nMedians, with {default_threads()} threads. MinIO and MySQL share the same cores.")


def main() -> None:
    arguments = parse_arguments("s3", __doc__, rows=2_000_000, repeat=3)
    results: dict[tuple[str, str], Result] = defaultdict(lambda: Result(arguments.rows))
    with filled_source(arguments) as (source, folder), Minio(folder) as minio:
        os.environ.update(minio.environment())
        for lake in arguments.lakes:
            progress(f"loading {lake}")
            cdclake = Cdclake(folder / f"s3-{lake}", LAKES[lake])
            for place in PLACES * arguments.repeat:
                sink = {}
                if place == MINIO:
                    sink["catalog.properties.warehouse"] = f"s3://{minio.create_bucket()}"
                cdclake.follow(source.login, sink)
                results[lake, place].runs.append(cdclake.sync())
            cdclake.verify()
    print_report(results)


if __name__ == "__main__":
    run_main("s3", main)
