from itertools import dropwhile

from msgspec.structs import replace

from winnode.host.services import ServiceConfig
from winnode.model import command_line
from winnode.model.resource import Observation
from winnode.resources.base import Context
from winnode.resources.service import Service, ServiceUndo
from winnode.resources.system_service import Running


class DockerService(Service):
    """Restarting Docker ends its containers, so one that is installed already is only kept running.

    It becomes ours when the spec needs a restart anyway: for another release, or for a proxy. Its arguments stay.
    """

    def observe(self, context: Context) -> Observation:
        return Running(self.name).observe(context) if self._is_left_alone(context) else super().observe(context)

    def apply(self, context: Context, seen: Observation) -> None:
        if self._is_left_alone(context):
            Running(self.name).apply(context, seen)
        else:
            super().apply(context, seen)

    def _is_left_alone(self, context: Context) -> bool:
        if self.environment or context.journal.stale(self.id) or context.has_claim(ServiceUndo(self.name)):
            return False
        return context.host.services.config(self.name) is not None

    def _config(self, context: Context) -> ServiceConfig:
        claimed = context.claimed(ServiceUndo(self.name))
        found = claimed.config if claimed else context.host.services.config(self.name)
        if found is None or "--run-service" not in found.command_line:
            return super()._config(context)
        # The program's path may have spaces and no quotes.
        arguments = dropwhile(lambda word: not word.startswith("-"), command_line.split(found.command_line))
        line = command_line.join([context.resolve(self.argv)[0], *arguments])
        return replace(found, command_line=line, start=self.start)
