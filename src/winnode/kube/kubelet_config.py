"""Makes any KubeletConfiguration a valid one for Windows and for one version."""

import copy
from collections.abc import Mapping
from typing import Any

from winnode.kube.gates import fit_gates
from winnode.model.version import Version


def field_names() -> frozenset[str]:
    return frozenset()


def fit_config(config: Mapping[str, Any], version: Version) -> tuple[dict[str, Any], list[str]]:
    fitted = copy.deepcopy(dict(config))
    reasons: dict[str, str] = {}
    if "featureGates" in fitted:
        fitted["featureGates"], reasons = fit_gates(fitted["featureGates"], version)
    fitted |= {"cgroupsPerQOS": False, "enforceNodeAllocatable": [], "resolvConf": ""}
    return fitted, [f"kubelet's feature gate {name} is left out: {reason}" for name, reason in reasons.items()]
