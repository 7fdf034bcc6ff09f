import pytest

from tests.support.machine import Machine


@pytest.fixture
def machine(tmp_path, name):
    return Machine(tmp_path / "machine", name=name, features=["Containers"])


@pytest.fixture
def pasted(control_plane, tmp_path):
    path = tmp_path / "join.txt"
    path.write_text(control_plane.join_command())
    return path
