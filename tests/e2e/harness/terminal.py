"""A pseudo-terminal, for what the programs show only to a person."""

import contextlib
import fcntl
import os
import pty
import struct
import termios


def on_terminal(pipeline, *arguments, columns=100, meanwhile=None):
    """Runs a command to its end, and returns all that it wrote. `meanwhile` gets the process."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    pipeline.environment |= {"TERM": "xterm", "LC_ALL": "C.UTF-8"}
    process = pipeline.launch(*arguments, stdout=device, stderr=device)
    os.close(device)
    if meanwhile:
        meanwhile(process)
    written = b""
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
        while data := reader.read(4096):  # Linux reports the other end's closing as an error.
            written += data
    process.wait()
    return written.decode()
