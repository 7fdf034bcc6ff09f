import secrets

import pytest

from tests.kube.hosts import network_host
from winnode.kube.client import HttpCluster


@pytest.fixture
def host():
    return network_host()


@pytest.fixture
def node():
    return f"win-{secrets.token_hex(4)}"


@pytest.fixture
def api(control_plane, host, node):
    """With the node's own credential. The Node exists."""
    api = HttpCluster(host).connect(control_plane.node_credentials(node))
    api.create("/api/v1/nodes", {"metadata": {"name": node}})
    yield api
    control_plane.kubectl("delete", "node", node)
