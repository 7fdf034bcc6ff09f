import errno
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sandbox.nodes import K
from winnode.host.errors import HostError
from winnode.sandbox.interruptions import ProcessStopped, interrupt


def work(files):
    with files.open(K / "a", "wb") as stream:
        stream.write(b"kept")
        files.flush(stream)
        stream.write(b"lost")
    files.move(K / "a", K / "b")
    files.write(K / "c", b"c")


def test_only_winnodes_own_changes_count(node):
    with interrupt(node.box.directory) as seen:
        node.containerd()
        node.crictl("info")
        node.host.files.read(K / "config.toml")
        node.host.hns.call("GET", "/networks/")
    assert seen.calls == ["services.create containerd", "services.start containerd"]


@pytest.mark.parametrize(("kind", "content"), [("stop", b"keptlost"), ("power-cut", b"kept\0\0\0\0")])
def test_a_stopped_process_does_nothing_more(node, kind, content):
    files, boot = node.host.files, node.host.system.boot_id()
    with interrupt(node.box.directory, 6, kind):
        with pytest.raises(ProcessStopped):
            work(files)
        with pytest.raises(ProcessStopped):
            files.read(K / "b")
    assert (files.read(K / "b"), files.read(K / "c")) == (content, None)
    assert (node.host.system.boot_id() != boot) == (kind == "power-cut")


def test_an_error_strikes_once(node):
    with interrupt(node.box.directory, 1, "error"):
        with pytest.raises(HostError):
            work(node.host.files)
        work(node.host.files)
    assert node.host.files.read(K / "c") == b"c"


def test_a_full_disk_stays_full(node):
    with interrupt(node.box.directory, 2, "disk-full"):
        for _ in range(2):
            with pytest.raises(OSError) as failure:
                work(node.host.files)
            assert failure.value.errno == errno.ENOSPC
        assert node.host.files.free_space(K) == 0
        node.host.files.remove(K / "a")


def test_a_hang_holds_up_one_call(node):
    with ThreadPoolExecutor(1) as pool:
        with interrupt(node.box.directory, 1, "hang") as hang:
            hung = pool.submit(work, node.host.files)
            assert hang.struck.wait(60)
            work(node.host.files)
            assert not hung.done()
        with pytest.raises(TimeoutError):
            hung.result()
