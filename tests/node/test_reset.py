from pathlib import PureWindowsPath

import pytest

from tests.support.kinds import JOIN_CONFIGURATION, KINDS
from tests.support.machine import GCE_JOIN, Machine
from tests.support.snapshots import files_but_logs, settings_of, states
from winnode.host.files import Access
from winnode.host.network import FirewallRule
from winnode.host.registry import ENVIRONMENT_KEY, Value


def as_it_is(machine):
    return settings_of(machine), files_but_logs(machine)


@pytest.mark.parametrize("sources", [*KINDS.values(), [JOIN_CONFIGURATION]], ids=[*KINDS, "JoinConfiguration"])
def test_join_then_reset_leaves_the_machine_as_it_was(machine, sources):
    machine.do("plan", *sources)
    settings, files = as_it_is(machine)
    name = machine.do("join", *sources).json["node"]
    machine.sandbox("reboot")
    assert f"kubectl delete node {name}" in machine.do("reset", "--yes").json["awaited"][0]
    assert settings_of(machine) == settings
    after = files_but_logs(machine)
    assert after == {name: found for name, found in files.items() if found[0] is not None or name in after}
    assert set(files) <= set(machine.files())
    assert machine.do("reset", "--yes").changes == []
    machine.do("join", *sources, "--set", "node.replace=true")


def test_what_was_overwritten_comes_back_and_what_came_later_stays(machine):
    host, config = machine.host, PureWindowsPath(r"C:\Program Files\containerd\config.toml")
    host.files.make_directory(config.parent)
    host.files.write(config, b"# mine\r\n", Access.PRIVATE)
    host.registry.set(ENVIRONMENT_KEY, "K8S_DIR", Value("expandable", r"%SystemDrive%\mine"))
    host.firewall.put(FirewallRule("winnode kubelet", "udp", "1"))
    path = host.registry.get(ENVIRONMENT_KEY, "Path").data
    machine.do("join", *GCE_JOIN)
    host.files.write(PureWindowsPath(r"C:\etc\kubernetes\manifests\pod.yaml"), b"later")
    host.registry.set(
        ENVIRONMENT_KEY, "Path", Value("expandable", host.registry.get(ENVIRONMENT_KEY, "Path").data + r";C:\later")
    )
    machine.do("reset", "--yes")
    assert machine.read(config) == "# mine\r\n"
    assert host.files.security(config).satisfies(Access.PRIVATE)
    assert host.registry.get(ENVIRONMENT_KEY, "K8S_DIR") == Value("expandable", r"%SystemDrive%\mine")
    assert host.firewall.rule("winnode kubelet") == FirewallRule("winnode kubelet", "udp", "1")
    assert host.registry.get(ENVIRONMENT_KEY, "Path").data == path + r";C:\later"
    assert machine.read(r"C:\etc\kubernetes\manifests\pod.yaml") == "later"


def test_a_half_built_node_is_reset(tmp_path):
    machine = Machine(tmp_path, features=["Containers"], crashing={"kubelet": "1.24.0"})
    machine.do("plan", *GCE_JOIN)
    before = settings_of(machine)
    assert machine.attempt("join", *GCE_JOIN).code == 1
    machine.do("reset", "--yes")
    assert settings_of(machine) == before


def test_it_asks_first(joined):
    assert joined.attempt("reset").error == "not-confirmed"
    assert states(joined)["kubelet"] == "running"
