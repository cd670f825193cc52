"""A program in a real terminal: one pane of a private tmux server."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unicodedata
from pathlib import Path

from .environment import Unavailable, spawn, wait_until

_SETTINGS = """
set -g status off
set -g escape-time 0
set -g default-terminal tmux-256color
"""
_MODES = "#{alternate_on} #{cursor_flag} #{mouse_any_flag}"
# A shell outlives the program, and notes what it left behind.
_SCRIPT = """
stty -g >{folder}/modes-before
sh -c 'echo $$ >"$0"; exec "$@"' {folder}/pid {command}
status=$?
stty -g >{folder}/modes-after
echo $status >{folder}/status
read -r _
"""


def cells(text):
    """How many cells of a terminal the text takes."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


class Terminal:
    def __init__(self, command, size=(80, 24), environment=None):
        if not shutil.which("tmux"):
            raise Unavailable("needs tmux")
        # Not a folder of the caller's, since a socket's path must be short.
        self._folder = Path(tempfile.mkdtemp(prefix="cdclake-tmux-"))
        settings, socket = self._folder / "settings", self._folder / "socket"
        settings.write_text(_SETTINGS)
        self._tmux = ["tmux", "-u", "-S", str(socket), "-f", str(settings)]
        self._environment = {
            name: value for name, value in os.environ.items() if name not in ("TMUX", "NO_COLOR")
        } | {"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        self._server = spawn([*self._tmux, "-D"], env=self._environment)
        wait_until(socket.exists, "tmux to start", interval=0.005)
        variables = [f"{name}={value}" for name, value in (environment or {}).items()]
        script = self._folder / "command"
        words = shlex.join(["env", *variables, *map(str, command)])
        script.write_text(_SCRIPT.format(folder=shlex.quote(str(self._folder)), command=words))
        self._run("new-session", "-d", "-x", size[0], "-y", size[1], "/bin/sh", script)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.terminate()
        self._server.wait()
        shutil.rmtree(self._folder)

    def text(self, colours=False):
        return self._run("capture-pane", "-p", *(["-e", "-N"] if colours else []))

    def press(self, *keys):
        """By tmux's names: "j", "Enter", "Escape", "Down"."""
        for key in keys:
            self._run("send-keys", "--", key)

    def type(self, text):
        self._run("send-keys", "-l", "--", text)

    def click(self, text):
        """On the first place that shows the text."""
        screen = self.text()
        before = screen[: screen.index(text)].split("\n")
        x, y = cells(before[-1]) + 1, len(before)
        if self._run("display-message", "-p", "#{mouse_sgr_flag}").strip() == "1":
            report = f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m".encode()
        else:
            report = b"".join(b"\x1b[M" + bytes((32 + b, 32 + x, 32 + y)) for b in (0, 3))
        self._run("send-keys", "-H", *report.hex(" ").split())

    def resize(self, width, height):
        self._run("resize-window", "-x", width, "-y", height)

    def wait_until(self, condition, what, timeout=90):
        """Gives the first true result of `condition`, which takes the screen's text."""
        try:
            return wait_until(lambda: condition(self.text()), what, timeout)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{self.text()}") from None

    def expect(self, *patterns, timeout=90):
        """Waits for a screen that matches all the patterns, and gives it."""

        def matches(screen):
            return all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns) and screen

        return self.wait_until(matches, f"all of {patterns}", timeout)

    def send_signal(self, number):
        os.kill(int(self._note("pid")), number)

    def wait_for_exit(self, timeout=60):
        """Gives the status as a shell does. The terminal must be as the program found it."""
        status = self.wait_until(lambda _: self._note("status"), "the program to end", timeout)
        assert self._note("modes-after") == self._note("modes-before")
        self.wait_until(
            lambda _: self._run("display-message", "-p", _MODES).strip() == "0 1 0",
            "the screen, the cursor and the mouse to be restored",
            timeout,
        )
        return int(status)

    def _note(self, name):
        path = self._folder / name
        return path.read_text() if path.exists() else ""

    def _run(self, *arguments):
        command = [*self._tmux, *map(str, arguments)]
        return subprocess.check_output(command, env=self._environment, encoding="utf-8")
