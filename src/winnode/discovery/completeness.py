"""Whether a spec says enough to join."""

from collections.abc import Iterator

from winnode.discovery.surroundings import Surroundings
from winnode.model.errors import InvalidInput
from winnode.spec import NodeSpec


def require_complete(spec: NodeSpec, around: Surroundings, *, before_discovery: bool) -> None:
    if problems := list(_missing(spec, around, discoverable=before_discovery and spec.cluster.kubeadm)):
        raise InvalidInput(problems)


def _missing(spec: NodeSpec, around: Surroundings, *, discoverable: bool) -> Iterator[str]:
    kubelet, cluster = spec.kubelet, spec.cluster
    if not discoverable:
        if not cluster.server:
            yield "cluster.server: missing; give a kube-env, a kubeconfig or a `kubeadm join` command"
        if not cluster.ca:
            yield "cluster.ca: missing; give a kube-env, a kubeconfig that embeds it, or a `kubeadm join` command"
        has_credential = kubelet.kubeconfig or kubelet.token or (kubelet.certificate and kubelet.key)
        if not has_credential and not around.host.files.stat(spec.paths.kubeconfig):
            yield "kubelet: no credential; set kubelet.token, kubelet.kubeconfig, or kubelet.certificate and key"
        if spec.network.plugin != "external":
            if not cluster.dns:
                yield f"cluster.dns: missing; the {spec.network.plugin} network needs it"
            if not cluster.service_subnets:
                yield f"cluster.serviceSubnets: missing; the {spec.network.plugin} network needs it"
    if spec.runs_kube_proxy and not (spec.kube_proxy.token or spec.kube_proxy.kubeconfig or kubelet.kubeconfig):
        yield "kubeProxy: no credential; set kubeProxy.token or kubeProxy.kubeconfig, or kubeProxy.enabled=false"
