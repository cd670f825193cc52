"""HTTP servers on loopback: a mock, and a proxy that notes every request and makes some fail."""

import contextlib
import http.client
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from .environment import LOOPBACK


class Request(NamedTuple):
    method: str
    target: str  # The path and the query.
    headers: http.client.HTTPMessage
    body: bytes


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple = ()
    is_cut: bool = False  # The connection ends half way through the body.


def s3_error(status, code, more=""):
    return Reply(status, f"<Error><Code>{code}</Code>{more}</Error>".encode())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # The client was killed.
            super().handle()

    def log_message(self, *_):
        pass

    def _serve(self):
        length = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(length))
        reply = self.server.take(request) if len(request.body) == length else None
        if reply:
            self.send_response_only(reply.status)
            for name, value in [*reply.headers, ("Content-Length", len(reply.body))]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.is_cut else reply.body)
        if not reply or reply.is_cut:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_PUT = do_POST = do_DELETE = _serve  # noqa: N815


class Mock(ThreadingHTTPServer):
    """A context manager. `answer(request)` gives a Reply, or None to hang up."""

    request_queue_size = 64

    def __init__(self, answer, tls=None):
        super().__init__((LOOPBACK, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.requests = []  # Without their bodies.
        self.endpoint = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def switch_to(self, answer):
        """A function that makes this the way to answer."""
        return lambda: setattr(self, "answer", answer)

    def take(self, request):
        self.requests.append(request._replace(body=b""))
        return self.answer(request)


class HttpProxy(Mock):
    """Passes all on to `port`, until the test sets `answer` to something that calls `forward`."""

    def __init__(self, port, tls=None):
        self._port = port
        super().__init__(self.forward, tls)

    def forward(self, request):
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self._port)) as server:
            server.request(request.method, request.target, request.body, dict(request.headers))
            reply = server.getresponse()
            own = ("content-length", "transfer-encoding", "connection")
            headers = [pair for pair in reply.getheaders() if pair[0].lower() not in own]
            return Reply(reply.status, reply.read(), tuple(headers))
