"""The bundle replaces programs that are running as real services."""

import json

from tests.lab.wine.node import Node
from tests.support.machine import settings

OLD, NEW = "1.33.4", "1.34.3"
KUBELET = r"C:\etc\kubernetes\node\bin\kubelet.exe"
CAN_BE_WRITTEN = """
try:
    open(data, "r+b").close()
    result = True
except PermissionError:
    result = False
"""


def test_an_upgrade_replaces_running_programs(bundle, control_plane):
    with Node(bundle, control_plane, "features: [Containers]") as node:
        machine = node.machine
        node.run("join", *node.gce_files(), node.spec_file(OLD), *settings(network__podCIDR="10.64.3.0/24"))
        assert machine.python(CAN_BE_WRITTEN, KUBELET) is False

        spec = {"apiVersion": "winnode/v1", "kind": "NodeSpec", "kubernetes": node.kubernetes(NEW)}
        assert node.run("upgrade", machine.write(r"C:\inputs\new.yaml", json.dumps(spec)), "--yes")["kubernetes"] == NEW

        found = control_plane.get("node", node.name)
        assert found["status"]["nodeInfo"]["kubeletVersion"] == f"v{NEW}"
        assert node.is_ready() and not found["spec"].get("unschedulable")
        assert [machine.service_state(name) for name in ("kubelet", "kube-proxy")] == ["RUNNING"] * 2
        assert list(machine.drive.rglob("*.winnode-old-*")) == []
        assert node.run("join")["changes"] == []
        assert machine.refused_destinations == []
