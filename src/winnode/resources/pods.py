"""The pods that our kubelet starts, which must end before the network under them is removed."""

from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.model.resource import OK, Observation, Role, Watch, absent
from winnode.resources.base import Context, NodeResource, Stage, Undo
from winnode.resources.runtime_client import RuntimeClient
from winnode.resources.service import ServiceUndo
from winnode.resources.service_control import state_of


class Pods(NodeResource):
    """They are ours only if no kubelet was here before us."""

    kind = "pods"
    role: ClassVar[Role] = "fact"
    watch: ClassVar[Watch] = "never"

    client: RuntimeClient
    runtime: str  # its service

    def observe(self, context: Context) -> Observation:
        settled = context.has_claim(self._undo) or context.has_claim(ServiceUndo("kubelet"))
        return OK if settled or context.host.services.config("kubelet") else absent()

    def apply(self, context: Context, seen: Observation) -> None:
        context.claim(self._undo)

    @property
    def _undo(self) -> "PodsUndo":
        return PodsUndo(self.client, self.runtime)


class PodsUndo(Undo, tag="pods"):
    client: RuntimeClient
    runtime: str

    @property
    def key(self) -> str:
        return "pods"

    @property
    def stage(self) -> Stage:
        return Stage.PODS

    def undo(self, context: Context) -> None:
        if state_of(context, self.runtime) == "running" and context.host.files.stat(
            PureWindowsPath(self.client.program)
        ):
            self.client.remove_pods(context, self.client.pods(context))
