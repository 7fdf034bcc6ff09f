"""An HTTPS server on loopback that gives a list of replies in turn, and repeats the last."""

import json
import ssl
from http.server import BaseHTTPRequestHandler

from tests.support.authority import Authority
from tests.support.loopback import LoopbackServer
from winnode.kube.api import Credentials

TOKEN = "abcdef.0123456789abcdef"


class ScriptedServer:
    def __init__(self, folder, replies, authority=None):
        self.authority = authority or Authority()
        self.replies, self.seen = list(replies), []
        (folder / "server.pem").write_text("".join(self.authority.issue("server", serving=True)))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem")
        self._server = LoopbackServer(0, _Handler, self, context)
        self.url = f"https://127.0.0.1:{self._server.server_address[1]}"
        self.credentials = Credentials(self.url, self.authority.certificate, TOKEN)
        self.stop = self._server.stop

    def admit(self):
        return True


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        owner = self.server.owner
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        owner.seen.append((self.command, self.path, self.headers.get("Authorization")))
        (owner.replies.pop(0) if len(owner.replies) > 1 else owner.replies[0])(self)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def reply(body, status=200, headers=None, *, missing=0):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()

    def send(handler):
        handler.send_response(status)
        for name, value in {"Content-Length": len(data) + missing, **(headers or {})}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)

    return send


def stall(handler):
    handler.server.stopping.wait()


def hang_up(handler):
    """As a server that restarts does."""


def drip(start):
    def send(handler):
        handler.wfile.write(start)
        while not handler.server.stopping.wait(0.02):
            handler.wfile.write(b" ")

    return send


DRIP_HEADERS = drip(b"HTTP/1.1 200 OK\r\nServer:")
DRIP_BODY = drip(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
