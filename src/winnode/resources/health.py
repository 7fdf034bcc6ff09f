"""Whether a service is well, as far as this machine can tell."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.model.resource import OK, Observation, Role, Watch, absent
from winnode.resources import service_control as control
from winnode.resources.base import Context, NodeResource


class Healthy(NodeResource):
    """kubelet reads as running before it has initialised, so its own answer is what counts."""

    kind = "healthy"
    role: ClassVar[Role] = "condition"
    watch: ClassVar[Watch] = "never"
    timeout: ClassVar[str] = "ready"

    service: str
    port: int = 0  # of /healthz; with none, running is enough
    logs: Sequence[PureWindowsPath] = ()

    @property
    def subject(self) -> str:
        return self.service

    def observe(self, context: Context) -> Observation:
        if (state := control.state_of(context, self.service)) != "running":
            return absent(f"the service is {state}")
        status = context.host.net.probe(self.port, "/healthz") if self.port else 200
        return OK if status == 200 else absent(f"its health check {f'answers {status}' if status else 'is not up'}")

    def apply(self, context: Context, seen: Observation) -> None:
        def is_healthy() -> bool:
            if control.is_running(context, self.service, self.logs) and not (now := self.observe(context)).is_ok:
                raise OSError(
                    "\n".join([now.detail, *(t for log in self.logs for t in control.log_tail(context, log))])
                )
            return control.state_of(context, self.service) == "running"

        context.wait_for(f"{self.service} to be healthy", is_healthy, fix=f"see {self.logs[0]}" if self.logs else "")
