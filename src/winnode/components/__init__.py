"""One pure module per subject, each turning a NodeSpec into resources."""

from winnode.components import addons, azure, company
from winnode.components.agent import agent
from winnode.components.containerd import containerd, crictl
from winnode.components.credentials import credentials
from winnode.components.firewall import firewall
from winnode.components.hooks import hooks
from winnode.components.host_network import host_network, pod_cidr
from winnode.components.kube_proxy import kube_proxy
from winnode.components.kubelet import kubelet
from winnode.components.kubernetes import kubernetes
from winnode.components.l2bridge import l2bridge
from winnode.components.machine import directories, environment, features
from winnode.components.runtime import images
from winnode.components.upkeep import upkeep
from winnode.resources.base import Component

# The order is only that of a plan's lines; edges decide what waits for what.
COMPONENTS: list[Component] = [
    hooks,
    features,
    agent,
    directories,
    environment,
    firewall,
    containerd,
    crictl,
    images,
    kubernetes,
    credentials,
    host_network,
    pod_cidr,
    l2bridge,
    *azure.COMPONENTS,
    *company.COMPONENTS,
    kubelet,
    kube_proxy,
    upkeep,
    *addons.COMPONENTS,
]
