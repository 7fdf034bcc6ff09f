"""Several processes on one directory."""

import random
import subprocess
import sys
from contextlib import contextmanager

from tests.contract.waiting import until
from tests.sandbox.nodes import K, Node, machine
from winnode.host.registry import Value
from winnode.sandbox import Sandbox

KEEPER = """
with box.powered():
    print(flush=True)
    sys.stdin.read()
"""
WRITER = """
while True:
    box.host.files.write(PureWindowsPath("C:/k/secret"), b"secret", Access.PRIVATE)
    box.reboot()
    print(flush=True)
"""
PRELUDE = """
import sys
from pathlib import Path, PureWindowsPath
from winnode.host.files import Access
from winnode.sandbox import Sandbox
box = Sandbox(Path(sys.argv[1]))
"""


@contextmanager
def other_process(directory, code):
    """It is killed at the end."""
    argv = [sys.executable, "-c", PRELUDE + code, directory]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


def test_one_process_runs_the_stand_ins_and_another_takes_over(tmp_path):
    box = machine(tmp_path)
    node = Node(box)
    with other_process(tmp_path, KEEPER) as keeper, box.powered():
        node.containerd()
        until(lambda: node.state("containerd") == "running")
        keeper.kill()
        node.kubelet()
        until(lambda: node.ready())
    assert node.log("containerd").count("is serving") == 1


def test_a_kill_at_any_moment_leaves_the_machine_usable(tmp_path):
    box = machine(tmp_path)
    with box.powered():
        node = Node(box).join()
    chance = random.Random(1)
    for _ in range(3):
        with other_process(tmp_path, WRITER):
            for number in range(chance.randrange(1, 20)):
                box.host.registry.set("SOFTWARE\\Test", "n", Value("dword", number))
        node.box = Sandbox(tmp_path)
        assert node.box.host.registry.get("SOFTWARE\\Test", "n").data == number
        assert not node.box.host.files.security(K / "secret").others_read
        with node.box.powered():
            assert node.ready()["status"] == "True"
