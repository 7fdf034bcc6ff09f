"""The other end of the stand-in DLLs: what Wine lacks, answered by a sandbox machine."""

import socketserver
import threading
import traceback

from tests.lab.wine.substitutes.automation import Automation
from tests.lab.wine.substitutes.dacls import Dacls
from tests.lab.wine.substitutes.network import Network
from winnode.host.errors import HostError

SEPARATOR = "\x1f"
UNEXPECTED = 0x8000FFFF


class Substitutes(socketserver.ThreadingTCPServer):
    """A request names a method of one of the parts. `failures` holds the tracebacks of those that broke."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, box, locate):
        super().__init__(("127.0.0.1", 0), _Request)
        self.port = self.server_address[1]
        self.parts = Network(box), Automation(box), Dacls(locate), self
        self.outside = []
        self.failures = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def refused(self, destination):
        self.outside.append(destination)

    def close(self):
        self.shutdown()
        self.server_close()


class _Request(socketserver.StreamRequestHandler):
    def handle(self):
        verb, *arguments = self.rfile.read().decode("utf-16-le").split(SEPARATOR)
        if not verb:  # its process was ended
            return
        try:
            (method,) = [getattr(part, verb) for part in self.server.parts if hasattr(part, verb)]
            fields = [0, *(method(*arguments) or ())]
        except HostError as error:
            fields = [error.code]
        except Exception:
            self.server.failures.append(traceback.format_exc())
            fields = [UNEXPECTED]
        self.wfile.write(SEPARATOR.join(map(str, fields)).encode("utf-16-le"))
