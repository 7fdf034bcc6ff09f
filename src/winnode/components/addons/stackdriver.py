"""Kubernetes' logs, for the Stackdriver agent that some images have installed."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

import msgspec

from winnode.components.addons.fluentd_config import fluentd_config
from winnode.resources.base import Context, NodeResource
from winnode.resources.file import File
from winnode.resources.foreign_service import ForeignService
from winnode.spec import NodeSpec
from winnode.spec.addons import STACKDRIVER_SERVICE

_AGENT = PureWindowsPath(r"C:\Program Files (x86)\Stackdriver\LoggingAgent")
_POSITION = _AGENT / r"Main\pos\winevtlog.pos\worker0\storage.json"


def stackdriver(spec: NodeSpec) -> Iterator[NodeResource]:
    if not spec.addons.logging.enabled or spec.addons.logging.agent != "stackdriver":
        return
    config = File(_AGENT / "config.d" / "k8s_containers.conf", fluentd_config(spec), optional=True)
    yield config
    yield ForeignService(STACKDRIVER_SERVICE, (1000, 10_000), _clear_the_way, uses=[config], optional=True)


def _clear_the_way(context: Context) -> None:
    """Its workers can outlive the service, and it cannot start with a damaged position file."""
    host = context.host
    for process in host.processes.running():
        if process.name.lower() == "ruby.exe" and _AGENT in PureWindowsPath("".join(process.argv[:1])).parents:
            host.processes.kill(process.pid)
    if (position := host.files.read(_POSITION)) is not None:
        try:
            msgspec.json.decode(position, type=dict)
        except (msgspec.DecodeError, UnicodeDecodeError):
            host.files.remove(_POSITION)
