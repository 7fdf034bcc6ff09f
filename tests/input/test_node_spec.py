"""Typing, merging and `--set`."""

from pathlib import PureWindowsPath

import pytest

from tests.input.given import KUBE_ENV, KUBELET_CONFIG, SAMPLES, spec_of
from winnode.spec import NodeSpec


def test_no_source_gives_the_defaults():
    assert spec_of() == NodeSpec()


def test_the_key_decides_the_type():
    spec = spec_of("NODE: {Name: NO, labels: {a: 1.20, b: no, c: 010, d: }, replace: Yes}\nlogs: {keep: '7'}")
    assert (spec.node.name, spec.node.replace, spec.logs.keep) == ("no", True, 7)
    assert spec.node.labels == {"a": "1.20", "b": "no", "c": "010", "d": ""}


def test_kubelet_fields_get_their_case_and_type():
    spec = spec_of("""\
kind: KubeletConfiguration
MaxPods: "30"
providerID: 12
authentication: {Anonymous: {ENABLED: no}}
systemReserved: {cpu: 1}
clusterDNS: 10.0.0.10
futureField: {number: 1.5, text: "2", switch: true, items: [1, x]}
""")
    assert spec.cluster.dns == ["10.0.0.10"]
    assert spec.kubelet.config == {
        "maxPods": 30,
        "providerID": "12",
        "authentication": {"anonymous": {"enabled": False}},
        "systemReserved": {"cpu": "1"},
        "futureField": {"number": 1.5, "text": "2", "switch": True, "items": [1, "x"]},
    }


def test_maps_merge_lists_replace_and_null_removes():
    spec = spec_of(
        "node: {name: a, labels: {x: 1, y: 2}, taints: ['a:NoSchedule']}",
        "node: {name: null, labels: {y: ~, z: 3}, taints: ['b:NoSchedule']}",
    )
    assert (spec.node.name, spec.node.labels, spec.node.taints) == (None, {"x": "1", "z": "3"}, ["b:NoSchedule"])


def test_an_empty_heading_removes_nothing():
    assert spec_of(KUBE_ENV, "kubelet:\n  # args: --v=4\ncluster:\n  server:\n") == spec_of(KUBE_ENV)


def test_the_preset_is_beneath_every_source():
    spec = spec_of("windows: {disableUpdates: false}", KUBE_ENV, settings=["paths.licenses=null"])
    assert (spec.windows.disable_updates, spec.windows.tcp_keep_alive, spec.paths.licenses) == (False, True, None)


def test_anchors_and_merge_keys():
    spec = spec_of("kubelet: {args: &common {v: 2, a: 1}}\nkubeProxy: {args: {<<: *common, v: 4}}")
    assert spec.kube_proxy.args == {"v": "4", "a": "1"}


@pytest.mark.parametrize(
    "flags",
    [
        "--v 2 --node-labels=a=1 --node-labels b=2 --resolv-conf= --rotate-certificates --hostname-override=N",
        "[-v=2, '--node-labels=a=1,b=2', '--resolv-conf=\"\"', --rotate-certificates, --hostname-override, N]",
        "{--v: 2, node-labels: 'a=1,b=2', resolv-conf: , Rotate-Certificates: true, hostname_override: N}",
    ],
)
def test_the_forms_of_flags(flags):
    spec = spec_of(f"kubelet:\n  args: {flags}")
    assert spec.kubelet.args == {"v": "2", "resolv-conf": "", "rotate-certificates": "true"}
    assert (spec.node.labels, spec.node.name) == ({"a": "1", "b": "2"}, "n")


def test_the_later_of_a_flag_and_its_key_wins():
    flag, key = "kubelet: {args: --node-ip=192.0.2.1}", "node: {ip: 192.0.2.2}"
    assert (spec_of(flag, key).node.ip, spec_of(key, flag).node.ip) == ("192.0.2.2", "192.0.2.1")
    assert spec_of(KUBE_ENV, flag).node.set_node_ip


def test_a_dual_stack_address_stays_a_flag_until_it_is_replaced():
    pair = "kubelet: {args: {node-ip: '192.0.2.1,2001:db8::1'}}"
    assert (spec_of(pair).node.ip, spec_of(pair).kubelet.args) == ("192.0.2.1", {"node-ip": "192.0.2.1,2001:db8::1"})
    assert spec_of(pair, settings=["kubelet.args.node-ip=192.0.2.2"]).kubelet.args == {}


def test_a_users_own_credential_provider_keeps_its_flags():
    spec = spec_of(settings=[r"kubelet.args.image-credential-provider-config=C:\p.yaml"])
    assert spec.kubelet.args == {"image-credential-provider-config": r"C:\p.yaml"}


@pytest.mark.parametrize(
    ("setting", "document"),
    [
        ("NETWORK.podcidr=10.64.3.0/24", "network: {podCIDR: 10.64.3.0/24}"),
        ("node.labels.example.com/a.b=1.20", "node: {labels: {example.com/a.b: '1.20'}}"),
        ("node.labels=a=1,b", "node: {labels: {a: 1, b: ''}}"),
        ("cluster.dns=10.0.0.10, 10.0.0.11", "cluster: {dns: [10.0.0.10, 10.0.0.11]}"),
        ("cluster.dns=", "cluster: {dns: []}"),
        ("cluster.server=[2001:db8::1]:6443", "cluster: {server: 'https://[2001:db8::1]:6443'}"),
        ("kubelet.args.x=a=b: [c] #d", "kubelet: {args: {x: 'a=b: [c] #d'}}"),
        ("kubelet.featureGates.WinDSR=true", "kubelet: {featureGates: {WinDSR: true}}"),
        ("kubelet.config.maxPods=30", "kubelet: {config: {maxPods: 30}}"),
        ("kubelet.config.future.size=3", "kubelet: {config: {future: {size: 3}}}"),
        ("kubelet.config.evictionHard.nodefs.available=1", "kubelet: {config: {evictionHard: {nodefs.available: 1}}}"),
        ("runtime.mirrors.docker.io.urls=https://m", "runtime: {mirrors: {docker.io: {urls: ['https://m']}}}"),
        ("runtime.mirrors[example.ca]={}", "runtime: {mirrors: {example.ca: {}}}"),
        ("hooks.after=[{command: [a, b c]}]", "hooks: {after: [{command: [a, b c]}]}"),
    ],
)
def test_a_setting_is_that_document(setting, document):
    assert spec_of(KUBELET_CONFIG, settings=[setting]) == spec_of(KUBELET_CONFIG, document) != spec_of(KUBELET_CONFIG)


def test_no_break_spaces_from_a_web_page():
    text = "kubelet:\n  args: --v=2  --max-pods=60\nnode:\n  taints:\n  - a:NoSchedule"
    assert spec_of(text.replace(" ", "\xa0")) == spec_of(text)
    assert spec_of("node: {adapter: a\xa0b}").node.adapter == "a\xa0b"


def test_paths_follow_the_root():
    assert spec_of(settings=["paths.root=D:/k 8s/"]).paths.ca == PureWindowsPath(r"D:\k 8s\pki\ca-certificates.crt")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_as_windows_saves_it(sample, encoding):
    assert spec_of(sample.read_text().replace("\n", "\r\n").encode(encoding)) == spec_of(sample)
