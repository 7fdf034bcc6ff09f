"""Sources as paths, texts or bytes, through to a spec or to its problems."""

from pathlib import Path

import pytest

from tests.support.shared import SHARED
from winnode.model.errors import InvalidInput
from winnode.sources import assemble, from_settings, read

KUBE_ENV = SHARED / "reference/gce/inputs/kube-env"
OLD_KUBE_ENV = SHARED / "samples/gce/kube-env-2022-v1.24.yaml"
NEW_KUBE_ENV = SHARED / "samples/gce/kube-env-newest-v1.35.yaml"
KUBELET_CONFIG = SHARED / "samples/gce/kubelet-config.yaml"
KUBECONFIG = SHARED / "reference/azure/output/config"
JOIN_COMMAND = SHARED / "samples/kubeadm/join-command-oneline.txt"
JOIN_CONFIGURATION = SHARED / "samples/kubeadm/join-v1beta4.yaml"
SAMPLES = [KUBE_ENV, OLD_KUBE_ENV, NEW_KUBE_ENV, KUBELET_CONFIG, KUBECONFIG, JOIN_COMMAND, JOIN_CONFIGURATION]

CA = (SHARED / "samples/kubeadm/ca.crt").read_text()
TOKEN = "sample.0000madeup0000aa"
PIN = "sha256:89cd51d5ee31de05ff98d1711e972fb4273f1b9bb12d334d5cee5f3108650a76"


def spec_of(*sources, settings=()):
    """The sources are called a, b, c..."""
    layers = [layer for name, source in zip("abcdef", sources, strict=False) for layer in read(name, _bytes(source))]
    return assemble(layers + from_settings(settings))


def problems_of(*sources, settings=()):
    with pytest.raises(InvalidInput) as raised:
        spec_of(*sources, settings=settings)
    return raised.value.problems


def problem_of(*sources, settings=()):
    (problem,) = problems_of(*sources, settings=settings)
    return problem


def _bytes(source):
    return source.read_bytes() if isinstance(source, Path) else source.encode() if isinstance(source, str) else source
