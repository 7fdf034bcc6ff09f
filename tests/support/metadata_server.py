"""GCE's metadata server, on loopback.

    with MetadataServer({"instance/name": "win-1"}) as server:
        os.environ["GCE_METADATA_HOST"] = server.address
        server.misbehave("instance/name", 503, HANG_UP, 404)

As a process it serves a JSON object of paths and values, prints its address, and ends when its standard input does:

    python -m tests.support.metadata_server FILE
"""

import json
import sys
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.loopback import LoopbackServer

ALIAS = "instance/network-interfaces/0/ip-aliases/0"
HANG_UP = 0


class MetadataServer:
    """`values` maps paths under /computeMetadata/v1/ to text or bytes. `log` holds each path that was asked for."""

    def __init__(self, values=None):
        self.values, self.log = dict(values or {}), []
        self.outage = None  # a status for every request
        self._faults = defaultdict(deque)
        self._server = LoopbackServer(0, _Handler, self)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop()

    def misbehave(self, path, *statuses):
        """One for each of the next requests for `path`."""
        self._faults[path].extend(statuses)

    def admit(self):
        return True

    def answer(self, path):
        self.log.append(path)
        if self.outage is not None:
            return self.outage, b""
        if self._faults[path]:
            return self._faults[path].popleft(), b""
        if (value := self.values.get(path)) is None:
            return 404, b"not found"
        return 200, value.encode() if isinstance(value, str) else value


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        status, body = 403, b"the Metadata-Flavor header is missing"
        if self.headers["Metadata-Flavor"] == "Google":
            status, body = self.server.owner.answer(self.path.removeprefix("/computeMetadata/v1/"))
        if status == HANG_UP:
            self.close_connection = True
            return
        self.send_response(status)
        self.send_header("Metadata-Flavor", "Google")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with MetadataServer(json.loads(Path(sys.argv[1]).read_text())) as running:
        print(running.address, flush=True)
        sys.stdin.read()
