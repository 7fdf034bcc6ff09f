import pytest

from tests.support.file_server import FileServer
from tests.support.machine import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine", features=["Containers"])


@pytest.fixture
def server():
    with FileServer() as files:
        yield files
