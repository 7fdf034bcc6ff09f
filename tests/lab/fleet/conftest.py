import pytest

from tests.support.file_server import FileServer
from tests.support.machine import Machine


@pytest.fixture
def server():
    with FileServer() as running:
        yield running


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")
