from pathlib import PureWindowsPath

import pytest

from tests.azure.node import ADDRESS_STATE, network_id, put, sandboxes, start_pod, starts
from tests.support.azure import AZURE_CNI_JOIN, JOINS, KUBENET_JOIN
from tests.support.machine import eventually, settings
from winnode.host.services import ServiceConfig
from winnode.sandbox.marker import placeholder

STATE = r"C:\Windows\System32\azure-vnet.json"
LOCK = f"{STATE}.lock"


@pytest.fixture
def node(machine):
    machine.do("join", *AZURE_CNI_JOIN)
    start_pod(machine)
    put(machine, STATE, ADDRESS_STATE)
    machine.do("join")
    return machine


def live(machine):
    return network_id(machine, "azure"), sandboxes(machine)


def test_a_kubelet_restart_removes_nothing(node):
    before = live(node)
    node.do("join", *settings(kubelet__args__v="4"))
    assert starts(node)["kubelet"] == 2
    assert live(node) == before and node.read(STATE) == ADDRESS_STATE.decode()


def test_a_boot_removes_state_and_locks(node):
    for lock in (LOCK, STATE.replace(".json", ".lock")):
        put(node, lock, b"4")
    node.sandbox("reboot")
    assert not [name for name in node.host.files.names(PureWindowsPath(STATE).parent) if "azure-vnet" in name]


def test_cleaning_at_boot_can_be_turned_off(machine):
    machine.do("join", *KUBENET_JOIN, *settings(azure__cleanNetworkAtBoot="false"))
    network = network_id(machine, "l2bridge")
    machine.sandbox("reboot")
    assert network_id(machine, "l2bridge") == network


@pytest.mark.parametrize("kind", ["azure-containerd", "azure-docker"])
def test_the_service_resets_corrupt_state_and_network_together(machine, kind):
    machine.do("join", *JOINS[kind])
    start_pod(machine)
    network, pods = live(machine)
    machine.sandbox("break", "corrupt-cni-state")
    with machine.running():
        eventually(lambda: live(machine)[1] not in ([], pods) and machine.show()["policyLists"])
    assert network_id(machine, "azure") != network
    assert machine.read(r"C:\ProgramData\winnode\logs\azure-vnet.json.corrupt") == "\0" * 4096


@pytest.mark.parametrize("content", [b"", b'{"Network": {', b"\xff\xfe"])
def test_other_kinds_of_corruption(node, content):
    put(node, STATE, content)
    assert "stale network azure" in node.do("join").changes
    assert node.read(STATE) is None


def test_state_that_outlives_its_network_is_removed(node):
    node.sandbox("break", "lose-network")
    assert {"stale network azure", "service kubeproxy"} <= set(node.do("join").changes)
    assert node.read(STATE) is None


def test_kube_proxy_restarts_when_the_network_is_remade(node):
    before = starts(node)
    node.sandbox("break", "lose-network")
    node.host.hns.call("POST", "/networks/", {"Name": "azure", "Type": "L2Bridge"})
    node.do("join")
    assert (starts(node)["kubeproxy"], starts(node)["kubelet"]) == (before["kubeproxy"] + 1, before["kubelet"])


def test_the_service_removes_a_dead_lock_and_nothing_else(node):
    before = live(node), starts(node)
    node.sandbox("break", "dead-cni-lock")
    with node.running():
        eventually(lambda: node.read(LOCK) is None)
    assert (live(node), starts(node)) == before


def test_what_a_running_plugin_may_hold_is_left(node):
    put(node, r"C:\plugin\azure-vnet.exe", placeholder("1.0.0"))
    node.host.services.create("plugin", ServiceConfig(r"C:\plugin\azure-vnet.exe"))
    node.host.services.start("plugin")
    put(node, STATE, b"")
    for owner in (b"", b"%d" % node.host.services.status("plugin").pid):
        put(node, LOCK, owner)
        assert "dead CNI locks" not in node.do("plan").changes
    put(node, STATE, b"")
    assert "stale network azure" not in node.do("plan").changes
    node.host.processes.kill(node.host.services.status("plugin").pid)
    put(node, LOCK, b"")
    assert {"dead CNI locks", "stale network azure"} <= set(node.do("plan").changes)
