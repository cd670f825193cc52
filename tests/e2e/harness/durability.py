"""Judges by a trace of system calls whether a power cut could leave a commit without its files.

A file's bytes are durable once a sync of it that began after its last write has returned. A name is
durable likewise after a sync of its folder, and if the folder's own name is. A sync of the whole
file system does for both.
"""

import re
import shutil
import subprocess
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from .environment import Unavailable

_WRITES = ["write", "writev", "pwrite64", "pwritev", "ftruncate"]
_SYNCS = ["fsync", "fdatasync", "syncfs"]
_NAMINGS = ["link", "linkat", "rename", "renameat", "renameat2"]
_OTHERS = ["openat", "mkdir", "mkdirat", "unlink", "unlinkat"]
# Creating one of these is a commit, or readies one.
_COMMIT = re.compile(r"\.metadata\.json$|/(snapshot|schema|tag)/\1-[^/]+$")
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NEVER = float("inf")


class Call(NamedTuple):
    thread: str
    name: str
    paths: list[str]
    creates: bool
    began: int
    ended: int


def tracer(output):
    """A wrapper for Pipeline.launch. The leak check cannot run under a tracer."""
    calls = ",".join(f"?{name}" for name in _WRITES + _SYNCS + _NAMINGS + _OTHERS)
    strace = ["strace", "-f", "--seccomp-bpf", "-y", "-s0", f"--trace={calls}", "-A", "-o", output]
    if not shutil.which("strace") or subprocess.run([*strace, "true"]).returncode != 0:
        raise Unavailable("needs strace, and the right to trace")
    return ["env", "ASAN_OPTIONS=detect_leaks=0", *strace]


def read_calls(output):
    """Those that succeeded. Times are line numbers."""
    calls, begun = [], {}
    for number, line in enumerate(Path(output).read_text().splitlines()):
        thread, text = line.split(maxsplit=1)
        began = number
        if text.startswith("<..."):
            began, start = begun.pop(thread)
            text = start + text
        elif text.endswith("<unfinished ...>"):
            begun[thread] = number, text
            continue
        if found := re.match(r"(\w+)\((.*)\) += \d", text):
            name, arguments = found.groups()
            pattern = r"^\d+<(.*?)>" if name in _WRITES + _SYNCS else r'"(.*?)"'
            paths = re.findall(pattern, arguments)
            creates = name.startswith("mkdir") or "O_CREAT" in arguments
            calls.append(Call(thread, name, paths, creates, began, number))
    return calls


def _readable(path):
    """Its bytes, followed for Avro by those of its blocks."""
    data = Path(path).read_bytes()
    if not data.startswith(b"Obj\x01"):
        return b"" if data.startswith(b"PAR1") else data
    header, *blocks, _ = data.split(data[-16:])
    for block in blocks:
        block = re.sub(rb"^(?:[\x80-\xff]*[\x00-\x7f]){2}", b"", block)  # Its count and size.
        if b"avro.codec\x12zstandard" in header:
            data += pa.CompressedInputStream(pa.BufferReader(block), "zstd").read()
        else:
            data += zlib.decompress(block, wbits=-15)
    return data


class History:
    """Nothing that a commit names may have been removed since."""

    def __init__(self, calls, folder):
        self._folder = str(folder)
        self._written, self._named, self._synced = defaultdict(list), {}, defaultdict(list)
        self._drafts, self._namings, self._removals = {}, [], []
        for call in calls:
            self._take(call)
        self._by_uuid = defaultdict(list)
        for path in self._named:
            for uuid in _UUID.findall(Path(path).name.encode()):
                self._by_uuid[uuid].append(path)
        self.commits = [path for path in self._drafts if _COMMIT.search(path)]
        self._closures = {}

    def _take(self, call):
        path = call.paths[-1] if call.paths else ""
        if call.name in _SYNCS:
            self._synced[None if call.name == "syncfs" else path].append(call)
        elif not path.startswith(self._folder):
            return
        elif call.name in _WRITES:
            self._written[path].append(call)
        elif call.name in _NAMINGS:
            self._named[path], self._drafts[path] = call, call.paths[0]
            self._namings.append(call)
        elif call.creates:
            self._named.setdefault(path, call)
        elif call.name.startswith("unlink") and path.endswith(".db-journal"):
            self._removals.append(call)

    def _synced_at(self, path, after):
        syncs = self._synced[path] + self._synced[None]
        return min((sync.ended for sync in syncs if sync.began > after), default=_NEVER)

    def _bytes_durable_at(self, path, before=_NEVER):
        path = self._drafts.get(path, path)
        ends = [write.ended for write in self._written[path] if write.began < before]
        return self._synced_at(path, max(ends)) if ends else 0

    def _name_durable_at(self, path):
        if path not in self._named:
            return 0
        folder = str(Path(path).parent)
        return max(self._synced_at(folder, self._named[path].ended), self._name_durable_at(folder))

    def named_by(self, path):
        """Directly or not."""
        if path not in self._closures:
            self._closures[path] = found = set()
            data = _readable(path)
            for uuid in set(_UUID.findall(data)):
                for other in self._by_uuid[uuid]:
                    if other != path and Path(other).name.encode() in data:
                        found |= {other} | self.named_by(other)
        return self._closures[path]

    def _catalog_faults(self):
        """SQLite commits by removing its journal."""
        for removal in self._removals:
            catalog = removal.paths[-1].removesuffix("-journal")
            writes = self._written[catalog]
            later = min((it.began for it in writes if it.began > removal.ended), default=_NEVER)
            if self._bytes_durable_at(catalog, removal.began) > removal.began:
                yield f"{catalog} was not synced before its journal went"
            if self._synced_at(str(Path(catalog).parent), removal.ended) >= later:
                yield f"the removal of the journal of {catalog} was not synced"

    def _relied_on_at(self, commit):
        """When something relies on it: its thread commits in SQLite, or a successor appears."""
        naming, folder = self._named[commit], Path(commit).parent
        calls = [it for it in self._removals if it.thread == naming.thread]
        calls += [self._named[path] for path in self.commits if Path(path).parent == folder]
        return min((it.began for it in calls if it.began > naming.ended), default=_NEVER)

    def faults(self):
        yield from self._catalog_faults()
        # Hints too: readers fail on an empty one.
        for naming in self._namings:
            if self._bytes_durable_at(naming.paths[0]) > naming.began:
                yield f"{naming.paths[-1]} appeared before its bytes were synced"
        for commit in self.commits:
            moment = self._named[commit].began
            if self._name_durable_at(commit) >= self._relied_on_at(commit):
                yield f"the name of {commit} was not synced in time"
            for path in self.named_by(commit):
                if self._bytes_durable_at(path) > moment:
                    yield f"{commit} names {path}, whose bytes were not synced"
                if self._name_durable_at(path) > moment:
                    yield f"{commit} names {path}, whose name or folder was not synced"
