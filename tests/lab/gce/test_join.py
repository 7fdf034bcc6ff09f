"""`join --gce` against the real control plane, with metadata and every download on loopback."""

import uuid

import pytest
import yaml

from tests.gce.given import AUTHORIZED_KEYS
from tests.support.archives import digest, tar_gz, zip_file
from tests.support.cluster_node import kube_env, spec_file
from tests.support.file_server import Fault, FileServer
from tests.support.machine import GCE, Machine, eventually
from tests.support.metadata_server import ALIAS, HANG_UP, MetadataServer
from tests.support.snapshots import states
from winnode.sandbox.marker import placeholder

DETECTOR = "node-problem-detector"
NOTICES = "C:\\Program Files\\Google\\Compute Engine\\THIRD_PARTY_NOTICES\\"
ANA, BEN = "ssh-ed25519 AAAAC3Nza1 ana@desk", "ssh-rsa AAAAB3Nza2= ben@desk"
DATED = 'ssh-rsa AAAAB3Nza3 google-ssh {{"userName":"cy@example.test","expireOn":"{}-01-01T00:00:00+0000"}}'


class Instance:
    def __init__(self, directory, cluster, files, metadata):
        self.directory, self.files, self.metadata = directory, files, metadata
        self.name, self.machine = f"gce-{uuid.uuid4().hex[:8]}", Machine(directory / "machine")
        programs = ("kubelet", "kube-proxy", "kube-log-runner", "kubectl")
        members = {f"kubernetes/node/bin/{name}.exe": placeholder(cluster.version) for name in programs}
        release = tar_gz(
            members | {"kubernetes/LICENSES/LICENSE": "ours", "kubernetes/LICENSES/vendor/a/LICENSE": "a's"}
        )
        self.env = kube_env(cluster) | {
            "NODE_BINARY_TAR_URL": files.add("kubernetes-node-windows-amd64.tar.gz", release),
            "NODE_BINARY_TAR_HASH": digest(release),
        }
        self.addons = {"gcePdTools": self.served("GetGcePdName.dll", placeholder(""))}
        config = (GCE / "inputs" / "kubelet-config").read_text()
        metadata.values = {
            "instance/name": self.name,
            ALIAS: "10.64.5.0/24",
            "instance/attributes/kubelet-config": config,
        }

    def served(self, name, content):
        return {"download": {"urls": [self.files.add(name, content)], "hash": digest(content)}}

    def run(self, verb="join", *more):
        self.metadata.values["instance/attributes/kube-env"] = yaml.safe_dump(self.env)
        spec = spec_file(self.directory / "mirrors.yaml", addons=self.addons, proxy={"ca": self.files.ca})
        return self.machine.do(verb, "--gce", spec, "--online", *more)


@pytest.fixture
def instance(tmp_path, control_plane, monkeypatch):
    with FileServer(tls=True) as files, MetadataServer() as metadata:
        monkeypatch.setenv("GCE_METADATA_HOST", metadata.address)
        made = Instance(tmp_path, control_plane, files, metadata)
        yield made
    control_plane.kubectl("delete", "node", made.name, "--ignore-not-found")


def turn_everything_on(instance):
    files, program = instance.files, placeholder("")
    monitors = [f"health-checker-{name}" for name in ("kubelet", "kubeproxy", "containerd")]
    monitors += ["defender-monitor", "system-stats-monitor", "containerd-monitor-filelog"]
    members = {f"config/windows-{name}.json": "{}" for name in monitors} | {"config/plugin/defender.ps1": "exit"}
    detector = tar_gz(members | {f"bin/{DETECTOR}.exe": program, "bin/health-checker.exe": program})
    files.add(f"{DETECTOR}/{DETECTOR}-v0.8.13-windows_amd64.tar.gz", detector)
    files.add("v1.1.0/csi-proxy.exe", program)
    files.add("v0.0.2/windows_amd64/auth-provider-gcp.exe", program)
    switches = (
        "ENABLE_CSI_PROXY",
        "WINDOWS_ENABLE_PIGZ",
        "ENABLE_NODE_LOGGING",
        "TEST_CLUSTER",
        "ENABLE_AUTH_PROVIDER_GCP",
    )
    instance.env |= dict.fromkeys(switches, "true") | {
        "CSI_PROXY_STORAGE_PATH": files.url(),
        "CSI_PROXY_VERSION": "v1.1.0",
        "AUTH_PROVIDER_GCP_STORAGE_PATH": files.url(),
        "AUTH_PROVIDER_GCP_VERSION": "v0.0.2",
        "AUTH_PROVIDER_GCP_HASH_WINDOWS_AMD64": digest(program),
        "ENABLE_NODE_PROBLEM_DETECTOR": "standalone",
        "NODE_PROBLEM_DETECTOR_RELEASE_PATH": files.url(),
        "NODE_PROBLEM_DETECTOR_VERSION": "0.8.13",
        "NODE_PROBLEM_DETECTOR_TAR_HASH": digest(detector),
    }
    instance.addons |= {
        "pigz": instance.served("pigz.zip", zip_file({"unpigz.exe": program, "pigz.exe": program})),
        "fluentBit": instance.served("td.zip", zip_file({"td-agent-bit-1.8.10-win64/bin/fluent-bit.exe": program})),
        "logExporter": instance.served("flb-exporter-v0.17.0.exe", program),
    }


def test_it_joins_with_every_add_on_through_outages_and_a_late_alias(control_plane, instance):
    metadata, machine = instance.metadata, instance.machine
    turn_everything_on(instance)
    metadata.values["project/attributes/ssh-keys"] = f"ana:{ANA}"
    metadata.misbehave("instance/attributes/kube-env", 503, HANG_UP)
    metadata.misbehave("instance/name", 429)
    metadata.misbehave("project/attributes/ssh-keys", 500, 500, 500)
    metadata.misbehave(ALIAS, 404, 404, 503, 404, HANG_UP, 404, 404)
    assert instance.run().json["degraded"] == []
    assert control_plane.kubectl("get", "nodes", instance.name, "--no-headers").split()[1] == "Ready"
    running = {name for name, state in states(machine).items() if state == "running"}
    assert {"csiproxy", DETECTOR, "fluent-bit", "flb-exporter", "sshd", "kube-proxy"} <= running
    assert machine.show()["environment"]["POD_CIDR"] == "10.64.5.0/24"
    assert machine.read(AUTHORIZED_KEYS) == f"{ANA}\n"
    assert machine.read(rf"C:\etc\kubernetes\{DETECTOR}\config\plugin\defender.ps1") == "exit"
    assert {"ours", "a's"} <= set(machine.read(NOTICES + "LICENSES_kubernetes").split())
    assert sorted(entry.name for entry in instance.files.log) == sorted(instance.files.files)
    assert not any("authorization" in entry.headers for entry in instance.files.log)
    # As the startup script does at the next boot.
    machine.sandbox("reboot")
    assert instance.run().changes == []
    assert instance.run("upgrade", "--yes").changes == []


def test_ssh_keys_follow_the_metadata_and_a_lost_add_on_only_degrades(instance):
    metadata, machine = instance.metadata, instance.machine
    instance.env["TEST_CLUSTER"] = "true"
    lines = [f"ana:{ANA}", f"cy:{DATED.format(2020)}", f"cy:{DATED.format(2999)}", BEN, f"{'x' * 21}:{BEN}"]
    metadata.values |= {"project/attributes/ssh-keys": "\r\n".join(lines), "project/attributes/sshKeys": f"ben:{BEN}"}
    instance.files.misbehave("GetGcePdName.dll", then=Fault(status=404))
    assert [each["id"] for each in instance.run().json["degraded"]] == ["package GetGcePdName"]
    keys = [ANA, BEN, DATED.format(2999)]
    assert machine.read(AUTHORIZED_KEYS).splitlines() == keys
    assert set(machine.show()["accounts"]) == {"Administrator", "ana", "ben", "cy"}
    metadata.outage = 503
    machine.do("join")
    assert machine.read(AUTHORIZED_KEYS).splitlines() == keys
    metadata.outage = None
    metadata.values |= {
        "instance/attributes/block-project-ssh-keys": "TRUE",
        "instance/attributes/ssh-keys": f"ben:{BEN}",
    }
    with machine.running():
        eventually(lambda: machine.read(AUTHORIZED_KEYS) == f"{BEN}\n")
    machine.do("reset", "--yes")
    assert machine.show()["accounts"] == ["Administrator"]
