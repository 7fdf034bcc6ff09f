"""Add-ons. One that fails leaves the node Ready, and degraded."""

from typing import Annotated

from msgspec import field

from winnode.spec.base import Program, Section
from winnode.spec.scalars import Line, doc


class CsiProxy(Program):
    """csi-proxy, which CSI drivers call."""

    enabled: Annotated[bool, doc("Install and run it.")] = False
    args: Annotated[list[Line], doc("Further arguments.")] = []
    service_name: Annotated[Line, doc("The name of its service.")] = "csiproxy"


class Addons(Section):
    """Optional programs."""

    csi_proxy: CsiProxy = field(default_factory=CsiProxy)
