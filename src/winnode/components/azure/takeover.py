"""Takes a node from the Azure scripts while its pods run."""

from collections.abc import Iterator

from winnode.components import tags
from winnode.components.azure.cleanup import state_directory
from winnode.components.runtime import CLIENT
from winnode.model.resource import Edge
from winnode.resources.base import NodeResource
from winnode.resources.nssm import Retired
from winnode.resources.scheduled_task import DisabledTask
from winnode.resources.system_service import Disabled
from winnode.resources.vnet_state import SYSTEM32, MovedState
from winnode.spec import NodeSpec
from winnode.spec.azure import HOSTS_AGENT

TAKEN_OVER = "taken over"
_TASKS = ("k8s-restart-job", "log-cleanup-task", "hns-remediator-task")


def takeover(spec: NodeSpec) -> Iterator[NodeResource]:
    if not spec.azure.takeover:
        return
    tasks = [DisabledTask(name) for name in _TASKS]
    names = ["kubeproxy", "kubelet", *(["csi-proxy"] if spec.addons.csi_proxy.enabled else [])]
    # All that can fail early goes first: giving the node back reruns its scripts, and they delete its pods.
    ready: list[Edge] = [
        *tasks,
        tags.KUBERNETES,
        tags.KUBELET_INPUT,
        tags.SERVICE_HOST,
        tags.SWITCH,
        tags.AGENT,
        CLIENT,
    ]
    first = [tags.RUNTIME_INPUT, tags.BEFORE_KUBELET]
    retired = Retired(names, spec.runtime.name, needs=ready, tags=first)
    yield from tasks
    yield retired
    yield Disabled(HOSTS_AGENT, needs=[retired], tags=[TAKEN_OVER])
    if spec.network.plugin == "azure":
        yield MovedState([spec.paths.root, SYSTEM32], state_directory(spec), needs=[retired], tags=first)
