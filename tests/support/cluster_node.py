"""Online sandboxes for the lab's cluster, with their releases on a loopback server."""

import base64
import json
import re

import yaml

from tests.support.archives import digest, tar_gz
from tests.support.machine import GCE
from winnode.sandbox.marker import placeholder


def node_release(server, version, *, crash=False):
    """The `kubernetes` section of a spec."""
    names = ("kubelet", "kube-proxy", "kube-log-runner", "kubectl")
    crashes = {"kubelet": crash}
    archive = tar_gz({f"kubernetes/node/bin/{n}.exe": placeholder(version, crash=crashes.get(n, False)) for n in names})
    url = server.add(f"v{version}/kubernetes-node-windows-amd64.tar.gz", archive)
    return {"version": version, "download": {"urls": [url], "hash": digest(archive)}}


def spec_file(path, **sections):
    path.write_text(json.dumps({"apiVersion": "winnode/v1", "kind": "NodeSpec", **sections}))
    return path


def kube_env(cluster):
    """The reference kube-env, for this cluster, and with no add-ons and no release."""
    certificate, key = cluster.bootstrap_certificate()
    secrets = {"CA_CERT": cluster.ca, "KUBELET_CERT": certificate, "KUBELET_KEY": key}
    reference = yaml.safe_load((GCE / "inputs" / "kube-env").read_text())
    return {
        **{name: value for name, value in reference.items() if not re.search("ENABLE_|CSI_|BINARY_TAR", name)},
        **{name: base64.b64encode(text.encode()).decode() for name, text in secrets.items()},
        "KUBERNETES_MASTER_NAME": cluster.address,
        "KUBE_PROXY_TOKEN": cluster.kube_proxy_token(),
    }


def gce_sources(directory, cluster, server, name, version, **changes):
    (directory / "kube-env").write_text(yaml.safe_dump(kube_env(cluster) | changes, width=1 << 20))
    sections = {"node": {"name": name}, "network": {"podCIDR": "10.64.3.0/24"}}
    spec = spec_file(directory / "node.yaml", kubernetes=node_release(server, version), **sections)
    return [directory / "kube-env", GCE / "inputs" / "kubelet-config", spec, "--online"]
