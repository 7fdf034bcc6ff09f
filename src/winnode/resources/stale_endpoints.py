import re
from pathlib import PureWindowsPath

from winnode.resources import hns
from winnode.resources.base import Context
from winnode.resources.boot import is_booting
from winnode.resources.service_control import state_of
from winnode.resources.upkeep import Upkeep, orphans

# Azure CNI names its endpoints otherwise, and keeps a record of them that only it may change.
_OF_A_POD = re.compile(r"([0-9a-f]{64})_.+")


class StaleEndpoints(Upkeep):
    """Each keeps an address from new pods."""

    kind = "stale endpoints"
    remedy = "delete them"

    plugins: PureWindowsPath

    def find(self, context: Context) -> dict[str, str]:
        if not (gone := orphans(context, self.client, self.plugins, _suspects(context)[0])):
            return {}
        # A plugin may have finished with one since the first look.
        owners, addresses = _suspects(context)
        return {endpoint: addresses[endpoint] for endpoint in owners if endpoint in gone}

    def clear(self, context: Context, found: list[str]) -> None:
        for endpoint in found:
            context.progress.check()
            hns.delete(context.host, "endpoints", {"ID": endpoint})


def _suspects(context: Context) -> tuple[dict[str, str], dict[str, str]]:
    """Their sandboxes and their addresses. But at boot, an attached one may be a starting pod's."""
    endpoints, owners, addresses = hns.endpoints(context.host), {}, {}
    pods_can_start = not is_booting(context) or state_of(context, "kubelet") != "stopped"
    for endpoint in endpoints:
        name = _OF_A_POD.fullmatch(endpoint.get("Name", ""))
        attached = endpoint.get("SharedContainers") or endpoint.get("Namespace")
        if name and not endpoint.get("IsRemoteEndpoint") and not (attached and pods_can_start):
            owners[endpoint["ID"]], addresses[endpoint["ID"]] = name[1], endpoint.get("IPAddress", name[0])
    return owners, addresses
