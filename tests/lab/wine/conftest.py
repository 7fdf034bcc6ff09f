import pytest

from tests.lab.wine.machine import Machine
from tests.lab.wine.node import Node
from tools.bundle import archive


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """The zip that `make bundle` builds."""
    return archive.build(tmp_path_factory.mktemp("dist"))


@pytest.fixture
def machine(bundle):
    """A new machine with the bundle unzipped on it, and no other Python."""
    with Machine() as new:
        new.unzip(bundle)
        yield new


@pytest.fixture(scope="session")
def shared_machine(bundle):
    """For tests that leave nothing behind."""
    with Machine() as new:
        new.unzip(bundle)
        yield new


@pytest.fixture
def node(bundle, control_plane):
    """A new machine that is ready to join the lab's cluster."""
    with Node(bundle, control_plane) as new:
        yield new
