"""The real `winnode` service repairs a node, and the bundle's status and collect tell of it."""

import socket
import zipfile
from contextlib import closing
from http.client import HTTPConnection

from tests.lab.wine.node import Node
from tests.support.machine import settings

CONFIG = r"C:\etc\kubernetes\kubelet-config.yaml"
REPORT = r"C:\inputs\report.zip"
OTHERS_READ = "from pathlib import PureWindowsPath\nresult = host.files.security(PureWindowsPath(data)).others_read"


def metrics(port):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


def test_a_stopped_service_and_a_deleted_config_are_repaired(bundle, control_plane):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Node(bundle, control_plane, "features: [Containers]") as node:
        machine = node.machine
        more = settings(network__podCIDR="10.64.3.0/24", agent__metricsPort=port, addons__gcePdTools__enabled="false")
        node.run("join", *node.gce_files(), node.spec_file(), *more)
        config, log = machine.path(CONFIG), machine.path(r"C:\ProgramData\winnode\logs\winnode.log")
        text = config.read_bytes()

        machine.run("sc", "stop", "kube-proxy")
        node.wait_for("kube-proxy's repair", lambda: "repaired service kube-proxy" in log.read_text())
        assert machine.service_state("kube-proxy") == "RUNNING"

        config.unlink()
        node.wait_for("kubelet's restart", lambda: "repaired service kubelet" in log.read_text())
        assert config.read_bytes() == text

        node.wait_for("a healthy status", lambda: machine.winnode("status").returncode == 0)
        assert f"file {CONFIG}" in [each["resource"] for each in node.run("status")["repairs"]]
        assert 'winnode_repairs_total{kind="file",result="repaired"} 1' in metrics(port)
        node.wait_for("an Event", lambda: "repaired file" in control_plane.kubectl("describe", "node", node.name))

        node.run("collect", "--output", REPORT)
        assert machine.python(OTHERS_READ, REPORT) is False
        with zipfile.ZipFile(machine.path(REPORT)) as archive:
            assert b"repaired file" in archive.read("logs/C/ProgramData/winnode/logs/winnode.log")
        assert machine.refused_destinations == []
