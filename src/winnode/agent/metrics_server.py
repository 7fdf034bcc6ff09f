"""Serves /metrics on loopback. Not with http.server, which would keep OpenSSL and the email package in memory."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, TCPServer

_CLIENT_SECONDS = 2
_POLL_SECONDS = 1
_LONGEST_LINE, _MOST_HEADERS = 8192, 100
_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Server(TCPServer):
    # On Windows it would let us take a port that is in use.
    allow_reuse_address = sys.platform != "win32"


@contextmanager
def serving(port: int, render: Callable[[], str]) -> Iterator[None]:
    class Handler(StreamRequestHandler):
        timeout = _CLIENT_SECONDS

        def handle(self) -> None:
            with suppress(OSError):
                request = self.rfile.readline(_LONGEST_LINE)
                # Closing with unread headers would reset the connection.
                for _ in range(_MOST_HEADERS):
                    if not self.rfile.readline(_LONGEST_LINE).strip():
                        break
                found = request.startswith((b"GET /metrics ", b"GET /metrics?"))
                status, body = ("200 OK", render()) if found else ("404 Not Found", "")
                self.wfile.write(f"HTTP/1.0 {status}\r\nContent-Type: {_TYPE}\r\n\r\n{body}".encode())

    with _Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
