"""What the CNI configs of both Azure networks share."""

from collections.abc import Sequence
from ipaddress import ip_network
from typing import Any

from winnode.components.cni import endpoint_policy
from winnode.spec import NodeSpec


def nat_exceptions(spec: NodeSpec, family: int = 4) -> list[str]:
    """Only the broadest range of each address: Server 2019 keeps one of them, and not always that."""
    given = (*spec.cluster.pod_subnets, spec.network.master_subnet, *spec.network.nat_exceptions)
    networks = [network for each in given if each and (network := ip_network(each)).version == family]
    broadest = {each.network_address: each for each in sorted(networks, key=lambda each: -each.prefixlen)}
    return [str(each) for each in dict.fromkeys(broadest[each.network_address] for each in networks)]


def search_list(spec: NodeSpec) -> list[str]:
    return spec.network.dns_search or [f"svc.{spec.domain}"]


def v1_outbound_nat(exceptions: Sequence[str]) -> dict[str, Any]:
    return endpoint_policy({"Type": "OutBoundNAT", "ExceptionList": exceptions})


def v1_route(destination: str) -> dict[str, Any]:
    return endpoint_policy({"Type": "ROUTE", "DestinationPrefix": destination, "NeedEncap": True})
