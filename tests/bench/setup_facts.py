"""The machine and the versions that a report's figures belong to."""

import os
import platform
import re
import subprocess
from pathlib import Path

from harness.environment import build_folder, program
from harness.flink import versions
from shape_source import ShapeSource
from source import Source


def first_line(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).splitlines()[0]


def _hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB"


def _client_library() -> str:
    cache = (build_folder("release") / "CMakeCache.txt").read_text()
    found = dict(re.findall(r"^MYSQL_(\w+):\w+=(.*)", cache, re.MULTILINE))
    return found.get("LIBRARY") or f"{found['MODULE_NAME']} {found['VERSION']}"


def flink_versions() -> str:
    return ", ".join(f"{name} {version}" for name, version in versions().items())


def describe(source: Source | ShapeSource) -> dict[str, str]:
    version = source.server.value("SELECT VERSION()")
    return {
        "Hardware": _hardware(),
        "System": platform.freedesktop_os_release()["PRETTY_NAME"],
        "Server": f"MySQL {version}, loopback TCP, {'TLS' if source.tls else 'no TLS'}",
        "cdclake": f"{first_line(program(build='release'), '--version')}, {_client_library()}",
        "Java": first_line("java", "--version"),
    }
