import pytest

from tests.kube.hosts import network_host
from tests.kube.scripted_server import ScriptedServer


@pytest.fixture
def host():
    return network_host()


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*replies, authority=None):
        servers.append(ScriptedServer(tmp_path, replies, authority))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
