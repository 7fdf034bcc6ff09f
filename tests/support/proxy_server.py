"""A real HTTP proxy on loopback, which reaches nothing but loopback."""

import base64
import select
import socket
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, urlsplit

from tests.support.loopback import LoopbackServer


@dataclass(frozen=True)
class Proxied:
    method: str
    target: str  # HOST:PORT for CONNECT, else the whole address
    headers: dict  # names in lower case
    allowed: bool


class ProxyServer:
    """`url` holds the user and the password, if there is one; `address` never does."""

    def __init__(self, password=None, user="user"):
        self.log = []
        self.credential = password and "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        self._server = LoopbackServer(0, _Handler, self)
        self.port = self._server.server_address[1]
        self.address = f"http://127.0.0.1:{self.port}"
        login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if password else ""
        self.url = f"http://{login}127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.stop()

    def admit(self):
        return True


class _Handler(BaseHTTPRequestHandler):
    rbufsize = 0  # whatever follows the headers belongs to the relay

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        if upstream := self._connect(urlsplit(f"//{self.path}")):
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            self._relay(upstream)

    def do_GET(self):
        target = urlsplit(self.path)
        if upstream := self._connect(target):
            path = target._replace(scheme="", netloc="").geturl()
            kept = [f"{k}: {v}" for k, v in self.headers.items() if not k.lower().startswith(("proxy-", "connection"))]
            upstream.sendall(
                "\r\n".join([f"{self.command} {path} HTTP/1.1", *kept, "Connection: close\r\n\r\n"]).encode()
            )
            self._relay(upstream)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _connect(self, target):
        owner = self.server.owner
        headers = {name.lower(): value for name, value in self.headers.items()}
        known = not owner.credential or headers.get("proxy-authorization") == owner.credential
        local = target.hostname in ("127.0.0.1", "localhost")
        owner.log.append(Proxied(self.command, self.path, headers, known and local))
        if not (known and local):
            return self.send_error(403 if known else 407)
        try:
            return socket.create_connection(("127.0.0.1", target.port or 80))
        except OSError:
            return self.send_error(502)

    def _relay(self, upstream):
        other = {self.connection: upstream, upstream: self.connection}
        with upstream:
            while True:
                for source in select.select(list(other), [], [])[0]:
                    if not (data := source.recv(1 << 18)):
                        return
                    other[source].sendall(data)
