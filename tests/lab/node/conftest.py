import uuid

import pytest

from tests.support.file_server import FileServer
from tests.support.machine import Machine


@pytest.fixture
def server():
    with FileServer() as running:
        yield running


@pytest.fixture
def name(control_plane):
    chosen = f"node-{uuid.uuid4().hex[:8]}"
    yield chosen
    control_plane.kubectl("delete", "node", chosen, "--ignore-not-found")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")
