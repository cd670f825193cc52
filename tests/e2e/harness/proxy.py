"""A TCP proxy on loopback whose links can be cut, silenced or sent to another server."""

import contextlib
import socket
import threading
import time

from .environment import LOOPBACK


class _Link:
    def __init__(self, client, server):
        self.client = client
        self.server = server
        self.is_silent = False
        self.stalls_until = 0
        self.pumps = []

    def cut(self):
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, target_port):
        self._target_port = target_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self._links = []
        self._bytes_until_cut = None
        self._stall = None
        self.port = self._listener.getsockname()[1]
        self.accepted = 0
        self.from_clients = bytearray()
        self.has_cut = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        for link in self._links:
            link.client.close()
            link.server.close()

    def cut(self):
        """Closes the links that are open now."""
        for link in list(self._links):
            link.cut()
        self.has_cut.set()

    def cut_after(self, count):
        """Cuts once, when servers have sent `count` more bytes."""
        self.has_cut.clear()
        self._bytes_until_cut = count

    def blackhole(self):
        """The links that are open now drop everything from here on, but never close."""
        for link in list(self._links):
            link.is_silent = True

    def stall_others_at(self, text, seconds, action):
        """Once, before a client's `text` passes: stalls the other links, and calls `action`."""
        self._stall = (text, seconds, action)

    def repoint(self, target_port):
        """Cuts, and sends new links to another port; with None, hangs up on them."""
        self._target_port = target_port
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        self.accepted += 1
        server, port = socket.socket(), self._target_port
        if port is None or server.connect_ex((LOOPBACK, port)) != 0:
            client.close()
            server.close()
            return
        link = _Link(client, server)
        self._drop_ended_links()
        self._links.append(link)
        for source, target in ((client, server), (server, client)):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.pumps.append(
                threading.Thread(target=self._pump, args=(link, source, target), daemon=True)
            )
            link.pumps[-1].start()

    def _drop_ended_links(self):
        for link in list(self._links):
            if not link.is_silent and not any(pump.is_alive() for pump in link.pumps):
                self._links.remove(link)
                link.client.close()
                link.server.close()

    def _pump(self, link, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source is link.client and self._stall and self._stall[0] in data:
                    self._stall_others(link)
                if (delay := link.stalls_until - time.monotonic()) > 0:
                    time.sleep(delay)
                if not link.is_silent:
                    target.sendall(data)
                    if source is link.server:
                        self._count(len(data))
                    else:
                        self.from_clients += data
        if not link.is_silent:
            link.cut()

    def _stall_others(self, own):
        (_, seconds, action), self._stall = self._stall, None
        for link in list(self._links):
            if link is not own:
                link.stalls_until = time.monotonic() + seconds
        action()

    def _count(self, sent):
        left = self._bytes_until_cut
        if left is not None:
            self._bytes_until_cut = left - sent if left > sent else None
            if left <= sent:
                self.cut()
