"""Lets a private cluster's nodes find their API server by name."""

from typing import ClassVar

from winnode.model.resource import Observation, Watch
from winnode.resources import hosts_file, imds
from winnode.resources.base import Context, NodeResource, Undo
from winnode.resources.hosts_file import HOSTS, HostsFile

# How old an answer may be, and how long a new one is waited for.
_IN_THE_SERVICE = (15, 0.05)
_IN_A_RUN = (0.5, 3)


class HostsLine(NodeResource):
    kind = "hosts line"
    watch: ClassVar[Watch] = "fast"

    name: str
    metadata_url: str

    def observe(self, context: Context) -> Observation:
        tag = self._tag(context)
        tag.refresh(*(_IN_THE_SERVICE if context.repairing else _IN_A_RUN))
        found = context.host.files.read(HOSTS) or b""
        hosts = HostsFile(found)
        before, address = hosts.address(self.name), self._address(context, hosts)
        if address is None:
            return Observation("ok", note=f"{self.name} has no hosts line yet, and the service adds it: {tag.problem}")
        hosts.put(address, self.name)
        note = tag.problem and f"{self.name} keeps its hosts line: {tag.problem}"
        if hosts.is_named_by_others(self.name):
            note = f"another line of {HOSTS} names {self.name}, and may win over winnode's"
        if bytes(hosts) == found:
            return Observation("ok", note=note)
        return Observation("different" if before else "absent", f"{address} {self.name}", note=note)

    def apply(self, context: Context, seen: Observation) -> None:
        hosts = HostsFile(context.host.files.read(HOSTS) or b"")
        if address := self._address(context, hosts):
            context.claim(HostsLineUndo(hosts.adoptable(self.name)))
            context.journal.set_note(self.id, {self.name: address})
            hosts.put(address, self.name)
            hosts_file.write(context.host.files, bytes(hosts))

    def _tag(self, context: Context) -> imds.TagFollower:
        return imds.follower(context.host.http, context.host.clock, self.metadata_url)

    def _address(self, context: Context, hosts: HostsFile) -> str | None:
        last_good = (context.journal.note(self.id, dict[str, str]) or {}).get(self.name)
        return self._tag(context).address or last_good or hosts.address(self.name)


class HostsLineUndo(Undo, tag="hosts-line"):
    adopted: str | None

    @property
    def key(self) -> str:
        return "hosts line"

    def undo(self, context: Context) -> None:
        found = context.host.files.read(HOSTS) or b""
        hosts = HostsFile(found)
        hosts.release(self.adopted)
        if bytes(hosts) != found:
            hosts_file.write(context.host.files, bytes(hosts))
