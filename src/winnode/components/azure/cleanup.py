from pathlib import PureWindowsPath

from winnode.components import tags
from winnode.components.runtime import CLIENT, runtime_client
from winnode.resources.stale_network import StaleNetwork
from winnode.resources.vnet_state import SYSTEM32
from winnode.spec import NodeSpec


def state_directory(spec: NodeSpec) -> PureWindowsPath:
    """containerd is a service of its own. Docker's shims run under our service host, which sets their directory."""
    return SYSTEM32 if spec.runtime.name == "containerd" else spec.paths.root


def stale_network(spec: NodeSpec) -> StaleNetwork:
    return StaleNetwork(
        spec.network_name,
        runtime_client(spec),
        [spec.kube_proxy.service_name, "kubelet"],
        at_boot=spec.azure.clean_network_at_boot,
        is_ours=not spec.azure.takeover,
        state=state_directory(spec) if spec.network.plugin == "azure" else None,
        needs=[tags.SWITCH, tags.RUNTIME, CLIENT],
        tags=[tags.BEFORE_KUBELET, tags.POD_NETWORK, tags.HNS_STATE],
    )
