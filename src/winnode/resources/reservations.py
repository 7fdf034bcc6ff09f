"""The host-local plugin's addresses: one file for each, named by the address, that holds its sandbox's id."""

import re
from pathlib import PureWindowsPath

from winnode.host import Host
from winnode.resources import hns
from winnode.resources.base import Context
from winnode.resources.upkeep import Upkeep, orphans

_STORE = PureWindowsPath(r"C:\var\lib\cni\networks")
_ADDRESS = re.compile(r"[0-9.]+|[0-9a-f]*_[0-9a-f_]*")
# kube-proxy's source VIP is reserved under a made-up id, so this spares it.
_SANDBOX = re.compile(rb"[0-9a-f]{64}\b")


def reservations(host: Host) -> list[PureWindowsPath]:
    files = host.files
    networks = [_STORE / name for name in files.names(_STORE)]
    return [
        network / name
        for network in networks
        if (info := files.stat(network)) and info.is_directory and not info.is_link
        for name in files.names(network)
        if _ADDRESS.fullmatch(name)
    ]


class LeakedReservations(Upkeep):
    kind = "leaked addresses"
    remedy = "release them"

    plugins: PureWindowsPath

    def find(self, context: Context) -> dict[str, str]:
        if not (gone := orphans(context, self.client, self.plugins, before := _suspects(context.host))):
            return {}
        # A plugin may have finished with one since the first look.
        now = _suspects(context.host)
        return {path: PureWindowsPath(path).name for path in now if path in gone and now[path] == before[path]}

    def clear(self, context: Context, found: list[str]) -> None:
        for path in found:
            context.host.files.remove(PureWindowsPath(path))


def _suspects(host: Host) -> dict[str, str]:
    """The reservations of sandboxes that no endpoint uses."""
    if not (reserved := reservations(host)):
        return {}
    used = {endpoint.get(key) for endpoint in hns.endpoints(host) for key in ("IPAddress", "IPv6Address")}
    unused = [path for path in reserved if path.name.replace("_", ":") not in used]
    return {str(path): owner[0].decode() for path in unused if (owner := _SANDBOX.match(host.files.read(path) or b""))}
