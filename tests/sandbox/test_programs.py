import json

import pytest

from tests.contract.waiting import until
from tests.sandbox.nodes import CONTAINERD_CONFIG, K, Node, bridge, machine
from winnode.host import errors
from winnode.sandbox.marker import placeholder

PAUSE = "registry.k8s.io/pause:3.10"


def hosted(node, *words):
    return [*node.host.system.program().command, "host", "--stdout", K / "out.log", *words]


def test_kube_proxy_is_healthy_once_its_network_exists(node):
    node.kube_proxy()
    assert node.state("kube-proxy") == "running"
    assert node.host.net.probe(10256, "/healthz") is None
    bridge(node.host)
    assert node.box.settle()
    assert node.host.net.probe(10256, "/healthz") == 200


def test_kube_proxy_is_unhealthy_with_an_unknown_token(box):
    node = Node(box, proxy_token="unknown")
    bridge(node.host)
    node.kube_proxy()
    assert node.host.net.probe(10256, "/healthz") == 503


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (CONTAINERD_CONFIG.encode("utf-16"), "failed to load TOML"),
        (b"plugins = 1", "panic"),
        (b"version = 3", "config version 3"),
        (b"version = 2\n[plugins.cri]", "invalid plugin key"),
    ],
)
def test_containerd_refuses_a_wrong_config(node, config, message):
    node.host.files.write(K / "config.toml", config)
    node.containerd()
    assert node.state("containerd") == "stopped"
    assert message in node.log("containerd")


def test_containerd_needs_the_containers_feature(tmp_path):
    box = machine(tmp_path, features=[])
    with box.powered():
        node = Node(box)
        node.containerd()
        assert node.state("containerd") == "stopped"
        assert box.host.features.enable("Containers")
        box.reboot()
        assert box.settle()
        assert node.state("containerd") == "running"


def test_crictl_pulls_through_a_running_runtime(node):
    assert node.crictl("pull", PAUSE).exit_code == 1
    node.containerd()
    assert node.crictl("inspecti", "-q", PAUSE).exit_code == 1
    assert node.crictl("--timeout", "10s", "pull", PAUSE).exit_code == 0
    assert node.crictl("inspecti", "-q", PAUSE).exit_code == 0
    assert "no match for platform" in node.crictl("pull", "registry.k8s.io/pause:3.4").stderr
    assert [each["status"] for each in json.loads(node.crictl("info").stdout)["status"]["conditions"]] == [True, True]
    assert node.box.show()["images"] == [PAUSE]


def test_a_version_comes_from_the_marker_or_else_the_spec(node):
    def version():
        return node.host.processes.run([str(K / "kubelet.exe"), "--version"], timeout=60).stdout

    node.host.files.write(K / "kubelet.exe", b"MZ" * 9000 + placeholder("1.30.1"))
    assert version() == "Kubernetes v1.30.1\n"
    node.host.files.write(K / "kubelet.exe", b"MZ" * 9000)
    assert version() == "Kubernetes v1.34.3\n"


def test_a_marker_makes_a_program_crash(node):
    node.host.files.write(K / "kubelet.exe", placeholder("1.34.3", crash=True))
    node.containerd()
    node.kubelet()
    assert node.host.services.status("kubelet").exit_code == 1
    assert "marked to crash" in node.log("kubelet")


def test_a_crashing_service_is_restarted_again_and_again(node):
    node.run("addon", K / "sdnbridge.exe", r"--config=C:\absent.json", restart_delays_ms=(10,))
    until(lambda: node.box.show()["services"]["addon"]["starts"] > 3)


def test_an_add_on_needs_the_files_that_it_is_given(node):
    flags = [f"-log_file={K / 'addon.log'}", f"--monitors={K / 'config.toml'},{K / 'absent.json'}"]
    node.run("addon", K / "sdnbridge.exe", *flags)
    assert "absent.json" in node.log("addon")
    node.write("absent.json", "{}")
    node.host.services.start("addon")
    assert node.box.settle()
    assert node.state("addon") == "running"


@pytest.mark.parametrize(
    ("host_flags", "own_flags", "outcome"),
    [
        (["--service", "runtime"], [], ("running", 0)),
        ([], ["--run-service"], ("running", 0)),
        ([], [], ("stopped", errors.SERVICE_REQUEST_TIMEOUT)),
        (["--service", "runtime"], ["--run-service"], ("stopped", 1)),
    ],
)
def test_exactly_one_process_answers_the_service_manager(node, host_flags, own_flags, outcome):
    node.run("runtime", *hosted(node, *host_flags, "--", K / "containerd.exe", *own_flags))
    status = node.host.services.status("runtime")
    assert (status.state, status.exit_code) == outcome
    assert "is serving" in node.log("out")


def test_docker_builds_and_serves_kubelet_through_cri_dockerd(node):
    node.box.preinstall({K / f"{name}.exe": "20.10.9" for name in ("dockerd", "docker", "cri-dockerd")})
    node.write("Dockerfile", "FROM mcr.microsoft.com/windows/nanoserver:ltsc2022\n")
    assert node.box.settle()
    build = [str(K / "docker.exe"), "build", "-t", "kubletwin/pause", str(K)]
    assert node.host.processes.run(build, timeout=60).exit_code == 0
    assert "kubletwin/pause:latest" in node.box.show()["images"]
    node.run("cri-dockerd", K / "cri-dockerd.exe", f"--cni-conf-dir={K / 'net'}", f"--cni-bin-dir={K}")
    node.kubelet("--container-runtime-endpoint=npipe:////./pipe/cri-dockerd")
    assert node.ready()["status"] == "True"


def test_an_unknown_command_is_recorded(node):
    assert node.host.processes.run(["cmd", "/c", "echo"], timeout=60).exit_code == 0
    assert node.box.show()["commands"] == [["cmd", "/c", "echo"]]
