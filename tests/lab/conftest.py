import functools
import uuid

import pytest

from tests.support.control_plane import ControlPlane
from tests.support.file_server import FileServer
from tests.support.judge import Judge

# A test's first use of a program installs it.
LAB_SECONDS = 900


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith("tests/lab/") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(LAB_SECONDS))


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """One cluster for all tests, so each test gives its nodes names of their own."""
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def judge():
    """`judge("1.34").kubelet(config, args) == []`."""
    return functools.cache(Judge)


@pytest.fixture
def name(control_plane):
    """For a Node, which is deleted afterwards."""
    chosen = f"win-{uuid.uuid4().hex[:8]}"
    yield chosen
    control_plane.kubectl("delete", "node", chosen, "--ignore-not-found")


@pytest.fixture
def server():
    with FileServer() as running:
        yield running
