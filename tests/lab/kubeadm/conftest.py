import uuid

import pytest

from tests.support.file_server import FileServer
from tests.support.machine import Machine


@pytest.fixture
def name(control_plane):
    name = f"win-{uuid.uuid4().hex[:8]}"
    yield name
    control_plane.kubectl("delete", "node", name, "--ignore-not-found")


@pytest.fixture
def machine(tmp_path, name):
    return Machine(tmp_path / "machine", name=name, features=["Containers"])


@pytest.fixture
def server():
    with FileServer() as files:
        yield files


@pytest.fixture
def pasted(control_plane, tmp_path):
    path = tmp_path / "join.txt"
    path.write_text(control_plane.join_command())
    return path
