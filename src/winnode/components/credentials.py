"""The CA, and the credentials with which kubelet starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath

from winnode.components import tags
from winnode.host import Host
from winnode.host.files import Access
from winnode.kube.certificates import expiry
from winnode.kube.kubeconfig import render
from winnode.resources.base import Context, NodeResource
from winnode.resources.file import File, Produced
from winnode.resources.kubeconfig import KubeconfigServer, Spent
from winnode.spec import NodeSpec


def credentials(spec: NodeSpec) -> Iterator[NodeResource]:
    paths, kubelet = spec.paths, spec.kubelet
    yield File(paths.ca, spec.cluster.ca, tags=[tags.KUBELET_INPUT])
    if kubelet.kubeconfig:
        yield File(paths.kubeconfig, kubelet.kubeconfig, Access.PRIVATE, tags=[tags.KUBELET_INPUT])
        return
    yield from _bootstrap(spec)
    for path in (paths.kubeconfig, _own_certificate(spec)):
        yield Produced(path, tags=[tags.BEFORE_KUBELET])
    yield KubeconfigServer(paths.kubeconfig, spec.cluster.server or "", tags=[tags.KUBELET_INPUT])


def has_own_certificate(spec: NodeSpec, host: Host) -> bool:
    return bool(host.files.stat(spec.paths.kubeconfig) and host.files.stat(_own_certificate(spec)))


def _has_valid_certificate(spec: NodeSpec, host: Host) -> bool:
    """A node that was off until its certificate ended bootstraps again, when it is given a token."""
    if not has_own_certificate(spec, host):
        return False
    with suppress(OSError):
        return expiry(host.files.read(_own_certificate(spec)) or b"") > host.clock.now()
    return True


def _own_certificate(spec: NodeSpec) -> PureWindowsPath:
    return spec.paths.pki / "kubelet-client-current.pem"


def _bootstrap(spec: NodeSpec) -> Iterator[NodeResource]:
    paths, kubelet, server = spec.paths, spec.kubelet, spec.cluster.server or ""
    if kubelet.certificate and not kubelet.token:
        certificate, key = paths.pki / "kubelet.crt", paths.pki / "kubelet.key"
        text = render(server, "kubelet", ca=paths.ca, certificate=certificate, key=key)
        for path, content in (
            (certificate, kubelet.certificate),
            (key, kubelet.key),
            (paths.bootstrap_kubeconfig, text),
        ):
            yield File(path, content, Access.PRIVATE, tags=[tags.KUBELET_INPUT])
        return

    def while_needed(context: Context) -> str | None:
        needed = kubelet.token and not _has_valid_certificate(spec, context.host)
        return render(server, "kubelet", ca=paths.ca, token=kubelet.token) if needed else None

    bootstrap = File(paths.bootstrap_kubeconfig, while_needed, Access.PRIVATE, tags=[tags.KUBELET_INPUT])
    yield bootstrap
    yield Spent(bootstrap, needs=[tags.JOINED])
