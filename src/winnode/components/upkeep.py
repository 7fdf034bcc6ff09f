"""What the service clears away after HNS restarts, crashes and reboots."""

from collections.abc import Iterator

from winnode.components import tags
from winnode.components.runtime import CLIENT, runtime_client
from winnode.resources.base import NodeResource
from winnode.resources.cut_off_pods import CutOffPods
from winnode.resources.reservations import LeakedReservations
from winnode.resources.stale_endpoints import StaleEndpoints
from winnode.spec import NodeSpec


def upkeep(spec: NodeSpec) -> Iterator[NodeResource]:
    client, early = runtime_client(spec), [tags.WISHED_BY_KUBELET]
    endpoints = StaleEndpoints(client, spec.paths.cni, needs=[tags.RUNTIME], tags=early, optional=True)
    yield endpoints
    yield LeakedReservations(client, spec.paths.cni, needs=[tags.RUNTIME], after=[endpoints], tags=early, optional=True)
    yield CutOffPods(
        client, needs=[tags.RUNTIME, CLIENT], uses=[tags.HNS_STATE], after=[tags.POD_NETWORK], optional=True
    )
