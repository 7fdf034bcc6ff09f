"""Looks at an Azure sandbox, and does to it what pods, plugins and users do."""

import json
from contextlib import nullcontext
from pathlib import PureWindowsPath
from types import SimpleNamespace

from tests.support.azure import AZURE_CNI_CONFIG, AZURE_JSON, KUBECONFIG, KUBENET_CONFIG
from tests.support.machine import eventually
from winnode.host.registry import SERVICES_KEY, Value
from winnode.host.services import ServiceConfig
from winnode.sandbox import Sandbox
from winnode.sandbox.programs import runtime

CONFLIST = r"C:\k\azurecni\netconf\10-azure.conflist"
KUBENET_CONF = r"C:\k\cni\config\L2Bridge.conf"
TASKS = ["k8s-restart-job", "log-cleanup-task", "hns-remediator-task"]
ADDRESS_STATE = b'{"Network": {"Version": "v1.4.16"}}'
PODS = "/api/v1/namespaces/default/pods"


def edited(sample, changes):
    """A sample's text, with the values at these dotted keys changed."""
    document = json.loads(sample.read_bytes())
    for key, value in changes.items():
        *parents, last = key.split(".")
        holder = document
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = value
    return json.dumps(document)


def flags(machine, service):
    """Those of the wrapped program."""
    argv = {name.lower(): each["argv"] for name, each in machine.show()["services"].items()}[service]
    return dict(word[2:].split("=", 1) for word in argv[argv.index("--") + 2 :])


def starts(machine):
    return {name.lower(): each["starts"] for name, each in machine.show()["services"].items()}


def network_id(machine, name):
    return next((each["ID"] for each in machine.host.hns.call("GET", "/networks/") if each["Name"] == name), None)


def sandboxes(machine):
    return [pod.id for pod in runtime.pods(machine.host)]


def put(machine, path, data):
    files, path = machine.host.files, PureWindowsPath(path)
    for directory in reversed(path.parents):
        if not files.stat(directory):
            files.make_directory(directory)
    files.write(path, data)


def start_pod(machine, name="web"):
    box, before = Sandbox(machine.directory), len(sandboxes(machine))
    box.offline_admin().create(PODS, {"metadata": {"name": name}, "spec": {"nodeName": "win-node-1"}})
    with box.powered():
        eventually(lambda: len(sandboxes(machine)) > before)
        box.settle()


def scripts_machine(plugin):
    """The machine.yaml of a node that the scripts built from the plugin's sample."""
    version = "1.23.17" if plugin == "azure" else "1.20.15"
    programs = dict.fromkeys([r"C:\k\kubelet.exe", r"C:\k\kube-proxy.exe", r"C:\k\nssm.exe"], version)
    if plugin == "azure":
        names = ("containerd", "containerd-shim-runhcs-v1")
        programs |= {rf"C:\Program Files\containerd\{name}.exe": "1.6.21" for name in names}
    else:
        programs |= {rf"C:\Program Files\Docker\{name}.exe": "20.10.9" for name in ("dockerd", "docker")}
    return {"name": "WIN-NODE-1", "build": 17763, "features": ["Containers"], "tasks": TASKS, "programs": programs}


def run_scripts(machine, plugin):
    """Leaves what the scripts leave, with one pod running. Returns the three files, as the node holds them."""
    box = Sandbox(machine.directory)
    host, is_azure = box.inside, plugin == "azure"
    sources = {
        "kubeclusterconfig.json": AZURE_CNI_CONFIG if is_azure else KUBENET_CONFIG,
        "azure.json": AZURE_JSON,
        "config": KUBECONFIG,
    }
    for name, sample in sources.items():
        put(machine, rf"C:\k\{name}", sample.read_bytes())
    needed = ["containerd", "csi-proxy", "hosts-config-agent"] if is_azure else ["hosts-config-agent"]
    services = dict.fromkeys(needed, ()) | {"Kubelet": needed if is_azure else ["docker", *needed]}
    for name, dependencies in (services | {"Kubeproxy": ["Kubelet"]}).items():
        host.services.create(name, ServiceConfig(r"C:\k\nssm.exe", "demand", dependencies=tuple(dependencies)))
    if is_azure:
        program = Value("expandable", r"C:\Program Files\containerd\containerd.exe")
        host.registry.set(rf"{SERVICES_KEY}\containerd\Parameters", "Application", program)
        put(machine, r"C:\k\azure-vnet.json", ADDRESS_STATE)
        put(machine, r"C:\k\azure-vnet-ipam.json", ADDRESS_STATE)
    for profile in host.firewall.profiles():
        host.firewall.set_profile(profile, False)
    admin = box.offline_admin()
    cidr = admin.create("/api/v1/nodes", {"metadata": {"name": "win-node-1"}, "spec": {}})["spec"]["podCIDR"]
    pods = ("azure", "10.240.0.0/12", "10.240.0.1") if is_azure else ("l2bridge", cidr, "10.240.0.1")
    for name, prefix, gateway in (("ext", "192.168.255.0/30", "192.168.255.1"), pods):
        subnets = [{"AddressPrefix": prefix, "GatewayAddress": gateway}]
        network = host.hns.call("POST", "/networks/", {"Name": name, "Type": "L2Bridge", "Subnets": subnets})
    pod = admin.create(PODS, {"metadata": {"name": "web"}, "spec": {"nodeName": "win-node-1"}})
    as_runtime = SimpleNamespace(host=host, exclusive=nullcontext)
    runtime.run_pod(as_runtime, "web", "default", pod["metadata"]["uid"], network["ID"])
    with box.powered():
        host.services.start("Kubeproxy")
        eventually(lambda: host.services.status("Kubeproxy").state == "running")
    return [machine.directory / "C" / "k" / name for name in sources]
