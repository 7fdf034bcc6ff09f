"""A loopback file server that can be slow, and can misbehave.

    with FileServer(tls=True, rate=25e6) as server:
        url = server.add("node.tar.gz", data, checksum=".sha512")
        server.misbehave("node.tar.gz", Fault(status=503), Fault(truncate=1000))

As a process it serves a directory, prints its address, and ends when its standard input does:

    python -m tests.support.file_server DIR --rate 25e6 --total-rate 100e6 --latency 0.03
"""

import argparse
import hashlib
import io
import re
import ssl
import sys
import threading
import time
import zlib
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.support.loopback import LoopbackServer

_CHUNK = 1 << 18


@dataclass(frozen=True)
class Fault:
    """What goes wrong with one request. `Fault()` lets it pass."""

    status: int | None = None  # answer this, with no file
    headers: dict = field(default_factory=dict)  # added or replaced; None leaves one out
    redirect: str | None = None
    silent: bool = False  # never answer
    stall: int | None = None  # go quiet after this many bytes
    truncate: int | None = None  # hang up after this many bytes
    drip: float | None = None  # seconds between single bytes
    length_error: int = 0  # added to Content-Length
    replace: bytes | None = None  # the file's content from this request on
    call: Callable[[], object] | None = None  # runs first, as `server.restart` might


@dataclass
class Logged:
    name: str
    query: str
    headers: dict  # names in lower case
    time: float
    status: int = 0
    sent: int = 0


class _Pace:
    def __init__(self, rate):
        self._rate, self._free, self._lock = rate, 0.0, threading.Lock()

    def due(self, count):
        """When `count` more bytes have had their time. A few milliseconds of oversleeping are made up for."""
        if not self._rate:
            return 0.0
        with self._lock:
            self._free = max(self._free, time.monotonic() - 0.01) + count / self._rate
            return self._free


class FileServer:
    """`files` maps names to bytes or to a `Path`. Rates are bytes a second. With `tls`, trust the PEM text `ca`."""

    def __init__(self, files=None, *, tls=False, ranges=True, etags=True, rate=0, total_rate=0, latency=0.0, port=0):
        self.files, self.ranges, self.etags, self.rate, self.latency = dict(files or {}), ranges, etags, rate, latency
        self.link = _Pace(total_rate)
        self.log = []
        self.connections = 0
        self.dropped_handshakes = 0  # hang up on this many new connections
        self.port, self.ca, self.context = port, None, None
        self._faults, self._lasting, self._tags = defaultdict(deque), {}, {}
        self._lock = threading.Lock()
        if tls:
            import trustme

            authority = trustme.CA()
            self.ca = authority.cert_pem.bytes().decode()
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1", "localhost").configure_cert(self.context)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._server = LoopbackServer(self.port, _Handler, self, self.context)
        self.port = self._server.server_address[1]

    def stop(self):
        self._server.stop()

    def restart(self):
        self.stop()
        self.start()

    def url(self, name=""):
        return f"{'https' if self.ca else 'http'}://127.0.0.1:{self.port}/{name}"

    def add(self, name, content, checksum=None):
        """Returns the address. `checksum` is the suffix of a checksum file to serve too, such as `.sha256sum`."""
        self.files[name] = content
        if checksum:
            with _open(content) as stream:
                digest = hashlib.file_digest(stream, re.search(r"sha\d+", checksum)[0]).hexdigest()
            self.files[name + checksum] = f"{digest}  {name.rpartition('/')[2]}\n".encode()
        return self.url(name)

    def misbehave(self, name, *faults, then=None):
        """One fault for each of the next requests for `name`, and `then` for all later ones."""
        self._faults[name], self._lasting[name] = deque(faults), then

    def requests(self, name):
        return [entry for entry in self.log if entry.name == name]

    def admit(self):
        with self._lock:
            self.connections += 1
            self.dropped_handshakes, dropped = max(0, self.dropped_handshakes - 1), self.dropped_handshakes
        return not dropped

    def take(self, entry):
        with self._lock:
            self.log.append(entry)
            faults = self._faults[entry.name]
            fault = faults.popleft() if faults else self._lasting.get(entry.name) or Fault()
            if fault.replace is not None:
                self.files[entry.name] = fault.replace
            return fault, self.files.get(entry.name)

    def tag(self, content):
        if isinstance(content, Path):
            return f'"{content.stat().st_mtime_ns:x}"'
        if content not in self._tags:
            self._tags[content] = f'"{zlib.crc32(content):x}"'
        return self._tags[content]


def _open(content):
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        owner, address = self.server.owner, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.entry = Logged(unquote(address.path[1:]), address.query, headers, time.monotonic())
        self.fault, content = owner.take(self.entry)
        if self.fault.call:
            self.fault.call()
        if self.server.stopping.wait(None if self.fault.silent else owner.latency):
            self.close_connection = True
        elif self.fault.redirect:
            self._begin(self.fault.status or 302, {"Location": self.fault.redirect})
        elif self.fault.status or content is None:
            self._begin(self.fault.status or 404, {})
        else:
            with _open(content) as stream:
                self._serve(stream, {"ETag": owner.tag(content)} if owner.etags else {})

    def _begin(self, status, headers):
        self.entry.status = status
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | headers | self.fault.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def _serve(self, stream, headers):
        size = stream.seek(0, io.SEEK_END)
        start, end, status = 0, size, 200
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if asked and self.server.owner.ranges:
            start, end, status = int(asked[1]), min(size, int(asked[2] or size) + 1), 206
            if start >= size:
                self._begin(416, {"Content-Range": f"bytes */{size}"})
                return
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        fault = self.fault
        self._begin(status, headers | {"Content-Length": end - start + fault.length_error})
        early = fault.stall if fault.stall is not None else fault.truncate
        self._send(stream, start, end if early is None else min(end, start + early))
        if fault.stall is not None:
            self.server.stopping.wait()
        if early is not None or fault.length_error or "Content-Length" in fault.headers:
            self.close_connection = True

    def _send(self, stream, offset, end):
        owner, drip = self.server.owner, self.fault.drip
        paces = (_Pace(1 / drip if drip else owner.rate), owner.link)
        step = 1 if drip else int(min(_CHUNK, owner.rate / 50 or _CHUNK)) or 1
        while offset < end:
            count = min(step, end - offset)
            if (wait := max(pace.due(count) for pace in paces) - time.monotonic()) > 0:
                time.sleep(wait)
            self.entry.sent += count
            stream.seek(offset)
            if isinstance(stream, io.BytesIO) or owner.ca:
                self.connection.sendall(stream.read(count))
            else:
                self.connection.sendfile(stream, offset, count)
            offset += count


def main():
    parser = argparse.ArgumentParser(description="Serves a directory on loopback until standard input ends.")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--no-ranges", dest="ranges", action="store_false")
    parser.add_argument("--ca-file", type=Path, help="serve HTTPS, and write the CA to trust here")
    for option in ("--rate", "--total-rate", "--latency"):
        parser.add_argument(option, type=float, default=0)
    options = vars(parser.parse_args())
    root, ca_file = options.pop("directory"), options.pop("ca_file")
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    with FileServer(files, tls=bool(ca_file), **options) as server:
        if ca_file:
            ca_file.write_text(server.ca)
        print(server.url(), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
