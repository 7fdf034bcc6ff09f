"""The sandbox's stand-ins against the real control plane."""

from tests.contract.waiting import until
from tests.sandbox.nodes import Node, machine
from winnode.kube.client import HttpCluster

PODS = "/api/v1/namespaces/default/pods"


def test_the_stand_in_kubelet_joins_and_runs_a_pod_to_its_end(control_plane, tmp_path):
    box = machine(tmp_path / "node", online=True)
    admin = HttpCluster(machine(tmp_path / "desk", online=True).host).connect(control_plane.admin)
    access = {"token": control_plane.token, "proxy_token": control_plane.kube_proxy_token()}
    with box.powered():
        node = Node(box, server=control_plane.server, ca=control_plane.ca, name="stand-in", **access).join()
        until(lambda: (node.ready(admin) or {}).get("status") == "True")
        assert box.host.net.probe(10256, "/healthz") == 200
        assert admin.get("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/stand-in")
        until(lambda: admin.get("/api/v1/namespaces/default/serviceaccounts/default"))
        spec = {"nodeName": "stand-in", "containers": [{"name": "web", "image": "web"}]}
        admin.create(PODS, {"metadata": {"name": "stand-in"}, "spec": spec})
        until(lambda: admin.get(f"{PODS}/stand-in")["status"]["phase"] == "Running")
        admin.delete(f"{PODS}/stand-in")
        until(lambda: admin.get(f"{PODS}/stand-in") is None)
    assert "Unable to reach" not in node.log("kubelet")
