"""What a platform changes in the defaults. Sources are laid over it."""

from typing import Any

# GKE's default non-masquerade ranges.
_NOT_MASQUERADED = """
    169.254.0.0/16 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24
    198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
"""

PLATFORMS: dict[str, dict[str, Any]] = {
    "gce": {
        "node": {"setNodeIP": False},
        "network": {
            "plugin": "l2bridge",
            "natExceptions": _NOT_MASQUERADED.split(),
            "keepRoutes": ["169.254.169.254/32"],
        },
        "windows": {
            "directories": [r"C:\tmp", r"C:\var\log"],
            "tcpKeepAlive": True,
            "disableUpdates": True,
            "disableDefenderReporting": True,
            "defenderExclusions": True,
            "flushDisk": True,
        },
        "paths": {
            "cni": r"C:\etc\kubernetes\cni",
            "licenses": r"C:\Program Files\Google\Compute Engine\THIRD_PARTY_NOTICES",
        },
    },
    "azure": {
        "node": {"setNodeIP": False},
        "network": {"plugin": "azure", "switchName": "ext"},
        "kubeProxy": {"serviceName": "kubeproxy", "priority": "above-normal", "args": {"v": "3"}},
        "addons": {"csiProxy": {"serviceName": "csi-proxy"}},
        "logs": {"separateErrors": True, "rotateMegabytes": 10},
        "paths": {
            "root": r"c:\k",
            "bin": r"c:\k",
            "logs": r"c:\k",
            "ca": r"c:\k\ca.crt",
            "kubeconfig": r"c:\k\config",
            "bootstrapKubeconfig": r"c:\k\bootstrap-config",
        },
    },
}
