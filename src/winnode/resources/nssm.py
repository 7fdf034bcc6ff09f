"""Services that NSSM wraps, as on a node that the Azure scripts built."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.host import Host
from winnode.host.registry import SERVICES_KEY
from winnode.model import command_line
from winnode.model.resource import OK, Observation, Watch, different
from winnode.resources import service_control as control
from winnode.resources.base import Context, NodeResource, Stage
from winnode.resources.service import claim_service


def is_wrapped(host: Host, service: str) -> bool:
    config = host.services.config(service)
    return config is not None and PureWindowsPath(command_line.split(config.command_line)[0]).stem.lower() == "nssm"


def program_of(host: Host, service: str) -> list[str]:
    """The command line of a service's own program, wrapped or not. Empty if there is no such service."""
    config = host.services.config(service)
    if config is None or not is_wrapped(host, service):
        return command_line.split(config.command_line) if config else []
    values = (
        host.registry.get(rf"{SERVICES_KEY}\{service}\Parameters", name) for name in ("Application", "AppParameters")
    )
    program, arguments = (str(value.data) if value else "" for value in values)
    return [program, *command_line.split(f"program {arguments}")[1:]]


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
