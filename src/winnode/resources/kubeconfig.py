"""The little that winnode does to kubeconfigs once kubelet has used them."""

import re
from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.host.files import Access
from winnode.model.resource import OK, Observation, Watch, different
from winnode.resources.base import Context, NodeResource
from winnode.resources.file import File
from winnode.resources.replacing import claim_file

_SERVER = re.compile(rb"^ *server: *(\S+)", re.MULTILINE)


class KubeconfigServer(NodeResource):
    """kubelet writes its own kubeconfig once, so it would never learn that the API server has moved."""

    kind = "server in"

    path: PureWindowsPath
    server: str

    @property
    def subject(self) -> str:
        return str(self.path)

    def observe(self, context: Context) -> Observation:
        found = _SERVER.search(context.host.files.read(self.path) or b"")
        if not found or found[1].strip(b"\"'") == self.server.encode():
            return OK
        return different(f"{found[1].decode(errors='replace')} becomes {self.server}")

    def apply(self, context: Context, seen: Observation) -> None:
        data = context.host.files.read(self.path) or b""
        if found := _SERVER.search(data):
            claim_file(context, self.path)
            changed = data[: found.start(1)] + self.server.encode() + data[found.end(1) :]
            context.host.files.write(self.path, changed, Access.PRIVATE)


class Spent(NodeResource):
    """Deletes a file that was needed earlier in the same run, such as one that holds a bootstrap token."""

    kind = "spent"
    watch: ClassVar[Watch] = "never"

    file: File

    @property
    def subject(self) -> str:
        return self.file.subject

    def observe(self, context: Context) -> Observation:
        spent = context.resolve(self.file.content) is None and context.host.files.stat(self.file.path)
        return different("no longer needed") if spent else OK

    def apply(self, context: Context, seen: Observation) -> None:
        context.host.files.remove(self.file.path)
