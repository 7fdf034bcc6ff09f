"""Services that others define: Windows' own, and those of the scripts that winnode replaces."""

from typing import ClassVar

from winnode.model.resource import OK, Observation, Watch, different
from winnode.resources import service_control as control
from winnode.resources.base import Context, NodeResource, Stage
from winnode.resources.service import claim_service


class Running(NodeResource):
    kind = "system service"
    watch: ClassVar[Watch] = "fast"

    name: str

    @property
    def subject(self) -> str:
        return self.name

    def observe(self, context: Context) -> Observation:
        status = context.host.services.status(self.name)
        if status is None:
            return Observation("unknown", f"there is no {self.name} service")
        return OK if status.state == "running" else different(status.state, cosmetic=True)

    def apply(self, context: Context, seen: Observation) -> None:
        if control.state_of(context, self.name) == "stopping":
            # Whoever is restarting it may take their time.
            context.wait_for(f"{self.name} to stop", lambda: control.state_of(context, self.name) != "stopping")
        control.start(context, self.name)


class Disabled(NodeResource):
    """Stopped and disabled, where it exists."""

    kind = "disabled service"

    name: str

    @property
    def subject(self) -> str:
        return self.name

    def observe(self, context: Context) -> Observation:
        config = context.host.services.config(self.name)
        if config is None or (config.start == "disabled" and control.state_of(context, self.name) == "stopped"):
            return OK
        return different("enabled or running")

    def apply(self, context: Context, seen: Observation) -> None:
        claim_service(context, self.name, Stage.SETTINGS)
        control.set_start_type(context, self.name, "disabled")
        control.stop(context, self.name)
