"""What the cluster knows."""

from contextlib import suppress

from winnode.discovery.surroundings import Surroundings
from winnode.kube.api import ApiError, Credentials
from winnode.model.errors import WinnodeError
from winnode.model.version import Version
from winnode.spec import NodeSpec
from winnode.spec.scalars import seconds

_RETRY_SECONDS = 1


def from_cluster(spec: NodeSpec, around: Surroundings) -> None:
    if not spec.kubernetes.version:
        # A rerun is no upgrade, even if the control plane has had one.
        stored = around.stored.kubernetes.version if around.stored else None
        spec.kubernetes.version = stored or str(server_version(spec, around))


def first_credentials(spec: NodeSpec, around: Surroundings) -> Credentials:
    """The node's own if it has them, else those that it will bootstrap with."""
    from winnode.kube.kubeconfig import credentials_from, load_credentials

    kubelet = spec.kubelet
    if kubelet.kubeconfig:
        with suppress(OSError):  # an exec plugin that is not installed yet
            return credentials_from(around.host, kubelet.kubeconfig, spec.paths.kubeconfig.parent)
    with suppress(OSError):
        if (own := load_credentials(around.host, spec.paths.kubeconfig)) and own.server == spec.cluster.server:
            return own
    return Credentials(spec.cluster.server or "", spec.cluster.ca, kubelet.token, kubelet.certificate, kubelet.key)


def server_version(spec: NodeSpec, around: Surroundings) -> Version:
    api, clock = around.cluster.connect(first_credentials(spec, around)), around.host.clock
    deadline = clock.monotonic() + seconds(spec.timeouts.discovery)
    while True:
        try:
            return Version.parse(str((api.get("/version") or {}).get("gitVersion")))
        except (OSError, ValueError) as error:
            refused = isinstance(error, ValueError) or (isinstance(error, ApiError) and error.status in (401, 403))
            if refused or clock.monotonic() > deadline:
                raise WinnodeError(
                    "version-unknown",
                    "could not learn the cluster's version",
                    cause=str(error),
                    fix="check the server and the credential, or set kubernetes.version",
                ) from error
            around.progress.report(f"waiting for the API server: {error}")
            around.progress.pause(_RETRY_SECONDS)
