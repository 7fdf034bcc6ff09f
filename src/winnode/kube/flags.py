"""Fits the command lines of kubelet and kube-proxy to a Kubernetes version."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from winnode.kube.gates import fit_gates
from winnode.kube.lifetimes import Lifetime, lifetimes
from winnode.model.version import Version

Program = Literal["kubelet", "kube-proxy"]

_KLOG = "-26: logtostderr alsologtostderr log-dir log-file log-file-max-size stderrthreshold "
FLAGS: Mapping[Program, Mapping[str, Lifetime]] = {
    "kubelet": lifetimes(
        _KLOG
        + """-8: api-servers -15: allow-privileged
        -24: network-plugin cni-bin-dir cni-conf-dir image-pull-progress-deadline -27: container-runtime
        -30: azure-container-registry-config -31: keep-terminated-pod-volumes -34: cloud-config register-schedulable
        -35: pod-infra-container-image 10-: windows-service 20-: windows-priorityclass"""
    ),
    "kube-proxy": lifetimes(_KLOG + "10-: windows-service 14-: enable-dsr network-name source-vip"),
}


class Fitted(Struct, frozen=True):
    flags: dict[str, str]
    gates: dict[str, bool]
    dropped: list[str]  # one sentence for each thing left out or changed


def fit(program: Program, version: Version, flags: Mapping[str, str], gates: Mapping[str, bool]) -> Fitted:
    """Flag names have no leading dashes. Names that the tables do not know pass through."""
    kept, dropped = {}, []
    for name, value in flags.items():
        if absence := FLAGS[program].get(name.replace("_", "-"), Lifetime()).absence(version):
            dropped.append(f"{program}'s --{name} is left out: {absence}")
        else:
            kept[name] = value
    provider = kept.get("cloud-provider", "")
    if provider not in ("", "external") and version >= (1, 29):
        kept["cloud-provider"] = "external"
        dropped.append(f"{program}'s --cloud-provider={provider} becomes external: Kubernetes {version} lacks it")
    fitted_gates, reasons = fit_gates(gates, version)
    dropped += [f"{program}'s feature gate {name} is left out: {reason}" for name, reason in reasons.items()]
    return Fitted(kept, fitted_gates, dropped)
