"""Gives each pod that is bound to the node a sandbox and an endpoint, and ends those that are being deleted."""

from ipaddress import ip_interface

from winnode.kube.api import Api, Json
from winnode.sandbox.programs import runtime
from winnode.sandbox.programs.context import Context
from winnode.sandbox.programs.kubelet.settings import Settings

_NON_PERSISTENT = 8


def sync_pods(context: Context, api: Api, settings: Settings) -> None:
    server = settings.dial(context.host)
    if server is None:
        return
    bound = (api.get(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{settings.name}") or {}).get("items", [])
    wanted = {pod["metadata"]["uid"]: pod for pod in bound if not pod["metadata"].get("deletionTimestamp")}
    boot = context.host.system.boot_id()
    for sandbox in runtime.pods(context.host):
        if not sandbox.is_ready(boot) or wanted.pop(sandbox.uid, None) is None:
            runtime.stop_pod(context, sandbox, remove=True)
    for pod in bound:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        if metadata.get("deletionTimestamp"):
            api.delete(f"{path}?gracePeriodSeconds=0")
        elif metadata["uid"] in wanted and pod.get("status", {}).get("phase") not in ("Succeeded", "Failed"):
            _start(context, api, server, pod, path)


def _start(context: Context, api: Api, server: runtime.Runtime, pod: Json, path: str) -> None:
    metadata = pod["metadata"]
    try:
        network = None if pod["spec"].get("hostNetwork") else _network(context, server)
        sandbox = runtime.run_pod(context, metadata["name"], metadata["namespace"], metadata["uid"], network)
    except (OSError, ValueError) as error:
        context.complain(f'"Failed to create sandbox for pod" err="{error}"')
        return
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    api.patch(f"{path}/status", {"status": status | ({"podIP": sandbox.ip} if sandbox.ip else {})})


def _network(context: Context, server: runtime.Runtime) -> str:
    """Azure's plugin makes its network with the first pod. The others need theirs to exist."""
    config, hns = runtime.cni_network(context.host, server), context.host.hns
    for network in hns.call("GET", "/networks/") or []:
        if network["Name"].lower() == config["name"].lower():
            return str(network["ID"])
    if config["type"] != "azure-vnet":
        raise ValueError(f"the HNS network {config['name']} was not found")
    address = next(own for adapter in context.host.net.adapters() for own in adapter.addresses)
    wanted = {"Name": config["name"], "Type": "L2Bridge", "Flags": _NON_PERSISTENT}
    subnets = [{"AddressPrefix": str(ip_interface(address).network)}]
    return str(hns.call("POST", "/networks", wanted | {"Subnets": subnets})["ID"])
