"""Serves /metrics on loopback."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

_CLIENT_SECONDS = 2
_POLL_SECONDS = 1


class _Server(TCPServer):
    # On Windows it would let us take a port that is in use.
    allow_reuse_address = sys.platform != "win32"


@contextmanager
def serving(port: int, render: Callable[[], str]) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = _CLIENT_SECONDS

        def handle(self) -> None:
            with suppress(OSError):
                super().handle()

        def do_GET(self) -> None:
            if self.path.partition("?")[0] != "/metrics":
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(render().encode())

        def log_message(self, format: str, *args: object) -> None:
            """A service has no stderr."""

    with _Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
