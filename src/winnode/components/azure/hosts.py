from collections.abc import Iterator
from ipaddress import ip_address

from winnode.components import tags
from winnode.components.azure.takeover import TAKEN_OVER
from winnode.components.proxy import api_host
from winnode.model.resource import Edge
from winnode.resources.base import NodeResource
from winnode.resources.hosts_line import HostsLine
from winnode.resources.note import Note
from winnode.resources.routes import KeptRoutes
from winnode.spec import NodeSpec


def hosts_line(spec: NodeSpec) -> Iterator[NodeResource]:
    if not spec.azure.hosts_agent:
        return
    name = api_host(spec)
    if _is_address(name):
        yield Note(f"azure.hostsAgent has nothing to do: the API server is given as an address, {name}")
        return
    # The switch drops the route to IMDS, and the old agent would write its own line again.
    after: list[Edge] = [tags.SWITCH, KeptRoutes(), TAKEN_OVER]
    yield HostsLine(name, spec.azure.metadata_url, after=after, tags=[tags.WISHED_BY_KUBELET])


def _is_address(name: str) -> bool:
    try:
        return ip_address(name) is not None
    except ValueError:
        return False
