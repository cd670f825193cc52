"""An emulated Debian machine. It reaches the test's source server, and nothing else."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from harness.environment import LOOPBACK, free_port, spawn, wait_until

SOURCE_HOST = "10.0.2.100"


class Guest:
    """Starts from the disk that tests/soak/machine made, and keeps its changes in `folder`."""

    def __init__(self, folder, source_port):
        self._made = Path(os.environ["CDCLAKE_MACHINE"])
        self._folder = folder
        self._source_port = source_port
        self._qemu = None
        overlay = ["-f", "qcow2", "-F", "raw", "-b", self._made / "disk", folder / "disk"]
        subprocess.run(["qemu-img", "create", "-q", *overlay], check=True)

    def boot(self):
        self._ssh_port = free_port()
        relay = f"socat -lf/dev/null - TCP:{LOOPBACK}:{self._source_port}"
        network = [
            "user,model=virtio-net-pci,restrict=on,ipv6=off",
            f"hostfwd=tcp:{LOOPBACK}:{self._ssh_port}-:22",
            f"guestfwd=tcp:{SOURCE_HOST}:3306-cmd:{relay}",
        ]
        options = {
            "-accel": "tcg",
            # No SSE4 or AVX: the package must run on any x86-64.
            "-cpu": "qemu64",
            "-smp": 2,
            "-m": "1G",
            "-display": "none",
            "-serial": f"file:{self._folder / 'console'}",
            "-kernel": self._made / "kernel",
            "-initrd": self._made / "initrd",
            # By default ext4 covers for programs that rename a file without syncing it.
            "-append": "root=/dev/vda rw rootflags=noauto_da_alloc console=ttyS0 quiet",
            "-drive": f"file={self._folder / 'disk'},if=virtio",
            "-nic": ",".join(network),
        }
        words = [word for option in options.items() for word in option]
        self._qemu = spawn(["qemu-system-x86_64", "-nodefaults", *words])
        self.wait_for("test ! -e /run/nologin", timeout=300)

    def cut_power(self):
        """What its kernel had not yet written is lost."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def attempt(self, script, data=b""):
        assert self._qemu.poll() is None, "the emulator has ended"
        options = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"]
        options += ["BatchMode=yes", "IdentityAgent=none", "ConnectTimeout=10"]
        command = ["ssh", "-F/dev/null", "-i", self._made / "key", f"-p{self._ssh_port}"]
        command += [*(f"-o{option}" for option in options), f"root@{LOOPBACK}", f"set -e; {script}"]
        return subprocess.run(command, input=data, capture_output=True, timeout=600)

    def run(self, script, data=b""):
        """As root. Returns the output."""
        done = self.attempt(script, data)
        assert done.returncode == 0, f"{script}\n{done.stdout.decode()}{done.stderr.decode()}"
        return done.stdout.decode().strip()

    def wait_for(self, script, timeout=180):
        wait_until(lambda: self.attempt(script).returncode == 0, script, timeout, interval=1)

    def write(self, path, text, mode=0o644):
        self.run(f"install -D -m {mode:o} /dev/stdin {shlex.quote(str(path))}", text.encode())

    def copy_out(self, folder):
        """Replaces this machine's folder of the same path."""
        packed = self.attempt(f"tar -C {shlex.quote(str(folder))} -c .")
        assert packed.returncode == 0, packed.stderr
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        subprocess.run(
            ["tar", "-C", folder, "-x", "--no-same-owner"], input=packed.stdout, check=True
        )
