import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.health.nodes import LOG, serving
from tests.support.machine import eventually, settings


@pytest.fixture
def taken(node):
    """A socket on the node's metrics port."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        node.do("join", *settings(agent__metricsPort=server.getsockname()[1]))
        yield server


def get(port, path):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode().splitlines()


def test_repairs_drift_and_a_pause_are_counted(node, taken):
    port = taken.getsockname()[1]
    taken.close()
    with serving(node, metrics=True) as service:
        service.inject("stop-kubelet")
        service.tick(after=1)
        assert "winnode_drifted_resources 1" in get(port, "/metrics")[1]
        service.tick(after=1)
        node.do("agent", "--pause", "1h")
        service.tick(after=1)
        wanted = ['winnode_repairs_total{kind="service",result="repaired"} 1', "winnode_drifted_resources 0"]
        assert {*wanted, "winnode_paused 1"} <= set(get(port, "/metrics")[1])
        assert get(port, "/")[0] == 404
    socket.create_server(("127.0.0.1", port)).close()


def test_a_port_that_is_taken_is_only_logged(node, taken):
    with serving(node, metrics=True) as service:
        service.inject("stop-kubelet")
        service.tick(after=1)
        service.tick(after=1)
        assert service.state("kubelet") == "running"
    assert node.read(LOG).count("no metrics are served") == 1


def test_an_offline_sandbox_does_not_try_the_port(node, taken):
    node.sandbox("break", "stop-kubelet")
    with node.running():
        eventually(lambda: "repaired service kubelet" in node.read(LOG))
    assert "no metrics" not in node.read(LOG)
