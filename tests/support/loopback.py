"""A web server for tests, on loopback, with scripted faults and a log."""

import contextlib
import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    time: float
    headers: dict
    body: bytes = b""


def status(code, body=b"", **headers):
    def reply(handler):
        handler.send_response(code)
        for name, value in {"Content_Length": len(body), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return reply


def raw(start, piece=b"", pause=0.0, times=0):
    """Send these bytes, then the piece again and again, and hang up."""

    def reply(handler):
        handler.close_connection = True
        handler.wfile.write(start)
        for _ in range(times):
            time.sleep(pause)
            handler.wfile.write(piece)

    return reply


def unframed(body, **headers):
    """A 200 with no Content-Length, which ends when the server hangs up."""
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return raw(f"HTTP/1.1 200 OK\r\n{lines}\r\n".encode() + body)


CUT = raw(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n<html>")
HANG_UP = raw(b"")
SILENT = raw(b"", pause=2, times=1)
DRIP = raw(b"HTTP/1.1 200 OK\r\n\r\n", b"x", 0.05, 400)
DRIPPED_HEADER = raw(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x", 0.05, 400)
ENDLESS = raw(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 65536, 0, 10**5)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.log.append(Request(self.path, time.monotonic(), dict(self.headers), self.body))
        faults = self.server.faults.get(self.path)
        reply = faults.pop(0) if faults else self.server.replies.get(self.path, 404)
        reply = reply.encode() if isinstance(reply, str) else reply
        if isinstance(reply, bytes):
            tag = f'"{hashlib.sha256(reply).hexdigest()[:8]}"'
            reply = status(304) if self.headers["If-None-Match"] == tag else status(200, reply, ETag=tag)
        (status(reply) if isinstance(reply, int) else reply)(self)

    do_POST = do_GET

    def handle(self):
        with contextlib.suppress(OSError):  # The crawler hangs up on purpose.
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`replies` maps a path to its content, a status or a function. `faults` has replies to give first."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.replies, self.faults, self.log = {}, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def asked(self):
        """Return the paths requested since the last call."""
        paths, self.log = [request.path for request in self.log], []
        return paths

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
