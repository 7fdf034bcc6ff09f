from collections.abc import Callable
from typing import ClassVar

from msgspec.structs import replace

from winnode.host.services import ServiceConfig
from winnode.model.errors import WinnodeError
from winnode.model.resource import OK, Observation, Watch, absent, different
from winnode.resources import service_control as control
from winnode.resources.base import Context, NodeResource
from winnode.resources.service import claim_service


class ForeignService(NodeResource):
    """Another installer's service that we configure. It keeps its command line, and restarts for what it `uses`."""

    kind = "service"
    watch: ClassVar[Watch] = "fast"

    name: str
    restart_delays_ms: tuple[int, ...] = (10_000,)
    before_start: Callable[[Context], None] = lambda context: None

    @property
    def subject(self) -> str:
        return self.name

    def observe(self, context: Context) -> Observation:
        found = context.host.services.config(self.name)
        if found is None:
            return absent()
        if (state := control.state_of(context, self.name)) not in ("running", "starting"):
            return different(state)
        if causes := context.journal.stale(self.id):
            return different(f"restart for {', '.join(causes)}")
        return OK if found == self._wanted(found) else different("start or recovery settings")

    def apply(self, context: Context, seen: Observation) -> None:
        found = context.host.services.config(self.name)
        if found is None:
            raise WinnodeError("service-missing", f"there is no {self.name} service", fix="install it, and join again")
        claim_service(context, self.name)
        context.host.services.update(self.name, self._wanted(found))
        if context.journal.stale(self.id) or control.state_of(context, self.name) not in ("running", "starting"):
            control.stop(context, self.name)
            self.before_start(context)
            context.journal.clear_stale(self.id)
        control.start(context, self.name)

    def _wanted(self, found: ServiceConfig) -> ServiceConfig:
        return replace(found, start="auto", restart_delays_ms=self.restart_delays_ms, reset_seconds=0)
