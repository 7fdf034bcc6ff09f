"""Services that NSSM wraps, as on a node that the Azure scripts built."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.host.nssm import is_wrapped, program_of
from winnode.model.resource import OK, Observation, Watch, different
from winnode.resources import service_control as control
from winnode.resources.base import Context, NodeResource, Stage
from winnode.resources.service import claim_service


class Retired(NodeResource):
    """Stops them all before any is replaced. One that restarted would run its script, which deletes every pod."""

    kind = "NSSM services"
    watch: ClassVar[Watch] = "never"
    timeout: ClassVar[str] = "network"

    names: Sequence[str]  # in the order to stop them
    runtime: str

    def observe(self, context: Context) -> Observation:
        wrapped = self._wrapped(context)
        return different(f"replace {', '.join(wrapped)}; pods keep running", cosmetic=True) if wrapped else OK

    def apply(self, context: Context, seen: Observation) -> None:
        wrapped = self._wrapped(context)
        for name in reversed(wrapped):
            claim_service(context, name, Stage.RUNTIME if name == self.runtime else Stage.SERVICES)
            control.set_start_type(context, name, "disabled")
        for name in wrapped:
            if name == self.runtime:
                _end_sparing_pods(context, name)
            else:
                control.stop(context, name)

    def _wrapped(self, context: Context) -> list[str]:
        return [name for name in (*self.names, self.runtime) if is_wrapped(context.host, name)]


def _end_sparing_pods(context: Context, service: str) -> None:
    """Asked to stop, NSSM ends its whole process tree, and the pods' shims are in that."""
    host = context.host
    if (status := host.services.status(service)) and status.pid:
        program = PureWindowsPath(program_of(host, service)[0]).name.lower()
        children = [p.pid for p in host.processes.running() if p.parent == status.pid and p.name.lower() == program]
        for pid in (status.pid, *children):
            host.processes.kill(pid)
    context.wait_for(f"{service} to end", lambda: control.state_of(context, service) == "stopped")
