"""The arguments of an offline join from each kind of source. Each is given a directory for its files."""

from tests.support.machine import GCE_JOIN, settings
from tests.support.shared import SHARED

KINDS = {
    "kube-env": lambda directory: GCE_JOIN,
    "kubeadm command": lambda directory: [SHARED / "samples" / "kubeadm" / "join-command-oneline.txt"],
    "JoinConfiguration": lambda directory: [SHARED / "samples" / "kubeadm" / "join-v1beta4.yaml"],
}


def next_version(version):
    """The arguments of an upgrade by one patch release."""
    minor, _, patch = version.partition("-")[0].rpartition(".")
    return settings(kubernetes__version=f"{minor}.{int(patch) + 1}", kubernetes__download="null")
