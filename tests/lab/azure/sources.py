"""The three Azure files, for the lab's cluster, and a loopback IMDS."""

import base64
import json

from tests.azure.node import edited
from tests.support.azure import AZURE_JSON

TAGS = "metadata/instance/compute/tags"


def tag(server, address):
    server.files[TAGS] = f"created:12:30;aksAPIServerIPAddress:{address}".encode()


def azure_files(cluster, name, sample):
    """By file name. The API server is named `localhost`, as a private cluster's has a name."""
    server = cluster.server.replace("127.0.0.1", "localhost")
    # As in aks-engine, the one credential of kubelet and kube-proxy is an administrator's.
    user = cluster.credentials(f"{name}-admin", "system:masters")
    changes = {
        "Kubernetes.Source.Release": cluster.version,
        "Kubernetes.Network.ClusterCidr": cluster.pod_subnet,
        "Kubernetes.Network.ServiceCidr": cluster.service_subnet,
        "Cri.Images.Pause": "registry.k8s.io/pause:3.10",
        "Csi.EnableProxy": False,
    }
    ca, certificate, key = (base64.b64encode(pem.encode()).decode() for pem in (cluster.ca, user.certificate, user.key))
    trust = {"server": server, "certificate-authority-data": ca, "tls-server-name": "kubernetes"}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": trust}],
        "users": [{"name": "lab", "user": {"client-certificate-data": certificate, "client-key-data": key}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        "current-context": "lab",
    }
    return {
        "kubeclusterconfig.json": edited(sample, changes).encode("utf-16"),
        "azure.json": AZURE_JSON.read_bytes(),
        "config": json.dumps(kubeconfig).encode(),
    }
