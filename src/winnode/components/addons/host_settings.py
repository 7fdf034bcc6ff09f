"""Settings of Windows that a node can ask for."""

from collections.abc import Iterator

from winnode.components import tags
from winnode.components.addons.pigz import UNPIGZ
from winnode.components.addons.ssh import SSH_SERVER
from winnode.host.registry import SERVICES_KEY, Value
from winnode.resources.base import NodeResource
from winnode.resources.defender import DefenderExclusion, DefenderQuiet
from winnode.resources.flush import Flush
from winnode.resources.registry import RegistryValue
from winnode.resources.ssh import UPDATE_SERVICE
from winnode.resources.system_service import Disabled
from winnode.resources.windows_version import WindowsVersion
from winnode.spec import NodeSpec

# A cloud's firewall forgets a connection that is idle for some minutes.
_KEEP_ALIVE = {"KeepAliveInterval": 1000, "KeepAliveTime": 60_000, "TcpMaxDataRetransmissions": 10}


def host_settings(spec: NodeSpec) -> Iterator[NodeResource]:
    windows = spec.windows
    yield WindowsVersion(optional=True)
    if windows.tcp_keep_alive:
        for name, number in _KEEP_ALIVE.items():
            yield RegistryValue(rf"{SERVICES_KEY}\Tcpip\Parameters", name, Value("dword", number), optional=True)
    if windows.disable_updates:
        yield Disabled(UPDATE_SERVICE, after=[tags.FEATURES, SSH_SERVER], optional=True)
    if windows.flush_disk:
        written = [tags.RUNTIME, tags.KUBERNETES, tags.KUBELET_INPUT, tags.BEFORE_KUBELET]
        yield Flush(spec.paths.root, needs=written, tags=[tags.WISHED_BY_KUBELET], optional=True)


def defender(spec: NodeSpec) -> Iterator[NodeResource]:
    if spec.windows.disable_defender_reporting:
        yield DefenderQuiet(optional=True)
    if spec.windows.defender_exclusions:
        if spec.runtime.name == "containerd":
            yield DefenderExclusion(spec.paths.runtime_bin / "containerd.exe", optional=True)
        if spec.addons.pigz.enabled:
            yield DefenderExclusion(UNPIGZ, optional=True)
