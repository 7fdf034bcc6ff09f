from contextlib import ExitStack

import pytest

from tests.fetch.node import Node
from tests.support.file_server import FileServer


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "machine")


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(FileServer(**options))


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def secure(serve):
    return serve(tls=True)
