"""The Host Network Service's objects, in its version 1 JSON."""

import ipaddress
from typing import Any

from winnode.host import Host
from winnode.host.errors import HostError

Json = dict[str, Any]
SERVICE = "hns"
_NOT_FOUND = (0x80070490, 0x803B0001, 0x803B0002, 0x803B0008)


def networks(host: Host) -> list[Json]:
    return host.hns.call("GET", "/networks/") or []


def endpoints(host: Host) -> list[Json]:
    return host.hns.call("GET", "/endpoints/") or []


def policy_lists(host: Host) -> list[Json]:
    return host.hns.call("GET", "/policylists/") or []


def named(objects: list[Json], name: str) -> Json | None:
    return next((found for found in objects if found.get("Name", "").lower() == name.lower()), None)


def is_on(endpoint: Json, network: Json) -> bool:
    return str(endpoint.get("VirtualNetwork", "")).lower() == str(network["ID"]).lower()


def holds_a_nic(network: Json) -> bool:
    return str(network.get("Type", "")).lower() in ("l2bridge", "l2tunnel", "overlay", "transparent")


def delete(host: Host, collection: str, found: Json) -> None:
    try:
        host.hns.call("DELETE", f"/{collection}/{found['ID']}")
    except HostError as error:
        if error.code not in _NOT_FOUND:
            raise


def clear_policy_lists(host: Host) -> None:
    """kube-proxy must be stopped: it would go on believing in them."""
    for policy in policy_lists(host):
        delete(host, "policylists", policy)


def host_address(subnet: str, number: int) -> str:
    return str(ipaddress.ip_network(subnet)[number])
