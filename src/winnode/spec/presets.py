"""What a platform changes in the defaults. Sources are laid over it."""

from typing import Any

PLATFORMS: dict[str, dict[str, Any]] = {
    "gce": {
        "node": {"setNodeIP": False},
        "network": {"plugin": "l2bridge", "podCIDRFrom": "gce"},
        "windows": {
            "directories": [r"C:\tmp", r"C:\var\log"],
            "tcpKeepAlive": True,
            "disableUpdates": True,
            "disableDefenderReporting": True,
            "defenderExclusions": True,
            "flushDisk": True,
        },
        "paths": {"licenses": r"C:\Program Files\Google\Compute Engine\THIRD_PARTY_NOTICES"},
    },
}

# Where the HostProcess containers of Calico and flannel put their files.
KUBEADM: dict[str, Any] = {"paths": {"cni": r"C:\opt\cni\bin", "cniConfig": r"C:\etc\cni\net.d"}}


def preset(platform: str, *, kubeadm: bool) -> dict[str, Any]:
    return PLATFORMS.get(platform, KUBEADM if kubeadm else {})
