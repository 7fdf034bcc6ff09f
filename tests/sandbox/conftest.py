import pytest

from tests.sandbox.nodes import Node, machine


@pytest.fixture
def box(tmp_path):
    sandbox = machine(tmp_path / "box")
    with sandbox.powered():
        yield sandbox


@pytest.fixture
def node(box):
    return Node(box)
