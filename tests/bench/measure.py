"""Runs a program and says what it cost."""

import math
import os
import resource
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.environment import Unavailable

LOG_LINES_SHOWN = 30
REST_SECONDS = 0.2


class BenchError(Exception):
    """The benchmark cannot give figures that mean anything."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


@dataclass
class Result:
    """All runs of one program in one phase."""

    rows: int  # Loaded or compacted, or changes applied.
    runs: list[Run] = field(default_factory=list)
    lake_bytes: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(run.cpu_seconds for run in self.runs)

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.runs)


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr)


def log_tail(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
    return "\n".join([f"{log} ends:", *lines])


def run_main(name: str, main: Callable[[], None]) -> None:
    """Turns a foreseen failure or a signal into one message, after the clean-up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (BenchError, Unavailable, OSError) as failure:
        sys.exit(f"{name}: {failure}")
    except KeyboardInterrupt:
        sys.exit(f"{name}: interrupted")


def wait_for_rest(pid: int, patience: float) -> bool:
    """Until a process all but stops using the CPU. False if it has not."""
    deadline = time.monotonic() + patience
    before = -math.inf
    while time.monotonic() < deadline:
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))
        if ticks - before <= 1:
            return True
        before = ticks
        time.sleep(REST_SECONDS)
    return False


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Sequence[object], log: Path) -> Run:
    """Times the whole process, and leaves its output in `log`."""
    usage = log.with_suffix(".usage")
    # A direct child would inherit this script's own peak memory; a child of time(1) does not.
    timed = ["/usr/bin/time", "--format=%M", f"--output={usage}", *map(str, command)]
    os.sync()
    with log.open("wb") as output:
        cpu_before = _children_cpu_seconds()
        start = time.perf_counter()
        process = subprocess.Popen(
            timed, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            process.wait()
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise BenchError(f"a run ended with status {process.returncode}; {log_tail(log)}")
    cpu_seconds = _children_cpu_seconds() - cpu_before
    return Run(seconds, cpu_seconds, peak_bytes=int(usage.read_text()) * 1024)
