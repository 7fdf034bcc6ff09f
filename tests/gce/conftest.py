import pytest

from tests.support.machine import Machine
from tests.support.metadata_server import MetadataServer


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine", features=["Containers"])


@pytest.fixture(autouse=True)
def metadata(monkeypatch):
    with MetadataServer() as server:
        monkeypatch.setenv("GCE_METADATA_HOST", server.address)
        yield server
