"""What lets a credential provider arrive at any time, or never, without kubelet waiting for it."""

from dataclasses import replace
from typing import ClassVar

from winnode.model.resource import Observation, Role, Watch
from winnode.resources import service_control as control
from winnode.resources.artifact import Artifact
from winnode.resources.base import Context, NodeResource
from winnode.resources.file import File
from winnode.resources.health import Healthy
from winnode.resources.service import Service


class ProviderProgram(Artifact):
    def foresee(self, context: Context) -> None:
        context.journal.assume(planned_note(self.package.name), True)


def planned_note(provider: str) -> str:
    return f"provider {provider} is planned"


class ProviderConfig(File):
    """A new file changes kubelet's flags, and that restarts it. A changed one has to ask."""

    reader: str = ""  # the id of the service

    def apply(self, context: Context, seen: Observation) -> None:
        restarts = [self.reader] if seen.state == "different" and not seen.cosmetic else []
        context.journal.mark_stale(restarts, self.id)
        super().apply(context, seen)
        # The service may have started between the mark and the write.
        context.journal.mark_stale(restarts, self.id)


class SecondLook(NodeResource):
    """Brings a service in line with what has arrived since it started."""

    kind = "late flags of"
    role: ClassVar[Role] = "fact"
    watch: ClassVar[Watch] = "never"

    service: Service
    healthy: Healthy

    @property
    def subject(self) -> str:
        return self.service.name

    def observe(self, context: Context) -> Observation:
        return self.service.observe(context)

    def apply(self, context: Context, seen: Observation) -> None:
        dependents = context.host.services.dependents(self.service.name)
        running = [name for name in dependents if control.state_of(context, name) != "stopped"]
        # The claim stays the service's own, or it would be undone along with the last provider.
        self.service.apply(replace(context, owner=self.service.id), seen)
        for name in reversed(running):
            control.start(context, name)
        if not context.repairing and not (health := self.healthy.observe(context)).is_ok:
            self.healthy.apply(context, health)
