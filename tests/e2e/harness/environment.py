"""Where the builds and installed dependencies are, and how child processes are started."""

import os
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cdclake"
LOOPBACK = "127.0.0.1"

_BUILDS = {
    "default": ("CDCLAKE_BUILD", "build-sanitize"),
    "release": ("CDCLAKE_RELEASE_BUILD", "build-release"),
    "oracle": ("CDCLAKE_ORACLE_BUILD", "build-oracle"),
}

# No program or reader may use this machine's cloud account, or ask for instance credentials.
for _name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[_name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    no_proxy=f"{LOOPBACK},localhost",
)


class Unavailable(Exception):
    """This machine lacks something. It skips the test, or fails it in CI."""


def build_folder(build="default"):
    variable, folder = _BUILDS[build]
    return Path(os.environ.get(variable, ROOT / folder)).resolve()


def program(name="cdclake", build="default"):
    """The path of a built program; drivers are `tests/NAME`."""
    path = build_folder(build) / name
    if not path.exists():
        raise Unavailable(f"needs the {build} build of {name}")
    return path


def spawn(command, **options):
    """Starts a child that dies with this process, however this process ends."""
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *map(str, command)], **options)


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def wait_until(condition, what, timeout=60, interval=0.05):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(interval)
    return result
