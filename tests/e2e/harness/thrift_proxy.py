"""A proxy on loopback for a Thrift service, which can make single calls fail."""

import contextlib
import socket
import socketserver
import threading

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TTransportBase

from .environment import LOOPBACK


class _Recorder(TTransportBase):
    def __init__(self, stream):
        self._stream = stream
        self.seen = bytearray()

    def read(self, size):
        data = self._stream.read(size)
        self.seen += data
        return data


def _read_message(stream):
    recorder = _Recorder(stream)
    protocol = TBinaryProtocol(recorder)
    method = protocol.readMessageBegin()[0]
    protocol.skip(TType.STRUCT)
    return method, bytes(recorder.seen)


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        target = socket.create_connection((LOOPBACK, self.server.target_port))
        with target, target.makefile("rb") as replies, contextlib.suppress(OSError, EOFError):
            while True:
                method, call = _read_message(self.rfile)
                fault = self.server.fault(method)
                if fault == "cut":
                    return
                target.sendall(call)
                _, reply = _read_message(replies)
                self.wfile.write(reply[: {"lost": 0, "cut body": len(reply) // 2}.get(fault)])
                if fault:
                    return


class ThriftProxy(socketserver.ThreadingTCPServer):
    """A context manager. `fault(method)` gives None, "cut", "lost" or "cut body"."""

    daemon_threads = True

    def __init__(self, port, fault):
        super().__init__((LOOPBACK, 0), _Handler)
        self.target_port = port
        self.fault = fault
        self.uri = f"thrift://{LOOPBACK}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
