import pytest

from tests.support.machine import GCE_JOIN, Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine", features=["Containers"])


@pytest.fixture
def joined(machine):
    machine.do("join", *GCE_JOIN)
    return machine
