"""What the loopback servers share: a thread for each connection, and a stop that cuts them all."""

import socket
import socketserver
import sys
import threading
from contextlib import suppress


class LoopbackServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port, handler, owner, context=None):
        super().__init__(("127.0.0.1", port), handler)
        self.owner, self.context = owner, context
        self.stopping = threading.Event()
        self._open = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self.owner.admit():
            return
        if self.context:
            request = self.context.wrap_socket(request, server_side=True)
        self._open.add(request)
        try:
            if not self.stopping.is_set():
                super().finish_request(request, client_address)
        finally:
            self._open.discard(request)
            request.close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def cut(self):
        for connection in self._open.copy():
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()
        self.cut()
