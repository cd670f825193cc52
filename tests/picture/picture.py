"""Runs tools/demo in tmux, and saves its dashboard as share/doc/top.png."""

import argparse
import sys
import time
from pathlib import Path

from render import render

from harness.environment import ROOT
from harness.tmux import Terminal

README_SIZE = (120, 30)
GRAPH_SECONDS = 55
BUILD_SECONDS = 1800


def save(terminal, size, path):
    terminal.resize(*size)
    time.sleep(0.5)
    render(terminal.text(colours=True), size).quantize(256).save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser("tests/picture/run", description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="also save every screen there")
    folder = parser.parse_args().all
    with Terminal([ROOT / "tools/demo"], README_SIZE) as terminal:
        terminal.expect("1 Overview", timeout=BUILD_SECONDS)
        try:
            time.sleep(GRAPH_SECONDS)
            if "Engine log" in terminal.text():
                sys.exit("picture: the engine's log is in sight, and with it this machine's paths")
            save(terminal, README_SIZE, ROOT / "share/doc/top.png")
            for key in "1234567" if folder else "":
                folder.mkdir(parents=True, exist_ok=True)
                terminal.press(key)
                for width, height in ((80, 24), (200, 60)):
                    save(terminal, (width, height), folder / f"{key}-{width}x{height}.png")
        finally:
            terminal.press("q")
            terminal.wait_for_exit()


if __name__ == "__main__":
    main()
