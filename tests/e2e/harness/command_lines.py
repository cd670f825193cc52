"""The commands and options that the programs really take, found by asking them."""

import functools
import re
import subprocess

from .environment import ROOT, program

TOOLS = ("cdclake-analyze", "cdclake-check", "cdclake-top")
PROGRAMS = ("cdclake", *TOOLS)
EVERYWHERE = {"--help", "--version"}
# The programs stop at it, before they read a file or connect.
UNKNOWN = "--no-such-option"
_ONLY_TO_REFUSE = {"--login-path"}


def ask(name, *arguments):
    command = [program(name, "release"), *arguments]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return run.stdout + run.stderr


@functools.cache
def commands():
    """Each command of cdclake, with its long options."""
    names = re.split(", | or ", ask("cdclake", "?").split("; use ")[1].strip())
    return {
        name: set(re.findall(r"--[a-z-]+", ask("cdclake", name, UNKNOWN).split(" takes ")[1]))
        for name in names
    }


@functools.cache
def _candidates():
    sources = [*(ROOT / "src").rglob("*.c"), *(ROOT / "tools").glob("*.c")]
    text = "".join(path.read_text() for path in sources)
    client = (ROOT / "src/config/client_options.c").read_text()
    names = {
        *re.findall(r'"(--[a-z][a-z-]*)"', text),
        *(f"--{name}" for name in re.findall(r'\.name = "([a-z-]+)"', client)),
        *(f"-{letter}" for letter in re.findall(r"""(?:\.letter = |\{(?='.', "--))'(.)'""", text)),
    }
    return names - _ONLY_TO_REFUSE


@functools.cache
def options(tool):
    """A tool's long and short options: of all that the code spells, those that it gets past."""
    known = re.compile(f"needs a value|{UNKNOWN}")
    return {name for name in _candidates() if known.search(ask(tool, name, UNKNOWN))}


def long_options(tool):
    return {name for name in options(tool) if name.startswith("--")}
