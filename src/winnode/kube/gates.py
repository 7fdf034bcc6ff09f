"""Fits feature gates to a version. A program refuses to start on a gate that it lacks or has locked."""

from collections.abc import Mapping

from winnode.kube.lifetimes import Lifetime, lifetimes
from winnode.model.version import Version

_GATES = lifetimes("13-30: KubeletPodResources  14-: WinDSR WinOverlay  32-: WindowsGracefulNodeShutdown")
_LOCKED_ON = lifetimes("28-: KubeletPodResources  34-: WinDSR WinOverlay")


def fit_gates(gates: Mapping[str, bool], version: Version) -> tuple[dict[str, bool], dict[str, str]]:
    """The gates to keep, and the reason for dropping each of the others."""
    reasons = {name: reason for name, value in gates.items() if (reason := _refusal(name, value, version))}
    return {name: value for name, value in gates.items() if name not in reasons}, reasons


def _refusal(name: str, value: bool, version: Version) -> str | None:
    if absence := _GATES.get(name, Lifetime()).absence(version):
        return absence
    if not value and name in _LOCKED_ON and not _LOCKED_ON[name].absence(version):
        return f"it is locked to true since Kubernetes 1.{_LOCKED_ON[name].since}"
    return None
